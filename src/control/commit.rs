//! `--commit`: a commit for each piece of finished work. It takes only what the loop changed, and never pushes.

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::held::Held;
use crate::engine::{Commits, Contract, words};
use crate::error::{Error, Result};
use crate::evidence::{git, work};
use crate::sys::job::{self, Ending};
use crate::sys::{process, signal, text};

/// Runs git as a job, since a commit runs the project's hooks, which may hang.
fn run(root: &Path, arguments: &[&str], seconds: u64) -> std::result::Result<(), String> {
    let mut git = Command::new("git");
    git.current_dir(root).arg("--literal-pathspecs").args(arguments);
    signal::catch();
    match job::run(git, Duration::from_secs(seconds), 2000, &mut || !signal::asked_to_end()) {
        Ok((Ending::Exited(status), _)) if status.success() => Ok(()),
        Ok((Ending::Exited(_), output)) => {
            Err(words::one_line(words::tail(&text::plain(&String::from_utf8_lossy(&output)), 300), 300))
        }
        Ok(_) => Err("it did not end in time".to_owned()),
        Err(cause) => Err(format!("cannot run git: {cause}")),
    }
}

impl Held {
    /// Goes to the PRD's branch, and notes the changes that are not the loop's. Also returns what to say of that.
    pub(super) fn prepare_commits(&self, contract: &Contract) -> Result<(Commits, Vec<String>)> {
        let refuse =
            |cause: String, hint: &str| Error::refused(format!("--commit cannot work: {cause}"), hint);
        let root = git::root(&self.place.project)
            .ok_or_else(|| refuse("this is no git repository".into(), "Run git init."))?;
        let git = |arguments: &[&str]| run(root, arguments, 30);
        git(&["var", "GIT_COMMITTER_IDENT"])
            .map_err(|_| refuse("git does not know who you are".into(), "Set user.name and user.email."))?;
        let status =
            || git::status(root).ok_or_else(|| refuse("git status fails here".into(), "Run it to see why."));
        let prd = contract.source.as_ref().filter(|_| !contract.stories.is_empty());
        let mut notes = Vec::new();
        if let Some(branch) = prd.map(|path| work::stories(path)).transpose()?.and_then(|prd| prd.branch)
            && status()?.branch.as_ref() != Some(&branch)
        {
            let (shown, full) = (words::one_line(&branch, 120), format!("refs/heads/{branch}"));
            if branch.starts_with('-') || git(&["check-ref-format", &full]).is_err() {
                return Err(refuse(format!("\"{shown}\" is no name for a branch"), "Mend branchName."));
            }
            let exists = git(&["show-ref", "--verify", "--quiet", &full]).is_ok();
            let switch =
                if exists { ["switch", "--no-guess", &branch] } else { ["switch", "--create", &branch] };
            git(&switch).map_err(|said| {
                refuse(format!("git would not switch to {shown}: {said}"), "Nothing was changed.")
            })?;
            notes.push(format!("the project is now on the branch {shown}."));
        }
        let git::Status { branch, dirty, .. } = status()?;
        let is_own = self.own_files();
        let theirs: Vec<&String> = dirty.iter().filter(|path| !is_own(&root.join(path))).collect();
        if !theirs.is_empty() {
            notes.push(format!(
                "these have changes from before the loop, and stay out of its commits: {}.",
                words::list(&theirs)
            ));
        }
        Ok((Commits { root: root.to_owned(), branch, untouchable: dirty }, notes))
    }
}

/// Makes the commits, and returns sentences to add. A failure leaves the changes for the next commit.
pub(super) fn make(contract: &Contract, subjects: &[String]) -> String {
    let Some(commits) = contract.commits.as_ref().filter(|_| !subjects.is_empty()) else {
        return String::new();
    };
    match commit(commits, subjects, contract.timeout()) {
        Ok(None) => String::new(),
        Ok(Some(id)) => format!(" Committed {}.", id.get(..7).unwrap_or(&id)),
        Err(cause) => format!(" It was not committed: {}.", cause.trim_end_matches('.')),
    }
}

/// Unlike `git add`, this takes a path that the agent has already staged away.
fn stage(root: &Path, paths: &[String]) -> std::result::Result<(), String> {
    let mut git = Command::new("git");
    git.current_dir(root).args(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]);
    let output =
        process::capture(&mut git, paths.iter().flat_map(|path| [path, "\0"]).collect::<String>().as_bytes())
            .map_err(|cause| cause.to_string())?;
    output
        .status
        .success()
        .then_some(())
        .ok_or_else(|| words::one_line(&String::from_utf8_lossy(&output.stderr), 300))
}

fn commit(
    Commits { root, branch, untouchable }: &Commits,
    subjects: &[String],
    seconds: u64,
) -> std::result::Result<Option<String>, String> {
    let status = || git::status(root).ok_or("git status failed");
    let untouchable: HashSet<&String> = untouchable.iter().collect();
    // A name that ends in a slash is another repository.
    let changed = |status: git::Status| {
        status
            .dirty
            .into_iter()
            .filter(|it| !untouchable.contains(it) && !it.ends_with('/'))
            .collect::<Vec<_>>()
    };
    let before = status()?;
    if before.branch != *branch {
        return Err(format!(
            "the project has left the branch {}",
            words::one_line(branch.as_deref().unwrap_or("that it was on"), 120)
        ));
    }
    stage(root, &changed(before))?;
    let paths = changed(status()?);
    if paths.is_empty() {
        return Ok(None);
    }
    let mut list = tempfile::NamedTempFile::new().map_err(|cause| cause.to_string())?;
    list.write_all(paths.join("\0").as_bytes()).map_err(|cause| cause.to_string())?;
    let from = format!("--pathspec-from-file={}", list.path().display());
    for (index, subject) in subjects.iter().enumerate() {
        // With --only, what the user had staged stays staged.
        let what: &[&str] = if index == 0 {
            &[&from, "--pathspec-file-nul"]
        } else {
            &["--allow-empty", "-m", "Done in the same turn as the commit before, which has its changes."]
        };
        run(root, &[&["commit", "--quiet", "--only", "-m", subject], what].concat(), seconds)?;
    }
    Ok(status()?.head)
}
