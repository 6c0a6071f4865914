//! What a loop has changed so far.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::board::services::summary::LoopSummary;
use crate::board::services::{Board, ServiceError, ServiceResult, loops};
use crate::git::diff::{ChangedFile, Comparison};
use crate::loops::StoredLoop;
use crate::store::history;
use crate::sys::clock::now;

const MOST_LISTED: usize = 1000;

/// Finds the files that a loop changed. A worktree is compared with the commit that its branch
/// started from. The main checkout is compared with its newest commit at the time the loop began.
fn compare<'a>(
    summary: &'a LoopSummary,
    stored: &'a StoredLoop,
) -> Option<(Comparison<'a>, Vec<ChangedFile>)> {
    let comparison = match &summary.worktree {
        Some(worktree) if worktree.path.is_dir() => {
            Comparison::with(&worktree.path, &worktree.base)?
        }
        Some(_) => return None,
        None => Comparison::since(
            &stored.project.root,
            stored.state.runtime.began.unwrap_or_else(now),
        )?,
    };
    let is_own = stored.own_files();
    let files = comparison.files(|path| !is_own(path))?;
    Some((comparison, files))
}

/// Lists the changed files. If git cannot tell, the list comes from the loop's history and `base`
/// is null.
pub fn list(board: &Board, id: &str) -> ServiceResult<Value> {
    let (summary, stored) = loops::load(board, id)?;
    let Some((comparison, files)) = compare(&summary, &stored) else {
        let names: BTreeSet<String> = history::up_to_date(&stored.dir, &stored.state)?
            .into_iter()
            .flat_map(|it| it.files)
            .collect();
        let describe =
            |path| json!({"path": path, "change": "modified", "added": null, "removed": null});
        return Ok(
            json!({"base": null, "total": names.len(), "files": names.iter().map(describe).collect::<Value>()}),
        );
    };
    Ok(
        json!({"base": comparison.base, "total": files.len(), "files": files[..files.len().min(MOST_LISTED)]}),
    )
}

/// Returns the diff of one file. A path that is not among the changed files is refused.
pub fn patch(board: &Board, id: &str, path: &str) -> ServiceResult<Value> {
    let (summary, stored) = loops::load(board, id)?;
    let unknown = || ServiceError::unknown("changed file", path);
    let (comparison, files) = compare(&summary, &stored).ok_or_else(unknown)?;
    Ok(json!(
        comparison.patch(
            files
                .iter()
                .find(|file| file.path == path)
                .ok_or_else(unknown)?
        )?
    ))
}
