//! Landing on the branch of a person's own checkout. The work is tried in a scratch worktree, and
//! the checkout changes only when its branch moves.

use std::path::{Path, PathBuf};

use crate::control::landing::site::git_failed;
use crate::error::{Error, Result};
use crate::git;
use crate::git::{Repo, linked};
use crate::loops::Loops;
use crate::store::Project;

/// A worktree for the length of one command. It never holds the only copy of any work.
pub struct Scratch<'a> {
    repository: &'a Path,
    pub root: PathBuf,
}

impl<'a> Scratch<'a> {
    pub fn add(repository: &'a Path, root: PathBuf, commit: &str) -> Result<Self> {
        let scratch = Self { repository, root };
        linked::add(repository, &scratch.root, commit).map_err(git_failed)?;
        Ok(scratch)
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        // The next command replaces a worktree that could not be removed.
        let _ = linked::remove(self.repository, &self.root);
    }
}

/// Why the checkout's branch cannot take a commit just now, and what a person can do about that.
pub fn obstacle(project: &Project, repo: Repo) -> Option<(String, &'static str)> {
    if let Some(operation) = git::commit::unfinished_operation(repo) {
        let cause = format!("a {operation} is in progress");
        return Some((cause, "Finish or abort it."));
    }
    if !git::commit::knows_user(repo.root) {
        let cause = "git does not know who you are".to_owned();
        return Some((cause, "Set user.name and user.email."));
    }
    let loops = Loops::of(project).loops.into_iter();
    let mut here = loops.filter(|it| it.project.root == project.root);
    let other = here.find(|it| it.state.status.is_going() && it.state.has_session())?;
    let cause = format!("loop {} is at work in this checkout", other.state.id);
    Some((cause, "Pause it first."))
}

/// Moves the checkout's branch and files from `tip` to `commit`. Git refuses to overwrite a
/// person's changes, ignored files included. `hint` follows the cause of a refusal.
pub fn move_branch(checkout: &Path, tip: &str, commit: &str, hint: &str) -> Result<()> {
    if Repo::at(checkout).resolve("HEAD").as_deref() != Some(tip) {
        return Err(Error::refused("someone moved the branch meanwhile", hint));
    }
    let arguments = [
        "merge",
        "--quiet",
        "--ff-only",
        "--no-autostash",
        "--no-overwrite-ignore",
        commit,
    ];
    git::run(checkout, &arguments, 600).map_err(|said| {
        let cause = format!(
            "git would not move the branch: {}",
            said.trim_end_matches('.')
        );
        Error::refused(cause, hint)
    })
}
