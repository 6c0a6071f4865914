//! Trying a check on other versions of the files, in the project's own folder.
//!
//! A copy of the project would lack what git ignores, such as installed packages, and so would fail
//! for other reasons. The files are therefore swapped in place. Both versions are first saved under
//! one ref, by which the next step swaps them back if this process is killed.

use crate::control::branch::workplace::Workplace;
use crate::engine::{Checked, WhenGood, branch, commits};
use crate::evidence::checks;
use crate::git;
use crate::git::command::GitError;
use crate::git::files::Difference;
use crate::git::{GitPath, Repo, checkpoint, files};

/// Answers `Need::WhenGood`. Only a loop that commits may touch the files. In any other loop a
/// check is known to fail on the good files only where no file differs from those.
pub fn when_good(workplace: &Workplace, command: &str, good: &str) -> WhenGood {
    WhenGood {
        fails_too: fails_on(workplace, command, good).unwrap_or(false),
        commits_since: git::commit::since_checkpoint(workplace.repo, good),
    }
}

fn fails_on(workplace: &Workplace, command: &str, good: &str) -> Result<bool, GitError> {
    let (repo, ownership) = (workplace.repo, workplace.ownership());
    let tree = checkpoint::read_tree(repo)?;
    let mut changes = files::differences(repo, good, &tree.id)?;
    changes.retain(|it| workplace.is_work(&it.path));
    let is_new_work =
        |path: &GitPath| workplace.is_work(path) && !workplace.is_known(&ownership, path);
    // A change that cannot be taken back may be the very cause.
    if tree
        .unheld
        .iter()
        .any(|path| is_new_work(path) && commits::dependency_folder(&path.name()).is_none())
    {
        return Ok(false);
    }
    if changes.is_empty() {
        return Ok(true);
    }
    if workplace.contract.commits.is_none()
        || !changes
            .iter()
            .all(|it| workplace.may_restore(&ownership, it))
    {
        return Ok(false);
    }
    let result = with_old_versions(workplace, &changes, || {
        checks::run_one(workplace.contract, command, &mut || (repo.wanted)())
    });
    swap_back(workplace, true)?;
    Ok(matches!(result?, Checked::Failed { .. }))
}

fn journal(workplace: &Workplace) -> String {
    let name = match workplace.stored.project.worker {
        Some(number) => format!("workers/{number}/swapped"),
        None => "swapped".to_owned(),
    };
    branch::loop_ref(&workplace.stored.state.id, &name)
}

/// Gives the paths their old versions, and runs `work`. The caller then calls `swap_back` or
/// `make_final`.
pub fn with_old_versions<T>(
    workplace: &Workplace,
    changes: &[Difference],
    work: impl FnOnce() -> T,
) -> Result<T, GitError> {
    let repo = workplace.repo;
    let reversed: Vec<Difference> = changes.iter().cloned().map(Difference::reversed).collect();
    let old = checkpoint::commit_tree(
        repo,
        &files::tree_of_old(repo, changes)?,
        None,
        "The files that were swapped in",
    )?;
    let new = checkpoint::commit_tree(
        repo,
        &files::tree_of_old(repo, &reversed)?,
        Some(&old),
        "The files that were swapped out",
    )?;
    repo.ask(&["update-ref", &journal(workplace), &new, ""])?;
    files::put_old(repo, changes)?;
    Ok(work())
}

/// Lets the old versions stay.
pub fn make_final(workplace: &Workplace) -> Result<(), GitError> {
    workplace
        .repo
        .ask(&["update-ref", "-d", &journal(workplace)])
        .map(drop)
}

/// Ends a swap, if one is under way, and returns the paths that it had changed.
///
/// A file may have been edited since it was swapped in. Right after the check, `is_own_swap`, that
/// was most likely the check, so the edit is saved and replaced. After a kill it may be a person's
/// edit, so the edit stays, and the version that was swapped out is saved.
pub fn swap_back(workplace: &Workplace, is_own_swap: bool) -> Result<Vec<GitPath>, GitError> {
    // The files must come back also where the loop has been cancelled.
    let repo = Repo {
        wanted: &|| true,
        ..workplace.repo
    };
    let name = journal(workplace);
    let Some(new) = repo.resolve(&name) else {
        return Ok(Vec::new());
    };
    let Some(old) = repo.resolve(&format!("{name}^")) else {
        return Ok(Vec::new());
    };
    let mut changes = files::differences(repo, &new, &old)?;
    let (found, ids) = files::on_disk(repo, changes.iter().map(|it| &it.path))?;
    let is_edited = |it: &Difference| {
        let id = ids.get(&it.path);
        // A file that is gone or empty was being written when the kill came.
        let is_cut_off = it
            .path
            .within(repo.root)
            .symlink_metadata()
            .ok()
            .is_none_or(|found| found.len() == 0);
        !is_cut_off
            && [&it.old, &it.new]
                .iter()
                .all(|blob| blob.as_ref().map(|blob| &blob.id) != id)
    };
    if changes.iter().any(is_edited) {
        let stem = branch::loop_ref(&workplace.stored.state.id, "displaced");
        if is_own_swap {
            let edits = checkpoint::commit_tree(
                repo,
                &found,
                Some(&old),
                "Edits that were made during a check",
            )?;
            checkpoint::keep_numbered(repo, &edits, &stem)?;
        } else {
            checkpoint::keep_numbered(repo, &new, &stem)?;
            changes.retain(|it| !is_edited(it));
        }
    }
    files::put_old(repo, &changes)?;
    repo.ask(&["update-ref", "-d", &name])?;
    Ok(changes.into_iter().map(|it| it.path).collect())
}
