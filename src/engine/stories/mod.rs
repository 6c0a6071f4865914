//! The `prd` strategy: which of the agent's marks stand.

mod messages;
pub mod progress;
pub mod roster;

use std::collections::HashSet;
use std::sync::Arc;

pub use self::progress::StoryProgress;
pub use self::roster::{Entry, FileStory, Roster, StoryStatus};
use crate::engine::state::notes::StoryNotes;
use crate::engine::{Checked, Facts, Loop, Phase, WaitReason, waits};
use crate::prd::Story;

const DEFAULT_ATTEMPTS: u32 = 3;

/// How the stories stand after the turn. `None` unless the loop has stories that could be read.
pub fn progress(state: &Loop, facts: &Facts) -> Option<StoryProgress> {
    judge(state, facts, state.runtime.turn == Phase::Open)
}

/// The same as if no turn were open, so that no attempt is counted against a story.
pub fn progress_at_rest(state: &Loop, facts: &Facts) -> Option<StoryProgress> {
    judge(state, facts, false)
}

fn judge(state: &Loop, facts: &Facts, is_turn_open: bool) -> Option<StoryProgress> {
    let mut entries = facts.work.roster()?.0.clone();
    let wait = waits(state, facts).map(|(awaited, _)| awaited);
    let is_loops_turn = !facts.planning && facts.turn.interrupted.is_none();
    let mut due = Vec::new();
    if is_loops_turn {
        let is_busy = matches!(wait, Some(WaitReason::Background { .. }));
        judge_claims(&mut entries, facts, is_busy, &mut due);
        if entries.iter().all(Entry::is_settled) {
            check_again(&mut entries, facts, &mut due);
        }
    }
    for entry in &mut entries {
        let mut results = entry
            .story
            .verify
            .iter()
            .filter_map(|it| facts.story_checks.get(it));
        entry.ran_no_test =
            results.any(|it| matches!(it, Checked::Passed(pass) if !pass.without_tests.is_empty()));
    }
    // A turn that ends in a wait has not had its chance yet, so that turn is no attempt.
    let is_attempt = is_turn_open && is_loops_turn && wait.is_none();
    Some(StoryProgress {
        notes: updated_notes(
            &state.runtime.stories,
            &facts.contract.stories,
            &entries,
            is_attempt,
        ),
        entries,
        due,
        limit: state.story_attempts.unwrap_or(DEFAULT_ATTEMPTS),
    })
}

/// A story's first command that has not passed, with its result if the command has been run.
fn first_failing_check<'a>(
    story: &'a Story,
    facts: &'a Facts,
) -> Option<(&'a String, Option<&'a Checked>)> {
    let mut results = story
        .verify
        .iter()
        .map(|command| (command, facts.story_checks.get(command)));
    results.find(|(_, result)| !matches!(result, Some(Checked::Passed(_))))
}

/// Accepts or refuses each new mark. While the agent `is_busy` in the background, a failing check
/// refuses nothing, because the check may need what is still running.
fn judge_claims(entries: &mut [Entry], facts: &Facts, is_busy: bool, due: &mut Vec<String>) {
    let refused = |(why, output)| StoryStatus::Refused(why, output);
    for entry in entries
        .iter_mut()
        .filter(|entry| entry.status == StoryStatus::Claimed)
    {
        match first_failing_check(&entry.story, facts) {
            Some((command, None)) => due.push(command.clone()),
            Some(_) if is_busy => {}
            Some((_, Some(result))) => {
                entry.status = result.refusal().map_or(StoryStatus::Claimed, refused);
            }
            None => {
                let seal = Checked::Tampered(facts.tampered.clone().unwrap_or_default());
                entry.status = seal.refusal().map_or(StoryStatus::Won, refused);
            }
        }
    }
}

/// A later story can break an earlier story, so every check runs again on the finished work. Where
/// several stories share the check that fails, only the first goes back.
fn check_again(entries: &mut [Entry], facts: &Facts, due: &mut Vec<String>) {
    let refused = |(why, output)| StoryStatus::Refused(format!("It passed earlier. {why}"), output);
    let mut blamed = HashSet::new();
    for entry in entries.iter_mut().filter(|entry| entry.passes()) {
        match first_failing_check(&entry.story, facts) {
            Some((command, None)) => due.push(command.clone()),
            Some((command, Some(result))) if blamed.insert(command.clone()) => {
                entry.status = result.refusal().map_or(StoryStatus::Claimed, refused);
            }
            _ => {}
        }
    }
}

fn updated_notes(
    old: &StoryNotes,
    contract: &[Arc<Story>],
    entries: &[Entry],
    is_attempt: bool,
) -> StoryNotes {
    let mut notes = old.clone();
    notes.joined = entries[contract.len()..]
        .iter()
        .map(|entry| Story::clone(&entry.story))
        .collect();
    for (agreed, entry) in contract.iter().zip(entries) {
        if agreed.skipped.is_some() && entry.status != StoryStatus::Skipped {
            notes.revived.insert(agreed.key().to_owned());
        }
    }
    for Entry { story, status, .. } in entries {
        let key = story.key();
        match status {
            StoryStatus::Passed | StoryStatus::Claimed | StoryStatus::Skipped => continue,
            StoryStatus::Won => {
                notes.attempts.remove(key);
                notes.refusals.remove(key);
            }
            StoryStatus::Refused(why, output) => {
                notes
                    .refusals
                    .insert(key.to_owned(), format!("{why} {output}"));
                if notes.accepted.get(key).copied().unwrap_or(story.passes) {
                    *notes.relapses.entry(key.to_owned()).or_default() += 1;
                }
            }
            StoryStatus::Open => {}
        }
        let is_accepted = *status == StoryStatus::Won;
        if is_accepted == story.passes {
            notes.accepted.remove(key);
        } else {
            notes.accepted.insert(key.to_owned(), is_accepted);
        }
        let is_current = notes
            .current
            .as_ref()
            .is_some_and(|(current, _)| current == key);
        if is_attempt && is_current && !is_accepted {
            *notes.attempts.entry(key.to_owned()).or_default() += 1;
        }
    }
    notes
}
