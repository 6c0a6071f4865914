//! Times `ralph`, as a whole process. The cases of a table take turns, so that the machine's
//! mood affects them alike, and each figure is a median. docs/benchmarks.md has the results.

mod prd;
#[cfg(target_os = "linux")]
mod resources;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::json;

const RALPH: &str = env!("CARGO_BIN_EXE_ralph");
const LAUNCHER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/bin/ralph");

struct Case {
    name: String,
    program: &'static str,
    arguments: &'static [&'static str],
    dir: PathBuf,
    /// Runs before each sample, off the clock.
    prepare: fn(&Path),
    /// What it must print a part of. Empty where it must print nothing.
    prints: &'static str,
    /// The most that this may take, as a multiple of the table's first case.
    target: Option<f64>,
    /// The same in milliseconds.
    limit: Option<f64>,
}

impl Case {
    /// A small git repository, and a Stop input with only a session and its transcript.
    fn new(scratch: &Path, name: &str, program: &'static str) -> Self {
        let dir = tempfile::tempdir_in(scratch).unwrap().keep();
        for folder in ["src", "docs", "tests"] {
            fs::create_dir_all(dir.join("project").join(folder)).unwrap();
            fs::write(dir.join("project").join(folder).join("file"), folder).unwrap();
        }
        assert!(
            Command::new("git")
                .args(["init", "-q"])
                .current_dir(dir.join("project"))
                .status()
                .unwrap()
                .success()
        );
        let input = json!({"session_id": "bench", "transcript_path": dir.join("transcript"), "tool_name": "Bash", "tool_input": {"command": "cargo test 2>&1 | tail"}});
        fs::write(dir.join("input"), input.to_string()).unwrap();
        Self {
            name: name.into(),
            program,
            arguments: &["hook", "stop"],
            dir,
            prepare: |_| {},
            prints: "",
            target: None,
            limit: None,
        }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.program);
        command.args(arguments).current_dir(self.dir.join("project"));
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "PATH"));
        command
            .env("HOME", &self.dir)
            .env("RALPH_BIN", RALPH)
            .env("CLAUDE_PROJECT_DIR", self.dir.join("project"));
        command
            .stdin(File::open(self.dir.join("input")).unwrap())
            .stdout(Stdio::piped())
            .stderr(Stdio::inherit());
        command
    }

    fn sample(&self) -> f64 {
        (self.prepare)(&self.dir);
        let mut command = self.command(self.arguments);
        let start = Instant::now();
        let output = command.output().unwrap();
        let elapsed = start.elapsed();
        let reply = String::from_utf8_lossy(&output.stdout);
        assert!(
            reply.contains(self.prints) && reply.is_empty() == self.prints.is_empty(),
            "{}: {reply}",
            self.name
        );
        elapsed.as_secs_f64() * 1000.0
    }
}

fn table(title: &str, cases: &[Case], rounds: usize) -> bool {
    let mut samples = vec![Vec::new(); cases.len()];
    for _ in 0..rounds {
        cases.iter().zip(&mut samples).for_each(|(case, samples)| samples.push(case.sample()));
    }
    let median = |mut samples: Vec<f64>| {
        samples.sort_by(f64::total_cmp);
        samples[rounds / 2]
    };
    let medians: Vec<f64> = samples.into_iter().map(median).collect();
    println!("\n{title} ({rounds} runs each)");
    let mut met = true;
    for (case, median) in cases.iter().zip(&medians) {
        let ratio = median / medians[0];
        let goal = case
            .target
            .map(|it| (ratio <= it, it.to_string()))
            .or(case.limit.map(|it| (*median < it, format!("{it} ms"))));
        met &= goal.as_ref().is_none_or(|(is_met, _)| *is_met);
        let verdict = goal.map_or(String::new(), |(is_met, goal)| {
            format!("target {goal}: {}", if is_met { "met" } else { "MISSED" })
        });
        println!("  {:<34} {median:>7.2} ms {ratio:>6.2}x  {verdict}", case.name);
    }
    met
}

fn turn() -> String {
    let call = json!({"type": "assistant", "message": {"id": "1", "content": [{"type": "tool_use", "name": "Bash"}]}});
    let result = json!({"type": "user", "message": {"content": [{"type": "tool_result", "content": "output ".repeat(250)}]}});
    let reply = json!({"type": "assistant", "message": {"id": "2", "content": [{"type": "text", "text": "More to do."}]}});
    format!("{call}\n{result}\n{reply}\n")
}

fn write_state(dir: &Path) {
    let state = json!({"prompt": "word ".repeat(400), "max_iterations": 0});
    fs::create_dir_all(dir.join("project/Ralph")).unwrap();
    fs::write(dir.join("project/Ralph/state.json"), state.to_string()).unwrap();
}

/// The agent works: the transcript grows, and a file changes.
fn take_turn(dir: &Path) {
    File::options().append(true).open(dir.join("transcript")).unwrap().write_all(turn().as_bytes()).unwrap();
    fs::write(dir.join("project/src/file"), format!("{:?}", Instant::now())).unwrap();
}

fn by_transcript(scratch: &Path, prepare: fn(&Path)) -> Vec<Case> {
    let case = |(label, bytes): (&str, usize)| {
        let case = Case::new(scratch, &format!("{label} transcript"), RALPH);
        let (mut file, turn) = (BufWriter::new(File::create(case.dir.join("transcript")).unwrap()), turn());
        (0..bytes / turn.len()).for_each(|_| file.write_all(turn.as_bytes()).unwrap());
        file.into_inner().unwrap().sync_all().unwrap();
        write_state(&case.dir);
        Case { prepare, prints: "\"block\"", target: (bytes > 20_000).then_some(1.2), ..case }
    };
    [("20 KB", 20_000), ("10 MB", 10_000_000), ("200 MB", 200_000_000)].map(case).into()
}

fn main() -> std::process::ExitCode {
    let scratch = tempfile::tempdir().unwrap();
    let scratch = scratch.path();
    let no_loop = [
        Case::new(
            scratch,
            "true",
            if Path::new("/bin/true").exists() { "/bin/true" } else { "/usr/bin/true" },
        ),
        Case { target: Some(2.0), ..Case::new(scratch, "ralph hook stop", RALPH) },
        Case::new(scratch, "the same through bin/ralph", LAUNCHER),
        Case {
            arguments: &["hook", "pre-tool-use"],
            target: Some(2.0),
            ..Case::new(scratch, "ralph hook pre-tool-use", RALPH)
        },
    ];
    let met = [
        table("No loop", &no_loop, 1000),
        table("A Stop that continues", &by_transcript(scratch, take_turn), 200),
        table("A loop's first Stop, which claims it", &by_transcript(scratch, write_state), 200),
        table("ralph prd convert", &prd::converting(scratch), 20),
        table("A Stop of a PRD loop", &prd::looping(scratch), 20),
        #[cfg(target_os = "linux")]
        resources::flood(scratch),
        #[cfg(target_os = "linux")]
        resources::waiting(scratch),
    ];
    u8::from(met.contains(&false)).into()
}
