//! A loop's PRD or plan, as the `work` of its detail.

use serde_json::{Value, json};

use crate::board::services::{checkpoints, stories};
use crate::engine::Strategy;
use crate::evidence::work_file;
use crate::loops::{StoredLoop, work_list};

const NOT_KEPT: &str =
    "The file has changed since the loop ended, and no checkpoint has it as the loop left it.";

pub fn describe(stored: &StoredLoop) -> Value {
    let Some(file) = stored.work_file() else {
        return Value::Null;
    };
    let is_ended = stored.state.status.is_finished();
    let mut described = json!({"file": stored.project.show(&file)});
    if stored.state.strategy() == Strategy::Prd {
        let stories = stories::list(stored);
        match stories.as_slice() {
            [] if is_ended => described["problem"] = NOT_KEPT.into(),
            [] => {
                let facts = work_list::read(stored);
                described["problem"] = facts.work.problem().map(|it| &*it.cause).into();
            }
            _ => described["stories"] = stories.iter().map(story).collect(),
        }
        return described;
    }
    let text = match is_ended.then(|| checkpoints::work_text(stored)) {
        Some(Some(text)) => Ok(text),
        _ if !file.exists() => return described,
        Some(None) => Err(NOT_KEPT.to_owned()),
        None => work_file::text(&file).map_err(|problem| problem.render()),
    };
    match text {
        Ok(text) => {
            let boxes = work_file::plan_in(&file, &text).boxes.into_iter();
            described["boxes"] = boxes
                .map(|it| json!({"text": it.text, "done": it.done}))
                .collect();
            described["text"] = text.into();
        }
        Err(problem) => described["problem"] = problem.into(),
    }
    described
}

/// A story of the report, in the shorter form that `work` has.
fn story(full: &Value) -> Value {
    let standing = match full["standing"].as_str() {
        Some("passed") => "passed",
        _ if full["is_claimed"] == true => "claimed",
        Some("blocked" | "set_aside") => "set_aside",
        _ if full["is_current"] == true => "current",
        _ => "open",
    };
    json!({
        "id": full["story_id"],
        "title": full["title"],
        "standing": standing,
        "skipped": full["skipped"],
        "criteria": full["criteria"],
        "verify": full["verify"].as_array().cloned().unwrap_or_default(),
        "attempts": full["attempts"],
        "question": (full["standing"] == "blocked").then(|| &full["question"]),
        "refusal": full["refusal"],
    })
}
