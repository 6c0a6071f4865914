//! What to type next.

use crate::engine::{Loop, Status, WaitReason};
use crate::loops::{Caller, StoredLoop};
use crate::sys::clock::now;

pub fn next(caller: &Caller, stored: &StoredLoop) -> String {
    let state = &stored.state;
    let id = format!(" {}", state.id);
    let [cancel, resume, pause] =
        ["cancel", "resume", "pause"].map(|name| caller.command(name) + &id);
    // From a terminal, resuming needs a waiter in the session to take it up.
    let resume = if state.runtime.run.is_some() {
        resume_command(caller, stored) + &id
    } else if caller.session.is_none() && stored.lacks_waiter() {
        format!("In Claude Code, /ralph-resume{id}")
    } else {
        resume
    };
    match (state.status, &state.runtime.awaited) {
        (Status::Completed | Status::Cancelled, _) => String::new(),
        (Status::LimitReached, _) => format!("{} goes on.", raise_limit(caller, stored)),
        (Status::Error, _) => format!("{resume} tries again."),
        (Status::Paused, _) => format!(
            "{resume}{} goes on; {cancel} ends it.",
            higher_limits(state)
        ),
        (Status::Waiting, Some(WaitReason::Approval { .. } | WaitReason::Api { .. }))
            if stored.has_session() && stored.lacks_waiter() =>
        {
            format!("Nothing is left to wake it. {resume} goes on.")
        }
        (_, Some(WaitReason::Approval { .. }))
            if stored.has_session() || state.started_by_watch() =>
        {
            decide(caller)
        }
        _ if !stored.has_session() && state.runtime.run.is_some() => revive(caller, stored),
        _ if !stored.has_session() => {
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

/// The command that lets the loop go on. It has the id, so it still works once the loop is archived.
pub fn raise_limit(caller: &Caller, stored: &StoredLoop) -> String {
    format!(
        "{} {}{}",
        resume_command(caller, stored),
        stored.state.id,
        higher_limits(&stored.state)
    )
}

pub fn resume_command(caller: &Caller, stored: &StoredLoop) -> String {
    match stored.state.runtime.run {
        None if !caller.is_runner() => caller.command("resume"),
        Some(_) if !stored.needs_new_runner() => "ralph resume".to_owned(),
        _ => "ralph run --resume".to_owned(),
    }
}

/// The flags that double each limit that the loop has reached.
fn higher_limits(state: &Loop) -> String {
    let doubled = |budget: Option<u64>, used: u64| {
        budget
            .filter(|&it| used >= it)
            .map(|_| used.saturating_mul(2))
    };
    let flags = [
        doubled(state.limit().map(u64::from), state.turns_ended().into())
            .map(|it| format!(" --max-iterations {it}")),
        doubled(state.time_budget(), state.worked(now()))
            .map(|it| format!(" --max-time {}m", it.div_ceil(60))),
        doubled(state.token_budget(), state.runtime.tokens)
            .map(|it| format!(" --max-tokens {}k", it.div_ceil(1000))),
        state
            .cost_budget()
            .filter(|&it| state.runtime.cost >= it)
            .map(|_| format!(" --max-cost {:.2}", (state.runtime.cost * 2.0).max(0.01))),
    ];
    flags.into_iter().flatten().collect()
}

/// How to get a loop going that nothing drives.
pub fn revive(caller: &Caller, stored: &StoredLoop) -> String {
    let id = &stored.state.id;
    if stored.state.started_by_watch() && stored.state.status.is_going() {
        return "ralph watch takes it up.".to_owned();
    }
    let resume = match stored.state.runtime.run {
        Some(_) => resume_command(caller, stored),
        None => "In Claude Code, /ralph-resume".to_owned(),
    };
    format!(
        "{resume} {id} goes on with it; {} {id} ends it.",
        caller.command("cancel")
    )
}
