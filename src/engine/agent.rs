//! The agent that a run starts, and what that agent may do.

use serde::{Deserialize, Serialize};

use crate::text::words;

/// The agent CLIs that Ralph knows by name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum AgentKind {
    #[default]
    Claude,
    OpenCode,
    Codex,
    Gemini,
}

impl AgentKind {
    pub const ALL: [Self; 4] = [Self::Claude, Self::OpenCode, Self::Codex, Self::Gemini];

    /// The name in flags and settings, which is also the name of the CLI's program.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::OpenCode => "opencode",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
        }
    }

    /// Whether Ralph sees each tool call of this CLI before the call runs, and can deny the call.
    pub const fn has_guard(self) -> bool {
        match self {
            Self::Claude => true,
            Self::OpenCode | Self::Codex | Self::Gemini => false,
        }
    }

    /// Whether the CLI says what a turn has cost, so that a budget in dollars can hold.
    pub const fn reports_cost(self) -> bool {
        matches!(self, Self::Claude | Self::OpenCode)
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
            "codex" | "codexcli" => Ok(Self::Codex),
            "gemini" | "geminicli" => Ok(Self::Gemini),
            _ => Err(format!(
                "\"{}\" is not claude, opencode, codex or gemini; --agent-command runs any other agent",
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

/// A person's choice of agent, model and permissions for a run.
///
/// These fields decide which commands Ralph runs, so they are stored in the loop's contract and not
/// in the loop's state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Agent {
    pub kind: AgentKind,
    /// A shell line that takes the place of `kind`.
    pub command: Option<String>,
    pub model: Option<String>,
    /// Extra permission rules in Claude Code's syntax, from flags and from settings.
    pub allow: Vec<String>,
    /// The rules in `allow` that a person typed as flags.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow_flags: Vec<String>,
    /// Turns off the CLI's permission checks.
    pub yolo: bool,
    /// Arguments that are passed to the CLI unchanged.
    pub arguments: Vec<String>,
    /// The time limit for each iteration, in seconds.
    pub timeout: Option<u64>,
}

impl Agent {
    /// Whether Ralph learns what this agent's turns cost.
    pub fn reports_cost(&self) -> bool {
        self.command.is_none() && self.kind.reports_cost()
    }

    /// Why Ralph could deny none of this agent's tool calls, if that is so.
    pub fn why_unguarded(&self) -> Option<String> {
        if self.command.is_some() {
            return Some("an --agent-command has none".to_owned());
        }
        if !self.kind.has_guard() {
            return Some(format!("{} has none", self.kind.name()));
        }
        let mut arguments = self.arguments.iter();
        let flag = arguments.find(|it| ["--bare", "--safe-mode"].contains(&it.as_str()))?;
        Some(format!("{flag} turns that off"))
    }
}
