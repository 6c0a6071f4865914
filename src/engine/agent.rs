//! The agent that a run starts, and what it may do. It holds commands, so it is part of the contract.

use serde::{Deserialize, Serialize};

use crate::text::words;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum AgentKind {
    #[default]
    Claude,
    OpenCode,
}

impl AgentKind {
    /// Also the name of its program.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::OpenCode => "opencode",
        }
    }
}

impl std::str::FromStr for AgentKind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name
            .trim()
            .to_lowercase()
            .replace(['-', '_', ' '], "")
            .as_str()
        {
            "claude" | "claudecode" => Ok(Self::Claude),
            "opencode" => Ok(Self::OpenCode),
            _ => Err(format!(
                "\"{}\" is not claude or opencode; --agent-command runs any other agent",
                words::one_line(name, 40)
            )),
        }
    }
}

impl TryFrom<String> for AgentKind {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Agent {
    pub kind: AgentKind,
    /// A shell line that takes the place of `kind`.
    pub command: Option<String>,
    pub model: Option<String>,
    pub allow: Vec<String>,
    /// The rules in `allow` that a person gave as flags, and that are not just a project's settings.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow_flags: Vec<String>,
    pub yolo: bool,
    /// Passed on as they are.
    pub arguments: Vec<String>,
    /// In seconds, for each iteration.
    pub timeout: Option<u64>,
}
