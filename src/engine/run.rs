//! A loop that `ralph run` drives, with a new agent process for each turn.

mod echo;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use self::echo::without_echo;
use super::waiting::after;
use super::{Awaited, Course, Facts, Loop, Phase, Status, promise};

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
pub enum Breakdown {
    /// How it ended, and its last words.
    Failed(String),
    /// The same, for a command that replied, reported no error, and only exited with a failing code.
    FellShort(String),
    /// At a limit on one turn, which this names.
    CutOff(String),
}

impl std::fmt::Display for Breakdown {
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
        self.own.run.as_ref()?.worktree.as_ref()
    }

    pub fn is_watched(&self) -> bool {
        self.own.run.as_ref().is_some_and(|run| run.watched)
    }

    pub fn is_claimed_by(&self, message: &str) -> bool {
        matches!(promise::read(message, &self.promises()), promise::Reading::Claimed(_))
    }

    pub fn spend(&mut self, usage: Usage) {
        self.own.tokens = self.own.tokens.saturating_add(usage.tokens);
        // Rounded, so that sums stay the figures that people expect.
        self.own.cost = ((self.own.cost + usage.cost) * 1e6).round() / 1e6;
    }

    /// Ends a run whose agent keeps breaking down.
    pub(super) fn gives_up(&self, facts: &Facts) -> Option<(Course, String)> {
        let breakdown = facts.breakdown.as_ref()?;
        let times = self.counted(facts).1.breakdowns;
        let reason = match breakdown {
            _ if times >= MOST_BREAKDOWNS => format!("{breakdown} That is {times} times running."),
            Breakdown::Failed(_) if times > 0 && self.is_out_of_turns() => breakdown.to_string(),
            _ => return None,
        };
        Some((Course::End(Status::Error), reason))
    }

    /// Holds a run back: for a person where it lacks a permission, and for a moment after a failure.
    pub(super) fn holds_back(&self, facts: &Facts, reason: &str) -> Option<(Course, String)> {
        if self.own.turn != Phase::Open || (facts.denied.is_empty() && facts.breakdown.is_none()) {
            return None;
        }
        let (_, streaks) = self.counted(facts);
        if streaks.denied >= MOST_DENIED {
            let reason =
                format!("The agent was denied a tool again, and got nowhere. {}", remedies(&facts.denied));
            return Some((Course::Wait(Awaited::Help), reason));
        }
        let until = after(facts.now, streaks.breakdowns.into());
        let has_failed = matches!(facts.breakdown, Some(Breakdown::Failed(_) | Breakdown::FellShort(_)));
        (has_failed && streaks.breakdowns > 0).then(|| {
            (
                Course::Wait(Awaited::Api { until, after_crash: true }),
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
