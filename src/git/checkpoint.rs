//! Checkpoints: the files of a work tree at one moment, as a commit under refs/ralph/. Taking one
//! changes neither the index, nor the stash, nor any file.

use crate::engine::commits;
use crate::engine::state::records::Size;
use crate::git::command::GitError;
use crate::git::path::{GitPath, fields, nul_separated};
use crate::git::repo::{Index, Repo, checked_id};
use crate::git::work_tree::{ChangeKind, Status};

/// An untracked file that is larger than this stays out, in bytes.
const LARGEST_UNTRACKED: u64 = 5_000_000;
/// More untracked bytes than this are most likely a build's output that nothing ignores.
const MOST_UNTRACKED: u64 = 500_000_000;
/// What a small file takes up in git's folder.
const BLOCK: u64 = 4096;

/// The files as they stood, written to git's objects but not yet kept under a ref.
pub struct Tree {
    pub id: String,
    pub status: Status,
    /// The changed paths that the tree does not hold: large files, possible secrets, installed
    /// packages and other repositories.
    pub unheld: Vec<GitPath>,
}

pub fn read_tree(repo: Repo) -> Result<Tree, GitError> {
    let status = repo.status()?;
    let (mut included, mut unheld, mut untracked_bytes) = (Vec::new(), Vec::new(), 0);
    for change in &status.changes {
        let path = &change.path;
        match change.kind {
            ChangeKind::Removed => {}
            ChangeKind::Repository => unheld.push(path.clone()),
            ChangeKind::Untracked => {
                let length = path
                    .within(repo.root)
                    .symlink_metadata()
                    .map_or(0, |it| it.len());
                if length > LARGEST_UNTRACKED || commits::risk_of(&path.name()).is_some() {
                    unheld.push(path.clone());
                } else {
                    untracked_bytes += length.max(BLOCK);
                    included.push(path);
                }
            }
            ChangeKind::Modified | ChangeKind::Added | ChangeKind::Unmerged => included.push(path),
        }
    }
    if untracked_bytes > MOST_UNTRACKED {
        return Err(GitError::Refused(
            "the untracked files take more than 500 MB".into(),
        ));
    }
    let id = match &status.head {
        Some(head) if status.changes.is_empty() => {
            repo.ask(&["rev-parse", &format!("{head}^{{tree}}")])?
        }
        _ => {
            let index = Index::copy_of(repo)?.without_checksum();
            stage(repo, &index, included)?;
            repo.write_tree(&index)?
        }
    };
    Ok(Tree { id, status, unheld })
}

/// Stages these paths as they are on disk. A path whose file is gone is removed.
pub fn stage<'a>(
    repo: Repo,
    index: &Index,
    paths: impl IntoIterator<Item = &'a GitPath>,
) -> Result<(), GitError> {
    // Git refuses to look at a path whose folder has become a link.
    let (reachable, cut_off): (Vec<&GitPath>, Vec<&GitPath>) = paths
        .into_iter()
        .partition(|path| path.has_plain_folders(repo.root));
    remove(repo, index, cut_off)?;
    let arguments = [
        "update-index",
        "--add",
        "--remove",
        "--replace",
        "-z",
        "--stdin",
    ];
    repo.run(&arguments, &nul_separated(reachable), Some(index))
        .map(drop)
}

/// Takes these paths out of the index, whatever is on disk.
pub fn remove<'a>(
    repo: Repo,
    index: &Index,
    paths: impl IntoIterator<Item = &'a GitPath>,
) -> Result<(), GitError> {
    match nul_separated(paths).as_slice() {
        [] => Ok(()),
        list => repo
            .run(
                &["update-index", "--force-remove", "-z", "--stdin"],
                list,
                Some(index),
            )
            .map(drop),
    }
}

/// Makes a commit that is on no branch.
pub fn commit_tree(
    repo: Repo,
    tree: &str,
    parent: Option<&str>,
    message: &str,
) -> Result<String, GitError> {
    let mut arguments = vec![
        "commit-tree",
        "--no-gpg-sign",
        "-m",
        message,
        checked_id(tree)?,
    ];
    if let Some(parent) = parent {
        arguments.extend(["-p", checked_id(parent)?]);
    }
    repo.ask(&arguments)
}

/// Keeps a tree under this ref, in place of what the ref included. Returns the checkpoint's id.
pub fn keep(repo: Repo, tree: &Tree, name: &str) -> Result<String, GitError> {
    let id = commit_tree(
        repo,
        &tree.id,
        tree.status.head.as_deref(),
        "A checkpoint of Ralph's",
    )?;
    repo.ask(&["update-ref", name, &id])?;
    Ok(id)
}

/// Keeps a commit under the first free name of `stem-1`, `stem-2` and so on, so that no saved work
/// is ever replaced. Returns the name.
pub fn keep_numbered(repo: Repo, commit: &str, stem: &str) -> Result<String, GitError> {
    let name = format!("{stem}-{}", last_number(repo, stem)? + 1);
    repo.ask(&["update-ref", &name, checked_id(commit)?, ""])?;
    Ok(name)
}

/// The highest number that `keep_numbered` has given under this stem, or 0.
pub fn last_number(repo: Repo, stem: &str) -> Result<u32, GitError> {
    let names = repo.ask(&["for-each-ref", "--format=%(refname)", &format!("{stem}-*")])?;
    let numbers = names
        .lines()
        .filter_map(|name| name.rsplit('-').next()?.parse().ok());
    Ok(numbers.max().unwrap_or(0))
}

/// A file that differs between two commits or trees. A binary file has no lines.
pub struct LineCount {
    pub path: GitPath,
    added: u64,
    removed: u64,
}

pub fn count_lines(repo: Repo, old: &str, new: &str) -> Result<Vec<LineCount>, GitError> {
    let arguments = [
        "diff-tree",
        "-r",
        "-z",
        "--numstat",
        "--no-renames",
        checked_id(old)?,
        checked_id(new)?,
    ];
    let lines = |digits: &[u8]| String::from_utf8_lossy(digits).parse::<u64>().unwrap_or(0);
    let read = |field: &[u8]| {
        let mut parts = field.splitn(3, |&byte| byte == b'\t');
        Some(LineCount {
            added: lines(parts.next()?),
            removed: lines(parts.next()?),
            path: GitPath(parts.next()?.to_vec()),
        })
    };
    Ok(fields(&repo.run(&arguments, &[], None)?)
        .filter_map(read)
        .collect())
}

/// The sum over the files that `count`.
pub fn size(files: &[LineCount], counts: impl Fn(&GitPath) -> bool) -> Size {
    let mut size = Size::default();
    for file in files.iter().filter(|file| counts(&file.path)) {
        size.files += 1;
        size.added += file.added;
        size.removed += file.removed;
    }
    size
}
