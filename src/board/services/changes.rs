//! What a loop, or one of its stories, has changed.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::board::services::checkpoints::StoryDiff;
use crate::board::services::summary::LoopSummary;
use crate::board::services::{Board, ServiceError, ServiceResult, checkpoints, loops};
use crate::error::Error;
use crate::git::diff::{ChangedFile, Comparison};
use crate::loops::StoredLoop;
use crate::store::history;
use crate::sys::clock::now;

const MOST_LISTED: usize = 1000;

#[derive(Deserialize)]
pub struct Wanted {
    /// Asks for this file's patch, in place of the list.
    file: Option<String>,
    /// Asks for this story's changes, in place of the whole loop's.
    story: Option<String>,
    /// Which of the story's diffs. The default is its first.
    diff: Option<String>,
}

/// An ended loop is compared between its own checkpoints. While a loop is unfinished, its worktree
/// is compared with the commit that its branch started from, and the main checkout with its newest
/// commit at the time the loop began.
fn compare_loop(summary: &LoopSummary, stored: &StoredLoop) -> Option<Comparison> {
    let is_ended = summary.status.is_finished();
    if let Some(kept) = is_ended.then(|| checkpoints::whole(stored)).flatten() {
        return Some(kept);
    }
    match &summary.worktree {
        // With no checkpoints, a worktree is still the loop's own until a later loop starts.
        Some(worktree) if worktree.path.is_dir() && !summary.is_archived => {
            Comparison::with(&worktree.path, &worktree.base)
        }
        None if !is_ended => {
            let began = stored.state.runtime.began.unwrap_or_else(now);
            Comparison::since(&stored.project.root, began)
        }
        _ => None,
    }
}

fn compare_story(stored: &StoredLoop, key: &str, name: Option<&str>) -> ServiceResult<Comparison> {
    let record = stored.state.runtime.stories.records.get(key);
    let record = record.ok_or_else(|| ServiceError::unknown("story", key))?;
    let diffs = StoryDiff::all(&stored.state.id, key, record);
    let diff = (diffs
        .iter()
        .find(|diff| name.is_none_or(|name| diff.end == name)))
    .ok_or_else(|| ServiceError::unknown("such diff of the story", key))?;
    let gone = || {
        Error::refused(
            "git no longer has these changes",
            "ralph clean removes the checkpoints of ended loops.",
        )
    };
    Ok(diff.compare(stored).ok_or_else(gone)?)
}

/// Lists the changed files, or gives the patch of one. A path that is not among the changed files
/// is refused.
pub fn read(board: &Board, id: &str, wanted: &Wanted) -> ServiceResult<Value> {
    let (summary, stored) = loops::load(board, id)?;
    let comparison = match &wanted.story {
        Some(key) => Some(compare_story(&stored, key, wanted.diff.as_deref())?),
        None => compare_loop(&summary, &stored),
    };
    let (is_own, top) = (
        stored.own_files(),
        checkpoints::top(&stored).unwrap_or_default(),
    );
    let found = comparison.and_then(|it| Some((it.files(|path| !is_own(&top.join(path)))?, it)));
    match (&wanted.file, found) {
        (Some(path), found) => {
            let unknown = || ServiceError::unknown("changed file", path);
            let (files, comparison) = found.ok_or_else(unknown)?;
            let file = files.iter().find(|file| file.path == *path);
            Ok(json!(comparison.patch(file.ok_or_else(unknown)?)?))
        }
        (None, Some((files, comparison))) => Ok(list(&comparison, &files)),
        (None, None) => from_record(&stored),
    }
}

fn list(comparison: &Comparison, files: &[ChangedFile]) -> Value {
    let listed = &files[..files.len().min(MOST_LISTED)];
    json!({"base": comparison.base, "end": comparison.end, "total": files.len(), "files": listed})
}

/// Where git cannot tell, the loop's history names the first few files of each turn.
fn from_record(stored: &StoredLoop) -> ServiceResult<Value> {
    let events = history::up_to_date(&stored.dir, &stored.state)?;
    let names: BTreeSet<String> = events.into_iter().flat_map(|it| it.files).collect();
    let describe =
        |path| json!({"path": path, "change": "modified", "added": null, "removed": null});
    let files: Value = names.iter().map(describe).collect();
    Ok(json!({"base": null, "end": null, "total": names.len(), "files": files}))
}
