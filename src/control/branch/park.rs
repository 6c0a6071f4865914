//! Saving the work of a story that gets no further turn, and taking that work out of the tree.

use std::collections::HashSet;

use crate::control::branch::commit;
use crate::control::branch::workplace::Workplace;
use crate::engine::{Parked, branch, commits};
use crate::git::checkpoint::Tree;
use crate::git::command::GitError;
use crate::git::files::Difference;
use crate::git::{GitPath, checkpoint, files};
use crate::text::words;

/// Answers `Need::Park`.
pub fn park(workplace: &Workplace, key: &str) -> Parked {
    let mut parked = Parked::default();
    if let Err(cause) = save_and_restore(workplace, key, &mut parked) {
        parked.failure = Some(cause.to_string());
    }
    parked
}

fn save_and_restore(workplace: &Workplace, key: &str, parked: &mut Parked) -> Result<(), GitError> {
    let (repo, state) = (workplace.repo, &workplace.stored.state);
    let piece = state.runtime.branch.piece.clone().unwrap_or_default();
    let good = piece
        .checkpoint
        .ok_or_else(|| GitError::Refused("no checkpoint was taken before it".into()))?;
    let ownership = workplace.ownership();
    let is_storys =
        |path: &GitPath| workplace.is_work(path) && !workplace.is_known(&ownership, path);
    let changes_in = |tree: &Tree| -> Result<Vec<Difference>, GitError> {
        let mut changes = files::differences(repo, &good, &tree.id)?;
        changes.retain(|it| is_storys(&it.path));
        Ok(changes)
    };
    let mut tree = checkpoint::read_tree(repo)?;
    let mut changes = changes_in(&tree)?;
    let stem = branch::story_ref(&state.id, key, "attempt");
    if !changes.is_empty() {
        // With the last good state as its parent, `git show` shows just the attempt.
        let message = format!("An attempt at {}", words::one_line(key, 120));
        let attempt = checkpoint::commit_tree(repo, &tree.id, Some(&good), &message)?;
        parked.attempt_ref = Some(checkpoint::keep_numbered(repo, &attempt, &stem)?);
    } else if let number @ 1.. = checkpoint::last_number(repo, &stem)? {
        // A step that was killed may have saved an attempt that the state does not know of.
        let known = state
            .runtime
            .stories
            .records
            .get(key)
            .and_then(|it| it.attempt_ref.as_ref());
        parked.attempt_ref = Some(format!("{stem}-{number}")).filter(|name| Some(name) != known);
    }
    if workplace.contract.commits.is_some() && !changes.is_empty() {
        commit::ensure_on_branch(workplace, &tree.status)?;
        changes.retain(|it| workplace.may_restore(&ownership, it));
        files::put_old(repo, &changes)?;
        parked.has_restored = !changes.is_empty();
        files::unstage(repo, changes.iter().map(|it| &it.path))?;
        if let (Some(old), Some(new)) = (&piece.head, &tree.status.head) {
            take_back_commits(
                workplace,
                key,
                &files::differences(repo, old, new)?,
                &changes,
            )?;
        }
        tree = checkpoint::read_tree(repo)?;
        changes = changes_in(&tree)?;
    }
    let unheld = tree
        .unheld
        .iter()
        .filter(|path| is_storys(path) && commits::dependency_folder(&path.name()).is_none());
    // A person's changes that the agent has wiped are not left behind. The report tells of those.
    let is_there = |path: &&GitPath| {
        !ownership.was_there_before(&path.name(), "")
            || tree.status.changes.iter().any(|it| it.path == **path)
    };
    let left = changes
        .iter()
        .map(|it| &it.path)
        .filter(is_there)
        .chain(unheld);
    parked.left_behind = left
        .map(|path| (path.name().into_owned(), path.stamp(repo.root)))
        .collect();
    Ok(())
}

/// Commits the restoring of the paths that are also in commits which could not be folded, as when
/// the agent has pushed them. Such commits are never rewritten.
fn take_back_commits(
    workplace: &Workplace,
    key: &str,
    committed: &[Difference],
    restored: &[Difference],
) -> Result<(), GitError> {
    let restored: HashSet<&GitPath> = restored.iter().map(|it| &it.path).collect();
    let paths: HashSet<&GitPath> = committed
        .iter()
        .map(|it| &it.path)
        .filter(|path| restored.contains(path))
        .collect();
    if paths.is_empty() {
        return Ok(());
    }
    let message = format!(
        "revert: the unfinished work on {}\n",
        words::one_line(key, 120)
    );
    commit::make(workplace, &|path| paths.contains(path), &message, false).map(drop)
}
