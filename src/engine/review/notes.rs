//! What the second opinion adds to a loop's notes and budgets.

use crate::engine::review::evidence::{Attempt, Reply};
use crate::engine::review::judged::{Hold, Ruling};
use crate::engine::review::terms::ReviewTerms;
use crate::engine::state::opinion::ReviewNotes;
use crate::engine::{Agent, Contract, Facts, Loop, Usage, Verdict};

/// How many pieces of a person's context the reviewer is given.
const MOST_CONTEXTS: usize = 10;

pub fn total<'a>(attempts: impl IntoIterator<Item = &'a Attempt>) -> Usage {
    let usages = attempts.into_iter().map(|attempt| attempt.usage);
    usages.fold(Usage::default(), Usage::plus)
}

/// What these calls of the reviewer add to the loop's totals. The cost is left out where the
/// builder reports none, because the reviewer's cost would then read as the cost of the whole loop.
pub fn counted<'a>(
    state: &Loop,
    facts: &Facts,
    attempts: impl IntoIterator<Item = &'a Attempt>,
) -> Usage {
    let builder = facts.contract.agent.as_ref();
    let has_cost = state.runtime.run.is_some() && builder.is_some_and(Agent::reports_cost);
    let usage = total(attempts);
    Usage {
        cost: if has_cost { usage.cost } else { 0.0 },
        ..usage
    }
}

/// What all the reviews of this step have used.
pub fn of_step(state: &Loop, facts: &Facts) -> Usage {
    counted(state, facts, facts.reviews.values().flatten())
}

/// The same, with what the turn itself has used.
pub fn with_turn(state: &Loop, facts: &Facts) -> Usage {
    facts.turn.usage.plus(of_step(state, facts))
}

pub fn note_terms(notes: &mut ReviewNotes, contract: &Contract) {
    let describe = |terms: &ReviewTerms| terms.describe(contract.agent.as_ref());
    notes.reviewer = contract.review.as_ref().map(describe);
    notes.is_strict = contract.is_strict;
}

/// Keeps a person's context for the reviewer, who must know of any change to what is wanted.
pub fn note_context(notes: &mut ReviewNotes, text: &str) {
    if notes.reviewer.is_some() && !text.is_empty() {
        notes.context.retain(|earlier| earlier != text);
        notes.context.push(text.to_owned());
        let excess = notes.context.len().saturating_sub(MOST_CONTEXTS);
        notes.context.drain(..excess);
    }
}

pub fn note_verdict(notes: &mut ReviewNotes, facts: &Facts, verdict: &Verdict) {
    if verdict.assessment.is_none() {
        return;
    }
    let replies = || facts.reviews.values().flatten().map(|it| &it.reply);
    if replies().any(|reply| matches!(reply, Reply::ApiError(_))) {
        notes.api_failures = notes.api_failures.saturating_add(1);
    } else if replies().next().is_some() {
        notes.api_failures = 0;
    }
    if let Some(files) = verdict.stories().and_then(|it| it.second.accepted.as_ref()) {
        notes.last_accepted = Some(files.clone());
    }
    let hold = verdict.stories().and_then(|it| it.second.hold.as_ref());
    notes.is_at_fault = matches!(hold, Some(Hold::ForPerson(_)));
    notes.held_claim = None;
    let Some((claim, judged)) = &verdict.whole else {
        return;
    };
    notes.opinion.clone_from(&judged.opinion);
    match judged.ruling {
        Ruling::Refused { is_new: true, .. } => notes.refusals = notes.refusals.saturating_add(1),
        Ruling::Held(_) => notes.held_claim = Some(claim.clone()),
        _ => {}
    }
}

/// A person has looked at the loop, so the reviewer gets its rounds again.
pub fn note_resume(notes: &mut ReviewNotes) {
    notes.refusals = 0;
    notes.api_failures = 0;
}
