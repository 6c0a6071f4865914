//! `--commit`: a commit for each piece of finished work. It takes only what the loop changed, and
//! never pushes.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::control::gather;
use crate::engine::{Commits, Contract, EventKind};
use crate::error::{Error, Result};
use crate::evidence::work_file;
use crate::git;
use crate::loops::StoredLoop;
use crate::sys::file;
use crate::text::words;

/// Goes to the PRD's branch, and notes the changes that are not the loop's. Also returns what to
/// say of that.
pub fn prepare(
    stored: &StoredLoop,
    contract: &Contract,
    others: &[StoredLoop],
) -> Result<(Commits, Vec<String>)> {
    let root = git::root(&stored.project.root)
        .ok_or_else(|| refuse("this is no git repository", "Run git init."))?;
    let git = |arguments: &[&str]| git::run(root, arguments, 30);
    git(&["var", "GIT_COMMITTER_IDENT"]).map_err(|_| {
        refuse(
            "git does not know who you are",
            "Set user.name and user.email.",
        )
    })?;
    let status =
        || git::status(root).ok_or_else(|| refuse("git status fails here", "Run it to see why."));
    let others: Vec<&StoredLoop> = others
        .iter()
        .filter(|it| git::root(&it.project.root) == Some(root))
        .collect();
    if let Some(other) = others
        .iter()
        .find(|other| other.contract().is_ok_and(|it| it.commits.is_some()))
    {
        return Err(shared(other, "commits here too"));
    }
    let prd = contract.source.as_ref().filter(|_| {
        !contract.stories.is_empty() && stored.project.root == stored.project.checkout()
    });
    let mut notes = Vec::new();
    if let Some(branch) = prd
        .map(|path| work_file::stories(path))
        .transpose()?
        .and_then(|prd| prd.branch)
        && status()?.branch.as_ref() != Some(&branch)
    {
        switch_to(root, &branch, prd, others.first().copied())?;
        let shown = words::one_line(&branch, 120);
        notes.push(format!("the project is now on the branch {shown}."));
    }
    let git::Status {
        branch,
        dirty,
        ignored,
        ..
    } = status()?;
    let is_own = stored.own_files();
    let theirs: Vec<&String> = dirty
        .iter()
        .filter(|path| !is_own(&root.join(path)))
        .collect();
    if !theirs.is_empty() {
        notes.push(format!(
            "these have changes from before the loop, and stay out of its commits: {}.",
            words::list(&theirs)
        ));
    }
    let stamped = |name: String| (name.clone(), stamp_for_commits(stored, &root.join(name)));
    let untouchable = dirty.into_iter().chain(ignored).map(stamped).collect();
    Ok((
        Commits {
            root: root.to_owned(),
            branch,
            untouchable,
        },
        notes,
    ))
}

fn refuse(cause: impl std::fmt::Display, hint: &str) -> Error {
    Error::refused(format!("--commit cannot work: {cause}"), hint)
}

fn shared(other: &StoredLoop, how: &str) -> Error {
    refuse(
        format!("loop {} {how}", other.state.id),
        "Let it end, or use another checkout.",
    )
}

/// Switches to the PRD's branch, and creates the branch if need be. `other` is another loop that is
/// at work in the same tree.
fn switch_to(
    root: &Path,
    branch: &str,
    prd: Option<&PathBuf>,
    other: Option<&StoredLoop>,
) -> Result<()> {
    let git = |arguments: &[&str]| git::run(root, arguments, 30);
    let (shown, full) = (words::one_line(branch, 120), format!("refs/heads/{branch}"));
    if branch.starts_with('-') || git(&["check-ref-format", &full]).is_err() {
        return Err(refuse(
            format!("\"{shown}\" is no name for a branch"),
            "Mend branchName.",
        ));
    }
    let exists = git(&["show-ref", "--verify", "--quiet", &full]).is_ok();
    let is_same = |path: &PathBuf| {
        git(&[
            "diff",
            "--quiet",
            "HEAD",
            &full,
            "--",
            &path.to_string_lossy(),
        ])
        .is_ok()
    };
    if exists
        && !prd
            .filter(|path| path.starts_with(root))
            .is_none_or(is_same)
    {
        return Err(refuse(
            format!("the branch {shown} has another version of the PRD"),
            "Switch to it yourself, or change branchName.",
        ));
    }
    if let Some(other) = other {
        return Err(shared(other, "is at work on this branch"));
    }
    let how = if exists { "--no-guess" } else { "--create" };
    git(&["switch", how, branch]).map_err(|said| {
        refuse(
            format!("git would not switch to {shown}: {said}"),
            "Nothing was changed.",
        )
    })
}

/// A stamp by which a file that is not the loop's is found again after a move. Moving a task is the
/// loop's own work, so a task gets none.
pub fn stamp_for_commits(stored: &StoredLoop, path: &Path) -> String {
    if path.starts_with(stored.folders().source) || stored.own_files()(path) {
        return String::new();
    }
    file::stamp_of(path)
}

/// Makes the commits, and returns sentences to add. A failure goes into the loop's record and its
/// next prompt, and leaves the changes for the next commit.
pub fn make(stored: &mut StoredLoop, contract: &Contract, subjects: &[String]) -> String {
    let Some(commits) = contract.commits.as_ref().filter(|_| !subjects.is_empty()) else {
        return String::new();
    };
    let made = commit(commits, subjects, contract.timeout());
    // Ralph's own commit is not the next turn's progress.
    stored.dir.keep_snapshot(gather::snapshot(stored).as_ref());
    let cause = match made {
        Ok(id) => {
            return id
                .map(|id| format!(" Committed {}.", id.get(..7).unwrap_or(&id)))
                .unwrap_or_default()
                + &left_out(commits);
        }
        Err(cause) => format!(" It was not committed: {}.", cause.trim_end_matches('.')),
    };
    let noted = stored.update(EventKind::Uncommitted, |StoredLoop { state, .. }, _| {
        state.note_uncommitted(&cause);
        Ok(true)
    });
    noted.ok().flatten().map_or(cause, |changed| {
        *stored = changed.stored;
        changed.warning
    })
}

/// A sentence about the files that the loop has changed and may not commit, or nothing.
fn left_out(
    Commits {
        root, untouchable, ..
    }: &Commits,
) -> String {
    let mut changed = git::status(root)
        .map(|status| status.dirty)
        .unwrap_or_default();
    changed.retain(|name| {
        untouchable
            .get(name)
            .is_some_and(|old| !old.is_empty() && *old != file::stamp_of(&root.join(name)))
    });
    if changed.is_empty() {
        String::new()
    } else {
        format!(
            " Left out, for changes from before the loop: {}.",
            words::list(&changed)
        )
    }
}

fn commit(
    Commits {
        root,
        branch,
        untouchable,
    }: &Commits,
    subjects: &[String],
    seconds: u64,
) -> std::result::Result<Option<String>, String> {
    let status = || git::status(root).ok_or("git status failed");
    let stamps: HashSet<&String> = untouchable
        .values()
        .filter(|stamp| !stamp.is_empty())
        .collect();
    let is_loops = |name: &String| {
        let mut folders = name.match_indices('/').map(|(at, _)| &name[..=at]);
        // A name that ends in a slash is another repository.
        !(name.ends_with('/')
            || untouchable.contains_key(name)
            || folders.any(|folder| untouchable.contains_key(folder))
            || stamps.contains(&file::stamp_of(&root.join(name))))
    };
    let changed = |status: git::Status| {
        status
            .dirty
            .into_iter()
            .filter(is_loops)
            .collect::<Vec<_>>()
    };
    let before = status()?;
    if before.branch != *branch {
        return Err(format!(
            "the project has left the branch {}",
            words::one_line(branch.as_deref().unwrap_or("that it was on"), 120)
        ));
    }
    git::stage(root, &changed(before))?;
    let paths = changed(status()?);
    if paths.is_empty() {
        return Ok(None);
    }
    let mut list = tempfile::NamedTempFile::new().map_err(|cause| cause.to_string())?;
    list.write_all(paths.join("\0").as_bytes())
        .map_err(|cause| cause.to_string())?;
    let from = format!("--pathspec-from-file={}", list.path().display());
    for (index, subject) in subjects.iter().enumerate() {
        // With --only, what the user had staged stays staged.
        let what: &[&str] = if index == 0 {
            &[&from, "--pathspec-file-nul"]
        } else {
            &[
                "--allow-empty",
                "-m",
                "Done in the same turn as the commit before, which has its changes.",
            ]
        };
        git::run(
            root,
            &[&["commit", "--quiet", "--only", "-m", subject], what].concat(),
            seconds,
        )?;
    }
    Ok(status()?.head)
}
