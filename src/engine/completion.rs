//! Whether the work is done: by the loop's strategy first, and then by its contract.

use super::life::INTERRUPTED;
use super::promise::{self, Reading};
use super::words::{self, list, list_is};
use super::{
    APPROVED, Checked, Facts, Fault, Loop, Names, PENDING_APPROVAL, REJECTED, Strategy, TaskFacts,
    Whereabouts,
};

pub enum Completion {
    /// With what that rests on.
    Done(String),
    /// Why not, and what else the agent should hear.
    Open { reason: String, advice: String },
    /// A bare promise, from a turn that gives cause for doubt.
    Doubted,
    /// No further turn would help until a person has acted.
    NeedsPerson(String),
    /// A person turned the task down.
    Rejected(String),
    /// It cannot be told, now or later.
    Unknowable(String),
    /// No turn has ended since the last verdict, so that one stands.
    AsBefore,
}

fn open(reason: impl Into<String>, advice: impl Into<String>) -> Completion {
    Completion::Open { reason: reason.into(), advice: advice.into() }
}

/// Whether the verdict turns on `Facts::checked`. Checks are slow, so they run only then.
pub fn wants_checks(state: &Loop, facts: &Facts) -> bool {
    !state.status.is_finished()
        && !facts.contract.is_empty()
        && matches!(unchecked(state, facts), Completion::Done(_))
}

pub fn judge(state: &Loop, facts: &Facts) -> Completion {
    match unchecked(state, facts) {
        Completion::Done(claim) => by_contract(state, facts, &claim),
        other => other,
    }
}

/// All that can be told without running a check.
fn unchecked(state: &Loop, facts: &Facts) -> Completion {
    let reading = || promise::read(facts.message(), &state.promises());
    if facts.interrupted.is_some() {
        return Completion::NeedsPerson(INTERRUPTED.into());
    }
    if facts.planning {
        return match reading() {
            Reading::Claimed(_) => {
                Completion::NeedsPerson("Plan ready. Review it, and leave plan mode to carry it out.".into())
            }
            _ if facts.message.is_none() => Completion::AsBefore,
            _ => open("The plan is not ready yet.", ""),
        };
    }
    if let Some(cause) = &facts.contract_lost {
        return Completion::NeedsPerson(cause.clone());
    }
    let completion = match (&facts.tasks, state.strategy()) {
        (Some(Err(cause)), _) => Completion::Unknowable(cause.clone()),
        (Some(Ok(tasks)), _) => match by_files(state, tasks, &facts.names) {
            Completion::Open { reason, .. } if matches!(reading(), Reading::Claimed(_)) => {
                open(reason, "A promise does not end this loop; only the files do.")
            }
            other => other,
        },
        (None, Strategy::Verify) if facts.contract.verify.is_empty() => Completion::NeedsPerson(
            "It ends on its checks, but no person has given it one with --verify.".into(),
        ),
        (None, _) if facts.message.is_none() => Completion::AsBefore,
        (None, Strategy::Verify) => Completion::Done(String::new()),
        (None, _) => by_promise(state, facts, &reading()),
    };
    match (completion, state.min_iterations) {
        (Completion::Done(claim), Some(least)) if state.turns_used() < least => open(
            format!("{claim} This loop takes at least {least} iterations.").trim_start(),
            "Use this one to review the work and improve it.",
        ),
        (completion, _) => completion,
    }
}

fn by_promise(state: &Loop, facts: &Facts, reading: &Reading) -> Completion {
    let bare = facts.contract.verify.is_empty();
    match reading {
        Reading::Claimed(_) if state.own.planning => open(
            "That promise was for the plan.",
            "Plan mode is over: carry the plan out, and promise when all of it is done.",
        ),
        Reading::Claimed(_) if bare && promise::blocked(facts.message()).is_some() => {
            open("The agent promised, but also said that it is blocked.", "")
        }
        Reading::Claimed(_) if bare && state.doubts_a_promise(facts) => Completion::Doubted,
        Reading::Claimed(phrase) if bare => {
            Completion::Done(format!("The agent promised {phrase} (its word alone)."))
        }
        Reading::Claimed(phrase) => Completion::Done(format!("The agent promised {phrase}.")),
        Reading::Mentioned => {
            open("The promise was mentioned, not claimed.", "To claim, put the tag alone on the last line.")
        }
        Reading::Other(phrase) => {
            open(format!("The agent promised {phrase}, not {}.", state.promises()[0]), "")
        }
        Reading::Absent => open("No promise yet.", ""),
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

/// Holds a claim to the contract. Without a result that says "passed", it does not stand.
fn by_contract(state: &Loop, facts: &Facts, claim: &str) -> Completion {
    let contract = &facts.contract;
    let refused = |cause: String| if claim.is_empty() { cause } else { format!("Claim refused. {cause}") };
    let mut grounds = vec![claim.to_owned()];
    match &facts.checked {
        _ if contract.is_empty() => {}
        None | Some(Checked::Abandoned) => return open("The checks did not finish.", ""),
        Some(Checked::Tampered(files)) => {
            let advice = "Put back what was there, and change the work instead.";
            return open(refused(format!("{} protected, but changed or gone.", list_is(files))), advice);
        }
        Some(Checked::Failed { command, fault: fault @ Fault::CannotRun(_), .. }) => {
            return Completion::NeedsPerson(fault.describe(command));
        }
        Some(Checked::Failed { command, fault, output }) => {
            let advice = match output.trim() {
                "" => "It printed nothing.".to_owned(),
                _ => format!("The end of its output:\n{}", words::fenced(output)),
            };
            return open(refused(fault.describe(command)), advice);
        }
        Some(Checked::Passed { added }) => {
            if !contract.verify.is_empty() {
                grounds.push(format!("Ralph ran {}: passed.", words::commands(&contract.verify)));
            }
            if !contract.protect.is_empty() {
                grounds.push("The protected files are unchanged.".into());
            }
            if !added.is_empty() {
                grounds.push(format!("{} new beside them.", list_is(added)));
            }
        }
    }
    let unconfirmed = contract.unconfirmed(&state.verify);
    if !unconfirmed.is_empty() {
        grounds.push(format!("Not run, as no person gave it: {}.", words::commands(&unconfirmed)));
    }
    Completion::Done(grounds.join(" ").trim_start().to_owned())
}
