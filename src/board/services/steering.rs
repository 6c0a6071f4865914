//! Pausing, resuming and cancelling a loop from the page, giving it context, and steering its
//! stories.

use serde::Deserialize;

use crate::args::{CancelArgs, ContextArgs, LimitArgs, ResumeArgs, StoryAction, StoryArgs, Target};
use crate::board::services::names::worktree_of;
use crate::board::services::wording::without_speaker;
use crate::board::services::{
    Board, ServiceError, ServiceResult, launch, loops, sentence, stories, summary, task_lock, tasks,
};
use crate::control;
use crate::control::Outcome;
use crate::engine::{Status, lenient, resume};
use crate::error::Error;
use crate::loops::StoredLoop;
use crate::report::advice;
use crate::sys::clock::now;

/// The new limits of a resume, each as a number or as text that its flag would take.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Resumption {
    max_iterations: Option<u32>,
    #[serde(deserialize_with = "lenient::seconds")]
    max_time: Option<u64>,
    #[serde(deserialize_with = "lenient::amount")]
    max_tokens: Option<u64>,
    #[serde(deserialize_with = "lenient::dollars")]
    max_cost: Option<f64>,
    state_revision: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoryChange {
    /// The story's key.
    story: String,
    #[serde(default)]
    note: String,
    revision: Option<String>,
    /// Also resume the loop, if it has stopped and its limits allow another turn.
    #[serde(default)]
    resume: bool,
}

fn target(board: &Board, id: &str) -> Target {
    Target {
        id: Some(id.to_owned()),
        folder: board.folder(),
    }
}

/// Loads a loop, and refuses if its status does not allow the action. The commands treat an ended
/// loop as nothing to do, but a client of the API needs an error. `seen` is the `state_revision`
/// that the client showed.
fn find_steerable(
    board: &Board,
    id: &str,
    seen: Option<&str>,
    allows: fn(Status) -> bool,
    verb: &str,
) -> ServiceResult<StoredLoop> {
    let (summary, stored) = loops::load(board, id)?;
    let is_stale = seen.is_some_and(|seen| seen != summary::state_revision(&stored.state));
    let why = match allows(summary.status) {
        true if !is_stale => return Ok(stored),
        true => "It has changed since you saw it. Its status is",
        false => "Its status is",
    };
    let hint = format!("{why}: {}.", summary.status.label());
    Err(Error::refused(format!("cannot {verb} loop {id}"), hint).into())
}

pub fn pause(board: &Board, id: &str, seen: Option<&str>) -> ServiceResult<String> {
    let stored = find_steerable(board, id, seen, |status| !status.is_finished(), "pause")?;
    let for_terminal = format!(
        " {} {id} goes on.",
        advice::resume_command(&board.caller, &stored.state)
    );
    Ok(
        without_speaker(&control::pause(&board.caller, &target(board, id))?)
            .replace(&for_terminal, ""),
    )
}

pub fn cancel(board: &Board, id: &str, seen: Option<&str>) -> ServiceResult<String> {
    find_steerable(board, id, seen, |status| !status.is_finished(), "cancel")?;
    Ok(without_speaker(&control::cancel(
        &board.caller,
        &CancelArgs {
            target: target(board, id),
            all: false,
        },
    )?))
}

pub fn resume(board: &Board, id: &str, terms: &Resumption) -> ServiceResult<String> {
    let _lock = task_lock::acquire_for_loop(board, id)?;
    let seen = terms.state_revision.as_deref();
    let stored = find_steerable(board, id, seen, Status::can_resume, "resume")?;
    set_going(board, &stored, terms)
}

/// Resumes a loop, and starts a new runner if the loop has none. A watcher's loop goes back to its
/// watcher while that is running, so that the vault never has two agents.
fn set_going(board: &Board, stored: &StoredLoop, terms: &Resumption) -> ServiceResult<String> {
    let state = &stored.state;
    let lacks_runner = if state.started_by_watch() {
        !stored.has_watcher()
    } else {
        state.needs_new_runner()
    };
    if lacks_runner {
        return start_runner(board, stored, terms);
    }
    if terms.max_cost.is_some() && state.cost_budget().is_none() {
        let message = format!("loop {} has no budget of cost to raise", state.id);
        return Err(Error::usage(message, "Only a run that was given --max-cost has one.").into());
    }
    let args = ResumeArgs {
        target: target(board, &state.id),
        limits: LimitArgs {
            max_iterations: terms.max_iterations,
            max_time: terms.max_time,
            max_tokens: terms.max_tokens,
            ..LimitArgs::default()
        },
        max_cost: terms.max_cost,
        ..ResumeArgs::default()
    };
    Ok(without_speaker(&control::resume(&board.caller, &args)?))
}

/// A run that belongs to a task also gets the board's agent flags, which may allow a tool that was
/// denied before. The board's budget of cost is only for new runs.
fn start_runner(board: &Board, stored: &StoredLoop, terms: &Resumption) -> ServiceResult<String> {
    let limits = [
        (terms.max_iterations).map(|it| format!("--max-iterations={it}")),
        terms.max_time.map(|it| format!("--max-time={it}")),
        terms.max_tokens.map(|it| format!("--max-tokens={it}")),
        terms.max_cost.map(|it| format!("--max-cost={it}")),
    ];
    let mut command = launch::command(board, "run");
    command.arg(format!("--resume={}", stored.state.id));
    command.args(limits.into_iter().flatten());
    let name = stored.state.worktree().map(|worktree| &worktree.name);
    let tasks = tasks::list(board)?.tasks;
    if tasks
        .iter()
        .any(|task| name == Some(&worktree_of(&task.id)))
    {
        let flags = &board.agent_flags;
        let (own, passed_on) = flags.split_at(flags.iter().take_while(|it| *it != "--").count());
        command.args(own.iter().filter(|flag| !flag.starts_with("--max-cost=")));
        command.args(passed_on);
    }
    let started = launch::detach(&mut command)?;
    let notice = Outcome::notice(started["text"].as_str().unwrap_or_default());
    Ok(without_speaker(&notice))
}

/// Skips, reopens or drops a story. With a `revision`, a story that has changed since is refused.
pub fn change_story(
    board: &Board,
    id: &str,
    action: StoryAction,
    change: StoryChange,
) -> ServiceResult<String> {
    let _lock = task_lock::acquire_for_loop(board, id)?;
    let (_, stored) = loops::load(board, id)?;
    let stories = stories::list(&stored);
    let story = (stories.iter().find(|story| story["key"] == change.story))
        .ok_or_else(|| ServiceError::unknown("story", &change.story))?;
    if change
        .revision
        .is_some_and(|seen| story["revision"] != seen)
    {
        let cause = "the story has changed since you saw it";
        return Err(Error::refused(cause, "Nothing was changed. Look at it again.").into());
    }
    let args = StoryArgs {
        action,
        story: change.story,
        note: vec![change.note],
        id: Some(id.to_owned()),
        folder: board.folder(),
    };
    let (stored, said) = control::change_story(&board.caller, &args)?;
    let state = &stored.state;
    if !change.resume || state.status.is_going() || !state.status.can_resume() {
        return Ok(said);
    }
    let sequel = match resume::exhausted(state, now()) {
        Some(exhausted) => format!("The loop {exhausted}, so resume it with more."),
        None => match set_going(board, &stored, &Resumption::default()) {
            Ok(resumed) => sentence(&resumed),
            Err(error) => format!("The loop was not resumed: {error}"),
        },
    };
    Ok(format!("{said} {sequel}"))
}

/// Adds context for the loop's next prompt. `None` clears the pending context.
pub fn set_context(
    board: &Board,
    id: &str,
    text: Option<String>,
    seen: Option<&str>,
) -> ServiceResult<String> {
    find_steerable(board, id, seen, Status::can_resume, "give context to")?;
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
