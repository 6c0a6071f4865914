//! Questions for git. Where git is missing, or there is no repository, there is no answer.

pub mod cloned;
#[cfg(feature = "board")]
pub mod diff;
pub mod trees;

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::sys::process;
use crate::sys::process::Answer;

/// How long git gets for a question. A file monitor, a filter or a network disk can make it hang.
const DEADLINE: Duration = Duration::from_secs(60);

/// Git was ended before it answered: the deadline had passed, or the answer was no longer wanted.
pub struct GivenUp;

/// The fields of git's answer, which `arguments` must ask to be ended by NUL.
pub fn ask(folder: &Path, arguments: &[&str]) -> Option<Vec<String>> {
    ask_while(folder, arguments, &|| true).ok()?
}

/// The same, for as long as the answer is `wanted`.
fn ask_while(
    folder: &Path,
    arguments: &[&str],
    wanted: &dyn Fn() -> bool,
) -> Result<Option<Vec<String>>, GivenUp> {
    let mut git = Command::new("git");
    // With no folder to change to, the process is spawned and not forked, which is quicker.
    git.arg("-C")
        .arg(folder)
        .arg("--no-optional-locks")
        .args(arguments);
    let printed = match process::ask(git, DEADLINE, wanted) {
        Ok(Answer::Printed(printed)) => printed,
        Ok(Answer::GivenUp) => return Err(GivenUp),
        Ok(Answer::Failed) | Err(_) => return Ok(None),
    };
    let fields = printed
        .split(|&byte| byte == 0)
        .filter(|field| !field.is_empty());
    Ok(Some(
        fields
            .map(|field| String::from_utf8_lossy(field).into_owned())
            .collect(),
    ))
}

/// The tracked files in a folder and its submodules, as paths from that folder.
pub fn tracked(folder: &Path) -> Vec<String> {
    ask(folder, &["ls-files", "-z", "--recurse-submodules"]).unwrap_or_default()
}

/// Whether the file is tracked and unchanged, as after a clone. `None` where git cannot tell.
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

pub fn root(within: &Path) -> Option<&Path> {
    within
        .ancestors()
        .find(|folder| folder.join(".git").exists())
}

/// A work tree's standing. Its paths are from the root.
#[derive(Default)]
pub struct Status {
    /// `None` before the first commit.
    pub head: Option<String>,
    /// `None` where no branch is checked out.
    pub branch: Option<String>,
    /// Changed, deleted and untracked.
    pub dirty: Vec<String>,
    pub ignored: Vec<String>,
}

pub fn status(root: &Path) -> Option<Status> {
    status_while(root, &|| true).ok()?
}

/// The same, for as long as the answer is `wanted`.
pub fn status_while(root: &Path, wanted: &dyn Fn() -> bool) -> Result<Option<Status>, GivenUp> {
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
    let Some(fields) = ask_while(root, &arguments, wanted)? else {
        return Ok(None);
    };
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
    Ok(Some(status))
}

/// The old id comes from a file that anyone can edit, and must not be taken for an option.
pub fn is_id(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The files that differ between two commits.
pub fn differences(
    root: &Path,
    old: Option<&str>,
    new: &str,
    wanted: &dyn Fn() -> bool,
) -> Option<Vec<String>> {
    match old {
        Some(old) if is_id(old) => ask_while(
            root,
            &["diff-tree", "-r", "--name-only", "-z", old, new],
            wanted,
        )
        .ok()?,
        Some(_) => None,
        None => ask_while(root, &["ls-tree", "-r", "--name-only", "-z", new], wanted).ok()?,
    }
}

/// The files of the commits made since a moment, in seconds from the epoch.
pub fn committed_since(
    root: &Path,
    seconds: u128,
    wanted: &dyn Fn() -> bool,
) -> Option<Vec<String>> {
    let since = format!("--since=@{seconds}");
    ask_while(
        root,
        &[
            "log",
            "--no-show-signature",
            &since,
            "--format=",
            "--name-only",
            "-z",
        ],
        wanted,
    )
    .ok()?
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
