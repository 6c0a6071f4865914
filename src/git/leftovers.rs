//! Listing and removing what loops leave in a repository.

use std::path::{Path, PathBuf};

use crate::git::command::{GitError, ask};
use crate::git::repo::{Repo, checked_id};
use crate::git::submodules;
use crate::sys::file;

const PREFIX: &str = "refs/ralph/";

/// A work tree as git lists it, whether or not its folder is still there.
#[derive(Clone, Default, PartialEq)]
pub struct ListedTree {
    pub root: PathBuf,
    pub head: String,
    pub branch: Option<String>,
    pub is_locked: bool,
}

/// A ref under refs/ralph/.
#[derive(Clone, PartialEq)]
pub struct LoopRef {
    pub loop_id: String,
    /// What follows the loop's id.
    pub name: String,
}

pub fn work_trees(repo: Repo) -> Result<Vec<ListedTree>, GitError> {
    let mut trees: Vec<ListedTree> = Vec::new();
    for line in repo.ask(&["worktree", "list", "--porcelain"])?.lines() {
        match (line.split_once(' ').unwrap_or((line, "")), trees.last_mut()) {
            (("worktree", path), _) => trees.push(ListedTree {
                root: file::resolve(Path::new(path)),
                ..ListedTree::default()
            }),
            (("HEAD", id), Some(tree)) => id.clone_into(&mut tree.head),
            (("branch", name), Some(tree)) => {
                tree.branch = name.strip_prefix("refs/heads/").map(str::to_owned);
            }
            (("locked", _), Some(tree)) => tree.is_locked = true,
            _ => {}
        }
    }
    Ok(trees)
}

pub fn loop_refs(repo: Repo) -> Result<Vec<LoopRef>, GitError> {
    let listing = repo.ask(&["for-each-ref", "--format=%(refname)", PREFIX])?;
    let read = |line: &str| {
        let (loop_id, name) = line.strip_prefix(PREFIX)?.split_once('/')?;
        Some(LoopRef {
            loop_id: loop_id.to_owned(),
            name: name.to_owned(),
        })
    };
    Ok(listing.lines().filter_map(read).collect())
}

pub fn delete_refs(repo: Repo, refs: &[LoopRef]) -> Result<(), GitError> {
    let line = |it: &LoopRef| format!("delete {PREFIX}{}/{}\n", it.loop_id, it.name);
    let input: String = refs.iter().map(line).collect();
    repo.run(
        &["update-ref", "--no-deref", "--stdin"],
        input.as_bytes(),
        None,
    )
    .map(drop)
}

/// Whether this checkout's branch, main or master has all of a commit's work.
pub fn is_merged(repo: Repo, commit: &str) -> bool {
    let Ok(commit) = checked_id(commit) else {
        return false;
    };
    let has_it = |target: String| {
        // After a squash or a rebase the commits are others, but a merge would change no file. Git
        // can try that from version 2.38.
        repo.ask(&["merge-base", "--is-ancestor", commit, &target])
            .is_ok()
            || repo
                .ask(&["merge-tree", "--write-tree", &target, commit])
                .is_ok_and(|tree| Some(tree) == repo.resolve(&format!("{target}^{{tree}}")))
    };
    // A detached HEAD, as when a person tries the work out, keeps no commit.
    let current = repo
        .ask(&["symbolic-ref", "--quiet", "HEAD"])
        .unwrap_or_default();
    let targets = [current.as_str(), "refs/heads/main", "refs/heads/master"];
    targets
        .into_iter()
        .filter_map(|name| repo.resolve(name))
        .any(has_it)
}

/// The submodules of the work tree `root` that are at a commit which the same submodule of
/// `checkout` lacks. Each work tree has its own clone of a submodule, which goes with the tree.
pub fn unshared_submodules(checkout: &Path, root: &Path) -> Vec<String> {
    let mut found = Vec::new();
    for submodule in submodules::list(root) {
        if !submodule.is_checked_out(root) {
            continue;
        }
        let (ours, theirs) = (checkout.join(&submodule.path), root.join(&submodule.path));
        let head = ask(&theirs, &["rev-parse", "HEAD"])
            .unwrap_or_default()
            .concat();
        if !submodule.is_checked_out(checkout)
            || ask(&ours, &["cat-file", "-e", head.trim()]).is_none()
        {
            found.push(submodule.path);
            continue;
        }
        let inner = unshared_submodules(&ours, &theirs);
        found.extend(
            inner
                .iter()
                .map(|name| format!("{}/{name}", submodule.path)),
        );
    }
    found
}
