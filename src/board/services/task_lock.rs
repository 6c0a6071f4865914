//! Keeps two requests from starting, finishing or deleting the same task at once.

use crate::board::services::board::lock_mutex;
use crate::board::services::{Board, ServiceResult};
use crate::error::Error;

/// The sole right, within this server, to start, finish or delete a task. Dropping the lock gives
/// the right up.
pub struct TaskLock<'a> {
    board: &'a Board,
    id: String,
}

impl Drop for TaskLock<'_> {
    fn drop(&mut self) {
        lock_mutex(&self.board.busy_tasks).remove(&self.id);
    }
}

/// `action` completes the words "this task is already being", which a second request is told.
pub fn acquire<'a>(
    board: &'a Board,
    id: &str,
    action: &'static str,
) -> ServiceResult<TaskLock<'a>> {
    let mut busy = lock_mutex(&board.busy_tasks);
    if let Some(other) = busy.get(id) {
        return Err(refusal(other).into());
    }
    busy.insert(id.to_owned(), action);
    Ok(TaskLock {
        board,
        id: id.to_owned(),
    })
}

/// Refuses while another request has the task's lock.
pub fn ensure_free(board: &Board, id: &str) -> Result<(), Error> {
    let busy = lock_mutex(&board.busy_tasks);
    busy.get(id).map_or(Ok(()), |other| Err(refusal(other)))
}

fn refusal(action: &str) -> Error {
    Error::refused(
        format!("this task is already being {action}"),
        "Give it a moment.",
    )
}

/// The sole right to resume a loop or to change its stories. No task's id has a slash.
pub fn acquire_for_loop<'a>(board: &'a Board, id: &str) -> ServiceResult<TaskLock<'a>> {
    let busy = |_| Error::refused("this loop is being changed just now", "Give it a moment.");
    Ok(acquire(board, &format!("loops/{id}"), "changed").map_err(busy)?)
}
