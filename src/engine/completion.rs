//! Whether the work is done: by the loop's strategy first, and then by its contract.

pub mod outcome;

use self::outcome::{Completion, open};
use crate::engine::boxes::{by_boxes, left_undone};
use crate::engine::promise::Reading;
use crate::engine::review::whole;
use crate::engine::state::notes::Streaks;
use crate::engine::stories::StoryProgress;
use crate::engine::tasks::by_files;
use crate::engine::transitions::INTERRUPTED;
use crate::engine::verdict::Assessment;
use crate::engine::{
    CheckFailure, Checked, Facts, FileProblem, Loop, Mode, Pass, Strategy, Work, box_roster,
    promise, struggle,
};
use crate::prd::checklist::Plan;
use crate::text::words;
use crate::text::words::list_is;

/// Whether the work is done, as far as that can be told without the loop's own checks.
pub fn by_strategy(state: &Loop, facts: &Facts, assessment: &Assessment) -> Completion {
    let reading = || promise::read(&facts.turn.message, &state.promises());
    if facts.turn.interrupted.is_some() {
        return Completion::NeedsPerson(INTERRUPTED.into());
    }
    if facts.planning {
        return match reading() {
            Reading::Claimed(_) => Completion::NeedsPerson(
                "Plan ready. Review it, and leave plan mode to carry it out.".into(),
            ),
            _ if !facts.turn.has_ended => Completion::AsBefore,
            _ => open("The plan is not ready yet.", ""),
        };
    }
    if let Some(cause) = &facts.contract_lost {
        return Completion::NeedsPerson(cause.clone());
    }
    let by_files = if state.mode() == Some(Mode::Plan) {
        by_plan(state, facts, &reading())
    } else {
        match by_work(state, facts, assessment) {
            Some(Completion::Open { reason, advice })
                if matches!(reading(), Reading::Claimed(_)) =>
            {
                let advice =
                    format!("A promise does not end this loop; only the files do. {advice}");
                Some(open(reason, advice))
            }
            other => other,
        }
    };
    let completion = match (by_files, state.strategy()) {
        (Some(completion), _) => completion,
        (None, Strategy::Verify) if facts.contract.verify.is_empty() => Completion::NeedsPerson(
            "It ends on its checks, but no person has given it one with --verify.".into(),
        ),
        // A claim that is waiting for its review need not be made again.
        (None, _) if !facts.turn.has_ended => {
            (state.runtime.review.held_claim.clone()).map_or(Completion::AsBefore, Completion::Done)
        }
        (None, Strategy::Verify) => Completion::Done(String::new()),
        (None, _) if state.is_one_turn() && !matches!(reading(), Reading::Claimed(_)) => {
            by_end_of_turn(facts)
        }
        (None, _) => match (
            by_promise(state, facts, assessment, &reading()),
            facts.work.plan(),
        ) {
            (Completion::Done(claim), Some(plan)) if state.mode() == Some(Mode::Build) => {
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

/// What the loop's stories, boxes or tasks say. `None` leaves the answer to the agent's promise.
fn by_work(state: &Loop, facts: &Facts, assessment: &Assessment) -> Option<Completion> {
    let needs_person = |problem: &FileProblem| {
        Completion::NeedsPerson(format!(
            "{} Put it back, or cancel the loop.",
            problem.cause
        ))
    };
    if let Some(progress) = &assessment.stories
        && let (Some(hold), None) = (&progress.second.hold, progress.standstill())
    {
        return Some(whole::on_hold(&progress.news(), hold));
    }
    Some(match &facts.work {
        Work::Unlisted => return None,
        Work::Boxes(Ok(plan)) if plan.boxes.is_empty() && state.playbook.is_some() => return None,
        Work::Boxes(Ok(plan)) => match &assessment.stories {
            Some(progress) => by_judged_boxes(state, facts, plan, progress),
            None => by_boxes(state, facts, plan),
        },
        Work::Stories(Ok(_)) => by_stories(assessment.stories.as_ref()?),
        Work::Tasks(Ok(tasks)) => by_files(state, tasks, &facts.names),
        Work::Tasks(Err(cause)) => Completion::Unknowable(cause.clone()),
        // A plan that has gone was most likely filed away, so another turn would not help.
        Work::Boxes(Err(problem)) if problem.is_gone => needs_person(problem),
        // The agent gets one turn to put a PRD back.
        Work::Stories(Err(problem)) if problem.is_gone && state.runtime.streaks.was_work_gone => {
            needs_person(problem)
        }
        Work::Stories(Err(problem)) | Work::Boxes(Err(problem)) => {
            open(&problem.cause, "Mend or restore that file first.")
        }
    })
}

fn by_promise(
    state: &Loop,
    facts: &Facts,
    assessment: &Assessment,
    reading: &Reading,
) -> Completion {
    let bare = facts.contract.verify.is_empty();
    match reading {
        Reading::Claimed(_) if state.runtime.planning => open(
            "That promise was for the plan.",
            "Plan mode is over: carry the plan out, and promise when all of it is done.",
        ),
        Reading::Claimed(_) if bare && promise::blocked(&facts.turn.message).is_some() => {
            open("The agent promised, but also said that it is blocked.", "")
        }
        Reading::Claimed(_) if bare && struggle::doubts_a_promise(state, facts, assessment) => {
            Completion::Doubted
        }
        Reading::Claimed(phrase) if bare && facts.contract.review.is_none() => {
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

/// A run of one turn asks for no promise, so a turn that ends without trouble is the claim.
fn by_end_of_turn(facts: &Facts) -> Completion {
    let is_waiting = facts.pending_requests().next().is_some();
    let calls: Vec<&String> = facts.turn.denied.iter().map(|it| &it.call).collect();
    let mut grounds = "The agent finished its turn.".to_owned();
    if facts.turn.agent_failure.is_some()
        || promise::blocked(&facts.turn.message).is_some()
        || is_waiting
    {
        return open("The agent did not see its turn through.", "");
    }
    if !calls.is_empty() {
        let denial = format!("The agent was denied {}", words::commands(&calls));
        if !facts.has_seen_changes() {
            return open(format!("{denial}, and changed nothing."), "");
        }
        grounds = format!("{denial}, and finished its turn without that.");
    }
    if facts.contract.verify.is_empty() && facts.contract.review.is_none() {
        grounds += " Nothing has checked its work.";
    }
    Completion::Done(grounds)
}

/// A plan is ready once a whole turn has found nothing to change in it. `None` leaves the answer to
/// the promise.
fn by_plan(state: &Loop, facts: &Facts, reading: &Reading) -> Option<Completion> {
    let plan = &facts.names.work;
    let was_free = facts.turn.agent_failure.is_none()
        && facts.turn.denied.is_empty()
        && promise::blocked(&facts.turn.message).is_none();
    let is_claimed = matches!(reading, Reading::Claimed(_));
    match &facts.plan_digest {
        _ if !facts.turn.has_ended => None,
        // A task is built from this very file, so no promise can stand in for it.
        None if is_claimed && state.has_own_plan() => Some(open(
            format!("The agent promised, but there is no {plan} yet."),
            "Write the plan to that file.",
        )),
        _ if is_claimed => None,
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
    match (progress.grounds(), progress.standstill()) {
        (_, Some(cause)) => {
            Completion::NeedsPerson(format!("{} {cause}", progress.news()).trim_end().to_owned())
        }
        (Some(grounds), _) => Completion::Done(grounds),
        _ => open(format!("{}{}", progress.news(), progress.still_open()), ""),
    }
}

fn by_judged_boxes(
    state: &Loop,
    facts: &Facts,
    plan: &Plan,
    progress: &StoryProgress,
) -> Completion {
    let with_news = |reason: &str| {
        format!("{} {reason}", progress.news())
            .trim_start()
            .to_owned()
    };
    match (
        by_boxes(
            state,
            facts,
            &box_roster::as_judged(plan, &progress.entries),
        ),
        progress.standstill(),
    ) {
        (Completion::Open { reason, .. } | Completion::Done(reason), Some(cause)) => {
            Completion::NeedsPerson(
                format!("{} {cause}", with_news(&reason))
                    .trim_end()
                    .to_owned(),
            )
        }
        (Completion::Open { reason, advice }, None) => open(with_news(&reason), advice),
        (Completion::Done(grounds), None) => Completion::Done(grounds + &progress.reviews()),
        (completion, _) => completion,
    }
}

/// Work that should be committed is not done until it is.
pub fn by_commit(facts: &Facts, streaks: &Streaks, completion: Completion) -> Completion {
    /// How many commits in a row may fail before the loop pauses.
    const MOST_FAILURES: u32 = 3;
    let Some(cause) = facts.commit_failure() else {
        return completion;
    };
    let with_cause = |reason: &str| {
        let text = words::sentence(&format!("{reason} It was not committed: {cause}"));
        text.trim_start().to_owned()
    };
    let reason = match &completion {
        Completion::NeedsPerson(reason) => return Completion::NeedsPerson(with_cause(reason)),
        Completion::Rejected(reason) => return Completion::Rejected(with_cause(reason)),
        Completion::Unknowable(reason) => return Completion::Unknowable(with_cause(reason)),
        Completion::Done(reason)
        | Completion::Open { reason, .. }
        | Completion::Halted { reason, .. } => with_cause(reason),
        Completion::Doubted | Completion::AsBefore => with_cause(""),
    };
    if streaks.failed_commits >= MOST_FAILURES {
        Completion::NeedsPerson(format!("{reason} A resume tries the commit again."))
    } else {
        open(
            reason,
            "Mend that if you can, and finish your turn as before.",
        )
    }
}

/// Holds a claim to the contract. A claim stands only on a result that says "passed".
pub fn by_contract(state: &Loop, facts: &Facts, completion: Completion) -> Completion {
    let Completion::Done(claim) = completion else {
        return completion;
    };
    let contract = &facts.contract;
    let refused = |cause: String| {
        if claim.is_empty() {
            cause
        } else {
            format!("Claim refused. {cause}")
        }
    };
    let mut grounds = vec![claim.clone()];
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
