//! What `notify` hears about a loop's stories.

use serde::{Deserialize, Serialize};

use crate::engine::Loop;
use crate::engine::state::records::{Standing, StoryRecord};
use crate::text::words;

/// The events that `notify` gets only where `notify_also` names them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum StoryEvent {
    #[serde(rename = "story_passed")]
    Passed,
    #[serde(rename = "story_set_aside")]
    SetAside,
    #[serde(rename = "story_blocked")]
    Blocked,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct StoryNews<'a> {
    pub event: StoryEvent,
    pub story: &'a str,
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<&'a str>,
}

/// The stories that have just passed, been set aside or become blocked.
pub fn story_news<'a>(before: &Loop, after: &'a Loop) -> Vec<StoryNews<'a>> {
    // A worker's story has passed only once it has landed, which the whole loop tells.
    if after.runtime.worker.is_some() {
        return Vec::new();
    }
    let earlier = &before.runtime.stories.records;
    let news = |(key, record): (&'a String, &'a StoryRecord)| {
        if earlier.get(key).map(|it| it.standing) == Some(record.standing) {
            return None;
        }
        // A story that passed before the loop gets its record only when the loop comes to rest.
        let was_worked_on =
            record.spent.turns > 0 || record.checkpoint.is_some() || !record.commits.is_empty();
        let (event, what, detail) = match record.standing {
            Standing::Passed if was_worked_on => (StoryEvent::Passed, "passes.", None),
            Standing::SetAside => (
                StoryEvent::SetAside,
                "was set aside.",
                record.refusal.as_ref(),
            ),
            Standing::Blocked => (StoryEvent::Blocked, "is blocked:", record.question.as_ref()),
            _ => return None,
        };
        let name = if record.title.is_empty() || record.title.starts_with(key.as_str()) {
            key.clone()
        } else {
            format!("{key} ({})", record.title)
        };
        let detail = detail.map_or("", String::as_str);
        Some(StoryNews {
            event,
            story: key,
            reason: words::one_line(&format!("{name} {what} {detail}"), 1000),
            question: question_of(record),
        })
    };
    after
        .runtime
        .stories
        .records
        .iter()
        .filter_map(news)
        .collect()
}

/// Each blocked story's key, with its question.
pub fn questions(state: &Loop) -> Vec<(&str, &str)> {
    let records = state.runtime.stories.records.iter();
    records
        .filter_map(|(key, record)| Some((key.as_str(), question_of(record)?)))
        .collect()
}

fn question_of(record: &StoryRecord) -> Option<&str> {
    let question = record.question.as_deref()?;
    (record.standing == Standing::Blocked).then_some(question)
}
