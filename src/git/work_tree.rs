//! Questions about a work tree's files. If git is missing or there is no repository, there is no
//! answer.

use std::path::{Path, PathBuf};

use crate::git::command::{Git, GitError, ask};
use crate::git::history::is_id;
use crate::git::path;
use crate::git::path::GitPath;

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

/// The folder in which git keeps a work tree's own index and HEAD.
pub fn own_folder(root: &Path) -> Option<PathBuf> {
    let link = root.join(".git");
    if link.is_dir() {
        return Some(link);
    }
    Some(
        root.join(
            std::fs::read_to_string(link)
                .ok()?
                .strip_prefix("gitdir:")?
                .trim(),
        ),
    )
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
    /// The same files as in `dirty`, with what git says about each.
    pub changes: Vec<Change>,
}

pub struct Change {
    pub path: GitPath,
    pub kind: ChangeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    /// A file of the last commit was edited or deleted.
    Modified,
    /// The file is new, and staged.
    Added,
    /// The file has been taken out of the index. If it is still there and not ignored, it is also
    /// listed as untracked.
    Removed,
    Untracked,
    Unmerged,
    /// A submodule has changes that are not committed in it, or the path is another repository.
    Repository,
}

pub fn status(root: &Path) -> Option<Status> {
    status_while(root, &|| true, &|| {}).ok()
}

/// Like `status`, but gives up when the answer is no longer `wanted`. `meanwhile` is
/// called while git runs.
pub fn status_while(
    root: &Path,
    wanted: &dyn Fn() -> bool,
    meanwhile: &dyn Fn(),
) -> Result<Status, GitError> {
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
    let answer = Git {
        wanted,
        meanwhile,
        explains: false,
        ..Git::new(root, &arguments)
    }
    .output()?;
    let mut status = Status::default();
    for field in path::fields(&answer) {
        let part = |at: usize| {
            field
                .splitn(at + 1, |&byte| byte == b' ')
                .nth(at)
                .unwrap_or_default()
        };
        let text = |at: usize| String::from_utf8_lossy(part(at)).into_owned();
        let (at, kind) = match field {
            [b'1', _, _, _, _, b'S', _, b'M', ..] | [b'1', _, _, _, _, b'S', _, _, b'U', ..] => {
                (8, ChangeKind::Repository)
            }
            // A repository that was added without being made a submodule would be committed as a
            // bare pointer.
            [b'1', _, b'A', _, _, b'S', ..] if !root.join(".gitmodules").exists() => {
                (8, ChangeKind::Repository)
            }
            [b'1', _, b'A', ..] | [b'1', _, _, b'A', ..] => (8, ChangeKind::Added),
            [b'1', _, b'D', ..] => (8, ChangeKind::Removed),
            [b'1', ..] => (8, ChangeKind::Modified),
            [b'u', ..] => (10, ChangeKind::Unmerged),
            [b'?', .., b'/'] => (1, ChangeKind::Repository),
            [b'?', ..] => (1, ChangeKind::Untracked),
            _ => {
                if field.starts_with(b"! ") {
                    status.ignored.push(text(1));
                } else if field.starts_with(b"# branch.oid ") {
                    status.head = Some(text(2)).filter(|id| is_id(id));
                } else if field.starts_with(b"# branch.head ") {
                    status.branch = Some(text(2)).filter(|name| name != "(detached)");
                }
                continue;
            }
        };
        status.dirty.push(text(at));
        status.changes.push(Change {
            path: GitPath(part(at).to_vec()),
            kind,
        });
    }
    Ok(status)
}
