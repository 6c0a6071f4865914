//! The second opinion on a loop that is about to complete.

use crate::engine::completion::outcome::{Completion, open};
use crate::engine::review::brief::{self, Brief};
use crate::engine::review::evidence::Inspection;
use crate::engine::review::judged::{Hold, Judged, Ruling};
use crate::engine::review::request::Span;
use crate::engine::review::{judge, messages};
use crate::engine::state::opinion::Opinion;
use crate::engine::stories::StoryProgress;
use crate::engine::{Action, Facts, Loop, Strategy, WaitReason};
use crate::prd::Story;
use crate::text::words;

const CLAIM_AGAIN: &str = "Your claim could not be reviewed, which is no fault of the work. If the \
                           work is still done, finish your turn as before.";

/// Reads the loop's whole change for shortcuts, and has it reviewed. The stories of a work list
/// have been reviewed one by one, so the whole is reviewed only if it has changed since the last
/// story.
pub fn judge(state: &Loop, facts: &Facts, stories: Option<&StoryProgress>) -> Judged {
    let notes = &state.runtime.review;
    let has_new_story = stories.is_some_and(|it| it.won().next().is_some());
    let earlier = match &notes.opinion {
        opinion if has_new_story && !is_refused(opinion) => &Opinion::default(),
        opinion => opinion,
    };
    let own_review = earlier.review.as_ref().map(|review| &review.files);
    let span = Span {
        is_whole: true,
        base: None,
        reviewed: (own_review.or(notes.last_accepted.as_ref())).and_then(|it| it.tree.clone()),
    };
    let brief = |inspection: &Inspection| {
        let is_as_accepted = |files| inspection.is_same_as(files);
        let is_covered = has_new_story || notes.last_accepted.as_ref().is_some_and(is_as_accepted);
        if is_covered && own_review.is_none() {
            return None;
        }
        let entries = stories.into_iter().flat_map(|it| &it.entries);
        let passed: Vec<&Story> = (entries.filter(|entry| entry.passes()))
            .map(|entry| brief::agreed(state, facts, &entry.story))
            .collect();
        // A person has left every story out, and there is nothing to hold the work to.
        if stories.is_some() && passed.is_empty() {
            return None;
        }
        Some(Brief::of_loop(state, facts, &passed))
    };
    let mut judged = judge::judge(state, facts, span, earlier, brief);
    if facts.contract.review.is_none() {
        // A verdict from before the reviewer was turned off is not about this work.
        judged.opinion.review = None;
    }
    judged
}

fn is_refused(opinion: &Opinion) -> bool {
    opinion.review.is_some() && !opinion.is_accepted()
}

/// What becomes of a loop that is done on these `grounds`, as far as its checks can tell.
pub fn completion(state: &Loop, facts: &Facts, grounds: String, judged: &Judged) -> Completion {
    match &judged.ruling {
        Ruling::Accepted => match &judged.opinion.review {
            Some(review) => {
                let accepted = match state.strategy() {
                    Strategy::Prd | Strategy::Checklist => messages::acceptance_of_whole(review),
                    _ => messages::acceptance(review),
                };
                let grounds = format!("{grounds} {accepted}");
                Completion::Done(grounds.trim_start().to_owned())
            }
            None => Completion::Done(grounds),
        },
        Ruling::HasShortcuts(objection) => open(
            format!("Claim refused. {}", objection.why),
            &objection.advice,
        ),
        Ruling::Refused { objection, is_new } => {
            let refusals = (state.runtime.review.refusals).saturating_add((*is_new).into());
            let reason = format!("Claim refused. {}", objection.why);
            if refusals < facts.contract.review_rounds() {
                return open(reason, &objection.advice);
            }
            Completion::Halted {
                action: Action::Wait(WaitReason::Help),
                feedback: format!("{reason} {}", objection.advice),
                reason: format!(
                    "{reason} The loop pauses after {}.",
                    words::counted(refusals, "refusal")
                ),
            }
        }
        Ruling::Asks(objection) => Completion::Halted {
            action: Action::Wait(WaitReason::Help),
            reason: objection.why.clone(),
            feedback: format!("{} {}", objection.why, objection.advice),
        },
        Ruling::Held(hold) => on_hold("The work is claimed, but not accepted yet.", hold),
    }
}

/// What becomes of a loop in which a claim has no verdict. `news` tells of that claim.
pub fn on_hold(news: &str, hold: &Hold) -> Completion {
    let halted = |awaited, reason: &str| Completion::Halted {
        action: Action::Wait(awaited),
        reason: format!("{news} {reason}").trim_start().to_owned(),
        feedback: CLAIM_AGAIN.to_owned(),
    };
    match hold {
        Hold::NotReviewed => open(format!("{news} It was not reviewed.").trim(), CLAIM_AGAIN),
        Hold::Until(until, reason) => {
            let awaited = WaitReason::Api {
                until: *until,
                after_crash: false,
            };
            halted(awaited, reason)
        }
        Hold::ForPerson(reason) => halted(WaitReason::Help, reason),
    }
}
