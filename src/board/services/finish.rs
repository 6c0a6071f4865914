//! Merging a task, opening its pull request, and discarding its work.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::board::services::tasks::TaskEdit;
use crate::board::services::{Board, ServiceResult, loops, sentence, task_lock, tasks};
use crate::control::finish;
use crate::control::finish::{Merge, Preview};
use crate::engine::branch::short_id;
use crate::error::Error;
use crate::git::GitPath;
use crate::store::board::Column;
use crate::text::words;

/// The most entries of one list that a preview gives. It also gives each list's length.
const MOST_LISTED: usize = 200;

/// Calls `action` with the task and its latest loop.
fn with_task<T>(
    board: &Board,
    id: &str,
    action: impl FnOnce(finish::Task) -> crate::error::Result<T>,
) -> ServiceResult<T> {
    let task = tasks::get(board, id)?;
    let latest = loops::index(board)?.latest_of(id).map(|it| it.id.clone());
    let latest = latest.ok_or_else(|| {
        Error::refused("this task has no work yet", "Starting it makes a branch.")
    })?;
    let (_, stored) = loops::load(board, &latest)?;
    Ok(action(finish::Task {
        title: &words::one_line(&task.fields.title, 200),
        stored: &stored,
        flags: &board.checks.for_merge(),
    })?)
}

/// What each of the three actions would do.
pub fn preview(board: &Board, id: &str) -> ServiceResult<Value> {
    task_lock::ensure_free(board, id)?;
    with_task(board, id, |task| describe(&Preview::read(task)?))
}

fn describe(preview: &Preview) -> crate::error::Result<Value> {
    fn list(entries: impl ExactSizeIterator<Item = Value>) -> Value {
        json!({"total": entries.len(), "first": entries.take(MOST_LISTED).collect::<Value>()})
    }
    let (work, stored) = (&preview.work, preview.task.stored);
    let uncommitted: HashSet<&GitPath> = work.uncommitted(|_| true).collect();
    let commits = work.commits.iter().map(|commit| {
        json!({"id": short_id(&commit.id), "subject": words::one_line(&commit.subject, 200)})
    });
    let files = work.files.iter().map(|file| {
        let change = match (&file.old, &file.new) {
            (None, _) => "added",
            (_, None) => "deleted",
            _ => "modified",
        };
        json!({"path": file.path.name(), "change": change, "committed": !uncommitted.contains(&file.path)})
    });
    let left_out = work
        .left_out
        .iter()
        .map(|(path, why)| json!({"path": path.name(), "why": why}));
    let stranded = work.stranded.iter().map(|path| path.name().into());
    let main = stored.project.working_in(None);
    // Ralph's own folders are in every worktree, and would hide the entries that matter.
    let mut ignored = work.status.ignored.clone();
    ignored.retain(|name| {
        let path = work.checkout.join(name);
        !path.starts_with(&main.ralph_dir) && !path.starts_with(main.playbook())
    });
    let said = |obstacle: Option<(String, String)>| {
        obstacle.map(|(cause, hint)| format!("{}. {hint}", sentence(&cause)))
    };
    Ok(json!({
        "revision": preview.revision(),
        "title": preview.task.title,
        "loop_id": stored.state.id,
        "branch": work.branch,
        "tip": work.tip,
        "worktree": work.root.as_ref().map(|root| root.to_string_lossy()),
        "target": preview.target.branch,
        "remote": preview.remote,
        "draft": preview.is_draft(),
        "commits": list(commits),
        "files": list(files),
        "uncommitted": work.files.iter().filter(|it| uncommitted.contains(&it.path)).count(),
        "left_out": list(left_out),
        "stranded": list(stranded),
        "ignored": list(ignored.into_iter().map(Value::from)),
        "submodules": work.unshared_submodules,
        "verify": preview.terms.verify,
        "protect": preview.terms.protect,
        "setup": preview.terms.setup,
        "warnings": preview.warnings(),
        "obstacles": {
            "merge": said(preview.merge_obstacle()?),
            "pull_request": said(preview.pull_request_obstacle()),
            "discard": said(preview.discard_obstacle()?),
        },
    }))
}

/// Records an action in the task's file. The action has happened by now, so a failure is only added
/// to its `message`.
fn record(board: &Board, id: &str, edit: &TaskEdit, message: String) -> String {
    match tasks::edit(board, id, edit) {
        Ok(()) => message,
        Err(error) => format!("{message} The task's file was not updated: {error}"),
    }
}

/// Merges the task, and moves it to Done.
pub fn merge(board: &Board, id: &str, revision: &str) -> ServiceResult<Merge> {
    let _lock = task_lock::acquire(board, id, "merged")?;
    let (loop_id, outcome) = with_task(board, id, |task| {
        Ok((task.stored.state.id.clone(), finish::merge(task, revision)?))
    })?;
    let Merge::Landed { commit, message } = outcome else {
        return Ok(outcome);
    };
    let edit = TaskEdit {
        status: Some(Column::Done),
        merged_loop: Some(loop_id),
        ..TaskEdit::default()
    };
    let message = record(board, id, &edit, message);
    Ok(Merge::Landed { commit, message })
}

/// Returns a message, and the pull request's address.
pub fn open_pull_request(
    board: &Board,
    id: &str,
    revision: &str,
) -> ServiceResult<(String, String)> {
    let _lock = task_lock::acquire(board, id, "pushed")?;
    let published = with_task(board, id, |task| finish::open_pull_request(task, revision))?;
    let edit = TaskEdit {
        pull_request: Some(published.url.clone()),
        ..TaskEdit::default()
    };
    Ok((record(board, id, &edit, published.said), published.url))
}

/// Discards the task's work. The task goes back to Todo, unless it is in Done.
pub fn discard(board: &Board, id: &str, revision: &str) -> ServiceResult<String> {
    let _lock = task_lock::acquire(board, id, "discarded")?;
    let fields = tasks::get(board, id)?.fields.clone();
    let (loop_id, message) = with_task(board, id, |task| {
        Ok((
            task.stored.state.id.clone(),
            finish::discard(task, revision)?,
        ))
    })?;
    // What a merge left in the worktree can be discarded, and the task is still a merged one.
    if fields.merged_loop.as_ref() == Some(&loop_id) {
        return Ok(message);
    }
    let edit = TaskEdit {
        status: (fields.status != Column::Done).then_some(Column::Todo),
        discarded_loop: Some(loop_id),
        ..TaskEdit::default()
    };
    Ok(record(board, id, &edit, message))
}
