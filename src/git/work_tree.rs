//! Questions about a work tree's files. If git is missing or there is no repository, there is no
//! answer.

use std::path::Path;

use crate::git::command::{Git, GitError, ask};
use crate::git::history::is_id;

/// The tracked files in a folder and its submodules, as paths from that folder.
pub fn tracked(folder: &Path) -> Vec<String> {
    ask(folder, &["ls-files", "-z", "--recurse-submodules"]).unwrap_or_default()
}

/// Whether the file is tracked and unchanged, as after a clone. `None` if git cannot tell.
pub fn is_as_committed(path: &Path) -> Option<bool> {
    let (folder, name) = (path.parent()?, path.file_name()?.to_str()?);
    if root(folder).is_none() {
        return Some(false);
    }
    ask(
        folder,
        &[
            "status",
            "--porcelain",
            "-z",
            "-uall",
            "--ignored",
            "--",
            name,
        ],
    )
    .map(|it| it.is_empty())
}

/// The root of the work tree that contains a path. No process is started.
pub fn root(within: &Path) -> Option<&Path> {
    within
        .ancestors()
        .find(|folder| folder.join(".git").exists())
}

/// What `git status` says about a work tree. The paths are from the tree's root.
#[derive(Default)]
pub struct Status {
    /// `None` before the first commit.
    pub head: Option<String>,
    /// `None` where no branch is checked out.
    pub branch: Option<String>,
    /// The changed, deleted and untracked files.
    pub dirty: Vec<String>,
    pub ignored: Vec<String>,
}

pub fn status(root: &Path) -> Option<Status> {
    status_while(root, &|| true).ok()
}

/// Like `status`, but gives up when the answer is no longer `wanted`.
pub fn status_while(root: &Path, wanted: &dyn Fn() -> bool) -> Result<Status, GitError> {
    let arguments = [
        "status",
        "--porcelain=v2",
        "--branch",
        "--no-ahead-behind",
        "--no-renames",
        "-uall",
        "--ignored=matching",
        "-z",
    ];
    let fields = Git {
        wanted,
        explains: false,
        ..Git::new(root, &arguments)
    }
    .fields()?;
    let mut status = Status::default();
    for field in fields {
        let path = |before: usize| field.splitn(before + 1, ' ').nth(before).map(str::to_owned);
        match field.split(' ').next() {
            Some("1") => status.dirty.extend(path(8)),
            Some("u") => status.dirty.extend(path(10)),
            Some("?") => status.dirty.extend(path(1)),
            Some("!") => status.ignored.extend(path(1)),
            _ if field.starts_with("# branch.oid ") => status.head = path(2).filter(|id| is_id(id)),
            _ if field.starts_with("# branch.head ") => {
                status.branch = path(2).filter(|name| name != "(detached)");
            }
            _ => {}
        }
    }
    Ok(status)
}
