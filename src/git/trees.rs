//! The work trees of one repository. Git's own files tell them apart, with no process to start.

use std::path::{Path, PathBuf};

use crate::git;
use crate::git::command::ask;
use crate::sys::file;

/// The folder that all work trees of a repository share. `root` is the top of one of them.
pub fn shared_folder(root: &Path) -> Option<PathBuf> {
    let own = git::own_folder(root)?;
    let shared = std::fs::read_to_string(own.join("commondir")).unwrap_or_default();
    Some(file::resolve(&own.join(shared.trim())))
}

/// The top of the work tree that `folder` is in, if that tree is of the same repository as
/// `project`. A submodule or another repository inside the tree is passed over.
pub fn tree_around(project: &Path, folder: &Path) -> Option<PathBuf> {
    let repository = shared_folder(git::root(project)?)?;
    let is_top = |top: &&Path| shared_folder(top).is_some_and(|shared| shared == repository);
    file::resolve(folder)
        .ancestors()
        .find(is_top)
        .map(Path::to_owned)
}

/// Whether `folder` is in another work tree of the project's repository than the project is.
pub fn is_worktree_of(project: &Path, folder: &Path) -> bool {
    tree_around(project, folder).is_some_and(|top| Some(top.as_path()) != git::root(project))
}

/// The project's folder in the work tree with this top.
pub fn project_in(top: &Path, project: &Path) -> PathBuf {
    let inside = git::root(project).and_then(|root| project.strip_prefix(root).ok());
    top.iter().chain(inside.unwrap_or(Path::new(""))).collect()
}

/// The files that differ from a commit in this tree, the untracked ones included.
pub fn changed_since(top: &Path, commit: &str) -> Option<Vec<String>> {
    let tracked = ask(
        top,
        &["diff", "--name-only", "--no-renames", "-z", commit, "--"],
    )?;
    Some(
        [
            tracked,
            ask(top, &["ls-files", "--others", "--exclude-standard", "-z"])?,
        ]
        .concat(),
    )
}
