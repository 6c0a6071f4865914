//! Runs the user's `claude` program, to ask for its version and to manage its plugins.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::agents;
use crate::error::{Error, Result};
use crate::sys::process;
use crate::text::words;

/// Ralph's id among Claude Code's plugins.
pub const PLUGIN: &str = "ralph@ralph";

pub struct Claude(PathBuf);

impl Claude {
    pub fn find() -> Result<Self> {
        agents::CLAUDE.find().map(Self)
    }

    /// Returns the version number, such as "2.1.358".
    pub fn version(&self) -> Result<String> {
        Ok(words::one_line(
            self.run(&["--version"])?
                .split_whitespace()
                .next()
                .unwrap_or_default(),
            40,
        ))
    }

    pub fn plugin(&self, arguments: &[&str]) -> Result<String> {
        self.run(&[&["plugin"], arguments].concat())
    }

    /// Lists the plugins, or the marketplaces if `of` is `["marketplace"]`.
    pub fn list(&self, of: &[&str]) -> Result<Vec<Value>> {
        serde_json::from_str(&self.plugin(&[of, &["list", "--json"]].concat())?).map_err(|cause| {
            Error::refused(
                format!("Claude Code's list is not the JSON expected: {cause}"),
                "Update Claude Code.",
            )
        })
    }

    fn run(&self, arguments: &[&str]) -> Result<String> {
        let output = process::capture(Command::new(&self.0).args(arguments), b"")?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let said = words::one_line(
            &String::from_utf8_lossy(&[output.stderr, output.stdout].concat()),
            600,
        );
        let message = format!(
            "claude {} failed ({}): {said}",
            arguments.join(" "),
            output.status
        );
        Err(Error::refused(message, "It is safe to run this again."))
    }
}
