//! The measurements, on a board of 1,000 tasks and 5,000 earlier loops, with one loop going.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use crate::chromium::Page;
use crate::common::{Project, RALPH};
use crate::server::Server;

const TASKS: usize = 1000;
const EARLIER_LOOPS: i64 = 5000;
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
    fill_archive(&project);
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

    // For some seconds after a resume, the server looks whether a session has taken the loop up.
    std::thread::sleep(Duration::from_secs(5));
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

/// Gives the project a loop for each hour, back from now. Each has eight stories, and every tenth
/// has stopped short.
fn fill_archive(project: &Project) {
    for number in 0..EARLIER_LOOPS {
        let ended = Utc::now() - TimeDelta::hours(number + 1);
        let story = |at: usize| {
            let record = json!({"position": at, "title": format!("Story {at} of feature {number}"), "standing": "passed", "grade": "proven"});
            (format!("US-{at}"), record)
        };
        let records: Value = (0..8).map(story).collect();
        let runtime = json!({
            "began": ended - TimeDelta::minutes(50),
            "ended": ended,
            "stories": {"total": 8, "records": records},
        });
        let prompt = format!("Feature {number}. {}", "What is wanted. ".repeat(30));
        let status = ["limit_reached", "completed"][usize::from(number % 10 > 0)];
        project.archive(&format!("old{number}"), &prompt, status, &runtime);
    }
}

fn loading(board: &Server, page: &Page) -> bool {
    println!(
        "From navigation to the drawn board of {TASKS} tasks and {EARLIER_LOOPS} earlier loops, {ROUNDS} times, with nothing cached"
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
        page.shows("#loops", "Find earlier loops (5,000)");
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
    let times: Vec<f64> = (0..ROUNDS).map(load).collect();
    show("the first time", times[0], "ms", None);
    let met = show("the board, median", spread(times).0, "ms", Some(200.0));
    let search = |_| {
        let began = Instant::now();
        assert_eq!(board.get("/history?search=feature+4321")["total"], 1);
        began.elapsed().as_secs_f64() * 1000.0
    };
    let median = spread((0..ROUNDS).map(search).collect()).0;
    show("a search by words, median", median, "ms", None);
    met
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
                ("resume", "Not running")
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
