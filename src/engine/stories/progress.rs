//! How a loop's stories stand, and which story comes next.

use std::collections::{BTreeMap, BTreeSet};

use fnv::FnvHashSet;

use crate::engine::review::judged::Hold;
use crate::engine::state::notes::StoryNotes;
use crate::engine::state::opinion::ReviewedFiles;
use crate::engine::state::records::{Standing, StoryRecord};
use crate::engine::stories::{Entry, StoryStatus};
use crate::engine::{Need, Parked};
use crate::prd;
use crate::prd::Story;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ListKind {
    #[default]
    Stories,
    Boxes,
    /// The boxes of `ralph build`, whose prompt tells the agent to take the first open box.
    Playbook,
}

/// What the second opinion has come to in this step.
#[derive(Clone, Debug, Default)]
pub struct SecondOpinion {
    /// Why a claim has no verdict, if one has none.
    pub hold: Option<Hold>,
    /// The stories that the reviewer has sent back. That costs a round, and no attempt.
    pub sent_back: BTreeSet<String>,
    /// The files with which the reviewer has accepted a story.
    pub accepted: Option<ReviewedFiles>,
}

/// The roster, once the results of the checks and the turn's attempt are counted.
#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub struct StoryProgress {
    pub kind: ListKind,
    pub entries: Vec<Entry>,
    /// The notes to store, with this turn counted.
    pub notes: StoryNotes,
    /// What must be done before there is a verdict.
    pub need: Option<Need>,
    /// How many turns a story gets before it is set aside. Zero means no limit.
    pub limit: u32,
    /// How many refusals by the reviewer set a story aside. Zero where the loop has no reviewer.
    pub review_rounds: u32,
    pub second: SecondOpinion,
    pub makes_commits: bool,
    /// This is a worker's one story, so a count of the stories here would mislead.
    pub is_one_of_many: bool,
    /// The key of the story whose work was in the tree when the step began.
    pub in_tree: Option<String>,
    /// What the agent said that it is blocked on, in a turn that had a story.
    pub question: Option<String>,
    /// The story whose work has been saved in this step, and what became of that work.
    pub parked: Option<(String, Parked)>,
    /// A sentence that says how the environment has broken, if it has.
    pub broken: Option<String>,
    /// A story has passed the gate, but its commit has failed.
    pub is_uncommitted: bool,
    /// The passed stories have been held to their checks again.
    pub is_rechecked: bool,
}

impl StoryProgress {
    /// The keys of the stories that `fit`. A skipped story is never among them.
    pub fn keys(&self, fit: impl Fn(&Entry) -> bool) -> Vec<&str> {
        let is_wanted =
            |entry: &&Entry| !matches!(entry.status, StoryStatus::Skipped) && fit(entry);
        self.entries
            .iter()
            .filter(is_wanted)
            .map(|entry| entry.story.key())
            .collect()
    }

    pub fn skipped(&self) -> impl Iterator<Item = &Story> {
        self.with(StoryStatus::Skipped)
    }

    /// The stories that passed in this turn.
    pub fn won(&self) -> impl Iterator<Item = &Story> {
        self.with(StoryStatus::Won)
    }

    fn with(&self, status: StoryStatus) -> impl Iterator<Item = &Story> {
        self.entries
            .iter()
            .filter(move |entry| entry.status == status)
            .map(|entry| &*entry.story)
    }

    pub fn has_new_marks(&self) -> bool {
        use StoryStatus::{Claimed, Refused, Won};
        self.entries
            .iter()
            .any(|entry| matches!(entry.status, Claimed | Won | Refused(..)))
    }

    pub fn is_set_aside(&self, entry: &Entry) -> bool {
        if entry.is_open() && self.notes.given_up.contains(entry.key()) {
            return true;
        }
        let is_spent = |counts: &BTreeMap<String, u32>| {
            counts
                .get(entry.story.key())
                .is_some_and(|&used| used >= self.limit)
        };
        let is_out_of_attempts =
            || self.limit > 0 && (is_spent(&self.notes.attempts) || is_spent(&self.notes.relapses));
        entry.is_open() && (is_out_of_attempts() || self.is_out_of_rounds(entry))
    }

    pub fn is_out_of_rounds(&self, entry: &Entry) -> bool {
        let refusals = self.notes.review_refusals.get(entry.key());
        self.review_rounds > 0 && refusals.is_some_and(|&count| count >= self.review_rounds)
    }

    pub fn is_blocked(&self, entry: &Entry) -> bool {
        entry.is_open() && self.notes.blocked.contains(entry.key())
    }

    /// Whether the story gets no further turn until a person reopens it.
    pub fn is_parked(&self, entry: &Entry) -> bool {
        self.is_blocked(entry) || self.is_set_aside(entry)
    }

    pub fn standing(&self, entry: &Entry) -> Standing {
        match entry.status {
            StoryStatus::Won | StoryStatus::Passed => Standing::Passed,
            StoryStatus::Skipped => Standing::Skipped,
            _ if self.is_blocked(entry) => Standing::Blocked,
            _ if self.is_set_aside(entry) => Standing::SetAside,
            _ => Standing::Open,
        }
    }

    pub fn find(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.key() == key)
    }

    /// The story that the last turn was given.
    pub fn current(&self) -> Option<&Entry> {
        self.find(&self.notes.current.as_ref()?.0)
    }

    pub fn is_current(&self, entry: &Entry) -> bool {
        self.notes
            .current
            .as_ref()
            .is_some_and(|(key, _)| key == entry.key())
    }

    pub fn record(&self, entry: &Entry) -> Option<&StoryRecord> {
        self.notes.records.get(entry.key())
    }

    /// Whether the next turn is about another story than the last turn was.
    pub fn moves_on(&self) -> bool {
        self.next().is_some_and(|next| !self.is_current(next))
    }

    /// The story for the next turn. A story that waits for its commit or its review comes first,
    /// and where each story gets a commit, so does the work that is in the tree. After that come
    /// the stories that a person has reopened, and then the rest by priority.
    pub fn next(&self) -> Option<&Entry> {
        let mut unmet: FnvHashSet<&str> = self.keys(Entry::is_open).into_iter().collect();
        unmet.extend(self.skipped().map(Story::key));
        let first_of = |fits: &dyn Fn(&Entry) -> bool| {
            let ready = self
                .entries
                .iter()
                .filter(|entry| entry.is_open() && fits(entry) && !self.is_parked(entry));
            let story = prd::next(ready.map(|entry| &*entry.story), |key| unmet.contains(key))?;
            self.entries
                .iter()
                .find(|entry| std::ptr::eq(&raw const *entry.story, story))
        };
        let claimed = || (self.entries.iter()).find(|entry| entry.status == StoryStatus::Claimed);
        let in_tree = || first_of(&|entry| self.in_tree.as_deref() == Some(entry.key()));
        let waits_for_claims = self.makes_commits || self.review_rounds > 0;
        (waits_for_claims.then(claimed).flatten())
            .or_else(|| self.makes_commits.then(in_tree).flatten())
            .or_else(|| first_of(&|entry| self.notes.reopened.contains(entry.key())))
            .or_else(|| first_of(&|_| true))
    }
}
