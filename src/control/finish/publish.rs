//! Opening a task's pull request. The branch first gets exactly the files that a merge would take.

use std::path::Path;

use crate::control::finish::preview::{Preview, Task, ensure_none, hold_still};
use crate::control::pull_request;
use crate::control::pull_request::Published;
use crate::control::run::own_plan;
use crate::error::{Error, Result};
use crate::git;
use crate::git::command::GitError;
use crate::git::transplant::Authorship;
use crate::git::{Change, ChangeKind, GitPath, Repo, files, transplant};

pub fn open_pull_request(task: Task, shown: &str) -> Result<Published> {
    let preview = Preview::as_shown(task, shown)?;
    ensure_none(preview.pull_request_obstacle())?;
    pull_request::ensure_destination(task.stored, &preview.work.branch)?;
    {
        let _locks = hold_still(task)?;
        // Asking the remote may have taken a while.
        let preview = Preview::as_shown(task, shown)?;
        let refuse = |cause: GitError| {
            let cause = cause.to_string();
            Error::refused(
                format!(
                    "the task's work could not be committed: {}",
                    cause.trim_end_matches('.')
                ),
                "Nothing was pushed.",
            )
        };
        let has_dropped_files = drop_left_out(&preview).map_err(refuse)?;
        if let Some(root) = &preview.work.root {
            if has_dropped_files && task.stored.state.playbook.is_some() {
                own_plan::hide(&task.stored.project, root)?;
            }
            commit_rest(&preview, root).map_err(refuse)?;
        }
    }
    pull_request::publish(task.stored, Some(task.title))
}

/// Takes a plan or a file of Ralph's that the agent has committed off the branch again, with a
/// further commit. The files on disk stay. Returns whether there was any such file.
fn drop_left_out(preview: &Preview) -> std::result::Result<bool, GitError> {
    let work = &preview.work;
    let repo = Repo::at(work.root.as_ref().unwrap_or(&work.checkout));
    let is_left_out = work.is_left_out();
    let is_unwanted = |path: &GitPath| work.left_out.contains_key(path) && is_left_out(path);
    let mut committed = files::differences(repo, &work.base, &work.tip)?;
    committed.retain(|file| is_unwanted(&file.path));
    if committed.is_empty() {
        return Ok(false);
    }
    let authorship = Authorship::of_user("Leave the task's plan and Ralph's files out\n".into());
    let without = transplant::extract(repo, &work.base, &work.tip, &authorship, &is_unwanted)?;
    let tree = repo.ask(&["rev-parse", &format!("{}^{{tree}}", without.commit)])?;
    let signs = transplant::signs_commits(repo);
    let id = transplant::commit(repo, &tree, &work.tip, &authorship, signs)?;
    repo.ask(&[
        "update-ref",
        &format!("refs/heads/{}", work.branch),
        &id,
        &work.tip,
    ])?;
    if work.root.is_some() {
        files::unstage(repo, committed.iter().map(|file| &file.path))?;
    }
    Ok(true)
}

/// Commits what the agent has left uncommitted, with the user's hooks.
fn commit_rest(preview: &Preview, root: &Path) -> std::result::Result<(), GitError> {
    let work = &preview.work;
    let is_left_out = work.is_left_out();
    // Untracked packages are listed by their folder, and not one by one.
    let is_wanted = |change: &&Change| {
        !work.left_out.contains_key(&change.path)
            && (change.kind != ChangeKind::Untracked || !is_left_out(&change.path))
    };
    let changes: Vec<&Change> = work.status.changes.iter().filter(is_wanted).collect();
    if changes.is_empty() {
        return Ok(());
    }
    let message = format!("{}\n", preview.task.title);
    git::commit::make(
        Repo::at(root),
        &changes,
        &message,
        false,
        preview.terms.timeout(),
    )
    .map(drop)
}
