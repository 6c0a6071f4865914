//! What the runner adds to an iteration, and its memory. docs/benchmarks.md has the results.

#[path = "../common/figures.rs"]
mod figures;
mod jobs;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use figures::Target::AtMost;
use figures::{median, peak, show};

const RALPH: &str = env!("CARGO_BIN_EXE_ralph");
/// Reads its prompt, changes a file and replies, with no program started but its shell.
const AGENT: &str =
    "while read -r _; do :; done; echo $RANDOM$RALPH_ITERATION > file; echo More to do.";
const NOTES_MEMORY: &str = "grep VmHWM /proc/$PPID/status > ../peak";

struct Project(tempfile::TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        fs::create_dir(project.0.path().join("project")).unwrap();
        assert!(
            project
                .command("git")
                .args(["init", "-q"])
                .status()
                .unwrap()
                .success()
        );
        project
    }

    /// The only agent in reach is a script of the benchmark's own.
    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path().join("project"))
            .env_clear()
            .env("HOME", self.0.path());
        command.env("PATH", format!("{}:/usr/bin:/bin", self.0.path().display()));
        command.stdin(Stdio::null()).stdout(Stdio::null());
        command
    }

    /// Gives the time in milliseconds.
    fn run(&self, arguments: &[&str], code: i32) -> f64 {
        let start = Instant::now();
        assert_eq!(
            self.command(RALPH)
                .args(["run", "Do the work."])
                .args(arguments)
                .status()
                .unwrap()
                .code(),
            Some(code)
        );
        start.elapsed().as_secs_f64() * 1000.0
    }

    fn peak(&self) -> f64 {
        peak(&fs::read_to_string(self.0.path().join("peak")).unwrap())
    }
}

fn overhead() {
    const ITERATIONS: u32 = 200;
    let (mut alone, mut driven) = (Vec::new(), Vec::new());
    for _ in 0..5 {
        let (project, start) = (Project::new(), Instant::now());
        (0..ITERATIONS).for_each(|_| {
            assert!(
                project
                    .command("bash")
                    .args(["-c", AGENT])
                    .status()
                    .unwrap()
                    .success()
            );
        });
        alone.push(start.elapsed().as_secs_f64() * 1000.0 / f64::from(ITERATIONS));
        let time = project.run(
            &[
                "--agent-command",
                AGENT,
                "--max-iterations",
                &ITERATIONS.to_string(),
            ],
            1,
        );
        driven.push(time / f64::from(ITERATIONS));
    }
    let (alone, driven) = (median(alone), median(driven));
    println!("\nAn iteration of ralph run (5 runs of {ITERATIONS})");
    show("the agent alone", alone, "ms", None);
    show(
        "added by the runner",
        driven - alone,
        "ms",
        Some(AtMost(20.0)),
    );
}

fn memory() {
    println!("\nThe runner's peak memory");
    let project = Project::new();
    project.run(
        &[
            "--agent-command",
            &format!("{AGENT}; {NOTES_MEMORY}"),
            "--max-iterations",
            "1000",
        ],
        1,
    );
    show(
        "over 1,000 iterations",
        project.peak(),
        "MB",
        Some(AtMost(30.0)),
    );
    let event = format!(
        r#"{{"type":"assistant","message":{{"content":[{{"type":"text","text":"{}"}}]}}}}"#,
        "word ".repeat(200)
    );
    let floods = [
        ("text in lines", "yes 'a line of output'", false),
        ("one line", "cat /dev/zero", false),
        ("Claude Code's events", &format!("yes '{event}'"), true),
        ("one line, for events", "cat /dev/zero", true),
    ];
    for (name, source, as_claude) in floods {
        let (project, script) = (
            Project::new(),
            format!("{source} | head -c 1000000000; sleep 1; {NOTES_MEMORY}"),
        );
        let stand_in = project.0.path().join("claude");
        fs::write(&stand_in, format!("#!/bin/sh\n{script}\n")).unwrap();
        assert!(
            Command::new("chmod")
                .arg("+x")
                .arg(stand_in)
                .status()
                .unwrap()
                .success()
        );
        let agent: &[&str] = if as_claude {
            &[]
        } else {
            &["--agent-command", &script]
        };
        project.run(&[&["--max-iterations", "1"], agent].concat(), 1);
        show(
            &format!("an agent that prints 1 GB: {name}"),
            project.peak(),
            "MB",
            Some(AtMost(30.0)),
        );
    }
}

fn main() -> std::process::ExitCode {
    jobs::side_by_side();
    // `cargo bench --bench runner -- jobs` measures only that.
    if std::env::args().any(|argument| argument == "jobs") {
        return figures::exit_code();
    }
    overhead();
    if Path::new("/proc/self/status").exists() {
        memory();
    } else {
        println!("\nMemory is measured on Linux only.");
    }
    figures::exit_code()
}
