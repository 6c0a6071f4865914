//! Reverting a story's commits. Either the branch ends green without the story, or nothing changes.

use std::collections::HashSet;

use crate::control::branch::workplace::Workplace;
use crate::control::branch::{commit, swap};
use crate::engine::stories::{Entry, StoryProgress};
use crate::engine::{Checked, Contract, finished};
use crate::error::{Error, Result};
use crate::evidence::checks;
use crate::git::command::GitError;
use crate::git::files::Difference;
use crate::git::{GitPath, files};
use crate::loops::StoredLoop;
use crate::store::LockedStore;
use crate::sys::file;
use crate::sys::file::Survives;
use crate::text::words;

/// Reverts the story and takes its mark off, in one commit, whose id is returned. The caller must
/// hold the work lock.
pub fn revert(
    stored: &StoredLoop,
    contract: &Contract,
    progress: &StoryProgress,
    entry: &Entry,
) -> Result<Option<String>> {
    let name = words::one_line(entry.key(), 80);
    let refuse = |cause: &dyn std::fmt::Display| {
        Error::refused(
            format!("{name} cannot be dropped: {cause}"),
            "Nothing was changed.",
        )
    };
    let commits = progress
        .record(entry)
        .map(|record| record.commits.as_slice())
        .unwrap_or_default();
    let workplace = Workplace::of(stored, contract, &|| true)
        .ok_or_else(|| refuse(&"this is no git repository"))?;
    let (Some(list), Some(_), [_, ..]) = (&contract.source, &contract.commits, commits) else {
        return Err(refuse(&format!(
            "loop {} made no commit for it",
            stored.state.id
        )));
    };
    let shares_commit = |other: &&Entry| {
        other.key() != entry.key()
            && progress
                .record(other)
                .is_some_and(|it| it.commits.iter().any(|id| commits.contains(id)))
    };
    if let Some(other) = progress.entries.iter().find(shares_commit) {
        return Err(refuse(&format!(
            "its commit also holds {}",
            words::one_line(other.key(), 80)
        )));
    }
    let changes = changes_to_undo(&workplace, commits, &file::shown(list, workplace.repo.root))
        .map_err(|cause| refuse(&cause))?;
    let original = fs_err::read(list)?;
    let attempt = || -> std::result::Result<Option<String>, String> {
        let unmarked = LockedStore::open(&stored.project)
            .and_then(|locked| locked.take_marks_off(list, progress.kind, &[entry]));
        unmarked.map_err(|error| error.to_string())?;
        pass_gate(contract, progress, entry)?;
        let paths: HashSet<&GitPath> = changes.iter().map(|it| &it.path).collect();
        let message = format!(
            "revert: {}\n\nA person dropped the story. This reverts {}.\n",
            words::one_line(&finished::subject(&entry.story), 120),
            commits.join(" and ")
        );
        let is_wanted = |path: &GitPath| paths.contains(path) || workplace.is_list(path);
        commit::make(&workplace, &is_wanted, &message, false)
            .map(|made| made.id)
            .map_err(|cause| cause.to_string())
    };
    let outcome = swap::with_old_versions(&workplace, &changes, attempt)
        .unwrap_or_else(|cause| Err(cause.to_string()));
    let stuck = |cause: GitError| {
        Error::refused(
            format!("git failed while {name} was being dropped: {cause}"),
            "Look at git status.",
        )
    };
    match outcome {
        Ok(id) => swap::make_final(&workplace).map(|()| id).map_err(stuck),
        Err(cause) => {
            file::write(list, &original, Survives::PowerLoss)?;
            swap::swap_back(&workplace, true).map_err(stuck)?;
            Err(refuse(&cause))
        }
    }
}

/// How the branch without the commits differs from the branch. `list` is the PRD or plan, whose
/// later edits must stay.
fn changes_to_undo(
    workplace: &Workplace,
    commits: &[String],
    list: &str,
) -> std::result::Result<Vec<Difference>, GitError> {
    let repo = workplace.repo;
    swap::swap_back(workplace, false)?;
    let status = repo.status()?;
    commit::ensure_ready(workplace, &status)?;
    let head = status.head.as_deref().unwrap_or_default();
    let changes = files::differences(repo, &files::reverted(repo, commits, list)?, head)?;
    let is_in_the_way = |it: &&Difference| {
        !it.is_held(repo.root) || status.changes.iter().any(|change| change.path == it.path)
    };
    let names: Vec<_> = changes
        .iter()
        .filter(is_in_the_way)
        .map(|it| it.path.name())
        .collect();
    if names.is_empty() {
        Ok(changes)
    } else {
        Err(GitError::Refused(format!(
            "there are uncommitted changes to {}",
            words::list(&names)
        )))
    }
}

/// Runs the loop's checks that have been green, and the checks of the other stories that pass.
fn pass_gate(
    contract: &Contract,
    progress: &StoryProgress,
    dropped: &Entry,
) -> std::result::Result<(), String> {
    let is_green = |command: &&String| progress.notes.has_been_green.get(*command) == Some(&true);
    let of_loop = contract
        .verify
        .iter()
        .filter(is_green)
        .map(|command| (command, None));
    let others = progress
        .entries
        .iter()
        .filter(|it| it.passes() && it.key() != dropped.key());
    let of_stories = others.flat_map(|entry| {
        entry
            .story
            .verify
            .iter()
            .map(move |command| (command, Some(entry.key())))
    });
    let mut seen = HashSet::new();
    for (command, story) in of_loop
        .chain(of_stories)
        .filter(|(command, _)| seen.insert(*command))
    {
        let whose = story
            .map(|key| format!(" of {}", words::one_line(key, 80)))
            .unwrap_or_default();
        match checks::run_one(contract, command, &mut || true) {
            Checked::Passed(_) => {}
            Checked::Abandoned => return Err("its checks were broken off".into()),
            _ => {
                return Err(format!(
                    "without it, the check {}{whose} fails",
                    words::commands(&[command])
                ));
            }
        }
    }
    Ok(())
}
