//! The `file_movement` strategy: where a vault's tasks are, and when they count as done.

pub mod conflict;
pub mod inbox;
pub mod mentions;
mod orchestrator;
pub mod placing;

use std::collections::{BTreeMap, HashSet};
use std::ops::Not;

use serde::{Deserialize, Serialize};

use self::inbox::LeftOut;
use crate::engine::completion::{Completion, open};
use crate::engine::{APPROVED, Loop, Names, PENDING_APPROVAL, REJECTED};
use crate::text::words::{list, list_is, one_line};

/// How many files a prompt or an outcome names for one reason.
const MOST_NAMED: usize = 20;

/// What Ralph notes about a loop's tasks from one turn to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskNotes {
    /// Tasks that went missing on the way.
    pub tasks_vanished: Vec<String>,
    /// Stamps of files that had a task's name, in Done or Rejected, before the loop began.
    pub old_copies: Vec<String>,
    /// What those files held, by which Ralph knows them after a sync client has replaced them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub old_contents: Vec<OldContent>,
    /// The stamps that the tasks with such old copies had themselves.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub task_stamps: Vec<String>,
    /// The loop's named tasks are paths from the source folder, such as `email/a.md`.
    #[serde(skip_serializing_if = "Not::not")]
    pub tasks_are_paths: bool,
    #[serde(rename = "task_history", skip_serializing_if = "BTreeMap::is_empty")]
    pub history: BTreeMap<String, History>,
    /// The first few conflict copies, which the agent is told to leave alone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conflict_copies: Vec<String>,
}

/// The start of a file in Done or Rejected.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OldContent {
    /// From the vault.
    pub path: String,
    pub length: u64,
    pub digest: String,
}

/// How things stood at the last look at which a task was still open.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// How many files in Done and Rejected had its name.
    pub namesakes: usize,
    /// The names that the agent was told to file it under. The last is the current one.
    pub free_names: Vec<String>,
    /// A task in another subfolder has, or had, the same name.
    pub has_twin: bool,
    /// It was in Pending_Approval or Approved.
    pub is_away: bool,
}

/// Where each task is that the loop named, or saw at its last look, or sees now. A task's name is its path from
/// the source folder.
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
    /// The file is not one of the loop's tasks.
    LeftOut(LeftOut),
    /// A second entry for an open task: `count` files in Done and Rejected have its name, and the name is free
    /// with the number `free`.
    Namesakes {
        count: usize,
        free: usize,
    },
}

/// The last part of a task's name.
pub fn file_name(task: &str) -> &str {
    task.rsplit_once('/').map_or(task, |(_, name)| name)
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

    /// The tasks, wherever they are.
    pub fn tasks(&self) -> impl Iterator<Item = &(String, Whereabouts)> {
        self.0.iter().filter(|(_, it)| !matches!(it, Whereabouts::LeftOut(_) | Whereabouts::Namesakes { .. }))
    }

    /// Sentences that name the files that are left out, each after a space.
    pub fn left_out(&self, wanted: impl Fn(LeftOut) -> bool) -> String {
        let files = self.0.iter().filter_map(|(name, found)| match found {
            Whereabouts::LeftOut(reason) if wanted(*reason) => Some((name.clone(), *reason)),
            _ => None,
        });
        inbox::describe(&files.collect::<Vec<_>>(), MOST_NAMED).iter().flat_map(|line| [" ", line]).collect()
    }
}

impl Loop {
    /// Notes where the tasks were found, as the loop begins and at the end of a turn.
    pub fn note_whereabouts(&mut self, tasks: &TaskFacts) {
        let open = tasks.open();
        self.note_history(tasks, &open);
        self.runtime.tasks.conflict_copies = tasks.at(Whereabouts::LeftOut(LeftOut::ConflictCopy));
        self.runtime.tasks.conflict_copies.truncate(MOST_NAMED);
        if self.task_file.is_none() {
            self.runtime.tasks_left = open;
            self.runtime.tasks.tasks_vanished.extend(tasks.at(Whereabouts::Missing));
        }
    }

    fn note_history(&mut self, tasks: &TaskFacts, open: &[String]) {
        let mut history = std::mem::take(&mut self.runtime.tasks.history);
        let mut seen = HashSet::new();
        let twins: HashSet<&str> =
            tasks.tasks().map(|(task, _)| file_name(task)).filter(|name| !seen.insert(*name)).collect();
        for task in open {
            let entry = history.entry(task.clone()).or_default();
            entry.namesakes = 0;
            entry.is_away = false;
            entry.has_twin |= twins.contains(file_name(task));
        }
        for (task, found) in &tasks.0 {
            let Some(entry) = history.get_mut(task) else { continue };
            match *found {
                Whereabouts::PendingApproval | Whereabouts::Approved => entry.is_away = true,
                Whereabouts::Namesakes { count, free } => {
                    entry.namesakes = count;
                    if free > 1 || !entry.free_names.is_empty() {
                        let name = placing::numbered(self.filing_name(task), free);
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
            *it != History::default() && (self.task_file.is_some() || open.contains(task))
        });
        self.runtime.tasks.history = history;
    }
}

/// Tells the agent how to finish its tasks.
pub fn rule(state: &Loop, Names { source, target, .. }: &Names) -> String {
    let notes = &state.runtime.tasks;
    let named = state.named_tasks();
    let mut rules = vec![match named.as_slice() {
        [] => format!("Move each task from {source} to {target} once it is really done."),
        tasks => format!("Move {} from {source} to {target} once really done.", list(tasks)),
    }];
    let in_subfolders: Vec<&String> =
        state.runtime.tasks_left.iter().filter(|task| task.contains('/')).collect();
    if !in_subfolders.is_empty() {
        rules.push(format!("Notes in subfolders are tasks too: {}.", list(&in_subfolders)));
    }
    let renamed = notes.history.iter().filter_map(|(task, it)| Some((task, it.free_names.last()?)));
    let renamed: Vec<_> = renamed.filter(|(task, name)| file_name(task) != *name).take(MOST_NAMED).collect();
    for (task, name) in &renamed {
        let (task, name) = (exact(task), exact(name));
        rules.push(format!(
            "The name of {task} is already taken, so move it to {target}/{name} (or under that name to {REJECTED})."
        ));
    }
    if renamed.is_empty()
        && let Some(name) = state.target_name()
    {
        rules.push(format!("It is to end up as {target}/{}.", exact(name)));
    }
    rules.push("Overwrite no file; if need be, use a new subfolder.".to_owned());
    if !notes.conflict_copies.is_empty() {
        let copies: Vec<String> = notes.conflict_copies.iter().map(|name| one_line(name, 200)).collect();
        rules.push(format!("Do not act on or move a sync client's conflict copies: {}.", copies.join(", ")));
    }
    rules.join(" ")
}

/// A name with all its spaces, because the agent is to type it, but with nothing that a terminal obeys.
fn exact(name: &str) -> String {
    name.replace(char::is_control, "?")
}

pub fn by_files(state: &Loop, tasks: &TaskFacts, names: &Names) -> Completion {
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
        missing.extend(state.runtime.tasks.tasks_vanished.iter().cloned());
    }
    if !missing.is_empty() {
        notes.push(format!("{} left {source} but did not arrive in {target}.", list(&missing)));
    }
    if !finished {
        return open(notes.join(" ") + &tasks.left_out(|_| true), "");
    }
    let (done, rejected) = (tasks.at(Whereabouts::Done), tasks.at(Whereabouts::Rejected));
    if by_name && !done.is_empty() {
        notes.push(format!("{} in {target}.", list_is(&done)));
    }
    if !rejected.is_empty() {
        notes.push(format!("{} in {REJECTED}.", list_is(&rejected)));
    }
    let outcome = notes.join(" ") + &tasks.left_out(|_| true);
    if by_name && done.is_empty() { Completion::Rejected(outcome) } else { Completion::Done(outcome) }
}
