//! The executable of an agent CLI that Ralph knows by name.

use std::path::PathBuf;
use std::process::Command;

use crate::error::{Error, Result};

pub struct Program {
    pub name: &'static str,
    pub install_hint: &'static str,
}

impl Program {
    /// Looks the program up on the PATH.
    pub fn find(&self) -> Result<PathBuf> {
        which::which(self.name).map_err(|_| {
            let message = format!("there is no {} on the PATH", self.name);
            Error::refused(message, self.install_hint)
        })
    }

    /// A command with no arguments yet. If the program was removed during the run, spawning the
    /// command fails, and that counts as a failed turn.
    pub fn command(&self) -> Command {
        Command::new(self.find().unwrap_or_else(|_| self.name.into()))
    }
}
