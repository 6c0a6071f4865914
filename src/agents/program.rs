//! The executable of an agent CLI that Ralph knows by name.

use std::path::PathBuf;
use std::process::Command;

use crate::error::{Error, Result};
use crate::text::{shell, words};

pub struct Program {
    pub name: &'static str,
    /// The name that its makers use.
    pub title: &'static str,
    /// The version that the end-to-end suite runs.
    pub tested_version: &'static str,
    pub install_command: &'static str,
    pub login_hint: &'static str,
}

impl Program {
    /// Looks the program up on the PATH.
    pub fn find(&self) -> Result<PathBuf> {
        which::which(self.name).map_err(|_| {
            let message = format!("there is no {} on the PATH", self.name);
            Error::refused(message, self.install_hint())
        })
    }

    pub fn install_hint(&self) -> String {
        format!("Install {} first: {}", self.title, self.install_command)
    }

    /// The error for an `--allow` rule that the CLI has no way to follow.
    pub fn cannot_allow(&self, rule: &str, hint: &str) -> Error {
        let rule = shell::quote(&words::one_line(rule, 120));
        Error::usage(format!("{} cannot take --allow {rule}", self.title), hint)
    }

    /// A command with no arguments yet. If the program was removed during the run, spawning the
    /// command fails, and that counts as a failed turn.
    pub fn command(&self) -> Command {
        Command::new(self.find().unwrap_or_else(|_| self.name.into()))
    }
}
