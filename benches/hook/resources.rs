//! What a check's flood and a long wait cost. The figures come from /proc.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::case::{Case, RALPH};
use crate::figures::Target::AtMost;
use crate::figures::{peak, show};

pub fn run(scratch: &Path) {
    flood(scratch);
    waiting(scratch);
}

/// The case's peak memory in MB. Its output goes into a pipe that is full, which holds it at its end.
pub fn peak_of(case: &Case) -> f64 {
    let (mut reader, mut writer) = std::io::pipe().unwrap();
    std::io::Write::write_all(&mut writer, &vec![0; 1 << 16]).unwrap();
    (case.prepare)(&case.dir);
    let mut child = case
        .command(&case.program)
        .args(&case.arguments)
        .stdout(writer)
        .spawn()
        .unwrap();
    std::thread::sleep(Duration::from_secs(1));
    let figure = peak(&fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap());
    std::io::copy(&mut reader, &mut std::io::sink()).unwrap();
    child.wait().unwrap();
    figure
}

fn flood(scratch: &Path) {
    let case = Case::new(scratch, "");
    let check = "yes | head -c 1000000000; grep VmHWM /proc/$PPID/status; false";
    case.run(
        RALPH,
        &[
            "start",
            "work",
            "--completion-strategy",
            "verify",
            "--verify",
            check,
        ],
    );
    let reply = case.run(RALPH, &["hook", "stop"]);
    println!("\nA check that prints 1 GB");
    show(
        "the hook's peak memory",
        peak(&reply),
        "MB",
        Some(AtMost(20.0)),
    );
}

fn waiting(scratch: &Path) {
    const ROUNDS: u32 = 20;
    const IDLE: Duration = Duration::from_secs(10);
    let case = Case::new(scratch, "");
    let path = |name: &str| case.path(name);
    case.run(RALPH, &["init", "--vault"]);
    fs::write(path("Needs_Action/task.md"), "").unwrap();
    case.run(RALPH, &["start", "do task.md", "--max-iterations", "0"]);
    println!("\nWaiting for an approval");
    let mut slowest: f64 = 0.0;
    for round in 0..ROUNDS {
        std::thread::sleep(Duration::from_millis(20));
        let request = path(&format!("Pending_Approval/{round}.md"));
        fs::write(&request, "For task.md").unwrap();
        case.run(RALPH, &["hook", "stop"]);
        let mut waiter = case
            .command(RALPH)
            .args(["hook", "wait"])
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        // The moves fall at different points between the waiter's looks.
        std::thread::sleep(Duration::from_millis(200 + u64::from(round) * 7));
        if round == 0 {
            let read =
                |name: &str| fs::read_to_string(format!("/proc/{}/{name}", waiter.id())).unwrap();
            let busy = || {
                Duration::from_nanos(
                    read("schedstat")
                        .split(' ')
                        .next()
                        .unwrap()
                        .parse()
                        .unwrap(),
                )
            };
            let before = busy();
            std::thread::sleep(IDLE);
            show(
                "the waiter's CPU",
                busy().saturating_sub(before).div_duration_f64(IDLE) * 100.0,
                "% of a core",
                None,
            );
            show(
                "the waiter's peak memory",
                peak(&read("status")),
                "MB",
                None,
            );
        }
        let moved = Instant::now();
        fs::rename(request, path(&format!("Approved/{round}.md"))).unwrap();
        assert_eq!(waiter.wait().unwrap().code(), Some(2));
        slowest = slowest.max(moved.elapsed().as_secs_f64() * 1000.0);
    }
    show(
        &format!("move to wake-up, slowest of {ROUNDS}"),
        slowest,
        "ms",
        Some(AtMost(1000.0)),
    );
}
