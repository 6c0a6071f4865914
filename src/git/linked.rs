//! Making, moving and removing linked worktrees of Ralph's own.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::git;
use crate::git::command::GitError;
use crate::git::repo::{Repo, checked_id};
use crate::git::{leftovers, transplant};
use crate::sys::{clock, file};

/// Checking a large repository out can take long, in seconds.
const PATIENCE: u64 = 1800;

/// Makes a worktree whose top is `root`, in place of whatever is there.
pub fn add(repository: &Path, root: &Path, commit: &str) -> Result<(), GitError> {
    file::if_present(fs_err::remove_dir_all(root))?;
    let root = root.to_string_lossy();
    // Git may still know an earlier worktree here, and keeps a half-made one locked.
    let arguments = [
        "worktree", "add", "--force", "--force", "--quiet", "--detach", &root,
    ];
    git::run(
        repository,
        &[&arguments[..], &[checked_id(commit)?]].concat(),
        PATIENCE,
    )
    .map_err(GitError::Refused)
}

/// Removes a worktree with all its files, even a half-made one. The caller must have saved its
/// work.
pub fn remove(repository: &Path, root: &Path) -> Result<(), GitError> {
    // The files go first, because git refuses a worktree that is half made or has submodules.
    file::if_present(fs_err::remove_dir_all(root))?;
    let repo = Repo::at(repository);
    // This fails where git does not know the worktree.
    let _ = repo.ask(&[
        "worktree",
        "remove",
        "--force",
        "--force",
        &root.to_string_lossy(),
    ]);
    Ok(())
}

/// Whether `root` is the top of a worktree that git can work in.
pub fn is_usable(root: &Path) -> bool {
    let repo = Repo::at(root);
    root.join(".git").is_file() && repo.resolve("HEAD^{commit}").is_some()
}

/// For a worktree of Ralph's own in which no agent works: lets a git finish that has outlived a
/// killed runner, and removes the lock of a git that was killed too.
pub fn wait_for_index(root: &Path) {
    if let Some(lock) = git::own_folder(root).map(|folder| folder.join("index.lock"))
        && !clock::within(Duration::from_secs(5), || !lock.exists())
    {
        // If the lock stays, git's own error names it.
        let _ = std::fs::remove_file(lock);
    }
}

/// Gives the worktree the files of a commit, on no branch. Untracked files stay.
pub fn reset(repo: Repo, commit: &str) -> Result<(), GitError> {
    let commit = checked_id(commit)?;
    repo.ask(&["checkout", "--quiet", "--force", "--detach", commit, "--"])?;
    transplant::update_submodules(repo);
    Ok(())
}

/// The commit that the worktree is at, if the worktree is on this branch.
pub fn head_on(repo: Repo, branch: &str) -> Option<String> {
    let answer = repo
        .ask(&["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"])
        .ok()?;
    let (commit, name) = answer.split_once('\n')?;
    (name.strip_prefix("refs/heads/") == Some(branch)).then(|| commit.to_owned())
}

/// Takes the worktree off any branch that it is on. The branch stays as it is.
pub fn leave_branch(repo: Repo) -> Result<(), GitError> {
    let head = git::own_folder(repo.root).map(|folder| std::fs::read(folder.join("HEAD")));
    match head {
        Some(Ok(bytes)) if bytes.starts_with(b"ref:") => detach(repo, "HEAD"),
        _ => Ok(()),
    }
}

/// Puts the worktree on a branch. Its files and its index stay as they are.
pub fn attach(repo: Repo, branch: &str) -> Result<(), GitError> {
    repo.ask(&["symbolic-ref", "HEAD", &format!("refs/heads/{branch}")])
        .map(drop)
}

/// Takes the worktree off its branch, to stand at this commit. Its files and its index stay as
/// they are.
pub fn detach(repo: Repo, commit: &str) -> Result<(), GitError> {
    let id = repo.resolve(commit).unwrap_or_default();
    repo.ask(&["update-ref", "--no-deref", "HEAD", checked_id(&id)?])
        .map(drop)
}

/// The tops of the work trees that have this branch checked out.
pub fn holders(repository: &Path, branch: &str) -> Result<Vec<PathBuf>, GitError> {
    let mut trees = leftovers::work_trees(Repo::at(repository))?;
    trees.retain(|tree| tree.branch.as_deref() == Some(branch));
    Ok(trees.into_iter().map(|tree| tree.root).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_worktree_takes_the_place_of_one_that_is_locked_half_made_or_deleted() {
        let scratch = tempfile::tempdir().unwrap();
        let (repository, root) = (scratch.path(), &scratch.path().join("worker"));
        let repo = Repo::at(repository);
        repo.ask(&["init"]).unwrap();
        let first = git::checkpoint::commit_tree(repo, &repo.empty_tree().unwrap(), None, "first");
        let commit = first.unwrap();
        let damages: [&dyn Fn(); 3] = [
            &|| drop(repo.ask(&["worktree", "lock", "worker"]).unwrap()),
            &|| std::fs::remove_file(root.join(".git")).unwrap(),
            &|| std::fs::remove_dir_all(root).unwrap(),
        ];
        repo.ask(&["update-ref", "HEAD", &commit]).unwrap();
        add(repository, root, &commit).unwrap();
        for damage in damages {
            damage();
            add(repository, root, &commit).unwrap();
            assert!(is_usable(root));
            assert_eq!(leftovers::work_trees(repo).unwrap().len(), 2);
        }
    }
}
