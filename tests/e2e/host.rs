//! The pinned Claude Code, cut off from the machine: an empty environment, its own home and temporary
//! folder, a dummy key, and a model on loopback.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

pub use crate::common::*;
pub use crate::model::*;

pub const CLAIM: &str = "<promise>TASK_COMPLETE</promise>";
/// Loads the plugin from the checkout, and lets the scripted model use the shell and write files.
pub const PLUGIN: [&str; 4] = ["--plugin-dir", REPOSITORY, "--allowedTools", "Bash,Write"];

pub fn claude() -> PathBuf {
    pinned("RALPH_TEST_CLAUDE")
}

pub fn pinned(variable: &str) -> PathBuf {
    let path = std::env::vars_os().find(|(name, _)| name == variable);
    path.expect("run this suite with scripts/e2e, which installs the pinned agents")
        .1
        .into()
}

impl Project {
    /// Any program, with the pinned Claude Code as the only `claude` that it can find.
    pub fn isolated(&self, program: impl AsRef<OsStr>, model: &Model) -> Command {
        let (bin, tmp) = (self.outside("bin"), self.outside("tmp"));
        if std::fs::create_dir(&bin).is_ok() {
            std::fs::create_dir(&tmp).unwrap();
            std::os::unix::fs::symlink(claude(), bin.join("claude")).unwrap();
        }
        let mut command = Command::new(program);
        command
            .env_clear()
            .current_dir(&self.root)
            .stdin(Stdio::null())
            .env("HOME", &self.home);
        command.envs(["TMPDIR", "CLAUDE_CODE_TMPDIR", "XDG_RUNTIME_DIR"].map(|name| (name, &tmp)));
        command.env(
            "PATH",
            format!(
                "{}:/usr/local/bin:/usr/bin:/bin:/opt/homebrew/bin",
                bin.display()
            ),
        );
        command.env("ANTHROPIC_BASE_URL", model.url()).envs([
            ("ANTHROPIC_API_KEY", "dummy"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("CLAUDE_CODE_MAX_RETRIES", "0"),
            ("DISABLE_AUTOUPDATER", "1"),
            ("LANG", "C.UTF-8"),
            ("TERM", "xterm-256color"),
            ("RALPH_BIN", RALPH),
        ]);
        command
    }

    /// `claude -p`, with no plugin unless one is installed.
    pub fn headless(&self, model: &Model, prompt: &str) -> Command {
        let mut command = self.isolated(claude(), model);
        command.args(["-p", prompt, "--output-format", "stream-json", "--verbose"]);
        command
    }

    pub fn begin(&self, model: &Model, prompt: &str) -> Running {
        Running::new(self.headless(model, prompt).args(PLUGIN))
    }

    /// Runs a session with the plugin to its end, and gives what the user was shown.
    pub fn run(&self, model: &Model, prompt: &str) -> String {
        self.begin(model, prompt).finish()
    }

    /// Waits until the main loop stands so, as in "waiting 1".
    #[track_caller]
    pub fn reaches(&self, standing: &str) {
        eventually(standing, || {
            self.exists("Ralph/state.json") && self.standing() == standing
        });
    }

    /// Runs `claude plugin`, which must succeed.
    pub fn plugin(&self, arguments: &[&str]) -> String {
        succeed(
            self.isolated(claude(), &Model::new([say("unused")]))
                .arg("plugin")
                .args(arguments),
        )
    }

    /// Runs `ralph`, which must succeed.
    pub fn ralph(&self, arguments: &[&str]) -> String {
        succeed(
            self.isolated(RALPH, &Model::new([say("unused")]))
                .args(arguments),
        )
    }
}

#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{:?}: {output:?}",
        command.get_args()
    );
    String::from_utf8(output.stdout).unwrap()
}

/// A headless session. Dropping it kills it.
pub struct Running {
    child: Child,
    output: tempfile::NamedTempFile,
}

impl Running {
    pub fn new(command: &mut Command) -> Self {
        let output = tempfile::NamedTempFile::new().unwrap();
        Self {
            child: command.stdout(output.reopen().unwrap()).spawn().unwrap(),
            output,
        }
    }

    /// Waits for the end, and gives the host's messages to the user.
    #[track_caller]
    pub fn finish(self) -> String {
        self.exits_with(0)
    }

    #[track_caller]
    pub fn exits_with(mut self, code: i32) -> String {
        eventually("the session ends", || {
            self.child.try_wait().unwrap().is_some()
        });
        let text = std::fs::read_to_string(self.output.path()).unwrap();
        assert_eq!(self.child.wait().unwrap().code(), Some(code), "{text}");
        let events = text
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let shown = events.filter(|event| event["subtype"] == "informational");
        shown
            .map(|event| event["content"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
            .join("\n")
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Holds a scripted reply back until the test opens it.
#[derive(Clone, Default)]
pub struct Gate(std::sync::Arc<std::sync::OnceLock<()>>);

impl Gate {
    pub fn open(&self) {
        self.0.get_or_init(|| ());
    }

    pub fn wait(&self) {
        self.0.wait();
    }
}

/// Like `Model::new`, but reply `held` waits for the gate.
pub fn gated(held: usize, replies: impl Into<Vec<Blocks>>) -> (Model, Gate) {
    let (gate, replies) = (Gate::default(), replies.into());
    let inner = gate.clone();
    let model = Model::scripted(move |n| {
        if n == held {
            inner.wait();
        }
        replies[n.min(replies.len() - 1)].clone()
    });
    (model, gate)
}
