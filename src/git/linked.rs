//! Making and removing linked worktrees that are on no branch.

use std::path::Path;

use crate::git;
use crate::git::command::GitError;
use crate::git::repo::{Repo, checked_id};
use crate::sys::file;

/// Checking a large repository out can take long, in seconds.
const PATIENCE: u64 = 1800;

/// Makes a worktree whose top is `root`, in place of whatever is there.
pub fn add(repository: &Path, root: &Path, commit: &str) -> Result<(), GitError> {
    remove(repository, root)?;
    let root = root.to_string_lossy();
    let arguments = ["worktree", "add", "--quiet", "--detach", &root];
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
    let repo = Repo {
        root: repository,
        wanted: &|| true,
    };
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
