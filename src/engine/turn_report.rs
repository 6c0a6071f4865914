//! What happened in one turn, from a session or from a runner.

use crate::engine::{ApiError, Cursor, Time, Usage};
use crate::text::words;

/// A turn that the agent's process did not see through.
#[derive(Clone, Debug, PartialEq)]
pub enum AgentFailure {
    /// How the process ended, and its last words.
    Failed(String),
    /// How a command ended that replied, reported no error, and only exited with a failing code.
    FellShort(String),
    /// The process was ended at a limit on one turn. The text names the limit.
    CutOff(String),
}

impl std::fmt::Display for AgentFailure {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Failed(how) | Self::FellShort(how) => {
                write!(out, "The agent failed: {}", words::sentence(how))
            }
            Self::CutOff(why) => {
                write!(out, "The agent was cut off: {}", words::sentence(why))
            }
        }
    }
}

/// A tool call that the agent's own permission system refused.
#[derive(Clone, Debug, PartialEq)]
pub struct Denial {
    /// Such as `Bash: npm test`.
    pub call: String,
    /// The flags that would allow it. There are none where a rule of the user's forbids it.
    pub flags: Vec<String>,
}

/// What the agent did in a turn.
///
/// A runner fills this in from its agent's output, and the Stop hook from the host's input and the
/// transcript. The rules do not know which. The default stands for a look between turns.
#[derive(Clone, Debug, Default)]
pub struct TurnReport {
    /// The agent has stopped. This is false in a look between turns.
    pub has_ended: bool,
    /// The agent's final message, which may be empty.
    pub message: String,
    /// The ends of the last few errors that tools gave.
    pub errors: Vec<String>,
    pub usage: Usage,
    pub denied: Vec<Denial>,
    pub agent_failure: Option<AgentFailure>,
    /// The API's error, where one cut the turn short.
    pub api_error: Option<ApiError>,
    /// How long the agent could not work, because the machine slept, the run was suspended, or the
    /// CLI waited for the API by itself.
    pub suspended: std::time::Duration,
    /// When a person broke the turn off. The turn that has just ended is then the person's own.
    pub interrupted: Option<Time>,
    pub background: Vec<BackgroundTask>,
    /// Stops in a row, this one included, with no tool call between them.
    pub idle_stops: u32,
    /// How many such Stops the host lets a hook refuse before the host ends the turn by itself.
    pub host_patience: Option<u32>,
    /// How far the transcript was read.
    pub transcript: Option<Cursor>,
}

/// Something that the agent started, and that is still running.
#[derive(Clone, Debug)]
pub struct BackgroundTask {
    pub id: String,
    pub label: String,
    /// When a wake-up that the agent has scheduled once is due.
    pub due: Option<Time>,
}
