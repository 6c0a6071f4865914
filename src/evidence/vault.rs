//! Where a vault's tasks are.

mod inbox;
mod old_copies;
pub mod stamps;
pub mod tree;

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::path::{Path, PathBuf};

pub use self::inbox::Inbox;
use self::old_copies::OldCopies;
use crate::engine::tasks::inbox::LeftOut;
use crate::engine::tasks::orchestrator;
use crate::engine::tasks::placing::{Age, Namesake, Namesakes, folded, unnumbered};
use crate::engine::tasks::whereabouts::file_name;
use crate::engine::{
    APPROVED, DONE, Loop, NEEDS_ACTION, PENDING_APPROVAL, REJECTED, TaskFacts, Whereabouts,
};
use crate::evidence::requests;
use crate::sys::file;
use crate::text::words::composed;

/// The folders that a loop's tasks move between. The paths are resolved from the loop's state when
/// the value is made, and the folders need not exist. No method moves or writes a file.
pub struct Folders {
    vault: PathBuf,
    pub source: PathBuf,
    pub target: PathBuf,
    /// How many levels of the source folder can hold tasks.
    pub levels: usize,
}

impl Folders {
    pub fn of(state: &Loop, vault: &Path, project: &Path) -> Self {
        let find = |location: &str| locate(location, vault, project);
        let mut source = find(state.original_location.as_deref().unwrap_or(NEEDS_ACTION));
        if !state.runtime.tasks.tasks_are_paths
            && let Some(folder) = state.task_file.as_deref().and_then(|task| split(task).0)
        {
            let places = [
                find(folder),
                source.join(folder.replace('\\', "/").trim_start_matches('/')),
            ];
            source = places
                .into_iter()
                .find(|folder| folder.is_dir())
                .unwrap_or(source);
        }
        // A single task may come from any folder, such as the project's root. The subfolders of
        // such a folder hold no tasks.
        let is_tree = source.starts_with(vault.join(NEEDS_ACTION))
            || (state.task_file.is_none()
                && !vault.starts_with(&source)
                && !project.starts_with(&source));
        Self {
            vault: vault.to_owned(),
            source,
            target: find(state.target_location.as_deref().unwrap_or(DONE)),
            levels: if is_tree { tree::MOST_LEVELS } else { 1 },
        }
    }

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

    fn destinations(&self) -> [(PathBuf, Whereabouts); 4] {
        [
            (self.target.clone(), Whereabouts::Done),
            (self.vault.join(REJECTED), Whereabouts::Rejected),
            (
                self.vault.join(PENDING_APPROVAL),
                Whereabouts::PendingApproval,
            ),
            (self.vault.join(APPROVED), Whereabouts::Approved),
        ]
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

/// The tasks that the loop was given, as paths from its source folder.
pub fn named_tasks(state: &Loop) -> Vec<&str> {
    let given = state.named_tasks();
    if state.runtime.tasks.tasks_are_paths {
        given
    } else {
        given.into_iter().map(task_name).collect()
    }
}

/// A task's file name, however much of its path was given.
pub fn task_name(task: &str) -> &str {
    split(task).1
}

fn split(task: &str) -> (Option<&str>, &str) {
    task.rsplit_once(['/', '\\'])
        .map_or((None, task), |(folder, name)| (Some(folder), name))
}

/// Resolves a folder's name. "/Done" is the vault's Done. A path from the project, or a full path,
/// is used if its parent folder exists.
fn locate(location: &str, vault: &Path, project: &Path) -> PathBuf {
    let relative: PathBuf = location
        .split(['/', '\\'])
        .filter(|part| !matches!(*part, "" | "."))
        .collect();
    let in_vault = vault.join(&relative);
    if relative.components().count() < 2 || in_vault.is_dir() {
        return in_vault;
    }
    let elsewhere = [project.join(&relative), project.join(location)];
    elsewhere
        .into_iter()
        .find(|folder| folder.parent().is_some_and(Path::is_dir))
        .unwrap_or(in_vault)
}
