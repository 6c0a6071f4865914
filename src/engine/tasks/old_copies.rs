//! Remembers the files that had a task's name before the loop began, so that such a file is never
//! taken for the finished task.

use crate::engine::Loop;
use crate::engine::state::notes::OldContent;

/// What a search of the vault found at the start of a loop.
#[derive(Debug, Default)]
pub struct OldCopyNotes {
    /// The stamps of the files that have a task's name but are not the task.
    pub stamps: Vec<String>,
    /// The start of each such file in Done or Rejected.
    pub contents: Vec<OldContent>,
    /// The stamps of the tasks that have an old copy.
    pub task_stamps: Vec<String>,
    /// The tasks that share their name with a task in another subfolder.
    pub tasks_with_twins: Vec<String>,
}

/// Replaces the loop's notes on old copies.
pub fn store(state: &mut Loop, found: OldCopyNotes) {
    let notes = &mut state.runtime.tasks;
    notes.old_copies = found.stamps;
    notes.old_contents = found.contents;
    notes.task_stamps = found.task_stamps;
    for task in found.tasks_with_twins {
        notes.history.entry(task).or_default().has_twin = true;
    }
}
