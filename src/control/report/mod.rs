//! What people read about a loop.

mod advice;
mod history;
mod overview;
mod terms;

pub use history::History;
pub use overview::Overview;
#[cfg(feature = "board")]
pub(super) use overview::describe;

use self::advice::decide;
pub(super) use self::advice::{next, raise_limit, resume_command, revive};
use self::terms::{about, limits};
use super::Caller;
use super::held::Held;
use crate::engine::{Awaited, Loop, Status};
use crate::store::context;

/// The one line after each turn: the iteration, and why the loop goes on or ended.
pub(super) fn line(caller: &Caller, held: &Held) -> String {
    let state = &held.state;
    let (position, reason) = (state.position(), &state.reason);
    let line = match (state.status, &state.own.awaited) {
        (Status::Running, _) => {
            let struggle =
                state.struggle_sign().map(|sign| format!("Struggling: {sign}.")).unwrap_or_default();
            format!("Ralph: on to {position}. {reason} {struggle}")
        }
        (Status::Waiting, Some(Awaited::Approval { .. })) => {
            format!("Ralph: waiting after {position}. {reason} {}", decide(caller))
        }
        (Status::Paused, _) => {
            format!("Ralph: paused at {position}. {reason} {} goes on.", raise_limit(caller, held))
        }
        (Status::LimitReached, _) => {
            format!(
                "Ralph: limit reached at {position}, not done. {reason} {} goes on.",
                raise_limit(caller, held)
            )
        }
        (Status::Completed, _) if pending_context(held).is_some() => {
            format!("Ralph: completed at {position}. {reason} Your context came too late to go in.")
        }
        (status, _) => format!("Ralph: {} at {position}. {reason}", status.label()),
    };
    line.trim_end().to_owned()
}

fn pending_context(held: &Held) -> Option<String> {
    context::pending(&held.slot, &held.state).ok().flatten().map(|(text, _)| text)
}

pub(super) fn started(caller: &Caller, held: &Held, notes: &[String]) -> String {
    let mut rows = about(held, usize::MAX);
    rows.extend([
        ("Limit", limits(&held.state)),
        ("State", held.show_own(&held.slot.state())),
        ("Next", next(caller, held)),
    ]);
    let table = table(&format!("Ralph: loop {} started.", held.state.id), &rows);
    [&[table], notes].concat().join("\n")
}

pub(super) fn resumed(caller: &Caller, held: &Held) -> String {
    let Loop { id, status, reason, .. } = &held.state;
    let heading = match (&caller.session, status) {
        (_, Status::Waiting) => format!("Ralph: loop {id} resumed, and waits again. {reason}"),
        (Some(_), _) => format!("Ralph: loop {id} resumed at {}.", held.state.position()),
        (None, _) if held.has_session() && !held.is_unwatched() => format!("Ralph: loop {id} resumed."),
        (None, _) => format!("Ralph: loop {id} resumed. {}", next(caller, held)),
    };
    table(&heading, &about(held, usize::MAX))
}

/// What becomes of a loop whose request has just been decided.
pub(super) fn sequel(caller: &Caller, held: &Held) -> String {
    match held.state.status {
        Status::Completed | Status::Cancelled => String::new(),
        Status::Running | Status::Waiting if held.has_session() && !held.is_unwatched() => {
            format!("Loop {} goes on.", held.state.id)
        }
        status => format!(
            "Loop {} is {}, and hears of it when it goes on. {}",
            held.state.id,
            status.label(),
            revive(caller, held)
        ),
    }
}

pub(super) fn table(heading: &str, rows: &[(&str, String)]) -> String {
    let rows = rows
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(label, value)| format!("  {label:<10} {value}"));
    std::iter::once(heading.to_owned()).chain(rows).collect::<Vec<_>>().join("\n")
}
