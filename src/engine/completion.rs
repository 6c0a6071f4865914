//! Whether the work is done: by the loop's strategy first, and then by its contract.

pub mod outcome;

use self::outcome::{Completion, open};
use crate::engine::boxes::{by_boxes, left_undone};
use crate::engine::promise::Reading;
use crate::engine::stories::StoryProgress;
use crate::engine::tasks::by_files;
use crate::engine::transitions::INTERRUPTED;
use crate::engine::{
    CheckFailure, Checked, Facts, Loop, Mode, Pass, Strategy, promise, stories, struggle,
};
use crate::text::words;
use crate::text::words::{list, list_is};

/// Whether the verdict turns on `Facts::checked`. Checks are slow, so they run only then.
pub fn wants_checks(state: &Loop, facts: &Facts) -> bool {
    !state.status.is_finished()
        && facts.contract.has_checks()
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
            Reading::Claimed(_) => Completion::NeedsPerson(
                "Plan ready. Review it, and leave plan mode to carry it out.".into(),
            ),
            _ if facts.message.is_none() => Completion::AsBefore,
            _ => open("The plan is not ready yet.", ""),
        };
    }
    if let Some(cause) = &facts.contract_lost {
        return Completion::NeedsPerson(cause.clone());
    }
    let by_evidence = match (&facts.stories, &facts.boxes, &facts.tasks) {
        _ if state.mode() == Some(Mode::Plan) => by_plan(state, facts, &reading()),
        (_, Some(Ok(plan)), _) if plan.boxes.is_empty() && state.playbook.is_some() => None,
        // A plan that has gone was most likely filed away. The agent gets one turn to put a PRD back.
        (Some(Err(cause)), ..) | (_, Some(Err(cause)), _)
            if facts.is_work_gone
                && (facts.boxes.is_some() || state.runtime.streaks.was_work_gone) =>
        {
            Some(Completion::NeedsPerson(format!(
                "{cause} Put it back, or cancel the loop."
            )))
        }
        (Some(Err(cause)), ..) | (_, Some(Err(cause)), _) => {
            Some(open(cause, "Mend or restore that file first."))
        }
        (Some(_), ..) => stories::progress(state, facts).map(|progress| by_stories(&progress)),
        (_, Some(Ok(plan)), _) => Some(by_boxes(state, facts, plan)),
        (.., Some(Err(cause))) => Some(Completion::Unknowable(cause.clone())),
        (.., Some(Ok(tasks))) => Some(by_files(state, tasks, &facts.names)),
        _ => None,
    };
    let completion = match (by_evidence, state.strategy()) {
        (Some(Completion::Open { reason, advice }), _)
            if state.mode() != Some(Mode::Plan) && matches!(reading(), Reading::Claimed(_)) =>
        {
            open(
                reason,
                format!("A promise does not end this loop; only the files do. {advice}"),
            )
        }
        (Some(completion), _) => completion,
        (None, Strategy::Verify) if facts.contract.verify.is_empty() => Completion::NeedsPerson(
            "It ends on its checks, but no person has given it one with --verify.".into(),
        ),
        (None, _) if facts.message.is_none() => Completion::AsBefore,
        (None, Strategy::Verify) => Completion::Done(String::new()),
        (None, _) => match (by_promise(state, facts, &reading()), &facts.boxes) {
            (Completion::Done(claim), Some(Ok(plan))) if state.mode() == Some(Mode::Build) => {
                Completion::Done(claim + &left_undone(state, facts, plan))
            }
            (completion, _) => completion,
        },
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
        Reading::Claimed(_) if state.runtime.planning => open(
            "That promise was for the plan.",
            "Plan mode is over: carry the plan out, and promise when all of it is done.",
        ),
        Reading::Claimed(_) if bare && promise::blocked(facts.message()).is_some() => {
            open("The agent promised, but also said that it is blocked.", "")
        }
        Reading::Claimed(_) if bare && struggle::doubts_a_promise(state, facts) => {
            Completion::Doubted
        }
        Reading::Claimed(phrase) if bare => {
            Completion::Done(format!("The agent promised {phrase} (its word alone)."))
        }
        Reading::Claimed(phrase) => Completion::Done(format!("The agent promised {phrase}.")),
        Reading::Mentioned => open(
            "The promise was mentioned, not claimed.",
            "To claim, put the tag alone on the last line.",
        ),
        Reading::Other(phrase) => open(
            format!("The agent promised {phrase}, not {}.", state.promises()[0]),
            "",
        ),
        Reading::Absent => open("No promise yet.", ""),
    }
}

/// A plan is ready once a whole turn has found nothing to change in it. `None` leaves it to the promise.
fn by_plan(state: &Loop, facts: &Facts, reading: &Reading) -> Option<Completion> {
    let plan = &facts.names.work;
    let was_free = facts.agent_failure.is_none()
        && facts.denied.is_empty()
        && promise::blocked(facts.message()).is_none();
    match &facts.plan {
        _ if facts.message.is_none() || matches!(reading, Reading::Claimed(_)) => None,
        None => Some(open(format!("There is no {plan} yet."), "")),
        now if *now != state.runtime.plan => Some(open(
            format!("{plan} changed in this turn."),
            "Review it afresh.",
        )),
        _ if was_free => Some(Completion::Done(format!(
            "A whole turn left {plan} unchanged."
        ))),
        _ => Some(open(format!("The review of {plan} was cut short."), "")),
    }
}

fn by_stories(progress: &StoryProgress) -> Completion {
    match (progress.grounds(), progress.impasse()) {
        (Some(grounds), _) => Completion::Done(grounds),
        (_, Some(left)) => Completion::NeedsPerson(format!("{} {left}", progress.news())),
        _ => match progress.keys(|entry| !entry.passes()).as_slice() {
            [] => open(progress.news(), ""),
            left => open(format!("{} Open: {}.", progress.news(), list(left)), ""),
        },
    }
}

/// Holds a claim to the contract. Without a result that says "passed", it does not stand.
fn by_contract(state: &Loop, facts: &Facts, claim: &str) -> Completion {
    let contract = &facts.contract;
    let refused = |cause: String| {
        if claim.is_empty() {
            cause
        } else {
            format!("Claim refused. {cause}")
        }
    };
    let mut grounds = vec![claim.to_owned()];
    match &facts.checked {
        _ if !contract.has_checks() => {}
        Some(Checked::Failed {
            command,
            fault: fault @ CheckFailure::CannotRun(_),
            ..
        }) => {
            return Completion::NeedsPerson(fault.describe(command));
        }
        Some(Checked::Passed(Pass {
            added,
            without_tests,
        })) => {
            if !contract.verify.is_empty() {
                grounds.push(format!(
                    "Ralph ran {}: passed.",
                    words::commands(&contract.verify)
                ));
            }
            if !without_tests.is_empty() {
                grounds.push(format!(
                    "But {} ran no test.",
                    words::commands(without_tests)
                ));
            }
            if !contract.protect.is_empty() {
                grounds.push("The protected files are unchanged.".into());
            }
            if !added.is_empty() {
                grounds.push(format!("{} new beside them.", list_is(added)));
            }
        }
        other => {
            let refusal = other.as_ref().and_then(Checked::refusal);
            return refusal.map_or(open("The checks did not finish.", ""), |(cause, advice)| {
                open(refused(cause), advice)
            });
        }
    }
    let unconfirmed = contract.unconfirmed(&state.verify);
    if !unconfirmed.is_empty() {
        grounds.push(format!(
            "Not run, as no person gave it: {}.",
            words::commands(&unconfirmed)
        ));
    }
    Completion::Done(grounds.join(" ").trim_start().to_owned())
}
