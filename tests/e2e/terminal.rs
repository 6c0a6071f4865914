//! An interactive session, in a tmux server of its own.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::host::*;

pub struct Terminal<'a> {
    project: &'a Project,
    model: &'a Model,
}

impl<'a> Terminal<'a> {
    pub fn open(project: &'a Project, model: &'a Model) -> Self {
        Self::open_with(project, model, &[])
    }

    /// `env` holds arguments for env(1), which starts the session.
    pub fn open_with(project: &'a Project, model: &'a Model, env: &[&str]) -> Self {
        Self::start(project, model, env, &PLUGIN)
    }

    /// With no shell command allowed beforehand.
    pub fn open_unaided(project: &'a Project, model: &'a Model) -> Self {
        Self::start(project, model, &[], &PLUGIN[..2])
    }

    /// With the plugin and the binary that are installed, and not those of the checkout.
    pub fn open_installed(project: &'a Project, model: &'a Model) -> Self {
        Self::start(project, model, &["-u", "RALPH_BIN"], &[])
    }

    fn start(project: &'a Project, model: &'a Model, env: &[&str], flags: &[&str]) -> Self {
        let settings = json!({
            "hasCompletedOnboarding": true,
            "customApiKeyResponses": {"approved": ["dummy"]},
            "projects": {project.root.to_str().unwrap(): {"hasTrustDialogAccepted": true}},
        });
        std::fs::write(project.home.join(".claude.json"), settings.to_string()).unwrap();
        let terminal = Self { project, model };
        let claude = claude();
        let start = ["new-session", "-d", "-x", "200", "-y", "200", "env"];
        let session = [claude.to_str().unwrap(), "--permission-mode", "acceptEdits"];
        terminal.tmux(&[&start[..], env, &session, flags].concat());
        terminal.shows("accept edits on");
        terminal
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let mut tmux = self.project.isolated("tmux", self.model);
        let output = tmux
            .arg("-S")
            .arg(self.project.outside("tmux"))
            .args(arguments)
            .output()
            .unwrap();
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-J", "-S", "-500"])
    }

    pub fn press(&self, key: &str) {
        self.tmux(&["send-keys", key]);
    }

    #[track_caller]
    pub fn types(&self, line: &str) {
        // The space closes the menu of commands, which would otherwise take the Enter.
        self.tmux(&["send-keys", "-l", &format!("{line} ")]);
        self.until(line, |screen| {
            screen.rsplit('❯').next().unwrap().contains(line)
        });
        std::thread::sleep(Duration::from_millis(300));
        self.press("Enter");
    }

    #[track_caller]
    pub fn shows(&self, text: &str) {
        self.until(text, |screen| screen.contains(text));
    }

    #[track_caller]
    pub fn until(&self, what: &str, holds: impl Fn(&str) -> bool) {
        let deadline = Instant::now() + Duration::from_secs(40);
        while !holds(&self.screen()) {
            assert!(
                Instant::now() < deadline,
                "never showed {what:?}:\n{}",
                self.screen().trim_end()
            );
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// Types while a turn runs, and waits until the host has noted that in the transcript.
    #[track_caller]
    pub fn queues(&self, line: &str) {
        self.types(line);
        let noted = |path: &std::path::PathBuf| {
            let text = std::fs::read_to_string(path).unwrap_or_default();
            text.lines()
                .any(|entry| entry.contains("\"enqueue\"") && entry.contains(line))
        };
        eventually("the command is queued", || {
            files_under(&self.project.home.join(".claude/projects"))
                .iter()
                .any(noted)
        });
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}
