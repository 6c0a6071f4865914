//! Gathering what tells whether a request that has no link yet is this loop's.

use std::cell::{LazyCell, OnceCell};
use std::collections::HashSet;

use crate::engine::approvals::NewRequest;
use crate::engine::conflict::HeldTasks;
use crate::engine::tasks::mentions::TaskIndex;
use crate::engine::{Phase, TaskFacts, approvals};
use crate::evidence::requests;
use crate::evidence::requests::Pending;
use crate::loops::{StoredLoop, holding};

/// A loop, with what is slow to find out about it. Each part is found once, for all the requests.
struct Claimant<'a> {
    stored: &'a StoredLoop,
    written: OnceCell<HashSet<&'a str>>,
    tasks: OnceCell<HeldTasks>,
}

impl<'a> Claimant<'a> {
    fn new(stored: &'a StoredLoop) -> Self {
        Self {
            stored,
            written: OnceCell::new(),
            tasks: OnceCell::new(),
        }
    }

    /// Whether a tool call of the open turn, or of a chat since, names the file. `names` has every
    /// candidate.
    fn wrote(&self, file: &Pending, names: &[&'a str]) -> bool {
        let cursor = self.stored.state.runtime.transcript.as_ref();
        let read = || {
            self.stored
                .transcript()
                .map(|it| requests::used_in_tools(&it, cursor, names))
        };
        self.written
            .get_or_init(|| read().unwrap_or_default())
            .contains(file.file_name())
    }
}

/// The tasks that a request can name: those in the source folder, and the loop's own wherever they
/// are.
pub fn known_tasks(stored: &StoredLoop, tasks: Option<&TaskFacts>) -> Vec<String> {
    let mut known = stored.folders().inbox().unwrap_or_default().tasks;
    known.extend(
        tasks
            .iter()
            .flat_map(|tasks| tasks.tasks())
            .map(|(name, _)| name.clone()),
    );
    known.sort();
    known.dedup();
    known
}

pub struct Adoption<'a> {
    own: Claimant<'a>,
    others: Vec<Claimant<'a>>,
    /// The file names of the requests that have no link.
    names: Vec<&'a str>,
    pending_before: HashSet<&'a str>,
    open: &'a HashSet<&'a str>,
    index: TaskIndex<'a>,
}

impl<'a> Adoption<'a> {
    pub fn new(
        stored: &'a StoredLoop,
        others: &'a [StoredLoop],
        names: Vec<&'a str>,
        open: &'a HashSet<&'a str>,
        known: &'a [String],
    ) -> Self {
        Self {
            own: Claimant::new(stored),
            others: others.iter().map(Claimant::new).collect(),
            names,
            pending_before: stored
                .state
                .runtime
                .requests_before
                .iter()
                .map(String::as_str)
                .collect(),
            open,
            index: TaskIndex::new(known),
        }
    }

    /// Whether anything shows that a file which was never seen pending is a request of this loop's.
    pub fn is_own_decision(&self, file: &Pending) -> bool {
        // A runner has no transcript, so a request is its own only if no other loop is at work.
        let is_alone = self.own.stored.state.runtime.run.is_some()
            && self
                .others
                .iter()
                .all(|other| other.stored.state.runtime.turn != Phase::Open);
        let named = || {
            self.index
                .named_by_request(&file.name, &file.text())
                .concat()
        };
        is_alone
            || self.own.wrote(file, &self.names)
            || named().iter().any(|task| self.open.contains(task))
    }

    /// The tasks that the request is for, if the request is this loop's.
    pub fn tasks_of(&self, file: &Pending) -> Option<Vec<String>> {
        let state = &self.own.stored.state;
        let wrote = |claimant: &Claimant<'a>| claimant.wrote(file, &self.names);
        let appeared = !self.pending_before.contains(file.name.as_str())
            && (state.runtime.turn != Phase::Closed || wrote(&self.own));
        if !appeared && self.open.is_empty() {
            return None;
        }
        let is_anothers = LazyCell::new(|| {
            let is_writer = |other: &Claimant<'a>| {
                other.stored.state.runtime.turn == Phase::Open && wrote(other)
            };
            self.others.iter().any(is_writer) && !wrote(&self.own)
        });
        let holds = |other: &Claimant, task: &str| {
            other
                .tasks
                .get_or_init(|| holding::tasks(other.stored))
                .contains(task)
        };
        let request = NewRequest {
            appeared,
            mentions: self.index.named_by_request(&file.name, &file.text()),
            is_anothers: &|| *is_anothers,
            is_held_elsewhere: &|task| self.others.iter().any(|other| holds(other, task)),
        };
        approvals::adopt(state, self.open, request)
    }
}
