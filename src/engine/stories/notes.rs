//! What a verdict on the stories adds to the loop's notes and records.

use crate::engine::commits::Cause;
use crate::engine::state::notes::StoryNotes;
use crate::engine::state::records::{Grade, Standing, StoryRecord};
use crate::engine::stories::progress::{ListKind, StoryProgress};
use crate::engine::stories::roster::{Entry, Refusal, StoryStatus};
use crate::engine::{Checked, Facts, Kept, Usage, finished};
use crate::prd::Story;
use crate::text::words;

/// Counts the turn's marks, its attempt and its question.
pub fn update(progress: &mut StoryProgress, facts: &Facts, is_attempt: bool) {
    let is_prd = progress.kind == ListKind::Stories;
    let has_won = progress.won().next().is_some();
    let current = progress.current().cloned();
    let StoryProgress {
        entries,
        notes,
        question,
        second,
        ..
    } = progress;
    if is_prd {
        note_roster(notes, facts, entries);
    }
    for entry in &*entries {
        note_status(notes, facts, entry, is_prd);
    }
    if has_won {
        for command in &facts.contract.verify {
            let is_green = facts
                .story_checks
                .get(command)
                .is_some_and(Checked::is_pass);
            *notes.has_been_green.entry(command.clone()).or_default() |= is_green;
        }
    }
    if let Some(entry) = current {
        let key = entry.key().to_owned();
        if let Some(question) = question {
            notes.records.entry(key.clone()).or_default().question = Some(question.clone());
        }
        if question.is_some() && entry.is_open() {
            notes.blocked.insert(key);
            notes.blocked_in_a_row += 1;
        } else if is_attempt {
            notes.blocked_in_a_row = 0;
            // A box may be the heading of other boxes, so any tick counts as work on the turn's
            // box.
            if has_won && !is_prd {
                notes.attempts.remove(&key);
            } else if entry.is_open() && !second.sent_back.contains(&key) {
                *notes.attempts.entry(key).or_default() += 1;
            }
        }
    }
    note_standings(progress, false);
}

/// Counts the stories that have broken since they passed. `passed` tells which entries passed
/// before their checks ran again.
pub fn update_after_recheck(progress: &mut StoryProgress, facts: &Facts, passed: &[bool]) {
    let is_prd = progress.kind == ListKind::Stories;
    for (entry, _) in progress
        .entries
        .iter()
        .zip(passed)
        .filter(|(_, passed)| **passed)
    {
        let is_green =
            |command: &String| facts.results().get(command).is_some_and(Checked::is_pass);
        if !entry.passes() {
            note_status(&mut progress.notes, facts, entry, is_prd);
        } else if entry.story.verify.iter().all(is_green) {
            let record = progress
                .notes
                .records
                .entry(entry.key().to_owned())
                .or_default();
            record.ran_no_test = finished::ran_no_test(&entry.story, facts);
            record.grade = Some(finished::grade(&entry.story, record));
        }
    }
    note_standings(progress, false);
}

fn note_roster(notes: &mut StoryNotes, facts: &Facts, entries: &[Entry]) {
    let contract = &facts.contract.stories;
    notes.joined = entries[contract.len()..]
        .iter()
        .map(|entry| {
            let mut story = Story::clone(&entry.story);
            // The contract notes a person's skip, so that `story redo` can take it back.
            if facts.contract.left_out.contains(entry.key()) {
                story.skipped = None;
            }
            story
        })
        .collect();
    for (agreed, entry) in contract.iter().zip(entries) {
        if agreed.skipped.is_some() && entry.status != StoryStatus::Skipped {
            notes.revived.insert(agreed.key().to_owned());
        }
    }
}

fn note_status(notes: &mut StoryNotes, facts: &Facts, entry: &Entry, is_prd: bool) {
    let (story, key) = (&entry.story, entry.key());
    match &entry.status {
        StoryStatus::Passed | StoryStatus::Claimed | StoryStatus::Skipped => return,
        StoryStatus::Won => {
            notes.attempts.remove(key);
            notes.refusals.remove(key);
            notes.review_refusals.remove(key);
            notes.blocked.remove(key);
            notes.reopened.remove(key);
            let record = notes.records.entry(key.to_owned()).or_default();
            record.ran_no_test = finished::ran_no_test(story, facts);
            record.grade = Some(finished::grade(story, record));
            record.refusal = None;
            record.reverted_by = None;
            record.question = None;
            record.left_behind.clear();
            record.opinion.base = None;
        }
        StoryStatus::Refused(Refusal { why, advice, broke }) => {
            notes.refusals.insert(
                key.to_owned(),
                format!("{why} {advice}").trim_end().to_owned(),
            );
            if notes.accepted.get(key).copied().unwrap_or(story.passes) {
                *notes.relapses.entry(key.to_owned()).or_default() += 1;
            }
            let record = notes.records.entry(key.to_owned()).or_default();
            record.refusal = Some(why.clone());
            if let Some(command) = broke.as_ref().filter(|it| !record.broke.contains(it)) {
                record.broke.push(command.clone());
            }
        }
        StoryStatus::Open => {}
    }
    let is_accepted = entry.status == StoryStatus::Won;
    if is_accepted == story.passes || !is_prd {
        notes.accepted.remove(key);
    } else {
        notes.accepted.insert(key.to_owned(), is_accepted);
    }
}

/// Notes a story's commit and checkpoint. Of the stories that pass in one turn, the first holds the
/// changes.
pub fn note_kept(
    record: &mut StoryRecord,
    kept: &Kept,
    commit: Option<&String>,
    holds_changes: bool,
) {
    if let Some(commit) = commit.filter(|it| !record.commits.contains(it)) {
        record.commits.push(commit.clone());
    }
    record.checkpoint.clone_from(&kept.checkpoint);
    if holds_changes {
        record.size = kept.size;
        record.shared.clone_from(&kept.shared);
        let matters = kept
            .left_out
            .iter()
            .filter(|it| it.cause != Cause::Dependencies);
        record.left_out = matters.take(20).map(|it| it.name.clone()).collect();
    }
}

/// Gives every story a record, for the report on a loop that comes to rest.
pub fn fill_records(progress: &StoryProgress) -> StoryNotes {
    let mut filled = progress.clone();
    note_standings(&mut filled, true);
    filled.notes
}

/// The `notes`, for a turn on the story with this key and heading.
pub fn with_current(
    progress: &StoryProgress,
    notes: StoryNotes,
    current: Option<(String, String)>,
) -> StoryNotes {
    let mut next = StoryProgress {
        notes: StoryNotes { current, ..notes },
        ..progress.clone()
    };
    note_standings(&mut next, false);
    next.notes
}

/// Brings the records up to the stories' standing. A story that has never had a turn or a mark gets
/// a record only with `for_all`, so that a large PRD does not make a large state.
fn note_standings(progress: &mut StoryProgress, for_all: bool) {
    let mut old = std::mem::take(&mut progress.notes.records);
    for (position, entry) in progress.entries.iter().enumerate() {
        let known = old.remove(entry.key());
        let standing = progress.standing(entry);
        let is_wanted = for_all || progress.is_current(entry);
        if known.is_none() && standing == Standing::Open && !is_wanted {
            continue;
        }
        let mut record = StoryRecord {
            position,
            standing,
            ..known.unwrap_or_default()
        };
        if !is_wanted && record.is_blank() {
            continue;
        }
        record.title = words::one_line(&entry.story.title, 200);
        if entry.passes() {
            // A mark from before the loop is the agent's word until its check has run.
            record.grade = record
                .grade
                .or(entry.story.verify.is_empty().then_some(Grade::Claimed));
        } else if entry.status != StoryStatus::Claimed {
            record.grade = None;
        }
        progress
            .notes
            .records
            .insert(entry.key().to_owned(), record);
    }
    // A box can leave its plan. What was committed or saved for the box is still reported.
    old.retain(|_, record| !record.commits.is_empty() || record.attempt_ref.is_some());
    progress.notes.total = progress.entries.len() + old.len();
    progress.notes.records.append(&mut old);
}

/// Adds what a turn has used to the record of the turn's story. `took` is `None` for a turn that
/// does not count.
pub fn add_turn(notes: &mut StoryNotes, usage: Usage, took: Option<u64>) {
    let record = notes
        .current
        .as_ref()
        .and_then(|(key, _)| notes.records.get_mut(key));
    if let Some(StoryRecord { spent, .. }) = record {
        spent.turns = spent.turns.saturating_add(took.is_some().into());
        spent.worked_ms = spent.worked_ms.saturating_add(took.unwrap_or(0));
        spent.add(usage);
    }
}
