//! What a state holds about `--jobs`: the stories that are under way, and who works on each.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;

use serde::{Deserialize, Serialize};

use crate::engine::Time;
use crate::engine::state::wait_reason::WaitReason;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Jobs {
    /// How many agents may work at once.
    pub workers: u32,
    /// The branch's commit, as Ralph last left it.
    pub tip: String,
    /// How many iterations have been given out.
    pub turns: u32,
    /// How many shifts have begun.
    pub shifts: u32,
    /// The stories that have started and not landed. Those that have passed once are in the order
    /// in which they first did.
    pub under_way: Vec<Job>,
    /// The keys of the stories that have landed, in order.
    pub landed: Vec<String>,
    /// How often each story has been sent back from a landing since it last landed.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub returns: BTreeMap<String, u32>,
    /// For each story, the landed stories whose checks it has broken at some time.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub broke: BTreeMap<String, BTreeSet<String>>,
    /// The latest "Learning:" lines of all workers, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub learnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_hold: Option<ApiHold>,
    /// The workers are done, and the loop takes its own steps in its own worktree.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_finishing: bool,
}

/// One story on its way to the branch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Job {
    pub key: String,
    /// How many stories had landed when this one first started.
    pub seen: usize,
    /// `None` where the story waits: for a worker if it has been sent back, and otherwise to land.
    pub shift: Option<Shift>,
    /// The story's work, as it last passed in a worker's worktree.
    pub work: Option<PassedWork>,
    /// Set from a failed landing until the story passes again.
    pub sent_back: Option<SentBack>,
}

/// One worker's time on one story.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shift {
    /// From 1.
    pub worker: u32,
    /// Tells this shift's files from those of the worker's earlier shifts.
    pub number: u32,
    /// The iteration that the worker has been given, until that turn is counted.
    pub turn: Option<u32>,
    /// The worker's agent has that turn now, or its checks are running.
    pub is_in_turn: bool,
    pub awaited: Option<WaitReason>,
    /// All that a person has said to this shift. It only grows, and the worker's own state notes
    /// how much of it the worker has taken, so a kill between the two loses and repeats nothing.
    pub context: String,
    /// The worker's `WorkerNotes::context_taken`, as of its last report.
    pub context_taken: usize,
    /// What the shift has used, as far as the loop's totals have it.
    pub tokens: u64,
    pub cost_usd: f64,
    /// The story is no longer wanted, and gets no further turn.
    pub is_withdrawn: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PassedWork {
    /// One commit with all of the work, and none of the record.
    pub commit: String,
    /// The ref that keeps that commit.
    pub saved_as: String,
    /// The first few hundred paths that it changes.
    pub files: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SentBack {
    pub why: String,
    pub advice: String,
    pub conflicts: Vec<String>,
}

/// An error of the API holds all workers, and they then start one after another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ApiHold {
    pub until: Time,
    pub reason: String,
    /// No turn starts before this.
    pub next_turn: Time,
    /// How many more turns must keep their distance from the one before.
    pub spaced: u32,
}

/// What marks a state as a worker's. Such a state is a loop on one story, which no command shows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkerNotes {
    /// The `Shift::number` that the state is for.
    pub shift: u32,
    /// The commit that the worktree began from.
    pub base: String,
    /// What each prompt says about the landing that failed.
    pub briefing: String,
    /// How many bytes of `Shift::context` have gone into the worker's own context.
    pub context_taken: usize,
}

impl Shift {
    /// A person's words that came after the first `taken` bytes.
    pub fn context_after(&self, taken: usize) -> &str {
        self.context.get(taken..).unwrap_or(&self.context).trim()
    }
}

impl Job {
    pub fn is_queued(&self) -> bool {
        self.shift.is_none() && self.sent_back.is_none()
    }

    pub fn conflicts(&self) -> &[String] {
        self.sent_back.as_ref().map_or(&[], |it| &it.conflicts)
    }
}

impl Jobs {
    pub fn find(&self, key: &str) -> Option<&Job> {
        self.under_way.iter().find(|job| job.key == key)
    }

    pub fn find_mut(&mut self, key: &str) -> Option<&mut Job> {
        self.under_way.iter_mut().find(|job| job.key == key)
    }

    pub fn shifts(&self) -> impl Iterator<Item = (&Job, &Shift)> {
        let with_shift = self.under_way.iter();
        with_shift.filter_map(|job| Some((job, job.shift.as_ref()?)))
    }

    pub fn shift(&self, key: &str) -> Option<&Shift> {
        self.find(key)?.shift.as_ref()
    }

    pub fn shift_mut(&mut self, key: &str) -> Option<&mut Shift> {
        self.find_mut(key)?.shift.as_mut()
    }

    /// The stories that wait to land, oldest first.
    pub fn queue(&self) -> impl Iterator<Item = &Job> {
        self.under_way.iter().filter(|job| job.is_queued())
    }

    pub fn remove(&mut self, key: &str) -> Option<Job> {
        let at = self.under_way.iter().position(|job| job.key == key)?;
        Some(self.under_way.remove(at))
    }
}
