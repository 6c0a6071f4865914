//! Making a commit of chosen paths on the current branch, with the user's name and hooks.

use std::path::Path;
use std::time::Duration;

use crate::engine::finished::TRAILER;
use crate::git::command::{Git, GitError, ask};
use crate::git::path::GitPath;
use crate::git::repo::{Index, Repo, checked_id};
use crate::git::work_tree::{Change, ChangeKind, own_folder};
use crate::git::{checkpoint, files};

/// Commits these changes and no others, and returns the commit's id. What the user has staged stays
/// staged, and a failure leaves the index as it was. Where the changes amount to nothing, a commit
/// is made only if it `may_be_empty`. The hooks get `seconds`.
pub fn make(
    repo: Repo,
    changes: &[&Change],
    message: &str,
    may_be_empty: bool,
    seconds: u64,
) -> Result<Option<String>, GitError> {
    let index = Index::copy_of(repo)?;
    let before = match repo.resolve("HEAD^{tree}") {
        Some(tree) => tree,
        None => repo.empty_tree()?,
    };
    repo.run(&["read-tree", "--reset", &before], &[], Some(&index))?;
    let paths = |is_removed: bool| {
        changes
            .iter()
            .filter(move |it| (it.kind == ChangeKind::Removed) == is_removed)
            .map(|it| &it.path)
    };
    // A file that was taken out of git is never read, because it may have become a secret.
    checkpoint::remove(repo, &index, paths(true))?;
    checkpoint::stage(repo, &index, paths(false))?;
    let mut made = None;
    let mut touched: Vec<GitPath> = changes.iter().map(|it| it.path.clone()).collect();
    let is_empty = repo.write_tree(&index)? == before;
    if may_be_empty || !is_empty {
        let mut arguments = vec!["commit", "--quiet", "--cleanup=whitespace", "--file=-"];
        if is_empty {
            arguments.push("--allow-empty");
        }
        let path = index.path();
        Git {
            input: message.as_bytes(),
            env: &[("GIT_INDEX_FILE", path.as_os_str())],
            deadline: Duration::from_secs(seconds),
            wanted: repo.wanted,
            ..Git::new(repo.root, &arguments)
        }
        .run_with_hooks()?;
        let id = repo.ask(&["rev-parse", "HEAD"])?;
        // A hook may have formatted the files, or added others.
        touched.extend(
            files::differences(repo, &before, &id)?
                .into_iter()
                .map(|it| it.path),
        );
        made = Some(id);
    }
    touched.sort();
    touched.dedup();
    files::unstage(repo, &touched)?;
    Ok(made)
}

/// The operation that git is in the middle of, if there is one. A commit would complete it.
pub fn unfinished_operation(repo: Repo) -> Option<&'static str> {
    const SIGNS: [(&str, &str); 5] = [
        ("MERGE_HEAD", "merge"),
        ("CHERRY_PICK_HEAD", "cherry-pick"),
        ("REVERT_HEAD", "revert"),
        ("rebase-merge", "rebase"),
        ("rebase-apply", "rebase"),
    ];
    let folder = own_folder(repo.root)?;
    SIGNS
        .into_iter()
        .find(|(sign, _)| folder.join(sign).exists())
        .map(|(_, operation)| operation)
}

/// Whether git has a name and an address for the user's commits.
pub fn knows_user(root: &Path) -> bool {
    ask(root, &["var", "GIT_COMMITTER_IDENT"]).is_some()
}

/// The commit since `base` that has this story's trailer, if there is one.
pub fn of_story(repo: Repo, base: &str, story: &str) -> Option<String> {
    let format = format!("--format=%H%n%(trailers:key={TRAILER},valueonly)");
    let range = format!("{}..HEAD", checked_id(base).ok()?);
    let answer = repo
        .ask(&[
            "log",
            "--no-show-signature",
            "-z",
            "--first-parent",
            &format,
            &range,
        ])
        .ok()?;
    let found = answer
        .split('\0')
        .find(|entry| entry.lines().skip(1).any(|line| line == story))?;
    found.lines().next().map(str::to_owned)
}

/// The latest commits since a checkpoint was taken, each as its short id and its subject.
pub fn since_checkpoint(repo: Repo, checkpoint: &str) -> Vec<String> {
    let list = |checkpoint: &str| {
        let range = format!("{checkpoint}..HEAD");
        repo.ask(&[
            "log",
            "--no-show-signature",
            "--max-count=30",
            "--reverse",
            "--format=%h %s",
            &range,
        ])
    };
    let answer = checked_id(checkpoint).and_then(list).unwrap_or_default();
    answer.lines().map(str::to_owned).collect()
}
