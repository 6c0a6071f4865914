//! One command to time, and a table of them. The cases of a table take turns, so that the machine's mood
//! affects them alike, and each figure is a median.

use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::json;

use crate::figures::{Target, judge};

pub const RALPH: &str = env!("CARGO_BIN_EXE_ralph");

pub struct Case {
    pub name: String,
    pub program: OsString,
    pub arguments: Vec<OsString>,
    /// Added to the environment of the command that is timed.
    pub variables: Vec<(&'static str, PathBuf)>,
    pub dir: PathBuf,
    /// Runs before each sample, off the clock.
    pub prepare: fn(&Path),
    /// What it must print a part of. Empty where it must print nothing.
    pub prints: &'static str,
    /// For its time as a multiple of the table's first case.
    pub ratio: Option<Target>,
    /// For its time in milliseconds.
    pub time: Option<Target>,
}

impl Case {
    /// A Stop in an empty folder, with the input that the host gives.
    pub fn bare(scratch: &Path, name: &str) -> Self {
        let dir = tempfile::tempdir_in(scratch).unwrap().keep();
        fs::create_dir(dir.join("project")).unwrap();
        let input = json!({
            "session_id": "bench", "transcript_path": dir.join("transcript"), "cwd": dir.join("project"), "prompt_id": "p",
            "last_assistant_message": "More to do.", "tool_name": "Bash", "tool_input": {"command": "cargo test 2>&1 | tail"},
        });
        fs::write(dir.join("input"), input.to_string()).unwrap();
        let case = Self {
            name: name.into(),
            program: RALPH.into(),
            arguments: Vec::new(),
            variables: Vec::new(),
            dir,
            prepare: |_| {},
            prints: "",
            ratio: None,
            time: None,
        };
        case.running(RALPH, &["hook", "stop"])
    }

    /// The same in a small git repository.
    pub fn new(scratch: &Path, name: &str) -> Self {
        let case = Self::bare(scratch, name);
        for folder in ["src", "docs", "tests"] {
            fs::create_dir(case.path(folder)).unwrap();
            fs::write(case.path(folder).join("file"), folder).unwrap();
        }
        case.commit();
        case
    }

    pub fn commit(&self) {
        self.run("git", &["init", "-q"]);
        self.run("git", &["add", "."]);
        self.run(
            "git",
            &[
                "-c",
                "user.name=bench",
                "-c",
                "user.email=bench@example.com",
                "-c",
                "gc.auto=0",
                "commit",
                "-qm",
                "first",
            ],
        );
    }

    pub fn running(self, program: impl Into<OsString>, arguments: &[&str]) -> Self {
        Self {
            program: program.into(),
            arguments: arguments.iter().map(Into::into).collect(),
            ..self
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.join("project").join(name)
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.path(""))
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name == "PATH"));
        command
            .env("HOME", &self.dir)
            .env("CLAUDE_PROJECT_DIR", self.path(""));
        command.env("CLAUDE_PID", std::process::id().to_string());
        command
            .stdin(File::open(self.dir.join("input")).unwrap())
            .stdout(Stdio::piped())
            .stderr(Stdio::inherit());
        command
    }

    /// Runs something that must succeed, and gives what it printed.
    pub fn run(&self, program: &str, arguments: &[&str]) -> String {
        let output = self.command(program).args(arguments).output().unwrap();
        assert!(
            output.status.success(),
            "{program} {arguments:?}: {output:?}"
        );
        String::from_utf8(output.stdout).unwrap()
    }

    /// Gives the time in milliseconds, and what it printed.
    pub fn sample(&self) -> (f64, String) {
        (self.prepare)(&self.dir);
        let mut command = self.command(&self.program);
        command.args(&self.arguments).envs(self.variables.clone());
        let start = Instant::now();
        let output = command.output().unwrap();
        let elapsed = start.elapsed();
        let reply = String::from_utf8_lossy(&output.stdout).into_owned();
        assert!(
            reply.contains(self.prints) && reply.is_empty() == self.prints.is_empty(),
            "{}: {reply}",
            self.name
        );
        (elapsed.as_secs_f64() * 1000.0, reply)
    }
}

/// Prints the table, and gives its medians.
pub fn table(title: &str, cases: &[Case], rounds: usize) -> Vec<f64> {
    let mut samples = vec![Vec::new(); cases.len()];
    for round in 0..rounds {
        // A case runs slower after a heavy one, so the order changes, the same way in every run.
        let mut order: Vec<usize> = (0..cases.len()).collect();
        order
            .sort_by_key(|at| BuildHasherDefault::<DefaultHasher>::default().hash_one((round, at)));
        for at in order {
            samples[at].push(cases[at].sample().0);
        }
    }
    let medians: Vec<f64> = samples.into_iter().map(crate::figures::median).collect();
    println!("\n{title} ({rounds} runs each)");
    for (case, median) in cases.iter().zip(&medians) {
        let ratio = median / medians[0];
        println!(
            "  {:<44} {median:>8.2} ms {ratio:>6.2}x{}{}",
            case.name,
            judge(ratio, case.ratio),
            judge(*median, case.time)
        );
    }
    medians
}
