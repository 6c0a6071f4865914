//! A loop that `ralph run` drives, with a new agent process for each turn.

mod echo;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use self::echo::without_echo;
use crate::engine::waiting::after;
use crate::engine::{Action, Facts, Loop, Phase, Status, WaitReason, promise};

pub const STOPPED: &str = "A STOP file ended it.";
/// Turns in a row that may break down, or be denied a tool, and get nowhere.
const MOST_BREAKDOWNS: u32 = 3;
const MOST_DENIED: u32 = 2;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub worktree: Option<Worktree>,
    /// `ralph watch` started it, and takes it up again by itself.
    pub watched: bool,
    /// The id of the runner that last had it, which marks that runner's processes.
    pub last_runner: String,
    /// The stamps of the STOP files that were there before the run.
    pub old_stops: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Worktree {
    pub name: String,
    /// The project's folder in it, which is `root` unless the project is only a part of its repository.
    pub path: PathBuf,
    pub root: PathBuf,
    pub branch: String,
    /// The commit at which the branch left the main checkout's.
    pub base: String,
}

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
            Self::CutOff(why) => write!(out, "The agent was cut off: {}.", why.trim_end_matches('.')),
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

impl Loop {
    pub fn worktree(&self) -> Option<&Worktree> {
        self.runtime.run.as_ref()?.worktree.as_ref()
    }

    pub fn started_by_watch(&self) -> bool {
        self.runtime.run.as_ref().is_some_and(|run| run.watched)
    }

    pub fn is_claimed_by(&self, message: &str) -> bool {
        matches!(promise::read(message, &self.promises()), promise::Reading::Claimed(_))
    }

    pub fn spend(&mut self, usage: Usage) {
        self.runtime.tokens = self.runtime.tokens.saturating_add(usage.tokens);
        // Rounded, so that sums stay the figures that people expect.
        self.runtime.cost = ((self.runtime.cost + usage.cost) * 1e6).round() / 1e6;
    }

    /// Ends a run whose agent keeps breaking down.
    pub fn gives_up(&self, facts: &Facts) -> Option<(Action, String)> {
        let agent_failure = facts.agent_failure.as_ref()?;
        let times = self.counted(facts).1.breakdowns;
        let reason = match agent_failure {
            _ if times >= MOST_BREAKDOWNS => format!("{agent_failure} That is {times} times running."),
            AgentFailure::Failed(_) if times > 0 && self.is_out_of_turns() => agent_failure.to_string(),
            _ => return None,
        };
        Some((Action::End(Status::Error), reason))
    }

    /// Holds a run back: for a person where it lacks a permission, and for a moment after a failure.
    pub fn holds_back(&self, facts: &Facts, reason: &str) -> Option<(Action, String)> {
        if self.runtime.turn != Phase::Open || (facts.denied.is_empty() && facts.agent_failure.is_none()) {
            return None;
        }
        let (_, streaks) = self.counted(facts);
        if streaks.denied >= MOST_DENIED {
            let reason =
                format!("The agent was denied a tool again, and got nowhere. {}", remedies(&facts.denied));
            return Some((Action::Wait(WaitReason::Help), reason));
        }
        let until = after(facts.now, streaks.breakdowns.into());
        let has_failed =
            matches!(facts.agent_failure, Some(AgentFailure::Failed(_) | AgentFailure::FellShort(_)));
        (has_failed && streaks.breakdowns > 0).then(|| {
            (
                Action::Wait(WaitReason::Api { until, after_crash: true }),
                format!("{reason} The next starts in {} s.", streaks.breakdowns),
            )
        })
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

/// A sentence about what would allow these calls.
pub fn remedies(denials: &[Denial]) -> String {
    let mut flags: Vec<&str> = denials.iter().flat_map(|it| &it.flags).map(String::as_str).collect();
    flags.sort_unstable();
    flags.dedup();
    if flags.is_empty() {
        "No flag but --yolo allows that, or a rule of your own forbids it.".to_owned()
    } else {
        format!("To allow it, add: {}", flags.join(" "))
    }
}
