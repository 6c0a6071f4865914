//! Printing a figure beside its target. The benchmarks share this.
#![allow(dead_code, reason = "each benchmark uses a part of this")]

use std::sync::atomic::{AtomicBool, Ordering};

static MISSED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy)]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
}

/// The words to add to a figure's line.
pub fn judge(figure: f64, target: Option<Target>) -> String {
    let (is_met, goal) = match target {
        None => return String::new(),
        Some(Target::AtMost(most)) => (figure <= most, format!("at most {most}")),
        Some(Target::AtLeast(least)) => (figure >= least, format!("at least {least}")),
    };
    MISSED.fetch_or(!is_met, Ordering::Relaxed);
    format!("  {goal}: {}", if is_met { "met" } else { "MISSED" })
}

pub fn show(name: &str, figure: f64, unit: &str, target: Option<Target>) {
    println!(
        "  {name:<44} {figure:>8.2} {unit:<10}{}",
        judge(figure, target)
    );
}

pub fn exit_code() -> std::process::ExitCode {
    u8::from(MISSED.load(Ordering::Relaxed)).into()
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The peak memory in the text of a process's status in /proc, in MB.
pub fn peak(status: &str) -> f64 {
    let after = status.rsplit("VmHWM:").next().unwrap();
    after
        .split(|c: char| !c.is_ascii_digit())
        .find(|it| !it.is_empty())
        .unwrap()
        .parse::<f64>()
        .unwrap()
        / 1024.0
}
