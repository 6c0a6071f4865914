//! A loop's stories or boxes, each with its evidence and with what a person can do about it.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::board::services::checkpoints;
use crate::board::services::checkpoints::StoryDiff;
use crate::engine::report::Report;
use crate::engine::state::records::{Standing, StoryRecord};
use crate::engine::stories::{StoryStatus, fill_records, list_at_rest};
use crate::engine::{Loop, Status, Strategy};
use crate::loops::{StoredLoop, work_list};
use crate::prd::{Story, json};
use crate::report::loop_report::story_json;
use crate::text::words;

/// How many parked stories a summary names.
const MOST_PARKED: usize = 20;

/// What the PRD or plan says of a story, and whether its mark still waits for its checks.
type Terms = HashMap<String, (Arc<Story>, bool)>;

/// Every story, in the file's order. An ended loop's stories come from its own records.
pub fn list(stored: &StoredLoop) -> Vec<Value> {
    let mut state = stored.state.clone();
    let terms = if work_list::is_shown_from_records(stored) {
        terms_at_end(stored)
    } else {
        let Some(progress) = list_at_rest(&state, &work_list::read(stored)) else {
            return Vec::new();
        };
        state.runtime.stories = fill_records(&progress);
        let entries = progress.entries.into_iter();
        entries
            .map(|it| {
                (
                    it.key().to_owned(),
                    (it.story, it.status == StoryStatus::Claimed),
                )
            })
            .collect()
    };
    let stories = Report::of(&state).stories.into_iter();
    stories
        .map(|(key, record)| describe(&state, key, record, &terms))
        .collect()
}

/// The contract has the stories until the loop is both complete and archived.
fn terms_at_end(stored: &StoredLoop) -> Terms {
    let mut stories = stored.contract().unwrap_or_default().stories;
    if stories.is_empty() && stored.state.strategy() == Strategy::Prd {
        let prd = checkpoints::work_text(stored).and_then(|text| json::read(&text).ok());
        stories.extend(prd.into_iter().flat_map(|prd| prd.stories).map(Arc::new));
    }
    let stories = stories.into_iter();
    stories
        .map(|story| (story.key().to_owned(), (story, false)))
        .collect()
}

fn describe(state: &Loop, key: &str, record: &StoryRecord, terms: &Terms) -> Value {
    let notes = &state.runtime.stories;
    let (story, is_claimed) = terms
        .get(key)
        .map_or((None, false), |(it, is_claimed)| (Some(it), *is_claimed));
    let is_on_a_worker = (state.runtime.jobs.as_ref()).is_some_and(|jobs| jobs.find(key).is_some());
    let is_current = is_on_a_worker || notes.current.as_ref().is_some_and(|(it, _)| it == key);
    let criteria = story.iter().flat_map(|story| &story.criteria);
    let diffs = StoryDiff::all(&state.id, key, record).into_iter();
    let shortcuts = record.opinion.shortcuts.iter().flatten();
    let sent_back =
        (state.runtime.jobs.as_ref()).and_then(|jobs| jobs.find(key)?.sent_back.as_ref());
    let refusal = sent_back.map(|it| format!("{} {}", it.why, it.advice));
    let mut described = story_json(key, record);
    let more = json!({
        "key": key,
        "story_id": story.map_or(key, |it| &it.id),
        "revision": revision(record),
        "is_claimed": is_claimed,
        "is_current": is_current && !state.status.is_finished(),
        "criteria": criteria.map(|it| it.text.as_str()).collect::<Value>(),
        "verify": story.map(|it| &it.verify),
        "skipped": story.and_then(|it| it.skipped.as_ref()),
        "attempts": notes.attempts.get(key).copied().unwrap_or(0),
        "refusal": refusal.as_ref().or(notes.refusals.get(key)),
        "note": record.note,
        "reverted_by": record.reverted_by,
        "shortcut_lines": shortcuts.map(ToString::to_string).collect::<Value>(),
        "diffs": diffs.map(|it| json!({"name": it.end, "label": it.label})).collect::<Value>(),
        "actions": actions(state, record),
    });
    if let (Value::Object(fields), Value::Object(more)) = (&mut described, more) {
        fields.extend(more);
    }
    described
}

/// The actions that fit the story's standing. `ralph story` may still refuse one, and says why.
fn actions(state: &Loop, record: &StoryRecord) -> &'static [&'static str] {
    match record.standing {
        Standing::Passed if state.status == Status::Cancelled => &["drop"],
        _ if state.status == Status::Cancelled => &[],
        Standing::Passed => &["redo", "drop"],
        Standing::Blocked | Standing::SetAside => &["redo", "skip"],
        Standing::Skipped => &["redo"],
        Standing::Open => &["skip"],
    }
}

/// Changes whenever Redo, Skip or Drop would act on something else than before.
pub fn revision(record: &StoryRecord) -> String {
    let StoryRecord {
        standing,
        question,
        note,
        commits,
        checkpoint,
        attempt_ref,
        ..
    } = record;
    let marks = (standing, question, note, commits, checkpoint, attempt_ref);
    words::digest(format!("{marks:?}").as_bytes())
}

/// The stories that get no further turn until a person answers or reopens them.
pub fn parked(state: &Loop) -> Vec<Value> {
    let records = state.runtime.stories.records.iter();
    let is_parked =
        |record: &StoryRecord| matches!(record.standing, Standing::Blocked | Standing::SetAside);
    let mut parked: Vec<_> = records
        .filter(|(_, it)| state.status.can_resume() && is_parked(it))
        .collect();
    parked.sort_by_key(|(_, record)| record.position);
    let describe = |(key, record): (&String, &StoryRecord)| {
        json!({
            "key": key,
            "title": record.title,
            "standing": record.standing,
            "question": record.question.as_ref().filter(|_| record.standing == Standing::Blocked),
            "refusal": record.refusal,
            "revision": revision(record),
        })
    };
    parked.into_iter().take(MOST_PARKED).map(describe).collect()
}
