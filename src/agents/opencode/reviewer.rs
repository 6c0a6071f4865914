//! `OpenCode` as a reviewer.
//!
//! An agent's own rules come after all the user's rules, and a tool that is denied outright is not
//! offered to the model. So the reviewer is an agent of its own, which is added to the user's
//! configuration for this one process.

use std::process::Command;

use serde_json::Value;

use crate::agents::LaunchSpec;
use crate::agents::opencode::{inline_config, permission};
use crate::error::{Error, Result};

const AGENT: &str = "ralph-reviewer";

/// `config` is the user's whole configuration, if that could be read.
pub fn add_to(command: &mut Command, spec: &LaunchSpec, config: Option<&Value>) -> Result<()> {
    let config = config.ok_or_else(|| {
        Error::refused(
            "`opencode debug config` failed, so your rules are unknown",
            "Run that command to see why.",
        )
    })?;
    let permission = permission::read_only(spec, config);
    let fields = [("mode", "primary".into()), ("permission", permission)];
    inline_config::set_agent(command, AGENT, &fields)?;
    command.arg(format!("--agent={AGENT}"));
    Ok(())
}
