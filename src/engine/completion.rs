//! Whether the work is done, by the loop's strategy.

use super::promise::{self, Reading};
use super::words::{list, list_is};
use super::{APPROVED, Facts, Loop, Names, PENDING_APPROVAL, REJECTED, TaskFacts, Whereabouts};

pub enum Completion {
    /// With what that rests on.
    Done(String),
    /// Why not, and what else the agent should hear.
    Open { reason: String, advice: String },
    /// A person turned the task down.
    Rejected(String),
    /// It cannot be told, now or later.
    Unknowable(String),
}

fn open(reason: impl Into<String>) -> Completion {
    Completion::Open { reason: reason.into(), advice: String::new() }
}

pub fn judge(state: &Loop, facts: &Facts) -> Completion {
    let reading = || promise::read(&facts.message, &state.promises());
    let tasks = match &facts.tasks {
        None => return by_promise(state, &reading()),
        Some(Err(cause)) => return Completion::Unknowable(cause.clone()),
        Some(Ok(tasks)) => tasks,
    };
    let mut completion = by_files(state, tasks, &facts.names);
    if let Completion::Open { advice, .. } = &mut completion
        && matches!(reading(), Reading::Claimed(_))
    {
        advice.push_str(" A promise does not end this loop; only the files do.");
    }
    completion
}

fn by_promise(state: &Loop, reading: &Reading) -> Completion {
    let how = "To claim, put the tag alone on the last line.";
    match reading {
        Reading::Claimed(phrase) => {
            Completion::Done(format!("The agent promised {phrase} (its word alone)."))
        }
        Reading::Mentioned => {
            Completion::Open { reason: "The promise was mentioned, not claimed.".into(), advice: how.into() }
        }
        Reading::Other(phrase) => open(format!("The agent promised {phrase}, not {}.", state.promises()[0])),
        Reading::Absent => open("No promise yet."),
    }
}

fn by_files(state: &Loop, tasks: &TaskFacts, names: &Names) -> Completion {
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
        missing.extend(state.own.tasks_vanished.iter().cloned());
    }
    if !missing.is_empty() {
        notes.push(format!("{} left {source} but did not arrive in {target}.", list(&missing)));
    }
    if !finished {
        return open(notes.join(" "));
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
