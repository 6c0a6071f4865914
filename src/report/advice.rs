//! What to type next.

use crate::engine::resume::Obstacle;
use crate::engine::{Loop, Status, WaitReason, limits};
use crate::error::Error;
use crate::loops::{Caller, StoredLoop};
use crate::sys::clock::now;

pub fn next(caller: &Caller, stored: &StoredLoop) -> String {
    let state = &stored.state;
    let id = format!(" {}", state.id);
    let [cancel, resume, pause] =
        ["cancel", "resume", "pause"].map(|name| caller.command(name) + &id);
    // From a terminal, resuming needs a waiter in the session to take it up.
    let resume = if state.runtime.run.is_some() {
        resume_command(caller, &stored.state) + &id
    } else if caller.is_terminal() && stored.lacks_waiter() {
        format!("In Claude Code, /ralph-resume{id}")
    } else {
        resume
    };
    match (state.status, &state.runtime.awaited) {
        (Status::Completed | Status::Cancelled, _) => String::new(),
        (Status::LimitReached | Status::Error, _)
            if state.worktree().is_some_and(|it| !it.path.is_dir()) =>
        {
            "Its worktree is gone, so only a new run can go on with the work.".to_owned()
        }
        (Status::LimitReached, _) => format!("{} goes on.", raise_limit(caller, &stored.state)),
        (Status::Error, _) => format!("{resume} tries again."),
        (Status::Paused, _) => format!(
            "{resume}{} goes on; {cancel} ends it.",
            limits::raising_flags(state, now())
        ),
        (Status::Waiting, Some(WaitReason::Approval { .. } | WaitReason::Api { .. }))
            if stored.state.has_session() && stored.lacks_waiter() =>
        {
            format!("Nothing is left to wake it. {resume} goes on.")
        }
        (_, Some(WaitReason::Approval { .. }))
            if stored.state.has_session() || state.started_by_watch() =>
        {
            decide(caller)
        }
        _ if !stored.state.has_session() && state.runtime.run.is_some() => {
            revive(caller, &stored.state)
        }
        _ if !stored.state.has_session() => {
            format!(
                "The next Claude Code session started here claims it; in an open one, type /ralph-resume{id}."
            )
        }
        (Status::Running, _) if stored.lacks_waiter() => {
            format!("It goes on when its session next stops, or at /ralph-resume{id} there.")
        }
        _ => format!("{pause} holds it; {cancel} stops it."),
    }
}

pub fn decide(caller: &Caller) -> String {
    format!(
        "{} or {}, or move the file.",
        caller.command("approve"),
        caller.command("reject")
    )
}

/// The command that lets the loop go on. It has the id, so it still works once the loop is
/// archived.
pub fn raise_limit(caller: &Caller, state: &Loop) -> String {
    format!(
        "{} {}{}",
        resume_command(caller, state),
        state.id,
        limits::raising_flags(state, now())
    )
}

pub fn resume_command(caller: &Caller, state: &Loop) -> String {
    match state.runtime.run {
        None if !caller.is_runner() => caller.command("resume"),
        Some(_) if !state.needs_new_runner() => "ralph resume".to_owned(),
        _ => "ralph run --resume".to_owned(),
    }
}

/// Why the caller cannot resume the loop, and what to do in place of that.
pub fn refusal(caller: &Caller, state: &Loop, obstacle: Obstacle) -> Error {
    let id = &state.id;
    let another = format!("{} starts another.", caller.command("start"));
    let flags = limits::raising_flags(state, now());
    let by_runner = format!("In a terminal, ralph run --resume {id}{flags} goes on with it.");
    let (why, hint) = match obstacle {
        Obstacle::Completed => ("is complete", another),
        Obstacle::Cancelled => ("was cancelled", another),
        Obstacle::HasRunner => (
            "has a runner",
            format!(
                "In a terminal, ralph follow {id} shows it, and ralph resume {id} ends a pause."
            ),
        ),
        Obstacle::InOtherSession => ("is running in another session", another),
        Obstacle::NeedsRunner => ("has no runner", by_runner),
        Obstacle::InWorktree => ("works in a worktree", by_runner),
    };
    Error::refused(format!("loop {id} {why}"), hint)
}

/// How to get a loop going that nothing drives.
pub fn revive(caller: &Caller, state: &Loop) -> String {
    let id = &state.id;
    if state.started_by_watch() && state.status.is_going() {
        return "ralph watch takes it up.".to_owned();
    }
    let resume = match state.runtime.run {
        Some(_) => resume_command(caller, state),
        None => "In Claude Code, /ralph-resume".to_owned(),
    };
    let flags = if state.status.is_going() {
        String::new()
    } else {
        limits::raising_flags(state, now())
    };
    if state.status.is_finished() {
        return format!("{resume} {id}{flags} goes on with it.");
    }
    format!(
        "{resume} {id}{flags} goes on with it; {} {id} ends it.",
        caller.command("cancel")
    )
}
