//! What happened in one turn, from a session or from a runner.

/// A turn that the agent's process did not see through.
#[derive(Clone, Debug, PartialEq)]
pub enum AgentFailure {
    /// How it ended, and its last words.
    Failed(String),
    /// The same, for a command that replied, reported no error, and only exited with a failing code.
    FellShort(String),
    /// At a limit on one turn, which this names.
    CutOff(String),
}

impl std::fmt::Display for AgentFailure {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Failed(how) | Self::FellShort(how) => {
                write!(out, "The agent failed: {}.", how.trim_end_matches('.'))
            }
            Self::CutOff(why) => {
                write!(out, "The agent was cut off: {}.", why.trim_end_matches('.'))
            }
        }
    }
}

/// What a turn has used.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub tokens: u64,
    /// In US dollars.
    pub cost: f64,
}

/// A tool call that the agent's own permission system refused.
#[derive(Clone, Debug, PartialEq)]
pub struct Denial {
    /// Such as `Bash: npm test`.
    pub call: String,
    /// The flags that would allow it. There are none where a rule of the user's forbids it.
    pub flags: Vec<String>,
}
use crate::engine::ApiError;

/// What a runner saw of a turn.
#[derive(Default)]
pub struct TurnReport {
    pub message: String,
    /// The ends of the last few errors that tools gave.
    pub errors: Vec<String>,
    pub usage: Usage,
    pub denied: Vec<Denial>,
    pub agent_failure: Option<AgentFailure>,
    /// The API's error, where one cut the turn short.
    pub api_error: Option<ApiError>,
    /// How long the agent could not work, because the machine slept or the run was suspended.
    pub suspended: std::time::Duration,
}
