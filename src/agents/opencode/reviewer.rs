//! `OpenCode` as a reviewer.
//!
//! An agent's own rules come after all the user's rules, and a tool that is denied outright is not
//! offered to the model. So the reviewer is an agent of its own, which is added to the user's
//! configuration for this one process.

use std::process::Command;

use serde_json::{Map, Value, json};

use crate::agents::LaunchSpec;
use crate::agents::opencode::permission;
use crate::error::{Error, Result};
use crate::sys::env;

const AGENT: &str = "ralph-reviewer";
const CONFIG_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";

/// `config` is the user's whole configuration, if that could be read.
pub fn add_to(command: &mut Command, spec: &LaunchSpec, config: Option<&Value>) -> Result<()> {
    let config = config.ok_or_else(|| {
        Error::refused(
            "`opencode debug config` failed, so your rules are unknown",
            "Run that command to see why.",
        )
    })?;
    let inherited = env::parsed::<String>(CONFIG_VARIABLE).unwrap_or_else(|| "{}".into());
    let mut content: Map<String, Value> = serde_json::from_str(&inherited).map_err(|error| {
        Error::refused(
            format!("{CONFIG_VARIABLE} is not a plain JSON object: {error}"),
            "Ralph adds its reviewer to that object.",
        )
    })?;
    // No other agent runs in this process, so the user's agents need not be kept.
    let reviewer = json!({"mode": "primary", "permission": permission::read_only(spec, config)});
    content.insert("agent".into(), json!({AGENT: reviewer}));
    command.env(CONFIG_VARIABLE, Value::from(content).to_string());
    command.arg(format!("--agent={AGENT}"));
    Ok(())
}
