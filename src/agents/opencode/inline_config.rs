//! Adding settings for an agent to `OpenCode`'s configuration, for one process.

use std::process::Command;

use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::sys::env;

const VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";

/// Sets these fields of the agent, and keeps the rest of what the user has put into the variable.
pub fn set_agent(command: &mut Command, name: &str, fields: &[(&str, Value)]) -> Result<()> {
    let refuse = |cause: &str| {
        Error::refused(
            format!("{VARIABLE} is not a plain JSON object of settings: {cause}"),
            "Ralph adds its rules for the agent to that object.",
        )
    };
    let inherited = env::parsed::<String>(VARIABLE).unwrap_or_else(|| "{}".into());
    let mut content: Map<String, Value> =
        serde_json::from_str(&inherited).map_err(|error| refuse(&error.to_string()))?;
    let mut agent = &mut content;
    for key in ["agent", name] {
        let entry = agent.entry(key).or_insert_with(|| Map::new().into());
        agent = (entry.as_object_mut()).ok_or_else(|| refuse(&format!("{key} is no object")))?;
    }
    agent.extend(
        fields
            .iter()
            .map(|(key, it)| ((*key).to_owned(), it.clone())),
    );
    command.env(VARIABLE, Value::from(content).to_string());
    Ok(())
}
