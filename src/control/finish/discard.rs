//! Discarding a task's work.

use crate::control::finish::preview::{Preview, Task, ensure_none, hold_still};
use crate::error::Result;

/// Removes the task's branch and worktree, after keeping the work under a ref. Returns a message
/// that names the ref.
pub fn discard(task: Task, shown: &str) -> Result<String> {
    let _locks = hold_still(task)?;
    let preview = Preview::as_shown(task, shown)?;
    ensure_none(preview.discard_obstacle()?)?;
    let saved = preview.work.save(&task.stored.state.id, "discarded")?;
    preview.work.remove()?;
    Ok(format!(
        "discarded {} and its worktree. A copy of the work is at {saved}.",
        preview.work.branch
    ))
}
