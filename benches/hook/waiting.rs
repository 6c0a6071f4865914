//! What it costs to wait beside a very large Approved folder, and how soon the wait ends. CPU time comes from /proc.

use std::fs;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant, SystemTime};

use crate::case::{Case, RALPH};
use crate::figures::Target::AtMost;
use crate::figures::show;

const IDLE: Duration = Duration::from_secs(20);
const REQUEST: &str = "Pending_Approval/SEND.md";
/// Asks, and in each later turn leaves a sign that it was woken.
const AGENT: &str =
    "[ ! -e ../asked ] || touch ../woken; touch ../asked; mv ../request Pending_Approval/SEND.md";

/// Ends the wait, and gives the moment from which the loop could know.
type Decision = fn(&Case) -> SystemTime;

const DECISIONS: [(&str, Decision); 3] = [
    ("a move", |case| {
        fs::rename(case.path(REQUEST), case.path("Approved/SEND.md")).unwrap();
        SystemTime::now()
    }),
    ("a copy into a subfolder", |case| {
        fs::copy(case.path(REQUEST), case.path("Approved/2026/SEND.md")).unwrap();
        SystemTime::now()
    }),
    ("expiry", |case| {
        fs::write(case.path(REQUEST), "For task.md\nexpires: 2 seconds").unwrap();
        case.path(REQUEST).metadata().unwrap().modified().unwrap() + Duration::from_secs(2)
    }),
];

pub fn run(scratch: &Path) {
    let case = Case::bare(scratch, "");
    case.run(RALPH, &["init", "--vault"]);
    fs::create_dir(case.path("Approved/2026")).unwrap();
    for n in 0..50_000 {
        fs::write(case.path(&format!("Approved/OLD_{n}.md")), "").unwrap();
    }
    for who in ["the waiter", "ralph run", "ralph watch"] {
        println!("\nWaiting beside 50,000 approvals: {who}");
        for (round, (name, decide)) in DECISIONS.into_iter().enumerate() {
            let mut child = start_waiting(&case, who);
            if round == 0 {
                let before = busy(&child);
                std::thread::sleep(IDLE);
                let share = busy(&child).saturating_sub(before).div_duration_f64(IDLE);
                show("CPU", share * 100.0, "% of a core", Some(AtMost(1.0)));
            }
            let decided = decide(&case);
            until(|| case.dir.join("woken").exists() || child.try_wait().unwrap().is_some());
            let delay = decided
                .elapsed()
                .expect("the wait ended too soon")
                .as_secs_f64()
                * 1000.0;
            if who == "the waiter" {
                assert_eq!(child.wait().unwrap().code(), Some(2));
            } else {
                assert!(
                    case.dir.join("woken").exists(),
                    "{who} ended with no further turn"
                );
                child.kill().unwrap();
                child.wait().unwrap();
            }
            show(
                &format!("{name} to wake-up"),
                delay,
                "ms",
                Some(AtMost(1000.0)),
            );
            clear(&case);
        }
    }
}

fn start_waiting(case: &Case, who: &str) -> Child {
    fs::write(case.path("Needs_Action/task.md"), "Send it.").unwrap();
    fs::write(case.dir.join("request"), "For task.md").unwrap();
    let arguments: &[&str] = match who {
        "ralph run" => &["run", "do task.md", "--agent-command", AGENT],
        "ralph watch" => &["watch", "--agent-command", AGENT],
        _ => {
            case.run(RALPH, &["start", "do task.md"]);
            fs::rename(case.dir.join("request"), case.path(REQUEST)).unwrap();
            case.run(RALPH, &["hook", "stop"]);
            &["hook", "wait"]
        }
    };
    let child = case
        .command(RALPH)
        .args(arguments)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    until(|| {
        fs::read_to_string(case.path("Ralph/state.json")).is_ok_and(|it| it.contains("\"waiting\""))
    });
    // The first look goes through every folder.
    std::thread::sleep(Duration::from_secs(2));
    child
}

fn clear(case: &Case) {
    fs::remove_dir_all(case.path("Ralph")).unwrap();
    for name in [
        REQUEST,
        "Approved/SEND.md",
        "Approved/2026/SEND.md",
        "../asked",
        "../woken",
    ] {
        drop(fs::remove_file(case.path(name)));
    }
}

fn busy(child: &Child) -> Duration {
    let figures = fs::read_to_string(format!("/proc/{}/schedstat", child.id())).unwrap();
    Duration::from_nanos(figures.split(' ').next().unwrap().parse().unwrap())
}

fn until(mut happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !happened() {
        assert!(
            start.elapsed() < Duration::from_secs(60),
            "it did not happen in a minute"
        );
        std::thread::sleep(Duration::from_millis(5));
    }
}
