//! Keeps two requests from starting or deleting the same task at once.

use crate::board::services::board::lock_mutex;
use crate::board::services::{Board, ServiceResult};
use crate::error::Error;

/// The sole right, within this server, to start or delete a task. Dropping the lock gives the right
/// up.
pub struct TaskLock<'a> {
    board: &'a Board,
    id: String,
}

impl Drop for TaskLock<'_> {
    fn drop(&mut self) {
        lock_mutex(&self.board.starting).remove(&self.id);
    }
}

pub fn acquire<'a>(board: &'a Board, id: &str) -> ServiceResult<TaskLock<'a>> {
    if lock_mutex(&board.starting).insert(id.to_owned()) {
        return Ok(TaskLock {
            board,
            id: id.to_owned(),
        });
    }
    Err(Error::refused("this task is already being started", "Give it a moment.").into())
}

/// The sole right to resume a loop or to change its stories. No task's id has a slash.
pub fn acquire_for_loop<'a>(board: &'a Board, id: &str) -> ServiceResult<TaskLock<'a>> {
    let busy = |_| Error::refused("this loop is being changed just now", "Give it a moment.");
    Ok(acquire(board, &format!("loops/{id}")).map_err(busy)?)
}
