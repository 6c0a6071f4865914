//! The lines and tables that an operation answers with.

use crate::engine::{Loop, Status, WaitReason, limits, struggle};
use crate::loops::{Caller, StoredLoop};
use crate::report::{advice, table};
use crate::store::context;
use crate::text::words;

/// The one line after each turn: the iteration, and why the loop goes on or ended.
pub fn line(caller: &Caller, stored: &StoredLoop) -> String {
    let state = &stored.state;
    let (position, reason) = (state.position(), &state.reason);
    let is_context_unheard = state.runtime.jobs.is_some() && !state.runtime.context.is_empty();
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
                advice::decide(caller)
            )
        }
        (Status::Paused, _) => {
            format!(
                "Ralph: paused at {position}. {reason} {} goes on.",
                advice::raise_limit(caller, &stored.state)
            )
        }
        (Status::LimitReached, _) => {
            format!(
                "Ralph: limit reached at {position}, not done. {reason} {} goes on.",
                advice::raise_limit(caller, &stored.state)
            )
        }
        (Status::Completed, _) if pending_context(stored).is_some() || is_context_unheard => {
            format!("Ralph: completed at {position}. {reason} Your context came too late to go in.")
        }
        (status, _) => format!("Ralph: {} at {position}. {reason}", status.label()),
    };
    let has_report = !state.status.is_going()
        && !state.runtime.stories.records.is_empty()
        && caller.session().is_some();
    if has_report {
        return format!(
            "{} {} shows what is proven.",
            line.trim_end(),
            caller.command("report")
        );
    }
    line.trim_end().to_owned()
}

pub fn pending_context(stored: &StoredLoop) -> Option<String> {
    context::pending(&stored.dir, &stored.state)
        .ok()
        .flatten()
        .map(|(text, _)| text)
}

pub fn started(caller: &Caller, stored: &StoredLoop, notes: &[String]) -> String {
    let mut rows = table::terms(stored, usize::MAX);
    rows.extend([
        ("Limit", limits::describe(&stored.state)),
        ("State", stored.show_own(&stored.dir.state())),
        ("Next", advice::next(caller, stored)),
    ]);
    let table = table::render(&format!("Ralph: loop {} started.", stored.state.id), &rows);
    [&[table], notes].concat().join("\n")
}

pub fn resumed(caller: &Caller, stored: &StoredLoop) -> String {
    let Loop {
        id, status, reason, ..
    } = &stored.state;
    let heading = match (&caller.driver, status) {
        (_, Status::Waiting) => format!("Ralph: loop {id} resumed, and waits again. {reason}"),
        (Some(_), _) => format!("Ralph: loop {id} resumed at {}.", stored.state.position()),
        (None, _) if stored.state.has_session() && !stored.lacks_waiter() => {
            format!("Ralph: loop {id} resumed.")
        }
        (None, _) => format!("Ralph: loop {id} resumed. {}", advice::next(caller, stored)),
    };
    table::render(&heading, &table::terms(stored, usize::MAX))
}

/// What becomes of a loop whose request has just been decided.
pub fn sequel(caller: &Caller, stored: &StoredLoop) -> String {
    match stored.state.status {
        Status::Completed | Status::Cancelled => String::new(),
        Status::Running | Status::Waiting
            if stored.state.has_session() && !stored.lacks_waiter() =>
        {
            format!("Loop {} goes on.", stored.state.id)
        }
        status => format!(
            "Loop {} is {}, and hears of it when it goes on. {}",
            stored.state.id,
            status.label(),
            advice::revive(caller, &stored.state)
        ),
    }
}

/// A session has claimed a loop that was left in a file. `notes` are further sentences.
pub fn claimed(stored: &StoredLoop, notes: &[String]) -> String {
    let (id, file) = (&stored.state.id, stored.project.show(&stored.dir.state()));
    let mut sentences = vec![format!(
        "Ralph: this session claimed loop {id} from {file}; /cancel-ralph {id} stops it."
    )];
    sentences.extend_from_slice(notes);
    let unconfirmed = stored
        .contract()
        .unwrap_or_default()
        .unconfirmed(&stored.state.verify);
    if !unconfirmed.is_empty() {
        sentences.push(format!(
            "It will not run {} from that file: only --verify on /ralph-resume can add a check.",
            words::commands(&unconfirmed)
        ));
    }
    sentences.join(" ")
}

pub fn setting_up(command: &str) -> String {
    format!("Ralph: running the set-up {}.", words::commands(&[command]))
}
