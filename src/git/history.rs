//! Questions about commits.

use std::path::Path;

use crate::engine::Time;
use crate::git::command::{Git, ask};

/// Whether the text can only be a commit's id. A stored id comes from a file that anyone can edit,
/// and git must not take the id for an option.
pub fn is_id(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The files that differ between two commits. With no `old` commit, every file of `new` differs.
pub fn differences(
    root: &Path,
    old: Option<&str>,
    new: &str,
    wanted: &dyn Fn() -> bool,
) -> Option<Vec<String>> {
    let arguments: &[&str] = match old {
        Some(old) if is_id(old) => &["diff-tree", "-r", "--name-only", "-z", old, new],
        Some(_) => return None,
        None => &["ls-tree", "-r", "--name-only", "-z", new],
    };
    Git {
        wanted,
        ..Git::new(root, arguments)
    }
    .fields()
    .ok()
}

/// The files of the commits made since a moment, in seconds from the epoch.
pub fn committed_since(
    root: &Path,
    seconds: u128,
    wanted: &dyn Fn() -> bool,
) -> Option<Vec<String>> {
    let since = format!("--since=@{seconds}");
    let arguments = [
        "log",
        "--no-show-signature",
        &since,
        "--format=",
        "--name-only",
        "-z",
    ];
    Git {
        wanted,
        ..Git::new(root, &arguments)
    }
    .fields()
    .ok()
}

/// The last commit that a work tree's branch shares with `other`.
pub fn fork_point(root: &Path, other: &str) -> Option<String> {
    Some(
        ask(root, &["merge-base", "HEAD", other])?
            .first()?
            .trim()
            .to_owned(),
    )
}

/// How many commits a work tree's branch has that `base` has not.
pub fn commits_since(root: &Path, base: &str) -> u32 {
    let counted = is_id(base)
        .then(|| ask(root, &["rev-list", "--count", &format!("{base}..HEAD")]))
        .flatten();
    counted
        .and_then(|fields| fields.first()?.trim().parse().ok())
        .unwrap_or(0)
}

/// The commit that the branch was at, at this moment, or the empty tree where it had none yet.
pub fn commit_at(root: &Path, moment: Time) -> Option<String> {
    let line = |arguments: &[&str]| Some(ask(root, arguments)?.first()?.trim().to_owned());
    let before = format!("--min-age={}", moment.timestamp());
    line(&["rev-list", "-1", "--first-parent", &before, "HEAD", "--"])
        .or_else(|| line(&["hash-object", "-t", "tree", "--stdin"]))
}
