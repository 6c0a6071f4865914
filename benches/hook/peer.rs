//! Anthropic's ralph-loop plugin, started and called as Claude Code would.

use std::path::{Path, PathBuf};

use crate::case::Case;

pub struct Peer(PathBuf);

impl Peer {
    /// Takes the plugin's folder, or that of its repository.
    pub fn at(folder: &str) -> Self {
        let places = [Path::new(folder).join("plugins/ralph-loop"), folder.into()];
        let found = places
            .into_iter()
            .find(|it| it.join("hooks/stop-hook.sh").is_file());
        let jq = std::process::Command::new("jq")
            .arg("--version")
            .output()
            .expect("the peer needs jq on the PATH");
        println!(
            "The peer uses {}. Before 1.7, jq alone adds over 100 ms.",
            String::from_utf8_lossy(&jq.stdout).trim()
        );
        Self(
            dunce::canonicalize(
                found.unwrap_or_else(|| panic!("{folder} has no hooks/stop-hook.sh")),
            )
            .unwrap(),
        )
    }

    pub fn stop(&self, case: Case) -> Case {
        case.running(
            "bash",
            &[self.0.join("hooks/stop-hook.sh").to_str().unwrap()],
        )
    }

    pub fn looping(&self, case: Case, prompt: &str) -> Case {
        let script = self.0.join("scripts/setup-ralph-loop.sh");
        case.run(
            "bash",
            &[
                script.to_str().unwrap(),
                prompt,
                "--completion-promise",
                "DONE",
            ],
        );
        Case {
            prints: "\"block\"",
            ..self.stop(case)
        }
    }
}
