//! Pausing, resuming and cancelling a loop from the panel, and giving it context.

use crate::args::{CancelArgs, ContextArgs, ResumeArgs, Target};
use crate::board::services::names::worktree_of;
use crate::board::services::wording::without_speaker;
use crate::board::services::{Board, ServiceResult, launch, loops, tasks};
use crate::control;
use crate::control::Outcome;
use crate::engine::Status;
use crate::error::Error;
use crate::loops::StoredLoop;
use crate::report::advice;

fn target(board: &Board, id: &str) -> Target {
    Target {
        id: Some(id.to_owned()),
        folder: board.folder(),
    }
}

/// Loads a loop, and refuses if its status does not allow the action. The commands treat an ended
/// loop as nothing to do, but a client of the API needs an error.
fn find_steerable(
    board: &Board,
    id: &str,
    allows: fn(Status) -> bool,
    verb: &str,
) -> ServiceResult<StoredLoop> {
    let (summary, stored) = loops::load(board, id)?;
    if allows(summary.status) {
        return Ok(stored);
    }
    let label = summary.status.label();
    Err(Error::refused(
        format!("cannot {verb} loop {id}"),
        format!("Its status is: {label}."),
    )
    .into())
}

pub fn pause(board: &Board, id: &str) -> ServiceResult<String> {
    let stored = find_steerable(board, id, |status| !status.is_finished(), "pause")?;
    let for_terminal = format!(
        " {} {id} goes on.",
        advice::resume_command(&board.caller, &stored.state)
    );
    Ok(
        without_speaker(&control::pause(&board.caller, &target(board, id))?)
            .replace(&for_terminal, ""),
    )
}

pub fn cancel(board: &Board, id: &str) -> ServiceResult<String> {
    find_steerable(board, id, |status| !status.is_finished(), "cancel")?;
    Ok(without_speaker(&control::cancel(
        &board.caller,
        &CancelArgs {
            target: target(board, id),
            all: false,
        },
    )?))
}

/// Resumes a loop, and starts a new runner if its runner is gone. A run that belongs to a task also
/// gets the board's agent flags, which may allow a tool that was denied before.
pub fn resume(board: &Board, id: &str, limit: Option<u32>) -> ServiceResult<String> {
    let stored = find_steerable(board, id, Status::can_resume, "resume")?;
    if stored.state.needs_new_runner() {
        let mut command = launch::command(board, "run");
        command
            .arg(format!("--resume={id}"))
            .args(limit.map(|it| format!("--max-iterations={it}")));
        let name = stored.state.worktree().map(|worktree| &worktree.name);
        if tasks::list(board)?
            .tasks
            .iter()
            .any(|task| name == Some(&worktree_of(&task.id)))
        {
            command.args(&board.agent_flags);
        }
        let started = launch::detach(&mut command)?;
        return Ok(without_speaker(&Outcome::notice(
            started["text"].as_str().unwrap_or_default(),
        )));
    }
    let mut args = ResumeArgs {
        target: target(board, id),
        ..ResumeArgs::default()
    };
    args.limits.max_iterations = limit;
    Ok(without_speaker(&control::resume(&board.caller, &args)?))
}

/// Adds context for the loop's next prompt. `None` clears the pending context.
pub fn set_context(board: &Board, id: &str, text: Option<String>) -> ServiceResult<String> {
    find_steerable(board, id, Status::can_resume, "give context to")?;
    if text.as_ref().is_some_and(|text| text.trim().is_empty()) {
        return Err(
            Error::usage("the context is empty", "Write what the agent should know.").into(),
        );
    }

    let args = ContextArgs {
        clear: text.is_none(),
        text: Vec::from_iter(text),
        id: Some(id.to_owned()),
        folder: board.folder(),
    };
    Ok(without_speaker(&control::context(&board.caller, &args)?))
}
