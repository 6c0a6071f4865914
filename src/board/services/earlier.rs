//! Finding a loop among all that the project has had, by date and by words.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::board::services::archive::Listed;
use crate::board::services::{Board, ServiceResult, loops};
use crate::engine::{Loop, Time};

/// How many loops one answer holds.
const PAGE: usize = 50;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// Words that a loop must all have, in any case.
    #[serde(default, rename = "search")]
    words: String,
    /// The loop must have run at some time from `from`, and before `to`.
    from: Option<Time>,
    to: Option<Time>,
    /// How many of the newest matches to pass over.
    #[serde(default)]
    skip: usize,
}

pub fn find(board: &Board, wanted: &Search) -> ServiceResult<Value> {
    let loops = loops::index(board)?;
    let lowered = wanted.words.to_lowercase();
    let words: Vec<&str> = lowered.split_whitespace().collect();
    let is_in_time = |listed: &Arc<Listed>| {
        let has_ended_before = |from| listed.ended.is_some_and(|ended| ended < from);
        let has_begun_before = |to| listed.began.is_some_and(|began| began < to);
        !wanted.from.is_some_and(has_ended_before) && wanted.to.is_none_or(has_begun_before)
    };
    // The states are read for each search, so that the server need not keep their text.
    let has_words = |listed: &Arc<Listed>| {
        let has_all = |text: String| words.iter().all(|word| text.contains(word));
        words.is_empty()
            || listed
                .dir
                .read()
                .ok()
                .flatten()
                .map(|it| text_of(&it))
                .is_some_and(has_all)
    };
    let mut found = loops.all();
    found.retain(|listed| is_in_time(listed) && has_words(listed));
    let page = found.iter().skip(wanted.skip).take(PAGE);
    let summaries = page.filter_map(|listed| loops.describe(listed));
    let summaries: Vec<Value> = summaries.map(|it| Value::clone(&it.json)).collect();
    Ok(json!({"total": found.len(), "loops": summaries}))
}

/// All that a search looks in, in lower case.
fn text_of(state: &Loop) -> String {
    let (runtime, task) = (&state.runtime, state.task());
    let stories = runtime.stories.records.iter();
    let branches = [
        state.worktree().map(|it| &it.branch),
        runtime.branch.name.as_ref(),
    ];
    let mut parts = vec![
        &*state.id,
        &*task,
        &state.reason,
        state.status.label(),
        &runtime.stories.feature,
    ];
    parts.extend(state.named_tasks());
    parts.extend(branches.into_iter().flatten().map(String::as_str));
    parts.extend(stories.flat_map(|(key, story)| [key.as_str(), &story.title]));
    parts.join("\n").to_lowercase()
}
