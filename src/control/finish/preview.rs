//! What finishing a task would do, and what stands in the way.

use std::collections::HashSet;
use std::path::Path;

use serde_json::json;

use crate::args::CheckArgs;
use crate::control::branch::workplace;
use crate::control::finish::work::Work;
use crate::control::landing::checkout;
use crate::control::landing::site::git_failed;
use crate::control::{provision, pull_request};
use crate::engine::report::Report;
use crate::engine::{Contract, Mode, commits, review};
use crate::error::{Error, Result};
use crate::git;
use crate::git::outlook::TrialMerge;
use crate::git::{ChangeKind, Repo, Status, checkpoint, files, hub, leftovers, outlook, remote};
use crate::loops::{Loops, StoredLoop};
use crate::store::{config, home, trust};
use crate::sys::lock::Lock;
use crate::text::words;

/// A task that a person wants to finish.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    /// The subject of the commit, and the title of the pull request.
    pub title: &'a str,
    /// The task's latest loop.
    pub stored: &'a StoredLoop,
    /// The checks that a person has given for every task. The set-up is in `installed_by`.
    pub flags: &'a CheckArgs,
}

/// Why an action cannot be taken, and what a person can do about that.
pub type Obstacle = (String, String);

pub struct Preview<'a> {
    pub task: Task<'a>,
    pub work: Work,
    /// What git says about the main checkout, whose branch a merge goes into.
    pub target: Status,
    /// The commit of that branch.
    pub target_tip: String,
    /// The checks, the protected files and the set-up of a merge. It names no folder yet.
    pub terms: Contract,
    /// The remote that a pull request's branch is pushed to.
    pub remote: Option<String>,
}

impl<'a> Preview<'a> {
    pub fn read(task: Task<'a>) -> Result<Self> {
        let main = task.stored.project.working_in(None);
        let worktree = task.stored.state.worktree().map(|it| &it.name);
        let at_work = Loops::of(&main).loops.into_iter().find(|other| {
            !other.state.status.is_finished()
                && other.state.worktree().map(|it| &it.name) == worktree
        });
        if let Some(StoredLoop { state, .. }) = at_work {
            let cause = format!("this task's loop {} is {}", state.id, state.status.label());
            return Err(Error::refused(cause, "Let it end, or stop it first."));
        }
        let checkout = top_of_checkout(task.stored)?;
        let target = Repo::at(checkout).status().map_err(git_failed)?;
        let target_tip = target.head.clone().ok_or_else(|| {
            Error::refused(
                "this checkout has no commit",
                "Switch to a branch that has one.",
            )
        })?;
        let work = Work::read(task.stored, checkout, &target_tip)?;
        Ok(Self {
            remote: remote::for_branch(checkout, &work.branch),
            terms: terms(task)?,
            task,
            work,
            target,
            target_tip,
        })
    }

    /// Reads the task again, and refuses unless it has the revision that was `shown`.
    pub(super) fn as_shown(task: Task<'a>, shown: &str) -> Result<Self> {
        let preview = Self::read(task)?;
        if preview.revision() == shown {
            return Ok(preview);
        }
        Err(Error::refused(
            "the task's work, its checks or the branch to merge into changed after they were shown",
            "Nothing was done. Look at them again.",
        ))
    }

    /// A digest of all that a person's decision rests on. The target's commit is not part of it,
    /// because the checks run on whatever that is by then.
    pub fn revision(&self) -> String {
        let (work, state) = (&self.work, &self.task.stored.state);
        let root = work.root.as_deref().unwrap_or(&work.checkout);
        let stranded = work
            .stranded
            .iter()
            .map(|path| (path.name(), path.stamp(root)));
        let shown = json!([
            [&state.id, state.status.label(), self.task.title],
            [&work.branch, &work.tip, &work.tree],
            [
                &work.status.head,
                &work.status.branch,
                &self.target.branch,
                &self.remote
            ],
            [
                &self.terms.verify,
                &self.terms.protect,
                &work.status.ignored
            ],
            self.terms.setup,
            stranded.collect::<Vec<_>>(),
        ]);
        words::digest(shown.to_string().as_bytes())
    }

    pub fn is_draft(&self) -> bool {
        !pull_request::is_ready(&self.task.stored.state)
    }

    /// What a person should know before accepting the work.
    pub fn warnings(&self) -> Vec<String> {
        let (project, state) = (&self.task.stored.project, &self.task.stored.state);
        let mut warnings = Vec::new();
        if state.status != crate::engine::Status::Completed {
            let (status, reason) = (state.status.label(), words::one_line(&state.reason, 300));
            warnings.push(format!("Its loop did not complete ({status}). {reason}"));
        } else if state.mode() == Some(Mode::Plan) {
            warnings.push("Its last loop made a plan, and that plan has not been built.".into());
        }
        warnings.extend(review::report::shortcuts(state, &Report::of(state).stories));
        let settings = config::project_checks(project).unwrap_or_default();
        if !settings
            .verify
            .iter()
            .all(|it| self.terms.verify.contains(it))
            && !trust::is_trusted(project, &settings)
        {
            warnings.push(format!(
                "The check {} is not run, as {} is not trusted. `ralph trust` shows its settings, and asks.",
                words::commands(&settings.verify),
                config::FILE
            ));
        }
        let added = self.work.files.iter().filter(|file| file.old.is_none());
        let mut risky: Vec<_> = added.map(|file| file.path.name()).collect();
        risky.retain(|name| commits::risk_of(name).is_some());
        if !risky.is_empty() {
            warnings.push(format!(
                "The agent has committed what may be secrets or installed packages: {}.",
                words::list(&risky)
            ));
        }
        warnings
    }

    pub fn merge_obstacle(&self) -> Result<Option<Obstacle>> {
        let (work, main) = (&self.work, self.task.stored.project.working_in(None));
        let repo = Repo::at(&work.checkout);
        if let Some(obstacle) = self.obstacle_in_work() {
            return Ok(Some(obstacle));
        }
        let Some(target) = self.target.branch.as_ref().filter(|it| **it != work.branch) else {
            let hint = "Switch to the branch that is to get the work.";
            return Ok(obstacle(
                "your checkout is on no branch to merge into",
                hint,
            ));
        };
        if let Some((cause, hint)) = checkout::obstacle(&main, repo) {
            return Ok(obstacle(cause, hint));
        }
        let trial = checkpoint::commit_tree(repo, &work.tree, Some(&work.tip), "A trial")
            .and_then(|commit| outlook::try_merge(repo, &self.target_tip, &commit));
        let changed = match trial.map_err(git_failed)? {
            TrialMerge::Clean(tree) => {
                let changed =
                    files::differences(repo, &self.target_tip, &tree).map_err(git_failed)?;
                let is_left_out = work.is_left_out();
                let mut changed: Vec<_> = changed.into_iter().map(|it| it.path).collect();
                changed.retain(|path| !work.left_out.contains_key(path) || !is_left_out(path));
                changed
            }
            TrialMerge::Conflicts(mut paths) => {
                paths.retain(|path| !work.left_out.contains_key(path));
                if !paths.is_empty() {
                    let names: Vec<_> = paths.iter().map(|path| path.name().into_owned()).collect();
                    return Ok(Some(self.conflict(&names)));
                }
                work.files.iter().map(|it| it.path.clone()).collect()
            }
            TrialMerge::Unknown => work.files.iter().map(|it| it.path.clone()).collect(),
        };
        if changed.is_empty() {
            let cause = format!("{target} has all of this work already");
            return Ok(obstacle(
                cause,
                "Discard removes the branch and the worktree.",
            ));
        }
        let changed: HashSet<_> = changed.iter().collect();
        let in_the_way = self
            .target
            .changes
            .iter()
            .filter(|it| changed.contains(&it.path));
        let in_the_way: Vec<_> = in_the_way.map(|it| it.path.name()).collect();
        if !in_the_way.is_empty() {
            let cause = format!(
                "you have uncommitted changes to {}",
                words::list(&in_the_way)
            );
            return Ok(obstacle(
                cause,
                "The task changes the same. Commit or stash yours first.",
            ));
        }
        Ok(None)
    }

    pub(super) fn conflict(&self, names: &[String]) -> Obstacle {
        let target = self.target.branch.as_deref().unwrap_or_default();
        let place = match &self.work.root {
            Some(root) => format!("In {}, commit the work and", root.display()),
            None => format!("On {},", self.work.branch),
        };
        (
            format!("the task conflicts with {target} in {}", words::list(names)),
            format!("{place} merge {target} to resolve that, or discard the work and start again."),
        )
    }

    /// Only what is known without asking the remote.
    pub fn pull_request_obstacle(&self) -> Option<Obstacle> {
        if self.remote.is_none() {
            obstacle(
                "the repository has no remote",
                "Add one with git remote add.",
            )
        } else if !hub::is_installed() {
            let hint = "Install the GitHub CLI, and run gh auth login.";
            obstacle("there is no gh on the PATH", hint)
        } else {
            self.obstacle_in_work()
        }
    }

    pub fn discard_obstacle(&self) -> Result<Option<Obstacle>> {
        let work = &self.work;
        let trees = leftovers::work_trees(Repo::at(&work.checkout)).map_err(git_failed)?;
        Ok(trees.iter().find_map(|tree| {
            let is_own = Some(&tree.root) == work.root.as_ref();
            if is_own && tree.is_locked {
                obstacle(
                    "git has the task's worktree locked",
                    "git worktree unlock frees it.",
                )
            } else if !is_own && tree.branch.as_ref() == Some(&work.branch) && tree.root.exists() {
                let cause = format!("{} is checked out in {}", work.branch, tree.root.display());
                obstacle(cause, "Switch to another branch there first.")
            } else {
                None
            }
        }))
    }

    /// Why the work cannot go anywhere as it is.
    fn obstacle_in_work(&self) -> Option<Obstacle> {
        let work = &self.work;
        if let Some(root) = &work.root {
            let place = root.display();
            if let Some(operation) = git::commit::unfinished_operation(Repo::at(root)) {
                let cause = format!("a {operation} is in progress in {place}");
                return obstacle(cause, "Finish or abort it.");
            }
            if work.status.branch.as_ref() != Some(&work.branch) {
                let cause = format!("the worktree {place} has left the branch {}", work.branch);
                return obstacle(cause, "Bring its work onto that branch first.");
            }
            let unmerged = work.uncommitted(|kind| kind == ChangeKind::Unmerged);
            let unmerged: Vec<_> = unmerged.map(|path| path.name()).collect();
            if !unmerged.is_empty() {
                let cause = format!("{} unmerged in {place}", words::list_is(&unmerged));
                return obstacle(cause, "Resolve that first.");
            }
            if !work.unshared_submodules.is_empty() {
                let names = words::list(&work.unshared_submodules);
                let cause = format!("only the worktree {place} has the commits of {names}");
                return obstacle(cause, "Push those, and fetch them in your checkout.");
            }
        }
        if work.files.is_empty() {
            let hint = "Start it again, or discard it.";
            return obstacle("the task has changed no file that could be merged", hint);
        }
        None
    }
}

#[expect(clippy::unnecessary_wraps, reason = "every caller returns an Option")]
fn obstacle(cause: impl Into<String>, hint: &str) -> Option<Obstacle> {
    Some((cause.into(), hint.to_owned()))
}

pub(super) fn ensure_none(obstacle: Option<Obstacle>) -> Result<()> {
    obstacle.map_or(Ok(()), |(cause, hint)| {
        Err(Error::refused(
            cause,
            format!("Nothing was changed. {hint}"),
        ))
    })
}

fn top_of_checkout(stored: &StoredLoop) -> Result<&Path> {
    git::root(stored.project.checkout())
        .ok_or_else(|| Error::refused("this is no git repository", "There is nothing to finish."))
}

/// Waits until the ended loop has taken its last checkpoint, and keeps another run from starting.
pub(super) fn hold_still(task: Task) -> Result<[Lock; 2]> {
    Ok([workplace::lock(task.stored)?, lock(task, home::START_LOCK)?])
}

/// Takes one of the locks in the repository's folder of worktrees, such as [`home::START_LOCK`].
pub(super) fn lock(task: Task, name: &str) -> Result<Lock> {
    let folder = home::worktrees_of(top_of_checkout(task.stored)?)?;
    Ok(Lock::take_eventually(&folder.join(name))?)
}

/// The flags come first, then the project's trusted settings, and then what the loop itself had.
fn terms(task: Task) -> Result<Contract> {
    let (project, flags) = (&task.stored.project, task.flags);
    let (trusted, of_loop) = (
        trust::trusted_checks(project),
        task.stored.contract().unwrap_or_default(),
    );
    let verify = [flags.verify.clone(), trusted.verify, of_loop.verify.clone()]
        .into_iter()
        .find(|commands| !commands.is_empty())
        .unwrap_or_default();
    let setup = provision::setup_command(project, flags.installed_by.as_deref()).or(of_loop.setup);
    let mut verify_timeout = (flags.verify_timeout).or(config::load(project)?.verify_timeout);
    if verify == of_loop.verify {
        verify_timeout = verify_timeout.or(of_loop.verify_timeout);
    }
    Ok(Contract {
        // The set-up is only there for the checks.
        setup: if verify.is_empty() { None } else { setup },
        verify,
        verify_timeout,
        protect: trusted.protect,
        ..Contract::default()
    })
}
