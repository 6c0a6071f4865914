//! The second opinion on one claim: first its shortcuts, and then its review.

use crate::engine::review::brief::Brief;
use crate::engine::review::evidence::{Attempt, Inspection, Reply};
use crate::engine::review::judged::{Hold, Judged, Objection, Ruling};
use crate::engine::review::request::Span;
use crate::engine::review::{answer, messages, notes, prompt};
use crate::engine::state::opinion::{Opinion, Review, ReviewVerdict};
use crate::engine::{Action, Facts, Loop, Need, WaitReason, api_error, limits};
use crate::text::words;

/// A reviewer that gives no valid answer is asked once more.
const MOST_ATTEMPTS: usize = 2;
/// How many of a change's shortcuts are stored.
const MOST_SHORTCUTS: usize = 100;

/// Judges the change in `span`. `earlier` is the stored opinion on the same work. `brief` is called
/// only where the loop has a reviewer, and gives `None` where this work needs no review.
pub fn judge(
    state: &Loop,
    facts: &Facts,
    span: Span,
    earlier: &Opinion,
    brief: impl FnOnce(&Inspection) -> Option<Brief>,
) -> Judged {
    let mut judged = Judged {
        ruling: Ruling::Accepted,
        opinion: earlier.clone(),
        need: None,
    };
    let Some(inspection) = facts.inspections.get(&span) else {
        if facts.contract.wants_second_opinion() {
            judged.ruling = Ruling::Held(Hold::NotReviewed);
        }
        judged.need = Some(Need::Inspect(span));
        return judged;
    };
    let shortcuts = inspection.shortcuts.iter().take(MOST_SHORTCUTS).cloned();
    judged.opinion.shortcuts = inspection.unread.is_none().then(|| shortcuts.collect());
    judged.opinion.unread.clone_from(&inspection.unread);
    if facts.contract.is_strict && !inspection.shortcuts.is_empty() {
        judged.ruling = Ruling::HasShortcuts(messages::against_shortcuts(&inspection.shortcuts));
    } else if facts.contract.review.is_some()
        && let Some(brief) = brief(inspection)
    {
        review(state, facts, inspection, &brief, &mut judged);
    }
    judged
}

fn review(
    state: &Loop,
    facts: &Facts,
    inspection: &Inspection,
    brief: &Brief,
    judged: &mut Judged,
) {
    let (earlier, terms) = (judged.opinion.review.clone(), terms_digest(facts, brief));
    if let Some(earlier) = &earlier
        && earlier.terms == terms
        && inspection.is_same_as(&earlier.files)
    {
        judged.ruling = match ruling_on(earlier) {
            Ruling::Refused { objection, .. } => Ruling::Refused {
                objection: messages::repeated(&objection),
                is_new: facts.turn.has_ended,
            },
            other => other,
        };
        return;
    }
    let attempts = facts.reviews.get(&brief.key).map_or(&[][..], Vec::as_slice);
    match outcome(state, facts, attempts, brief) {
        Outcome::Answered(answered) => {
            let earlier = earlier.unwrap_or_default();
            let usage = notes::total(attempts);
            let review = Review {
                rounds: earlier.rounds.saturating_add(1),
                files: inspection.files.clone(),
                terms,
                tokens: earlier.tokens.saturating_add(usage.tokens),
                cost_usd: usage.added_to(earlier.cost_usd),
                ..answered
            };
            judged.ruling = ruling_on(&review);
            judged.opinion.review = Some(review);
        }
        Outcome::Held(hold) => judged.ruling = Ruling::Held(hold),
        Outcome::Due { fault } => {
            judged.ruling = Ruling::Held(Hold::NotReviewed);
            if limits::used_up(state, notes::with_turn(state, facts), facts.now).is_none() {
                let request = prompt::write(brief, inspection, earlier.as_ref(), fault.as_deref());
                judged.need = Some(Need::Review(request));
            }
        }
    }
}

fn terms_digest(facts: &Facts, brief: &Brief) -> String {
    let builder = facts.contract.agent.as_ref();
    let reviewer = (facts.contract.review.as_ref()).map(|terms| terms.describe(builder));
    let terms = serde_json::json!([brief.task, brief.criteria, brief.notes, reviewer]);
    words::digest(terms.to_string().as_bytes())
}

/// What this step's calls of the reviewer amount to.
enum Outcome {
    Answered(Review),
    Held(Hold),
    /// The reviewer is to be called. `fault` is what was wrong with its last reply.
    Due {
        fault: Option<String>,
    },
}

fn outcome(state: &Loop, facts: &Facts, attempts: &[Attempt], brief: &Brief) -> Outcome {
    let Some(last) = attempts.last() else {
        return Outcome::Due { fault: None };
    };
    let for_person = |reason: String| Outcome::Held(Hold::ForPerson(reason));
    let fault = match &last.reply {
        Reply::Text(text) => match answer::read(text, &brief.criteria) {
            Ok(review) => return Outcome::Answered(review),
            Err(fault) => fault,
        },
        Reply::Failed(how) => how.clone(),
        Reply::ApiError(error) => {
            let tries = state.runtime.review.api_failures;
            return match api_error::next_step(error, tries, facts.now) {
                (Action::Wait(WaitReason::Api { until, .. }), reason) => Outcome::Held(
                    Hold::Until(until, format!("The review must wait. {reason}")),
                ),
                (_, reason) => for_person(format!("The reviewer gave no verdict. {reason}")),
            };
        }
        Reply::ChangedFiles(files) => {
            return for_person(format!(
                "The reviewer changed {}, so its verdict is void. Look at those changes before you resume.",
                words::list(files)
            ));
        }
        Reply::Abandoned => return Outcome::Held(Hold::NotReviewed),
    };
    if attempts.len() < MOST_ATTEMPTS {
        return Outcome::Due { fault: Some(fault) };
    }
    for_person(format!(
        "The reviewer was asked twice, and gave no verdict: {} A resume asks again.",
        words::sentence(&fault)
    ))
}

fn ruling_on(review: &Review) -> Ruling {
    match review.verdict {
        ReviewVerdict::Accepted => Ruling::Accepted,
        ReviewVerdict::Refused => Ruling::Refused {
            objection: Objection {
                why: messages::refusal(review),
                advice: messages::to_mend(review),
            },
            is_new: true,
        },
        ReviewVerdict::Question => Ruling::Asks(Objection {
            why: messages::question(review),
            advice: messages::to_mend(review),
        }),
    }
}
