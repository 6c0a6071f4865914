//! The `file_movement` strategy: where a vault's tasks are, and when they count as done.

use serde::{Deserialize, Serialize};

use super::completion::{Completion, open};
use super::words::{list, list_is};
use super::{APPROVED, Loop, Names, PENDING_APPROVAL, REJECTED};

/// What Ralph notes about a loop's tasks from one turn to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskNotes {
    /// Tasks that went missing on the way.
    pub tasks_vanished: Vec<String>,
    /// Stamps of files that had a task's name, in Done or Rejected, before the loop began.
    pub old_copies: Vec<String>,
}

/// Where each task is that the loop named, or saw at its last look, or sees now.
#[derive(Clone, Debug, Default)]
pub struct TaskFacts(pub Vec<(String, Whereabouts)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Whereabouts {
    Source,
    Done,
    Rejected,
    PendingApproval,
    Approved,
    Missing,
}

impl TaskFacts {
    pub fn at(&self, place: Whereabouts) -> Vec<String> {
        self.0.iter().filter(|(_, found)| *found == place).map(|(name, _)| name.clone()).collect()
    }

    /// The tasks that are neither done, rejected nor missing.
    pub fn open(&self) -> Vec<String> {
        [Whereabouts::Source, Whereabouts::PendingApproval, Whereabouts::Approved]
            .map(|place| self.at(place))
            .concat()
    }
}

impl Loop {
    /// Notes where the tasks were found at the end of a turn.
    pub(super) fn note_whereabouts(&mut self, tasks: &TaskFacts) {
        if self.task_file.is_none() {
            self.own.tasks_left = tasks.open();
            self.own.tasks.tasks_vanished.extend(tasks.at(Whereabouts::Missing));
        }
    }
}

/// Tells the agent how to finish its tasks.
pub(super) fn rule(state: &Loop, Names { source, target, .. }: &Names) -> String {
    match state.named_tasks().as_slice() {
        [] => format!("Move each task from {source} to {target} once it is really done."),
        tasks => format!("Move {} from {source} to {target} once really done.", list(tasks)),
    }
}

pub(super) fn by_files(state: &Loop, tasks: &TaskFacts, names: &Names) -> Completion {
    let Names { source, target, .. } = names;
    let by_name = state.task_file.is_some();
    let mut missing = tasks.at(Whereabouts::Missing);
    let mut notes = Vec::new();
    for (place, folder) in [
        (Whereabouts::Source, format!("still in {source}")),
        (Whereabouts::PendingApproval, format!("in {PENDING_APPROVAL}")),
        (Whereabouts::Approved, format!("in {APPROVED}, not yet in {target}")),
    ] {
        let there = tasks.at(place);
        if !there.is_empty() {
            notes.push(format!("{} {folder}.", list_is(&there)));
        }
    }
    let finished = notes.is_empty() && (!by_name || missing.is_empty());
    if finished && !by_name {
        notes.push(format!("No task is left in {source}."));
        missing.extend(state.own.tasks.tasks_vanished.iter().cloned());
    }
    if !missing.is_empty() {
        notes.push(format!("{} left {source} but did not arrive in {target}.", list(&missing)));
    }
    if !finished {
        return open(notes.join(" "), "");
    }
    let (done, rejected) = (tasks.at(Whereabouts::Done), tasks.at(Whereabouts::Rejected));
    if by_name && !done.is_empty() {
        notes.push(format!("{} in {target}.", list_is(&done)));
    }
    if !rejected.is_empty() {
        notes.push(format!("{} in {REJECTED}.", list_is(&rejected)));
    }
    if by_name && done.is_empty() {
        Completion::Rejected(notes.join(" "))
    } else {
        Completion::Done(notes.join(" "))
    }
}
