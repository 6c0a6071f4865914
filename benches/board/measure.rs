//! The measurements, on a board of 1,000 tasks with one loop.

use std::fs;
use std::process::Command;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::json;

use crate::chromium::Page;
use crate::common::{Project, RALPH};
use crate::server::Server;

const TASKS: usize = 1000;
const ROUNDS: u64 = 20;
const IDLE: Duration = Duration::from_secs(30);

/// Gives the time of the first frame that is drawn with a text on the page.
const WHEN_SHOWN: &str = "window.whenShown = (text) => new Promise((resolve) => {
    const observer = new MutationObserver(() => {
        if (!document.getElementById('main')?.textContent.includes(text)) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve({ at: Date.now(), sinceStart: performance.now() })));
    });
    observer.observe(document, { subtree: true, childList: true, characterData: true });
});
window.shown = whenShown('Task number 0');";

fn ralph(project: &Project) -> Command {
    let mut command = Command::new(RALPH);
    command
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .env("RALPH_HOME", &project.home)
        .current_dir(&project.root);
    command
}

fn show(name: &str, figure: f64, unit: &str, target: Option<f64>) -> bool {
    let met = target.is_none_or(|target| figure < target);
    let verdict = target.map(|it| format!("target {it}: {}", if met { "met" } else { "MISSED" }));
    println!(
        "  {name:<42} {figure:>7.2} {unit:<12} {}",
        verdict.unwrap_or_default()
    );
    met
}

/// The median and the largest.
fn spread(mut times: Vec<f64>) -> (f64, f64) {
    times.sort_by(f64::total_cmp);
    (times[times.len() / 2], times[times.len() - 1])
}

pub fn all() -> bool {
    let project = Project::vault(&[]);
    let description = "What is wanted, and how to tell that it is done. ".repeat(6);
    for number in 0..TASKS {
        let (status, is_ralph) = (["todo", "in_progress", "done"][number % 3], number % 2 == 0);
        let header =
            format!("version: 1\nstatus: {status}\nposition: {number}\nralph_enabled: {is_ralph}");
        let text = format!("---\n{header}\n---\n# Task number {number}\n\n{description}\n");
        project.write(&format!("Ralph/board/task-{number}.md"), text);
    }
    assert!(
        ralph(&project)
            .args(["start", "work"])
            .output()
            .unwrap()
            .status
            .success()
    );
    let (board, page) = (
        Server::start(ralph(&project), &["--agent-command", "false"]),
        Page::new(),
    );
    page.devtools(
        "Page.addScriptToEvaluateOnNewDocument",
        &json!({"source": WHEN_SHOWN}),
    );
    let met = loading(&board, &page) & changing(&project, &page);

    println!("\nThe idle server, over {} s", IDLE.as_secs());
    let met = met
        & show(
            "CPU with a page open",
            idle_cpu(&board),
            "% of a core",
            Some(0.1),
        );
    drop(page);
    // It notices at its next look.
    std::thread::sleep(Duration::from_secs(12));
    let status = fs::read_to_string(format!("/proc/{}/status", board.pid())).unwrap();
    let peak: f64 = status
        .split_once("VmHWM:")
        .unwrap()
        .1
        .split_whitespace()
        .next()
        .unwrap()
        .parse()
        .unwrap();
    met & show("CPU with none", idle_cpu(&board), "% of a core", Some(0.1))
        & show(
            "peak memory over the whole benchmark",
            peak / 1024.0,
            "MB",
            Some(30.0),
        )
}

fn loading(board: &Server, page: &Page) -> bool {
    println!(
        "From navigation to the drawn board of {TASKS} tasks, {ROUNDS} times, with nothing cached"
    );
    let load = |_| {
        page.open(&board.url);
        let time = page.value("shown")["sinceStart"].as_f64().unwrap();
        let counted: usize = page
            .texts(".count")
            .iter()
            .map(|count| count.parse::<usize>().unwrap())
            .sum();
        assert_eq!(counted, TASKS);
        std::thread::sleep(Duration::from_millis(300));
        time
    };
    // A browser that has just started is still busy with itself.
    std::thread::sleep(Duration::from_secs(3));
    let blank = |_| {
        page.open(&format!("{}/icon.svg", board.origin));
        page.value(
            "new Promise((drawn) => requestAnimationFrame(() => setTimeout(() => drawn(performance.now()))))",
        )
    };
    let floor = spread(
        (0..ROUNDS)
            .map(blank)
            .map(|time| time.as_f64().unwrap())
            .collect(),
    )
    .0;
    show("for comparison, the icon alone, median", floor, "ms", None);
    show(
        "the board, median",
        spread((0..ROUNDS).map(load).collect()).0,
        "ms",
        Some(200.0),
    )
}

fn changing(project: &Project, page: &Page) -> bool {
    println!("\nFrom a change by another program to the drawn page, {ROUNDS} times each");
    let cases = [
        ("a task's file", Some("Ralph/board/new.md")),
        ("a request", Some("Pending_Approval/pay.md")),
        ("ralph pause or resume", None),
    ];
    let mut met = true;
    for (name, file) in cases {
        let time = |round| {
            let (command, status) = if round % 2 == 0 {
                ("pause", "Paused")
            } else {
                ("resume", "Running")
            };
            let text = file.map_or(status.to_owned(), |file| {
                format!("Version {round} of {file}")
            });
            page.run("window.shown = whenShown(arguments[0])", &json!([text]));
            // The changes fall at different points after the one before.
            std::thread::sleep(Duration::from_millis(round * 11));
            let began = SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .unwrap()
                .as_secs_f64()
                * 1000.0;
            match file {
                Some(file) => _ = project.write(file, &text),
                None => _ = ralph(project).arg(command).output().unwrap(),
            }
            page.value("shown")["at"].as_f64().unwrap() - began
        };
        let (median, slowest) = spread((0..ROUNDS).map(time).collect());
        show(&format!("{name}, median"), median, "ms", None);
        met &= show(&format!("{name}, slowest"), slowest, "ms", Some(300.0));
    }
    met
}

fn idle_cpu(board: &Server) -> f64 {
    let busy = || {
        let threads = fs::read_dir(format!("/proc/{}/task", board.pid()))
            .unwrap()
            .flatten();
        let lines = threads.flat_map(|thread| fs::read_to_string(thread.path().join("schedstat")));
        Duration::from_nanos(
            lines
                .map(|line| line.split(' ').next().unwrap().parse::<u64>().unwrap())
                .sum(),
        )
    };
    let before = busy();
    std::thread::sleep(IDLE);
    busy()
        .checked_sub(before)
        .expect("a thread ended, and took its time with it")
        .div_duration_f64(IDLE)
        * 100.0
}
