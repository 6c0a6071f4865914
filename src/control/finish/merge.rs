//! Merging a task: its work lands as one commit on the main checkout's branch, once the checks have
//! passed with it there.

use std::fmt::Write;
use std::path::PathBuf;

use crate::control::finish::preview::{Preview, Task, ensure_none, hold_still, lock};
use crate::control::landing::checkout;
use crate::control::landing::checkout::Scratch;
use crate::control::landing::site::{RecordFiles, Site, Trial, git_failed};
use crate::control::{collect, provision};
use crate::engine::branch::short_id;
use crate::engine::landing::Setback;
use crate::engine::{Contract, landing};
use crate::error::{Error, Result};
use crate::evidence::protected;
use crate::git;
use crate::git::transplant::Authorship;
use crate::git::{GitPath, Repo, transplant};
use crate::store::home;
use crate::text::words;

/// How many of the branch's commits the merged commit's message lists.
const MOST_SUBJECTS: usize = 50;

pub enum Merge {
    Landed {
        commit: String,
        message: String,
    },
    /// A check has failed, and nothing was changed. `output` is the end of what the check printed.
    Failed {
        message: String,
        output: String,
    },
}

pub fn merge(task: Task, shown: &str) -> Result<Merge> {
    let _landing = lock(task, home::LANDING_LOCK)?;
    let preview = Preview::as_shown(task, shown)?;
    ensure_none(preview.merge_obstacle()?)?;
    let (work, tip) = (&preview.work, &preview.target_tip);
    let main = task.stored.project.working_in(None);
    let place = home::worktrees_of(&work.checkout)?.join(home::LANDING_TREE);
    let scratch = Scratch::add(&work.checkout, place, tip)?;
    let inside = main.working_in(Some(&git::trees::project_in(&scratch.root, &main.root)));
    provision::fill(&main, &scratch.root)?;
    let contract = Contract {
        folder: inside.root.clone(),
        files: protected::seal(&inside.root, &preview.terms.protect)?,
        ..preview.terms.clone()
    };
    let site = Site {
        repo: Repo::at(&scratch.root),
        project: &inside,
        contract: &contract,
        // A task has no PRD, and its progress.txt is collected afterwards.
        record: &RecordFiles {
            prd: PathBuf::new(),
            progress: PathBuf::new(),
        },
        setup_log: None,
        announce: &|_| {},
    };
    let authorship = Authorship::of_user(commit_message(&preview));
    let squashed = transplant::extract(
        site.repo,
        &work.base,
        &work.tree,
        &authorship,
        &work.is_left_out(),
    )
    .map_err(git_failed)?;
    let checks = landing::checks([], &contract.verify, |_| true, []);
    let candidate = match site.try_on_tip((tip, &squashed.commit), checks, &|_| {})? {
        Trial::Green(candidate) => candidate,
        Trial::SentBack(setback) => return sent_back(&preview, setback, ""),
        Trial::BrokenTip(breakage) => {
            return sent_back(
                &preview,
                breakage.with_work,
                " It fails without the task too.",
            );
        }
        Trial::Abandoned => {
            return Err(Error::refused(
                "the merge was broken off",
                "Nothing was changed.",
            ));
        }
    };
    let commit = site.commit(&candidate, &[])?;

    // The checks may have taken minutes, and the worktree is about to be removed.
    let _locks = hold_still(task)?;
    let preview = Preview::as_shown(task, shown)?;
    ensure_none(preview.merge_obstacle()?)?;
    checkout::move_branch(
        &work.checkout,
        tip,
        &commit,
        "Nothing was changed. Try again.",
    )?;
    let proof = match contract.verify.as_slice() {
        [] => "No check was run.".to_owned(),
        commands => format!("Ralph ran {} there: passed.", words::commands(commands)),
    };
    let rest = tidy_up(&preview, &commit)
        .unwrap_or_else(|error| format!("Its branch was not removed: {}", error.render()));
    let target = preview.target.branch.as_deref().unwrap_or_default();
    let message = format!(
        "merged into {target} as {}. {proof} {rest}",
        short_id(&commit)
    );
    Ok(Merge::Landed { commit, message })
}

fn commit_message(preview: &Preview) -> String {
    let mut message = format!("{}\n", preview.task.title);
    let commits = &preview.work.commits;
    if !commits.is_empty() {
        message.push('\n');
    }
    for commit in commits.iter().take(MOST_SUBJECTS) {
        let _ = writeln!(message, "* {}", words::one_line(&commit.subject, 200));
    }
    if commits.len() > MOST_SUBJECTS {
        let _ = writeln!(message, "* and {} more", commits.len() - MOST_SUBJECTS);
    }
    message
}

fn sent_back(preview: &Preview, setback: Setback, more: &str) -> Result<Merge> {
    if !setback.conflicts.is_empty() {
        ensure_none(Some(preview.conflict(&setback.conflicts)))?;
    }
    let target = preview.target.branch.as_deref().unwrap_or_default();
    Ok(Merge::Failed {
        message: format!(
            "The task was not merged into {target}. {}{more} Nothing was changed.",
            setback.why
        ),
        output: setback.output,
    })
}

/// Removes the merged task's branch and worktree, and says so. Where the worktree has something
/// that was left out, both stay, and the branch moves on to the merged `commit`.
fn tidy_up(preview: &Preview, commit: &str) -> Result<String> {
    let (work, stored) = (&preview.work, preview.task.stored);
    work.save(&stored.state.id, "merged")?;
    collect::bring_progress(stored)?;
    if let Some(root) = work.root.as_ref().filter(|_| !work.stranded.is_empty()) {
        let repo = Repo::at(root);
        // A staged file that the commit lacks would be deleted, and an untracked one is not.
        let staged = work.stranded.iter().filter(|path| path.is_file(root));
        git::files::unstage(repo, staged)
            .and_then(|()| repo.ask(&["reset", "--quiet", "--hard", commit]))
            .map_err(git_failed)?;
        let names: Vec<_> = work.stranded.iter().map(GitPath::name).collect();
        return Ok(format!(
            "{} still in {}.",
            words::list_is(&names),
            root.display()
        ));
    }
    if let Some((cause, hint)) = preview.discard_obstacle()? {
        return Err(Error::refused(cause, hint));
    }
    work.remove()?;
    Ok("Its branch and worktree are removed.".to_owned())
}
