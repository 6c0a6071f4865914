//! The plan of a task on the board, which belongs to the task's worktree alone.
//!
//! The plan has its usual name, so a project's own prompts find it. Git does not see it, so it is
//! never committed and never meets another task's plan in a merge.

use std::path::Path;

use crate::engine::Worktree;
use crate::error::{Error, Result};
use crate::git::{hidden, trees};
use crate::loops::all;
use crate::store::Project;
use crate::sys::file;

/// Gives the worktree a plan of its own. The first time, a plan that came from the main checkout is
/// removed. `project` is the project in the worktree, and `is_new` tells that the worktree has just
/// been made.
pub fn set_apart(project: &Project, worktree: &Worktree, is_new: bool) -> Result<()> {
    // Release 0.1.0 hid no plan, so only its loops tell that a plan belongs to the task.
    if !hidden::has_any(&worktree.root) && (is_new || !has_had_playbook(project, worktree)) {
        remove_inherited(project, worktree)?;
    }
    hide(project, &worktree.root)
}

/// Keeps the plan out of git in the worktree whose top is `root`.
pub fn hide(project: &Project, root: &Path) -> Result<()> {
    let names = project.plan_places().map(|path| file::shown(&path, root));
    hidden::hide(root, &names).map_err(|cause| {
        Error::refused(
            format!("the task's plan cannot be kept out of git: {cause}"),
            "Try again once that is mended.",
        )
    })
}

fn has_had_playbook(project: &Project, worktree: &Worktree) -> bool {
    all::latest_first(&project.working_in(None))
        .iter()
        .filter(|stored| stored.state.playbook.is_some())
        .any(|stored| {
            stored
                .state
                .worktree()
                .is_some_and(|it| it.name == worktree.name)
        })
}

/// Removes each plan that the worktree has only because the main checkout has or had it.
fn remove_inherited(project: &Project, worktree: &Worktree) -> Result<()> {
    let changed = trees::changed_since(&worktree.root, &worktree.base).ok_or_else(|| {
        Error::refused(
            format!("git cannot read the worktree {}", worktree.root.display()),
            "Run git status there to see why.",
        )
    })?;
    let originals = project.working_in(None).plan_places();
    for (copy, original) in project.plan_places().iter().zip(originals) {
        let is_tasks_own = changed.contains(&file::shown(copy, &worktree.root))
            && std::fs::read(copy).ok() != std::fs::read(original).ok();
        // A linked .ralph folder may lead to the main checkout's own plan.
        let is_inside = copy
            .parent()
            .is_some_and(|folder| file::resolve(folder).starts_with(&worktree.root));
        if is_inside && !is_tasks_own {
            file::if_present(fs_err::remove_file(copy))?;
        }
    }
    Ok(())
}
