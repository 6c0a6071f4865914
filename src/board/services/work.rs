//! A loop's stories, or its plan, as the panel lists them.

use std::path::Path;

use serde_json::{Value, json};

use crate::engine::stories::{Entry, StoryProgress, StoryStatus};
use crate::engine::{Work, stories};
use crate::evidence::work_file;
use crate::loops::{StoredLoop, work_list};
use crate::prd::checklist;

pub fn describe(stored: &StoredLoop, file: Option<&Path>) -> Value {
    let Some(file) = file else { return Value::Null };
    let facts = work_list::read(stored);
    let mut described = json!({"file": stored.project.show(file)});
    if let Some(progress) = stories::progress_at_rest(&stored.state, &facts) {
        described["stories"] = progress
            .entries
            .iter()
            .map(|entry| story(stored, &progress, entry))
            .collect();
    } else if let Work::Stories(Err(problem)) = facts.work {
        described["problem"] = problem.cause.into();
    } else if file.exists() {
        match work_file::text(file) {
            Ok(text) => {
                let boxes = checklist::read(&text, work_file::is_in_kiro(file))
                    .boxes
                    .into_iter();
                described["boxes"] = boxes
                    .map(|it| json!({"text": it.text, "done": it.done}))
                    .collect();
                described["text"] = text.into();
            }
            Err(problem) => described["problem"] = problem.render().into(),
        }
    }
    described
}

fn story(stored: &StoredLoop, progress: &StoryProgress, entry: &Entry) -> Value {
    let story = &entry.story;
    let state = &stored.state;
    let is_current = state
        .runtime
        .stories
        .current
        .as_ref()
        .is_some_and(|(key, _)| key == story.key());
    let standing = match entry.status {
        _ if entry.passes() => "passed",
        StoryStatus::Claimed => "claimed",
        _ if progress.is_parked(entry) => "set_aside",
        _ if is_current && !state.status.is_finished() => "current",
        _ => "open",
    };
    json!({
        "id": story.id,
        "title": story.title,
        "standing": standing,
        "skipped": story.skipped,
        "criteria": story.criteria.iter().map(|it| it.text.as_str()).collect::<Value>(),
        "verify": story.verify,
        "attempts": progress.notes.attempts.get(story.key()).copied().unwrap_or(0),
        "question": progress.record(entry).filter(|_| progress.is_blocked(entry)).and_then(|it| it.question.as_ref()),
        "refusal": progress.notes.refusals.get(story.key()),
    })
}
