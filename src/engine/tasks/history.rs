//! Noting where a loop's tasks are, from one turn to the next.

use std::collections::HashSet;

use crate::engine::state::notes::History;
use crate::engine::tasks::inbox::LeftOut;
use crate::engine::tasks::whereabouts::MOST_NAMED;
use crate::engine::tasks::{orchestrator, placing};
use crate::engine::{Loop, TaskFacts, Whereabouts};
use crate::text::path::file_name;

/// Notes where the tasks were found, as the loop begins and at the end of a turn.
pub fn note_whereabouts(state: &mut Loop, tasks: &TaskFacts) {
    let open = tasks.open();
    note_history(state, tasks, &open);
    state.runtime.tasks.conflict_copies = tasks.at(Whereabouts::LeftOut(LeftOut::ConflictCopy));
    state.runtime.tasks.conflict_copies.truncate(MOST_NAMED);
    if state.task_file.is_none() {
        state.runtime.tasks_left = open;
        state
            .runtime
            .tasks
            .tasks_vanished
            .extend(tasks.at(Whereabouts::Missing));
    }
}

fn note_history(state: &mut Loop, tasks: &TaskFacts, open: &[String]) {
    let mut history = std::mem::take(&mut state.runtime.tasks.history);
    let mut seen = HashSet::new();
    let twins: HashSet<&str> = tasks
        .tasks()
        .map(|(task, _)| file_name(task))
        .filter(|name| !seen.insert(*name))
        .collect();
    for task in open {
        let entry = history.entry(task.clone()).or_default();
        entry.namesakes = 0;
        entry.is_away = false;
        entry.has_twin |= twins.contains(file_name(task));
    }
    for (task, found) in &tasks.0 {
        let Some(entry) = history.get_mut(task) else {
            continue;
        };
        match *found {
            Whereabouts::PendingApproval | Whereabouts::Approved => entry.is_away = true,
            Whereabouts::Namesakes { count, free } => {
                entry.namesakes = count;
                if free > 1 || !entry.free_names.is_empty() {
                    let name = placing::numbered(orchestrator::filing_name(state, task), free);
                    entry.free_names.retain(|old| *old != name);
                    entry.free_names.push(name);
                }
            }
            _ => {}
        }
    }
    // A named task is looked for until the loop ends. Any other is forgotten once it is settled.
    let open: HashSet<&String> = open.iter().collect();
    history.retain(|task, it| {
        *it != History::default() && (state.task_file.is_some() || open.contains(task))
    });
    state.runtime.tasks.history = history;
}
