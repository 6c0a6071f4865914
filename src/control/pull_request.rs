//! `ralph pr` and `--pr`: pushing a loop's branch, with the report as a pull request's body.

use std::path::{Path, PathBuf};

use crate::args::Target;
use crate::control::Outcome;
use crate::engine::{Contract, Loop, Mode, Phase, Status, WaitReason, summary};
use crate::error::{Error, Result};
use crate::evidence::work_file;
use crate::git;
use crate::git::hub::PullRequest;
use crate::git::{hub, remote};
use crate::loops::{Caller, StoredLoop};
use crate::report::LoopReport;
use crate::sys::clock::now;
use crate::sys::signal;
use crate::text::words;

/// Where a branch can go. Having one shows that nothing known stands in the way.
struct Destination {
    root: PathBuf,
    branch: String,
    remote: String,
    default_branch: Option<String>,
    open: Option<PullRequest>,
}

fn refuse(cause: impl std::fmt::Display, hint: &str) -> Error {
    Error::refused(format!("there can be no pull request: {cause}"), hint)
}

fn repository(stored: &StoredLoop) -> Result<&Path> {
    let root = git::root(&stored.project.root).filter(|_| stored.project.root.is_dir());
    root.or(git::root(stored.project.checkout()))
        .ok_or_else(|| refuse("this is no git repository", "Run git init."))
}

/// Asks the remote and `gh`, and changes nothing. With no `branch`, the branch that is checked out
/// is meant.
fn destination(root: &Path, branch: Option<String>) -> Result<Destination> {
    let branch = branch.or_else(|| git::status(root)?.branch);
    let branch = branch
        .ok_or_else(|| refuse("no branch is checked out", "Run git switch --create NAME."))?;
    let remote = remote::for_branch(root, &branch).ok_or_else(|| {
        refuse(
            "the repository has no remote",
            "Add one with git remote add.",
        )
    })?;
    let default_branch = remote::default_branch(root, &remote).map_err(|cause| {
        refuse(
            format!(
                "git cannot reach {remote}: {}",
                cause.to_string().trim_end_matches('.')
            ),
            "Nothing was pushed.",
        )
    })?;
    let is_default = match &default_branch {
        Some(name) => *name == branch,
        None => ["main", "master"].contains(&branch.as_str()),
    };
    if is_default {
        return Err(refuse(
            format!("{} is the default branch", words::one_line(&branch, 120)),
            "Work on another: give the PRD a branchName, or run git switch --create NAME.",
        ));
    }
    if !hub::is_installed() {
        return Err(refuse(
            "there is no gh on the PATH",
            "Install the GitHub CLI, and run gh auth login.",
        ));
    }
    let open = hub::find(root, &branch).map_err(|said| {
        refuse(
            format!("gh says: {}", said.trim_end_matches('.')),
            "Nothing was pushed.",
        )
    })?;
    Ok(Destination {
        root: root.to_owned(),
        branch,
        remote,
        default_branch,
        open,
    })
}

/// Refuses `--pr` at a loop's start, where the pull request would fail at its end.
pub fn ensure_possible(draft: &StoredLoop, contract: &Contract) -> Result<()> {
    let is_in_checkout = draft.project.root == draft.project.checkout();
    let prd = contract
        .source
        .as_ref()
        .filter(|_| is_in_checkout)
        .and_then(|path| work_file::stories(path).ok());
    destination(repository(draft)?, prd.and_then(|prd| prd.branch)).map(drop)
}

pub fn pull_request(caller: &Caller, target: &Target) -> Result<Outcome> {
    caller.ensure_person("pr")?;
    let report = LoopReport::read(caller, target)?;
    Ok(Outcome::notice(format!(
        "Ralph: {}",
        publish(&report.stored, None)?.said
    )))
}

/// Publishes a loop that was started with `--pr`, if the loop has just ended or come to need a
/// person. Returns a sentence after a space, or nothing.
pub fn if_asked_for(stored: &StoredLoop, contract: &Contract) -> String {
    let state = &stored.state;
    let has_stopped = match state.status {
        Status::Completed | Status::LimitReached | Status::Error => true,
        Status::Paused => {
            state.runtime.awaited == Some(WaitReason::Help) && state.runtime.turn == Phase::Closed
        }
        _ => false,
    };
    if !contract.opens_pull_request || !has_stopped || signal::asked_to_end() {
        return String::new();
    }
    match publish(stored, None) {
        Ok(Published { said, .. }) => format!(" Ralph {said}"),
        Err(error) => format!(" But {}", error.render()),
    }
}

pub struct Published {
    /// What was done, in words that follow "Ralph".
    pub said: String,
    #[cfg_attr(not(feature = "board"), allow(dead_code))]
    pub url: String,
}

/// Refuses a branch that could get no pull request, and changes nothing.
#[cfg(feature = "board")]
pub fn ensure_destination(stored: &StoredLoop, branch: &str) -> Result<()> {
    destination(repository(stored)?, Some(branch.to_owned())).map(drop)
}

/// Whether the loop's pull request is ready for review. Any other is a draft.
pub fn is_ready(state: &Loop) -> bool {
    // A task's plan is not on its branch, so a finished plan is no finished work there.
    let is_unbuilt = state.has_own_plan() && state.mode() == Some(Mode::Plan);
    state.status == Status::Completed && state.runtime.branch.uncommitted.is_empty() && !is_unbuilt
}

/// Pushes the loop's branch, and opens or updates its pull request. A new one is called `heading`,
/// or else after the loop.
pub fn publish(stored: &StoredLoop, heading: Option<&str>) -> Result<Published> {
    let state = &stored.state;
    let worktree = state.any_worktree();
    // Anyone can edit the state, so the contract's branch comes first.
    let agreed = stored
        .contract()
        .ok()
        .and_then(|contract| contract.commits?.branch);
    let noted = state.runtime.branch.name.clone();
    let branch = agreed.or(noted).or(worktree.map(|it| it.branch.clone()));
    let Destination {
        root,
        branch,
        remote,
        default_branch,
        open,
    } = destination(repository(stored)?, branch)?;
    let name = words::one_line(&branch, 120);
    if !git::branches::exists(&root, &branch) {
        return Err(refuse(
            format!("there is no branch {name}"),
            "Nothing was pushed.",
        ));
    }
    if default_branch
        .is_some_and(|default| remote::has_nothing_beyond(&root, &branch, &remote, &default))
    {
        return Err(refuse(
            format!("{name} has no commit of its own"),
            "Nothing was pushed.",
        ));
    }
    remote::push(&root, &remote, &branch).map_err(|said| {
        refuse(
            format!(
                "the push of {name} to {remote} failed: {}",
                said.to_string().trim_end_matches('.')
            ),
            "Ralph never forces, and nothing was changed.",
        )
    })?;
    let is_done = is_ready(state);
    let body = summary::for_pull_request(state, now());
    let failed = |said: String| {
        Error::refused(
            format!(
                "{name} is pushed, but gh says: {}",
                said.trim_end_matches('.')
            ),
            "ralph pr tries again.",
        )
    };
    let (done, url) = if let Some(request) = open {
        hub::set_body(&root, &request, &body).map_err(failed)?;
        if is_done && request.is_draft {
            hub::mark_ready(&root, &request).map_err(failed)?;
        }
        ("updated its pull request", request.url)
    } else {
        let heading = heading.map_or_else(|| title(stored), str::to_owned);
        let url = hub::create(&root, &branch, &heading, &body, !is_done).map_err(failed)?;
        (
            if is_done {
                "opened a pull request"
            } else {
                "opened a draft pull request"
            },
            url,
        )
    };
    let url = words::one_line(&url, 300);
    Ok(Published {
        said: format!("pushed {name} to {remote}, and {done}: {url}"),
        url,
    })
}

/// The feature's name, or else the loop's task.
fn title(stored: &StoredLoop) -> String {
    let prd = stored
        .work_file()
        .and_then(|path| work_file::stories(&path).ok());
    let records = &stored.state.runtime.stories.records;
    let own = prd.filter(|prd| {
        !prd.project.is_empty()
            && prd.stories.iter().any(|story| {
                records
                    .get(story.key())
                    .is_some_and(|it| it.title == words::one_line(&story.title, 200))
            })
    });
    own.map_or_else(
        || stored.state.title(),
        |prd| words::one_line(&prd.project, 100),
    )
}
