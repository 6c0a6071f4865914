//! What the host sends. Every field but the session's id may be absent.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use crate::control::unlock::gate::ToolUse;
use crate::error::{Error, Result};
use crate::loops::{Caller, Driver, Session, enclosing_run};
use crate::sys::file::{DOCUMENT_LIMIT, MIB};
use crate::sys::{env, text};
use crate::text::words;

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a JSON object")]
#[expect(clippy::struct_field_names, reason = "the names are the host's")]
pub struct Input {
    session_id: Option<String>,
    transcript_path: Option<PathBuf>,
    permission_mode: Option<String>,
    pub cwd: Option<PathBuf>,
    pub prompt_id: Option<String>,
    pub agent_id: Option<String>,
    pub stop_hook_active: Option<bool>,
    pub last_assistant_message: Option<String>,
    pub command_name: Option<String>,
    pub command_args: Option<String>,
    pub tool_name: Option<String>,
    tool_use_id: Option<String>,
    pub tool_input: Value,
    pub background_tasks: Value,
    pub session_crons: Value,
    pub source: Value,
    pub error: Value,
}

impl Input {
    /// The command line, where the tool that is being called is Bash or PowerShell.
    pub fn shell_line(&self) -> Option<&str> {
        match self.tool_name.as_deref() {
            Some("Bash" | "PowerShell") => self.tool_input["command"].as_str(),
            _ => None,
        }
    }

    pub fn tool_use(&self) -> ToolUse<'_> {
        let session = self.session_id.as_deref().unwrap_or_default();
        let plugin = env::path("CLAUDE_PLUGIN_ROOT").unwrap_or_default();
        ToolUse {
            tool: self.tool_name.as_deref().unwrap_or_default(),
            input: &self.tool_input,
            folder: self.cwd.as_deref(),
            prompt_id: self.prompt_id.as_deref(),
            id: self
                .tool_use_id
                .as_ref()
                .map(|id| format!("{session} {id}")),
            hook: plugin.to_string_lossy().into_owned(),
        }
    }

    pub fn read(source: impl Read) -> Result<Self> {
        let refuse = |cause: String| {
            Error::refused(
                format!("cannot read the hook's input: {cause}"),
                "Nothing was changed.",
            )
        };
        let mut bytes = Vec::with_capacity(4096);
        let mut limited = source.take(DOCUMENT_LIMIT + 1);
        limited
            .read_to_end(&mut bytes)
            .map_err(|cause| refuse(cause.to_string()))?;
        if limited.limit() == 0 {
            return Err(refuse(format!(
                "it is larger than {} MiB",
                DOCUMENT_LIMIT / MIB
            )));
        }
        // PowerShell adds a byte-order mark to what it pipes.
        let bytes = text::decode(&bytes).map_err(refuse)?.into_bytes();
        if text::has_more_values(&bytes, text::MOST_VALUES) {
            return Err(refuse("it has more than 1,000,000 values".to_owned()));
        }
        // Going through a value puts the limit on nesting on every field, not only on those that
        // are used.
        let parsed = text::parse_js_json::<Value>(&bytes).and_then(serde_json::from_value::<Self>);
        match parsed.map_err(|cause| refuse(cause.to_string()))? {
            input if input.session_id.as_ref().is_some_and(|id| !id.is_empty()) => Ok(input),
            _ => Err(refuse("it has no session_id".to_owned())),
        }
    }

    /// A value that is the same for every hook of one Stop, and tells that Stop from others.
    pub fn digest(&self) -> String {
        words::digest(
            format!(
                "{:?}",
                (
                    &self.prompt_id,
                    self.stop_hook_active,
                    &self.last_assistant_message
                )
            )
            .as_bytes(),
        )
    }

    /// `room` is the most text that the reply to this event can hand to the agent.
    pub fn caller(&self, room: usize) -> Result<Caller> {
        // A run's agent speaks for the run, whatever its own session is.
        let driver = match enclosing_run() {
            Some(run) => Driver::Runner(run),
            None => Driver::Session(Session {
                id: self.session_id.clone().unwrap_or_default(),
                pid: env::parsed("CLAUDE_PID"),
                attended: env::parsed("CLAUDE_CODE_SESSION_ATTENDED") == Some(1),
                transcript: self.transcript_path.clone(),
                permission_mode: self.permission_mode.clone().unwrap_or_default(),
                prompt_id: self.prompt_id.clone(),
                room,
            }),
        };
        Caller::new(
            Some(driver),
            self.cwd.clone().filter(|cwd| cwd != Path::new("")),
        )
    }
}
