//! Keeping finished work: its commits, and the checkpoint at a story's end.

use crate::control::branch::commit;
use crate::control::branch::workplace::Workplace;
use crate::engine::{Finished, Kept, branch, finished};
use crate::git;
use crate::git::command::GitError;
use crate::git::{GitPath, checkpoint, files};
use crate::store::LockedStore;
use crate::sys::file;
use crate::sys::file::Survives;

/// Answers `Need::Keep`.
pub fn keep(workplace: &Workplace, pieces: &[Finished]) -> Kept {
    let mut kept = Kept::default();
    for (at, piece) in pieces.iter().enumerate() {
        if workplace.contract.commits.is_none() {
            kept.commits.push(None);
            continue;
        }
        // Each story has a commit, and so has each task that shares a commit's changes.
        let may_be_empty = !piece.keys.is_empty() || (at > 0 && kept.commits[0].is_some());
        match commit_piece(workplace, piece, may_be_empty, &mut kept) {
            Ok(id) => kept.commits.push(id),
            Err(cause) => {
                kept.failure = Some(cause.to_string());
                break;
            }
        }
    }
    if let Some(key) = pieces.first().and_then(|piece| piece.keys.first())
        && !kept.commits.is_empty()
    {
        // Without this checkpoint the report only lacks the story's size.
        let _ = note_end(workplace, key, &mut kept);
    }
    kept
}

fn commit_piece(
    workplace: &Workplace,
    piece: &Finished,
    may_be_empty: bool,
    kept: &mut Kept,
) -> Result<Option<String>, GitError> {
    if let Some(id) = earlier_commit(workplace, piece)? {
        return Ok(Some(id));
    }
    // A work list's record gets a commit of its own, so that a story can be reverted.
    let has_list = workplace.contract.source.is_some();
    let is_wanted =
        |path: &GitPath| !has_list || workplace.is_work(path) || workplace.is_list(path);
    let commit_work = |may_be_empty| {
        without_marks(workplace, &piece.other_marks, || {
            commit::make(workplace, &is_wanted, &piece.message, may_be_empty)
        })
    };
    let mut made = commit_work(false)?;
    if made.id.is_none() && may_be_empty {
        // The git of a killed step may have finished the story's commit just now.
        made.id = match earlier_commit(workplace, piece)? {
            Some(id) => Some(id),
            None => commit_work(true)?.id,
        };
    }
    if kept.commits.is_empty() {
        kept.left_out = made.left_out;
        kept.shared = made.shared;
    }
    Ok(made.id)
}

/// The story's commit, where a step made it and was killed before the loop's state was saved.
fn earlier_commit(workplace: &Workplace, piece: &Finished) -> Result<Option<String>, GitError> {
    let repo = workplace.repo;
    let base = workplace
        .stored
        .state
        .runtime
        .branch
        .piece
        .as_ref()
        .and_then(|it| it.head.as_ref());
    let (Some(base), Some(key)) = (base, piece.keys.first()) else {
        return Ok(None);
    };
    let Some(id) = git::commit::of_story(repo, base, &finished::trailer_value(key)) else {
        return Ok(None);
    };
    // The kill may have come before the index had caught up with the commit.
    let paths: Vec<GitPath> = files::differences(repo, base, &id)?
        .into_iter()
        .map(|it| it.path)
        .collect();
    files::unstage(repo, &paths)?;
    Ok(Some(id))
}

/// Runs `commit` while these stories' marks are off, and then puts the marks back.
fn without_marks<T>(
    workplace: &Workplace,
    keys: &[String],
    commit: impl FnOnce() -> Result<T, GitError>,
) -> Result<T, GitError> {
    let (Some(path), [_, ..]) = (&workplace.contract.source, keys) else {
        return commit();
    };
    let original = fs_err::read(path)?;
    let keys: Vec<&str> = keys.iter().map(String::as_str).collect();
    LockedStore::open(&workplace.stored.project)
        .and_then(|locked| locked.reopen_stories(path, &keys))
        .map_err(|error| GitError::Refused(error.to_string()))?;
    let made = commit();
    file::write(path, &original, Survives::PowerLoss)?;
    made
}

fn note_end(workplace: &Workplace, key: &str, kept: &mut Kept) -> Result<(), GitError> {
    let (repo, state) = (workplace.repo, &workplace.stored.state);
    let end = match &kept.commits[0] {
        // A worker's commit gets a ref when the story is queued.
        Some(commit) if state.runtime.worker.is_some() && kept.left_out.is_empty() => {
            commit.clone()
        }
        _ => {
            let name = branch::story_ref(&state.id, key, "end");
            checkpoint::keep(repo, &checkpoint::read_tree(repo)?, &name)?
        }
    };
    kept.checkpoint = Some(end.clone());
    let (old, new) = match &kept.commits[0] {
        Some(commit) => (repo.resolve(&format!("{commit}^")), commit),
        None => (
            state
                .runtime
                .branch
                .piece
                .as_ref()
                .and_then(|it| it.checkpoint.clone()),
            &end,
        ),
    };
    if let Some(old) = old {
        let changes = checkpoint::count_lines(repo, &old, new)?;
        kept.size = Some(checkpoint::size(&changes, |path| workplace.is_work(path)));
    }
    Ok(())
}
