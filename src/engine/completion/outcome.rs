//! What a strategy finds when it is asked whether the work is done.

use crate::engine::Action;

pub enum Completion {
    /// With what that rests on.
    Done(String),
    /// Why not, and what else the agent should hear.
    Open { reason: String, advice: String },
    /// A bare promise, from a turn that gives cause for doubt.
    Doubted,
    /// No further turn would help until a person has acted.
    NeedsPerson(String),
    /// The second opinion makes the loop wait or pause.
    Halted {
        action: Action,
        reason: String,
        /// For the agent's next prompt, whenever that comes.
        feedback: String,
    },
    /// A person turned the task down.
    Rejected(String),
    /// It cannot be told, now or later.
    Unknowable(String),
    /// No turn has ended since the last verdict, so that one stands.
    AsBefore,
}

pub fn open(reason: impl Into<String>, advice: impl Into<String>) -> Completion {
    Completion::Open {
        reason: reason.into(),
        advice: advice.into(),
    }
}
