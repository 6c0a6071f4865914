//! A loop's stories, or its plan, as the panel lists them.

use std::path::Path;

use serde_json::{Value, json};

use crate::control::held::Held;
use crate::engine::Facts;
use crate::engine::stories::{self, Entry, Mark, Review};
use crate::evidence::work;

pub fn describe(held: &Held, file: Option<&Path>) -> Value {
    let Some(file) = file else { return Value::Null };
    let mut facts = Facts::default();
    held.read_source(&mut facts);
    let mut described = json!({"file": held.place.show(file)});
    if let Some(review) = stories::review_at_rest(&held.state, &facts) {
        described["stories"] = review.entries.iter().map(|entry| story(held, &review, entry)).collect();
    } else if let Some(Err(cause)) = facts.stories {
        described["problem"] = cause.into();
    } else if file.exists() {
        match work::text(file) {
            Ok(text) => {
                let boxes = crate::prd::checklist::read(&text, work::is_in_kiro(file)).boxes.into_iter();
                described["boxes"] = boxes.map(|it| json!({"text": it.text, "done": it.done})).collect();
                described["text"] = text.into();
            }
            Err(problem) => described["problem"] = problem.render().into(),
        }
    }
    described
}

fn story(held: &Held, review: &Review, entry: &Entry) -> Value {
    let (story, state) = (&entry.story, &held.state);
    let is_current = state.own.stories.current.as_ref().is_some_and(|(key, _)| key == story.key());
    let standing = match entry.standing {
        _ if entry.passes() => "passed",
        Mark::Claimed => "claimed",
        _ if review.is_set_aside(entry) => "set_aside",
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
        "attempts": review.notes.attempts.get(story.key()).copied().unwrap_or(0),
        "refusal": review.notes.refusals.get(story.key()),
    })
}
