//! Making, changing and deleting tasks.

use std::sync::Arc;

use serde::Deserialize;

use crate::board::services::board::lock_mutex;
use crate::board::services::names::name_from;
use crate::board::services::{Board, ServiceError, ServiceResult, loops, order, task_lock};
use crate::error::Error;
use crate::git;
use crate::store::LockedStore;
use crate::store::board::{Column, Fields, Listing, Task};
use crate::text::words;

const LONGEST_TITLE: usize = 500;

/// What to change in a task. A field that is `None` stays as it is.
#[derive(Default)]
pub struct TaskEdit {
    pub title: Option<String>,
    pub description: Option<String>,
    pub status: Option<Column>,
    /// The card's place in its column, from 0 at the top.
    pub index: Option<usize>,
    pub ralph_enabled: Option<bool>,
    pub plan_iterations: Option<u32>,
    pub build_iterations: Option<u32>,
    /// Why the task could not start. An empty string clears the error.
    pub error: Option<String>,
    pub merged_loop: Option<String>,
    pub discarded_loop: Option<String>,
    /// An empty string removes the address.
    pub pull_request: Option<String>,
    /// What the editor saw. The edit is refused if the task no longer has these values.
    pub was: SeenFields,
}

/// Some of a task's fields as a client was shown them.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SeenFields {
    title: Option<String>,
    description: Option<String>,
    status: Option<Column>,
    ralph_enabled: Option<bool>,
    error: Option<String>,
}

impl SeenFields {
    fn ensure_current(&self, fields: &Fields) -> Result<(), Error> {
        fn differs<T: PartialEq>(seen: Option<&T>, now: Option<&T>) -> bool {
            seen.is_some() && seen != now
        }
        let changed = [
            ("title", differs(self.title.as_ref(), Some(&fields.title))),
            (
                "description",
                differs(self.description.as_ref(), Some(&fields.description)),
            ),
            (
                "column",
                differs(self.status.as_ref(), Some(&fields.status)),
            ),
            (
                "Ralph Mode",
                differs(self.ralph_enabled.as_ref(), Some(&fields.ralph_enabled)),
            ),
            ("error", differs(self.error.as_ref(), fields.error.as_ref())),
        ];
        let names: Vec<&str> = changed
            .into_iter()
            .filter(|it| it.1)
            .map(|it| it.0)
            .collect();
        if names.is_empty() {
            return Ok(());
        }
        Err(Error::refused(
            format!(
                "the task's {} changed after it was shown",
                words::list(&names)
            ),
            "Nothing was saved.",
        ))
    }
}

impl TaskEdit {
    fn apply(&self, fields: &mut Fields) -> ServiceResult<()> {
        self.was.ensure_current(fields)?;
        if let Some(title) = &self.title {
            fields.title = title_from(title)?;
        }
        if let Some(description) = &self.description {
            fields.description = description.replace("\r\n", "\n");
        }
        if let Some(error) = &self.error {
            fields.error = Some(error.clone()).filter(|error| !error.is_empty());
        }
        if let Some(address) = &self.pull_request {
            fields.pull_request = Some(address.clone()).filter(|address| !address.is_empty());
        }
        fields.merged_loop = self.merged_loop.clone().or(fields.merged_loop.take());
        fields.discarded_loop = self.discarded_loop.clone().or(fields.discarded_loop.take());
        fields.status = self.status.unwrap_or(fields.status);
        fields.ralph_enabled = self.ralph_enabled.unwrap_or(fields.ralph_enabled);
        fields.plan_iterations = self.plan_iterations.or(fields.plan_iterations);
        fields.build_iterations = self.build_iterations.or(fields.build_iterations);
        Ok(())
    }
}

fn title_from(typed: &str) -> Result<String, Error> {
    let title = typed.replace(char::is_control, " ").trim().to_owned();
    match title.chars().count() {
        0 => Err(Error::usage(
            "a task needs a title",
            "Say in a line what is to be done.",
        )),
        1..=LONGEST_TITLE => Ok(title),
        _ => Err(Error::usage(
            format!("the title is longer than {LONGEST_TITLE} characters"),
            "Put the rest in the description.",
        )),
    }
}

fn find(listing: Listing, id: &str) -> ServiceResult<Arc<Task>> {
    let problem = listing
        .unreadable
        .into_iter()
        .find(|(name, _)| name == id)
        .map(|(_, problem)| problem.into());
    let task = listing.tasks.into_iter().find(|task| task.id == id);
    task.ok_or_else(|| problem.unwrap_or_else(|| ServiceError::unknown("task", id)))
}

pub fn list(board: &Board) -> ServiceResult<Listing> {
    Ok(lock_mutex(&board.task_cache).list(&board.project)?)
}

/// Finds a task. The id is only compared with the names of the listed files, so it cannot lead out
/// of the folder.
pub fn get(board: &Board, id: &str) -> ServiceResult<Arc<Task>> {
    find(list(board)?, id)
}

/// Puts a new task at the top of its column, and gives its id.
pub fn create(board: &Board, edit: &TaskEdit) -> ServiceResult<String> {
    let mut fields = Fields {
        title: title_from(edit.title.as_deref().unwrap_or_default())?,
        ..Fields::default()
    };
    edit.apply(&mut fields)?;
    let locked = LockedStore::create(&board.project)?;
    let id = loop {
        let id = name_from(
            &fields.title,
            &format!("{:?}", std::time::SystemTime::now()),
        );
        if !board.project.task_file(&id).exists() {
            break id;
        }
    };
    save(
        board,
        &locked,
        Task::new(id.clone(), fields),
        Some(edit.index.unwrap_or(0)),
    )?;
    Ok(id)
}

/// Changes a task. A task that moves to another column goes to the top, unless the edit gives an
/// index.
pub fn edit(board: &Board, id: &str, edit: &TaskEdit) -> ServiceResult<()> {
    // Try the edit on a copy first, so that a refused edit creates no folder and no lock file.
    edit.apply(&mut get(board, id)?.fields.clone())?;
    let locked = LockedStore::create(&board.project)?;
    let old = get(board, id)?;
    let mut task = Task::clone(&old);
    edit.apply(&mut task.fields)?;
    let index = edit
        .index
        .or((task.fields.status != old.fields.status).then_some(0));
    if task == *old && index.is_none() {
        Ok(())
    } else {
        save(board, &locked, task, index)
    }
}

fn save(
    board: &Board,
    locked: &LockedStore,
    mut task: Task,
    index: Option<usize>,
) -> ServiceResult<()> {
    if let Some(index) = index {
        let mut column = list(board)?.tasks;
        column.retain(|other| other.fields.status == task.fields.status && other.id != task.id);
        let positions: Vec<f64> = column.iter().map(|other| other.fields.position).collect();
        let placement = order::insert(&positions, index);
        for (at, position) in placement.shifted {
            let mut other = Task::clone(&column[at]);
            other.fields.position = position;
            write(board, locked, &other)?;
        }
        task.fields.position = placement.position;
    }
    write(board, locked, &task)
}

fn write(board: &Board, locked: &LockedStore, task: &Task) -> ServiceResult<()> {
    locked.save_task(&board.project, task)?;
    lock_mutex(&board.task_cache).forget(&task.id);
    Ok(())
}

/// Removes the task's file. Its branch and worktree may hold work, so they stay.
pub fn delete(board: &Board, id: &str) -> ServiceResult<String> {
    let task = get(board, id)?;
    let _lock = task_lock::acquire(board, id, "deleted")?;
    let loops = loops::index(board)?;
    let latest = loops.latest_of(id);
    let latest = latest.as_deref();
    if let Some(unfinished) = latest.filter(|it| !it.status.is_finished()) {
        let message = format!(
            "this task's loop {} is {}",
            unfinished.id,
            unfinished.status.label()
        );
        return Err(Error::refused(message, "Stop or cancel it first.").into());
    }
    LockedStore::create(&board.project)?.remove_task(&board.project, id)?;
    let kept = latest
        .and_then(|it| it.worktree.as_ref())
        .filter(|it| git::branches::exists(&board.project.root, &it.branch))
        .map(|it| format!(" Its branch {} stays.", it.branch));
    Ok(format!(
        "deleted \"{}\".{}",
        words::one_line(&task.fields.title, 80),
        kept.unwrap_or_default()
    ))
}
