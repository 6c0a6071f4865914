//! What a loop has changed so far.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::board::services::loops::Seen;
use crate::board::services::{Answer, Board, Fault};
use crate::git::diff::{ChangedFile, Comparison};
use crate::loops::StoredLoop;
use crate::store::history;
use crate::sys::clock::now;

const MOST_LISTED: usize = 1000;

/// A worktree is compared with the commit that its branch started from, and the checkout with the one that
/// was its newest when the loop began.
fn compare<'a>(
    seen: &'a Seen,
    stored: &'a StoredLoop,
) -> Option<(Comparison<'a>, Vec<ChangedFile>)> {
    let comparison = match &seen.worktree {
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

impl Board {
    /// Where git cannot tell, the files are those of the loop's record, and there is no `base`.
    pub fn changes(&self, id: &str) -> Answer<Value> {
        let (seen, stored) = self.stored(id)?;
        let Some((comparison, files)) = compare(&seen, &stored) else {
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

    /// Only a file that has changed can be asked for.
    pub fn patch(&self, id: &str, path: &str) -> Answer<Value> {
        let (seen, stored) = self.stored(id)?;
        let unknown = || Fault::unknown("changed file", path);
        let (comparison, files) = compare(&seen, &stored).ok_or_else(unknown)?;
        Ok(json!(
            comparison.patch(
                files
                    .iter()
                    .find(|file| file.path == path)
                    .ok_or_else(unknown)?
            )?
        ))
    }
}
