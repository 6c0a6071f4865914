//! Finds where each of a loop's tasks is now.

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::time::SystemTime;

use crate::engine::tasks::inbox::LeftOut;
use crate::engine::tasks::old_copies::OldCopyNotes;
use crate::engine::tasks::orchestrator;
use crate::engine::tasks::placing::{Age, Namesake, Namesakes, folded, unnumbered};
use crate::engine::{Loop, TaskFacts, Whereabouts};
use crate::evidence::requests;
use crate::evidence::vault::old_copies::OldCopies;
use crate::evidence::vault::{Folders, Inbox, named_tasks, old_copies, tree};
use crate::sys::file;
use crate::text::path::file_name;
use crate::text::words::composed;

impl Folders {
    /// Looks for every task that concerns the loop.
    pub fn survey(&self, state: &Loop) -> io::Result<TaskFacts> {
        let Inbox {
            tasks,
            mut left_out,
            ..
        } = if state.task_file.is_some() {
            self.inbox().unwrap_or_default()
        } else {
            self.inbox()?
        };
        let (mut waiting, mut lost) = (BTreeSet::new(), BTreeSet::new());
        if state.task_file.is_none() {
            waiting.extend(tasks);
            lost.extend(
                state
                    .runtime
                    .tasks_left
                    .iter()
                    .filter(|task| !waiting.contains(*task))
                    .cloned(),
            );
            // Release 0.1.0 took conflict copies for tasks.
            for (name, _) in &left_out {
                lost.remove(name);
            }
        } else {
            let named = named_tasks(state);
            for &task in &named {
                let is_there = file::if_present(fs_err::metadata(self.source.join(task)))?
                    .is_some()
                    || (!task.is_ascii() && tasks.iter().any(|it| composed(it) == composed(task)));
                if is_there { &mut waiting } else { &mut lost }.insert(task.to_owned());
            }
            left_out
                .retain(|(name, reason)| named.iter().any(|task| concerns(task, name, *reason)));
        }
        let copied_requests = requests::conflict_copies(&self.vault).into_iter();
        left_out.extend(copied_requests.map(|name| (name, LeftOut::ConflictCopy)));

        let files = self.namesakes(state, &waiting, &lost)?;
        let namesakes = Namesakes::new(state, &files);
        let mut found = TaskFacts(namesakes.place(lost.into_iter().collect()));
        found
            .0
            .extend(waiting.into_iter().map(|task| (task, Whereabouts::Source)));
        found.0.sort_by(|a, b| a.0.cmp(&b.0));
        found.0.extend(namesakes.of_open_tasks(&found.open()));
        found.0.extend(
            left_out
                .into_iter()
                .map(|(name, reason)| (name, Whereabouts::LeftOut(reason))),
        );
        Ok(found)
    }

    /// The files elsewhere that have a task's name, with or without a number.
    fn namesakes(
        &self,
        state: &Loop,
        waiting: &BTreeSet<String>,
        lost: &BTreeSet<String>,
    ) -> io::Result<Vec<Namesake>> {
        let names_of = |tasks: &BTreeSet<String>| -> HashSet<String> {
            tasks
                .iter()
                .flat_map(|task| [file_name(task), orchestrator::filing_name(state, task)])
                .map(folded)
                .collect()
        };
        let (waiting_names, lost_names) = (names_of(waiting), names_of(lost));
        let is_among = |names: &HashSet<String>, name: &str| {
            names.contains(name) || unnumbered(name).is_some_and(|plain| names.contains(&plain))
        };
        let wanted = |name: &str| {
            let name = folded(name);
            is_among(&waiting_names, &name) || is_among(&lost_names, &name)
        };
        let (old_copies, mut found) = (OldCopies::of(state, &self.vault), Vec::new());
        for (folder, place) in self.destinations() {
            let entries = match place {
                _ if !lost.is_empty() => tree::files(&folder, &wanted)?,
                // While every task is still at its source, these folders only show which names are
                // taken.
                Whereabouts::Done | Whereabouts::Rejected => {
                    tree::files(&folder, &wanted).unwrap_or_default()
                }
                _ => break,
            };
            for entry in entries {
                // Only a file that could be a lost task needs a closer look.
                let is_candidate = is_among(&lost_names, &folded(file_name(&entry.name)));
                let age = if is_candidate {
                    old_copies.age(&entry)?
                } else {
                    Some(Age::New)
                };
                found.extend(age.map(|age| Namesake {
                    place,
                    path: entry.name,
                    age,
                }));
            }
        }
        Ok(found)
    }

    /// Finds the files elsewhere that share a name with a waiting task, and date from `since` or
    /// before.
    pub fn note_old_copies(&self, state: &Loop, since: SystemTime) -> io::Result<OldCopyNotes> {
        let waiting = self.survey(state)?.at(Whereabouts::Source);
        old_copies::find(self, state, &waiting, since)
    }
}

/// Whether a file that is left out is a copy of the task, or its placeholder.
fn concerns(task: &str, name: &str, reason: LeftOut) -> bool {
    match reason {
        LeftOut::ConflictCopy => {
            name != task && name.starts_with(task.rsplit_once('.').map_or(task, |(stem, _)| stem))
        }
        LeftOut::NotDownloaded => name == task,
        _ => false,
    }
}
