//! `ralph clean`: removing the worktrees, logs and refs that loops have left.

mod item;
mod records;
mod worktrees;

use std::path::PathBuf;
use std::time::Duration;

use self::item::{Item, git_failed, repo_of};
use crate::args::{CancelArgs, CleanArgs, FolderArg, Target};
use crate::control::steer;
use crate::engine::Status;
use crate::engine::cleaning::Hold;
use crate::error::{Error, Result};
use crate::git;
use crate::git::leftovers;
use crate::loops::{Caller, Loops, StoredLoop, all, clone_guard};
use crate::store::{Project, home};
use crate::sys::lock::Lock;
use crate::text::words;

/// What a person is shown, and asked about.
pub struct Cleaning {
    project: Project,
    names: Vec<String>,
    going: Vec<Item>,
    staying: Vec<Item>,
}

impl Cleaning {
    pub fn plan(caller: &Caller, args: &CleanArgs) -> Result<Self> {
        caller.ensure_person("clean")?;
        let project = caller.find_project(args.folder.ralph_dir.as_deref());
        clone_guard::ensure_usable(&project)?;
        let cleaning = Self::survey(project, args.names.clone())?;
        for name in &cleaning.names {
            let is_meant = |item: &&Item| item.names.contains(name);
            if let Some(item) = cleaning.staying.iter().find(is_meant) {
                return Err(Error::refused(
                    format!("{} cannot be removed: {}", item.label, item.reason()),
                    "Nothing was removed.",
                ));
            }
            if !cleaning.going.iter().any(|item| is_meant(&item)) {
                return Err(Error::usage(
                    format!(
                        "no worktree or loop named {} has anything to remove",
                        words::one_line(name, 80)
                    ),
                    "`ralph clean` lists the names.",
                ));
            }
        }
        Ok(cleaning)
    }

    fn survey(project: Project, names: Vec<String>) -> Result<Self> {
        // A loop that cannot be read may be at work in any worktree.
        if let Some(problem) = Loops::of(&project).problems.into_iter().next() {
            return Err(problem);
        }
        let loops = all::latest_first(&project);
        let mut items = worktrees::items(&project, &loops)?;
        let records = records::items(&project, &loops, &items)?;
        items.extend(records);
        if !names.is_empty() {
            items.retain(|item| item.names.iter().any(|name| names.contains(name)));
        }
        let (going, staying) = items.into_iter().partition(|item| match item.hold {
            None => true,
            Some(Hold::Valuable(_)) => !names.is_empty(),
            Some(Hold::InUse(_)) => false,
        });
        Ok(Self {
            project,
            names,
            going,
            staying,
        })
    }

    /// Whether there is nothing to remove.
    pub fn is_empty(&self) -> bool {
        self.going.is_empty()
    }

    pub fn text(&self) -> String {
        let mut lines = vec![if self.is_empty() {
            "Ralph: there is nothing to remove.".to_owned()
        } else {
            "Ralph: this removes:".to_owned()
        }];
        lines.extend(self.going.iter().map(|item| format!("  {}", item.loss())));
        if !self.staying.is_empty() {
            lines.push(
                "These stay. To remove one anyway, add its worktree's name or its loop's id:"
                    .into(),
            );
            let line = |item: &Item| format!("  {}: {}", item.label, item.reason());
            lines.extend(self.staying.iter().map(line));
        }
        lines.join("\n")
    }

    /// Removes what was shown, as far as it is still as it was shown.
    pub fn carry_out(&self, caller: &Caller) -> Result<String> {
        let _locks = lock_worktrees(&self.project)?;
        let now = Self::survey(self.project.clone(), self.names.clone())?.going;
        let (mut removed, mut failures, mut notes) = (0_usize, Vec::new(), Vec::new());
        notes.extend(self.cancel_named_loops(caller)?);
        for item in &self.going {
            if !now.contains(item) {
                notes.push(format!(
                    "\nNote: {} has changed meanwhile, and stays.",
                    item.label
                ));
                continue;
            }
            match item.remove(&self.project) {
                Ok(note) => {
                    removed += 1;
                    notes.extend(note.map(|note| format!("\nNote: {note}")));
                }
                Err(error) => failures.push(format!("\n  {}: {}", item.label, error.render())),
            }
        }
        let done = format!("removed {removed} of {}", self.going.len());
        if failures.is_empty() {
            return Ok(format!("Ralph: {done}.{}", notes.concat()));
        }
        let details = [failures, notes].concat().concat();
        Err(Error::refused(
            done,
            format!("These could not be removed:{details}"),
        ))
    }

    /// A paused loop could not go on without its checkpoints. Returns a line about each.
    fn cancel_named_loops(&self, caller: &Caller) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        for StoredLoop { state, .. } in Loops::of(&self.project).loops {
            let is_paused = state.status == Status::Paused && !state.has_runner();
            if is_paused && self.names.contains(&state.id) {
                let target = Target {
                    id: Some(state.id.clone()),
                    folder: FolderArg {
                        ralph_dir: Some(self.project.ralph_dir.clone()),
                    },
                };
                let outcome = steer::cancel(caller, &CancelArgs { target, all: false })?;
                lines.push(format!("\n{}", outcome.notice));
                // The cancel has taken a checkpoint, which the list could not have.
                if let Some(repo) = repo_of(&self.project) {
                    let mut refs = leftovers::loop_refs(repo).map_err(git_failed)?;
                    refs.retain(|it| it.loop_id == state.id && it.name == "end");
                    leftovers::delete_refs(repo, &refs).map_err(git_failed)?;
                }
            }
        }
        Ok(lines)
    }
}

/// Keeps a run from starting in a worktree, and `ralph land` from using its own.
fn lock_worktrees(project: &Project) -> Result<Vec<Lock>> {
    let Some(repository) = git::root(&project.root) else {
        return Ok(Vec::new());
    };
    let folder = home::worktrees_of(repository)?;
    let take = |path: PathBuf| {
        Lock::try_take(&path, Duration::from_secs(5))?.ok_or_else(|| {
            Error::refused(
                "a run is starting, or stories are landing",
                "Nothing was removed. Try again later.",
            )
        })
    };
    let paths = [home::START_LOCK, home::LANDING_LOCK].map(|name| folder.join(name));
    paths.into_iter().map(take).collect()
}
