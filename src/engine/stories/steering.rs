//! What a person's word does to a loop's stories: a resume, and `ralph story`.

use std::collections::BTreeSet;

use crate::engine::review::messages::is_same;
use crate::engine::state::notes::StoryNotes;
use crate::engine::state::records::StoryRecord;
use crate::engine::stories::progress::{ListKind, StoryProgress};
use crate::engine::stories::roster::{Entry, StoryStatus};
use crate::engine::{Loop, Parked, Status, Strategy, WaitReason};
use crate::error::{Error, Result};
use crate::text::words;

/// Gives every parked story its attempts again. The blocked stories come first, because the context
/// that a person adds for the resume is most likely their answer. Returns whether the next turn is
/// for a story that was blocked or chosen.
///
/// Where a person has reopened stories one by one since the loop paused, the others stay parked.
pub fn reopen_all(notes: &mut StoryNotes) -> bool {
    if std::mem::take(&mut notes.is_chosen) {
        return true;
    }
    notes.attempts.clear();
    notes.relapses.clear();
    notes.review_refusals.clear();
    notes.given_up.clear();
    notes.blocked_in_a_row = 0;
    let was_blocked = !notes.blocked.is_empty();
    notes.reopened.append(&mut notes.blocked);
    was_blocked
}

/// Hands a person's context on to the other stories that were blocked, because only one story gets
/// the turn that has the context.
pub fn share_answer(notes: &mut StoryNotes, text: &str) {
    let current = notes.current.as_ref().map(|(key, _)| key);
    for key in notes.reopened.iter().filter(|key| Some(*key) != current) {
        if let Some(
            record @ StoryRecord {
                question: Some(_), ..
            },
        ) = notes.records.get_mut(key)
        {
            record.note.get_or_insert_with(|| text.to_owned());
        }
    }
}

/// Makes a story open again, and the next to be taken up. A loop that was complete is paused.
pub fn redo(state: &mut Loop, entry: &Entry, note: &str) {
    let key = entry.key();
    if state.status == Status::Completed {
        state.runtime.ended = None;
        state.pause(
            WaitReason::Help,
            &format!("A person reopened {}.", words::one_line(key, 80)),
        );
    }
    if entry.passes() {
        unaccept(state, entry);
    }
    let notes = &mut state.runtime.stories;
    notes.attempts.remove(key);
    notes.relapses.remove(key);
    notes.review_refusals.remove(key);
    notes.given_up.remove(key);
    notes.blocked.remove(key);
    notes.blocked_in_a_row = 0;
    notes.reopened.insert(key.to_owned());
    notes.is_chosen = !state.status.is_going();
    let record = notes.records.entry(key.to_owned()).or_default();
    if !note.is_empty() || entry.status == StoryStatus::Skipped {
        record.note = Some(note.to_owned()).filter(|note| !note.is_empty());
    }
}

/// Notes a person's reason for leaving a story out. The contract is what leaves the story out.
pub fn skip(notes: &mut StoryNotes, key: &str, note: &str) {
    notes.blocked.remove(key);
    notes.reopened.remove(key);
    let record = notes.records.entry(key.to_owned()).or_default();
    record.note = Some(note.to_owned()).filter(|note| !note.is_empty());
}

/// Forgets the work of a story whose commits have been reverted. Its last commit is its attempt.
pub fn drop_work(state: &mut Loop, entry: &Entry, reverted_by: Option<String>) {
    unaccept(state, entry);
    if let Some(record) = state.runtime.stories.records.get_mut(entry.key()) {
        let dropped = record.opinion.shortcuts.iter().flatten();
        if let Some(of_whole) = &mut state.runtime.review.opinion.shortcuts {
            of_whole.retain(|shortcut| !dropped.clone().any(|it| is_same(it, shortcut)));
        }
        *record = StoryRecord {
            spent: record.spent,
            attempt_ref: record.commits.pop(),
            reverted_by,
            ..StoryRecord::default()
        };
    }
    state.reason = format!(
        "{} Then a person dropped {}.",
        state.reason,
        words::one_line(entry.key(), 80)
    );
}

/// Makes the story's next mark a new claim.
fn unaccept(state: &mut Loop, entry: &Entry) {
    let key = entry.key().to_owned();
    if state.strategy() == Strategy::Prd {
        state.runtime.stories.accepted.insert(key, false);
    } else {
        state
            .runtime
            .tasks_left
            .push(words::one_line(&entry.story.description, 80));
    }
}

pub fn note_parked(notes: &mut StoryNotes, key: &str, parked: &Parked) {
    notes.reopened.remove(key);
    let record = notes.records.entry(key.to_owned()).or_default();
    if parked.attempt_ref.is_some() {
        record.attempt_ref.clone_from(&parked.attempt_ref);
    }
    if parked.has_restored {
        // The work has left the files, and its shortcuts with it.
        record.opinion.base = None;
        record.opinion.shortcuts = None;
    }
    record.left_behind = parked.left_behind.keys().take(20).cloned().collect();
}

/// The story or box that a person means. A box can be named by the start of its text.
pub fn choose<'a>(progress: &'a StoryProgress, typed: &str) -> Result<&'a Entry> {
    let lowered = typed.to_lowercase();
    let only = |fits: &dyn Fn(String) -> bool| {
        let mut found = progress
            .entries
            .iter()
            .filter(|entry| fits(entry.key().to_lowercase()));
        found.next().filter(|_| found.next().is_none())
    };
    let by_start = || only(&|key| progress.kind != ListKind::Stories && key.starts_with(&lowered));
    let found = progress
        .find(typed)
        .or_else(|| only(&|key| key == lowered))
        .or_else(by_start);
    found.ok_or_else(|| {
        let keys: Vec<&str> = progress.entries.iter().map(Entry::key).collect();
        let noun = if progress.kind == ListKind::Stories {
            "story"
        } else {
            "single box that starts with"
        };
        Error::usage(
            format!("there is no {noun} {}", words::one_line(typed, 80)),
            format!("The loop has {}.", words::list(&keys)),
        )
    })
}

/// The stories that depend on this story, directly or through others, in the file's order.
pub fn dependants<'a>(progress: &'a StoryProgress, key: &'a str) -> Vec<&'a Entry> {
    let mut found = BTreeSet::from([key]);
    loop {
        let depends = |entry: &&Entry| {
            !found.contains(entry.key())
                && entry
                    .story
                    .depends_on
                    .iter()
                    .any(|it| found.contains(it.as_str()))
        };
        let more: Vec<&str> = progress
            .entries
            .iter()
            .filter(depends)
            .map(Entry::key)
            .collect();
        if more.is_empty() {
            break;
        }
        found.extend(more);
    }
    progress
        .entries
        .iter()
        .filter(|entry| entry.key() != key && found.contains(entry.key()))
        .collect()
}
