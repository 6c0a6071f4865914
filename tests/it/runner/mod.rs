//! `ralph run`, `plan`, `build` and `watch`, with shell scripts for agents.

mod adapters;
mod cleaning;
mod controls;
mod loops;
mod playbook;
mod provision;
mod recovery;
mod seals;
mod supervision;
mod watch;
mod worktrees;

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::driver::*;

impl Project {
    /// Writes a script beside the project, on the only PATH that a run gets. It keeps each prompt there too.
    fn program(&self, name: &str, script: &str) -> &Self {
        let path = self.outside("bin").join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        let head = "#!/bin/sh\nn=$(($(cat \"$OUT/calls\" 2>/dev/null || echo 0) + 1))\n\
                    cat > \"$OUT/prompt-$n\"; printf '%s\\n' \"$@\" > \"$OUT/arguments\"; echo $n > \"$OUT/next\"; mv \"$OUT/next\" \"$OUT/calls\"\n\
                    gate() { while [ ! -e \"$OUT/$1\" ]; do sleep 0.02; done; }\n";
        std::fs::write(&path, format!("{head}{script}\n")).unwrap();
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    pub fn agent(&self, script: &str) -> &Self {
        self.program("agent", script)
    }

    /// With no agent CLI in reach but the test's own.
    fn runner(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(RALPH);
        let tools = self.outside("tools");
        if std::fs::create_dir(&tools).is_ok() {
            let needed =
                "bash sh git cat mv cp rm mkdir touch sleep sed head yes tr grep setsid env perl";
            for (name, path) in needed
                .split(' ')
                .filter_map(|name| Some((name, which::which(name).ok()?)))
            {
                std::os::unix::fs::symlink(path, tools.join(name)).unwrap();
            }
        }
        command.env(
            "PATH",
            format!("{}:{}", self.outside("bin").display(), tools.display()),
        );
        command
            .env("OUT", self.root.parent().unwrap())
            .env("RALPH", RALPH)
            .args(&arguments[..1]);
        if self.outside("bin/agent").exists()
            && arguments[0] != "follow"
            && !arguments.contains(&"--resume")
        {
            command.args(["--agent-command", "agent"]);
        }
        command.args(&arguments[1..]);
        command
    }

    #[track_caller]
    pub fn runs(&self, arguments: &[&str], code: i32) -> String {
        self.begins(arguments).exits(code)
    }

    pub fn begins(&self, arguments: &[&str]) -> Runner {
        Runner::new(&mut self.runner(arguments))
    }

    fn calls(&self) -> usize {
        self.noted("calls").trim().parse().unwrap_or(0)
    }

    pub fn prompt(&self, n: usize) -> String {
        self.noted(&format!("prompt-{n}"))
    }

    fn noted(&self, name: &str) -> String {
        std::fs::read_to_string(self.outside(name)).unwrap_or_default()
    }

    pub fn open(&self, gate: &str) {
        std::fs::write(self.outside(gate), "").unwrap();
    }

    #[track_caller]
    pub fn is_called(&self, times: usize) {
        eventually("the agent is called", || self.calls() == times);
    }

    #[track_caller]
    fn reaches(&self, standing: &str) {
        eventually(standing, || {
            self.exists("Ralph/state.json") && self.standing() == standing
        });
    }
}

/// A runner that is still at work. Dropping it ends it.
pub struct Runner {
    child: Child,
    output: tempfile::NamedTempFile,
}

impl Runner {
    fn new(command: &mut Command) -> Self {
        let output = tempfile::NamedTempFile::new().unwrap();
        let file = output.reopen().unwrap();
        command
            .stdin(Stdio::null())
            .stdout(file.try_clone().unwrap())
            .stderr(file);
        reset_signals(command);
        Self {
            child: command.spawn().unwrap(),
            output,
        }
    }

    fn text(&self) -> String {
        std::fs::read_to_string(self.output.path()).unwrap()
    }

    #[track_caller]
    pub fn shows(&self, part: &str) {
        eventually(part, || self.text().contains(part));
    }

    pub fn signal(&self, name: &str) {
        let line = format!("kill -{name} {}", self.child.id());
        assert!(
            Command::new("sh")
                .args(["-c", &line])
                .status()
                .unwrap()
                .success()
        );
    }

    fn ends(&mut self) -> Option<i32> {
        eventually("the runner ends", || {
            self.child.try_wait().unwrap().is_some()
        });
        self.child.wait().unwrap().code()
    }

    #[track_caller]
    pub fn exits(mut self, code: i32) -> String {
        assert_eq!(self.ends(), Some(code), "{}", self.text());
        self.text()
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        if self.child.try_wait().unwrap().is_none() {
            self.signal("TERM");
            self.ends();
        }
    }
}

/// Ralph leaves a signal ignored that it inherits so: SIGHUP under `nohup`, or SIGINT in a script's background job.
#[expect(
    unsafe_code,
    reason = "the standard library has no safe way to reset a child's signals"
)]
fn reset_signals(command: &mut Command) {
    // SAFETY: `signal` is safe between fork and exec, and the closure calls nothing else.
    unsafe {
        command.pre_exec(|| {
            for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGTERM, libc::SIGTSTP] {
                libc::signal(signal, libc::SIG_DFL);
            }
            Ok(())
        });
    }
}

fn events(output: &str) -> Vec<Value> {
    output
        .lines()
        .map(|line| serde_json::from_str(line).expect(line))
        .collect()
}

pub const CLAIMS: &str = "echo '<promise>COMPLETE</promise>'";
