//! The names of the tasks that a loop was given.

use crate::engine::Loop;

/// The tasks that the loop was given, as paths from its source folder.
pub fn named_tasks(state: &Loop) -> Vec<&str> {
    let given = state.named_tasks();
    if state.runtime.tasks.tasks_are_paths {
        given
    } else {
        given.into_iter().map(task_name).collect()
    }
}

/// A task's file name, however much of its path was given.
pub fn task_name(task: &str) -> &str {
    split(task).1
}

/// Splits a task into its folder, if one was given, and its file name.
pub fn split(task: &str) -> (Option<&str>, &str) {
    task.rsplit_once(['/', '\\'])
        .map_or((None, task), |(folder, name)| (Some(folder), name))
}
