//! What the engine decides.

use crate::engine::review::judged::Judged;
use crate::engine::state::notes::Streaks;
use crate::engine::stories::StoryProgress;
use crate::engine::{Need, Status, WaitReason};

/// The engine's answer to a set of facts.
#[derive(Debug)]
pub enum Decision {
    /// The verdict turns on evidence that is slow to gather. Add that to the facts, and ask again.
    Needs(Need),
    Verdict(Box<Verdict>),
}

/// What becomes of a loop, and why.
///
/// A verdict changes nothing until `Loop::apply` is given it. It carries all that `decide` worked
/// out, so applying it, making commits and writing the next prompt repeat none of that work.
#[derive(Clone, Debug)]
pub struct Verdict {
    pub action: Action,
    /// For the user.
    pub reason: String,
    /// For the agent's next prompt, whenever that comes.
    pub feedback: String,
    /// `None` where no turn was looked at, as after an error of the API.
    pub assessment: Option<Assessment>,
    /// The subjects of the commits that are due for work that is no story or box.
    pub subjects: Vec<String>,
    /// The loop's claim to be done, and the second opinion on it, where the claim has passed its
    /// checks.
    pub whole: Option<(String, Judged)>,
}

/// How far a turn has brought the loop.
#[derive(Clone, Debug)]
pub struct Assessment {
    pub stories: Option<StoryProgress>,
    /// The turn made progress, or its changes could not be seen.
    pub progressed: bool,
    pub is_struggling: bool,
    /// The streaks, with this turn counted.
    pub streaks: Streaks,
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
            assessment: None,
            subjects: Vec::new(),
            whole: None,
        }
    }

    pub fn stories(&self) -> Option<&StoryProgress> {
        self.assessment.as_ref()?.stories.as_ref()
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
