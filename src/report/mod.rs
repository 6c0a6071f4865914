//! What people read about a loop.

mod advice;
mod history;
pub mod left_out;
pub mod misfit;
mod overview;
pub mod table;

#[cfg(feature = "board")]
pub use overview::describe;

use self::advice::decide;
pub use self::advice::{next, raise_limit, resume_command, revive};
pub use self::history::History;
pub use self::overview::Overview;
use self::table::{about, limits};
use crate::engine::{Loop, Status, WaitReason, struggle};
use crate::loops::{Caller, StoredLoop};
use crate::store::context;

/// The one line after each turn: the iteration, and why the loop goes on or ended.
pub fn line(caller: &Caller, stored: &StoredLoop) -> String {
    let state = &stored.state;
    let (position, reason) = (state.position(), &state.reason);
    let line = match (state.status, &state.runtime.awaited) {
        (Status::Running, _) => {
            let struggle = struggle::struggle_sign(state)
                .map(|sign| format!("Struggling: {sign}."))
                .unwrap_or_default();
            format!("Ralph: on to {position}. {reason} {struggle}")
        }
        (Status::Waiting, Some(WaitReason::Approval { .. })) => {
            format!(
                "Ralph: waiting after {position}. {reason} {}",
                decide(caller)
            )
        }
        (Status::Paused, _) => {
            format!(
                "Ralph: paused at {position}. {reason} {} goes on.",
                raise_limit(caller, stored)
            )
        }
        (Status::LimitReached, _) => {
            format!(
                "Ralph: limit reached at {position}, not done. {reason} {} goes on.",
                raise_limit(caller, stored)
            )
        }
        (Status::Completed, _) if pending_context(stored).is_some() => {
            format!("Ralph: completed at {position}. {reason} Your context came too late to go in.")
        }
        (status, _) => format!("Ralph: {} at {position}. {reason}", status.label()),
    };
    line.trim_end().to_owned()
}

fn pending_context(stored: &StoredLoop) -> Option<String> {
    context::pending(&stored.dir, &stored.state)
        .ok()
        .flatten()
        .map(|(text, _)| text)
}

pub fn started(caller: &Caller, stored: &StoredLoop, notes: &[String]) -> String {
    let mut rows = about(stored, usize::MAX);
    rows.extend([
        ("Limit", limits(&stored.state)),
        ("State", stored.show_own(&stored.dir.state())),
        ("Next", next(caller, stored)),
    ]);
    let table = table(&format!("Ralph: loop {} started.", stored.state.id), &rows);
    [&[table], notes].concat().join("\n")
}

pub fn resumed(caller: &Caller, stored: &StoredLoop) -> String {
    let Loop {
        id, status, reason, ..
    } = &stored.state;
    let heading = match (&caller.session, status) {
        (_, Status::Waiting) => format!("Ralph: loop {id} resumed, and waits again. {reason}"),
        (Some(_), _) => format!("Ralph: loop {id} resumed at {}.", stored.state.position()),
        (None, _) if stored.has_session() && !stored.lacks_waiter() => {
            format!("Ralph: loop {id} resumed.")
        }
        (None, _) => format!("Ralph: loop {id} resumed. {}", next(caller, stored)),
    };
    table(&heading, &about(stored, usize::MAX))
}

/// What becomes of a loop whose request has just been decided.
pub fn sequel(caller: &Caller, stored: &StoredLoop) -> String {
    match stored.state.status {
        Status::Completed | Status::Cancelled => String::new(),
        Status::Running | Status::Waiting if stored.has_session() && !stored.lacks_waiter() => {
            format!("Loop {} goes on.", stored.state.id)
        }
        status => format!(
            "Loop {} is {}, and hears of it when it goes on. {}",
            stored.state.id,
            status.label(),
            revive(caller, stored)
        ),
    }
}

pub fn table(heading: &str, rows: &[(&str, String)]) -> String {
    let rows = rows
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(label, value)| format!("  {label:<10} {value}"));
    std::iter::once(heading.to_owned())
        .chain(rows)
        .collect::<Vec<_>>()
        .join("\n")
}
