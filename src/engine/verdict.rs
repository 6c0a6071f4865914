//! What the engine decides.

use crate::engine::{Status, WaitReason};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub action: Action,
    /// For the user.
    pub reason: String,
    /// For the agent's next prompt, whenever that comes.
    pub feedback: String,
    /// A promise is being challenged.
    pub challenges: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Prompt another turn.
    Continue,
    /// Let the turn end, and keep the loop.
    Wait(WaitReason),
    End(Status),
}

impl Verdict {
    pub fn new(action: Action, reason: String, feedback: &str) -> Self {
        Self {
            action,
            reason,
            feedback: feedback.trim().to_owned(),
            challenges: false,
        }
    }
}

impl Action {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Continue => "continue",
            Self::Wait(_) => "wait",
            Self::End(_) => "end",
        }
    }
}
