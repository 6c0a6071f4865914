//! How a loop's stories stand, and which story comes next.

use std::collections::BTreeMap;

use fnv::FnvHashSet;

use crate::engine::state::notes::StoryNotes;
use crate::engine::stories::{Entry, StoryStatus};
use crate::prd;
use crate::prd::Story;

/// The roster, once the results of the checks and the turn's attempt are counted.
#[derive(Clone, Debug)]
pub struct StoryProgress {
    pub entries: Vec<Entry>,
    /// The notes to store, with this turn counted.
    pub notes: StoryNotes,
    /// The commands that must be run before there is a verdict.
    pub due: Vec<String>,
    /// How many turns a story gets before it is set aside. Zero means no limit.
    pub limit: u32,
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

    pub fn refused(&self) -> Vec<&str> {
        self.keys(|entry| matches!(entry.status, StoryStatus::Refused(..)))
    }

    pub fn is_set_aside(&self, entry: &Entry) -> bool {
        let is_spent = |counts: &BTreeMap<String, u32>| {
            counts
                .get(entry.story.key())
                .is_some_and(|&used| used >= self.limit)
        };
        self.limit > 0
            && entry.is_open()
            && (is_spent(&self.notes.attempts) || is_spent(&self.notes.relapses))
    }

    pub fn next(&self) -> Option<&Entry> {
        let mut unmet: FnvHashSet<&str> = self.keys(Entry::is_open).into_iter().collect();
        unmet.extend(self.skipped().map(Story::key));
        let ready = self
            .entries
            .iter()
            .filter(|entry| entry.is_open() && !self.is_set_aside(entry));
        let story = prd::next(ready.map(|entry| &*entry.story), |key| unmet.contains(key))?;
        self.entries
            .iter()
            .find(|entry| std::ptr::eq(&raw const *entry.story, story))
    }
}
