//! What a check's flood and a long wait cost. The figures come from /proc.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use super::{Case, RALPH};

/// The peak memory in a process's status, in MB.
fn peak(status: &str) -> f64 {
    let kilobytes = status
        .rsplit("VmHWM:")
        .next()
        .unwrap()
        .split(|c: char| !c.is_ascii_digit())
        .find(|it| !it.is_empty());
    kilobytes.unwrap().parse::<f64>().unwrap() / 1024.0
}

fn show(name: &str, figure: f64, unit: &str, target: Option<f64>) -> bool {
    let met = target.is_none_or(|target| figure < target);
    let verdict =
        target.map_or(String::new(), |it| format!("target {it}: {}", if met { "met" } else { "MISSED" }));
    println!("  {name:<34} {figure:>7.2} {unit:<10}  {verdict}");
    met
}

pub fn flood(scratch: &Path) -> bool {
    let case = Case::new(scratch, "", RALPH);
    let check = "yes | head -c 1000000000; grep VmHWM /proc/$PPID/status; false";
    case.command(&["start", "work", "--completion-strategy", "verify", "--verify", check]).output().unwrap();
    let reply = case.command(&["hook", "stop"]).output().unwrap().stdout;
    println!("\nA check that prints 1 GB");
    show("the hook's peak memory", peak(&String::from_utf8_lossy(&reply)), "MB", Some(20.0))
}

pub fn waiting(scratch: &Path) -> bool {
    const ROUNDS: u32 = 20;
    const IDLE: Duration = Duration::from_secs(10);
    let case = Case::new(scratch, "", RALPH);
    let path = |name: &str| case.dir.join("project").join(name);
    case.command(&["init", "--vault"]).output().unwrap();
    fs::write(path("Needs_Action/task.md"), "").unwrap();
    case.command(&["start", "do task.md", "--max-iterations", "0"]).output().unwrap();
    println!("\nWaiting for an approval");
    let mut slowest: f64 = 0.0;
    for round in 0..ROUNDS {
        std::thread::sleep(Duration::from_millis(20));
        let request = path(&format!("Pending_Approval/{round}.md"));
        fs::write(&request, "For task.md").unwrap();
        case.command(&["hook", "stop"]).output().unwrap();
        let mut waiter = case.command(&["hook", "wait"]).stderr(Stdio::null()).spawn().unwrap();
        // The moves fall at different points between the waiter's looks.
        std::thread::sleep(Duration::from_millis(200 + u64::from(round) * 7));
        if round == 0 {
            let read = |name: &str| fs::read_to_string(format!("/proc/{}/{name}", waiter.id())).unwrap();
            let busy = || Duration::from_nanos(read("schedstat").split(' ').next().unwrap().parse().unwrap());
            let before = busy();
            std::thread::sleep(IDLE);
            show(
                "the waiter's CPU",
                busy().saturating_sub(before).div_duration_f64(IDLE) * 100.0,
                "% of a core",
                None,
            );
            show("the waiter's peak memory", peak(&read("status")), "MB", None);
        }
        let moved = Instant::now();
        fs::rename(request, path(&format!("Approved/{round}.md"))).unwrap();
        assert_eq!(waiter.wait().unwrap().code(), Some(2));
        slowest = slowest.max(moved.elapsed().as_secs_f64() * 1000.0);
    }
    show(&format!("move to wake-up, slowest of {ROUNDS}"), slowest, "ms", Some(1000.0))
}
