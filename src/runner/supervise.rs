//! One loop, from its first prompt until the runner lets go of it.

use serde_json::json;

use super::agent::{self, Launcher};
use super::view::{Gauge, View};
use super::{Exit, process};
use crate::control::run::{Drive, Next};
use crate::control::{Outcome, now};
use crate::engine::{Awaited, Event, Loop, Status, words};
use crate::error::Result;
use crate::sys::{job, signal};

/// A `--once` sits out an API wait of up to this many seconds.
const SHORT_WAIT: i64 = 60;
const RESTORED: &str = "Ralph: its folder was removed in this turn. The loop's own files are restored; \
                        the logs and the archive are lost.";

/// Which waits the runner stays for.
#[derive(Clone, Copy, PartialEq)]
pub enum Stay {
    Always,
    /// Other tasks can go ahead of a person's decision, but not of the API.
    ForApi,
    Briefly,
}

pub fn supervise(mut drive: Drive, begun: Outcome, view: &View, stay: Stay) -> Exit {
    job::hold_on_ctrl_z();
    let went = introduce(&drive, &begun.notice, view).and_then(|()| go(&mut drive, begun.prompt, view, stay));
    let is_watched = drive.state().is_watched();
    let cancelled = if signal::was_interrupted() && !is_watched {
        drive.cancel("A person pressed Ctrl-C.")
    } else {
        Ok(())
    };
    if let Err(error) = went.and(cancelled) {
        drive.hold(&error);
        view.tell("error", &format!("Ralph: {}", error.render()));
    }
    let (state, summary) = drive.leave();
    let exit = match state.status {
        Status::Completed => Exit::Complete,
        Status::LimitReached => Exit::Limit,
        Status::Error => Exit::AgentFailed,
        Status::Cancelled => Exit::Cancelled,
        _ if signal::asked_to_end() => Exit::Cancelled,
        _ => Exit::NeedsPerson,
    };
    let mut standing = standing(&state);
    standing["exit_code"] = (exit as u8).into();
    view.set(Gauge::of(&state, None));
    view.emit("ended", &summary, standing);
    view.close();
    exit
}

fn introduce(drive: &Drive, notice: &str, view: &View) -> Result<()> {
    view.set(Gauge::of(drive.state(), drive.progress()));
    view.record_in(drive.logs().append_events()?);
    let notes = agent::notes(drive.agent()).into_iter().map(|note| format!("\nNote: {note}"));
    let text = notice.to_owned() + &notes.collect::<String>();
    view.emit(
        "started",
        &text,
        json!({"worktree": drive.state().worktree(), "logs": drive.logs().path().to_string_lossy()}),
    );
    view.leave_terminal();
    Ok(())
}

fn go(drive: &mut Drive, first: Option<String>, view: &View, stay: Stay) -> Result<()> {
    let mut launcher = Launcher::default();
    let mut next = first.map(Next::Turn);
    // A STOP ends the watcher, and leaves its loop to the next.
    let is_over =
        |drive: &Drive| signal::asked_to_end() || (drive.state().is_watched() && drive.is_asked_to_stop());
    while !is_over(drive) {
        let mut kind = "note";
        let (notice, then) = match next {
            None => drive.look()?,
            Some(Next::Leave) => break,
            Some(Next::Rest) if !stay.is_for(drive.state()) => break,
            Some(Next::Rest) => {
                view.tick();
                drive.rest();
                drive.look()?
            }
            Some(Next::Turn(prompt)) => {
                view.begin_iteration();
                drive.begin_turn();
                kind = "verdict";
                match process::take_turn(drive, &mut launcher, prompt, view)? {
                    Some(account) => drive.end_turn(&account, &|| view.tick_checking(account.usage))?,
                    None if signal::asked_to_end() => break,
                    None => drive.look()?,
                }
            }
        };
        if drive.take_restored() {
            view.record_in(drive.logs().append_events()?);
            view.tell("note", RESTORED);
        }
        if !notice.is_empty() {
            let (state, progress) = (drive.state(), drive.progress());
            let mut standing = standing(state);
            standing["progress"] = json!(progress.map(|it| json!({"done": it.done, "total": it.total})));

            // The turn's figures, for those who do not see the line below the output.
            let record = state
                .own
                .last_record
                .as_ref()
                .filter(|it| kind == "verdict" && Some(it.iteration) == view.iteration());
            view.emit(kind, &(notice + &record.map(figures).unwrap_or_default()), standing);
            view.set(Gauge::of(state, progress));
        }
        next = Some(then);
    }
    Ok(())
}

fn figures(record: &Event) -> String {
    let parts = [
        record.duration_ms.map(|ms| words::span(ms / 1000)),
        record.files_changed.map(|files| words::counted(files, "file") + " changed"),
        record.tokens.map(|tokens| words::count(tokens) + " tokens"),
        record.cost_usd.map(words::dollars),
    ];
    format!(" ({})", parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
}

impl Stay {
    fn is_for(self, state: &Loop) -> bool {
        match (self, &state.own.awaited) {
            (Self::Always, _) | (Self::ForApi, Some(Awaited::Api { .. })) => true,
            (Self::Briefly, Some(Awaited::Api { until, .. })) => (*until - now()).num_seconds() <= SHORT_WAIT,
            _ => state.status == Status::Running,
        }
    }
}

fn standing(state: &Loop) -> serde_json::Value {
    let until = match &state.own.awaited {
        Some(Awaited::Api { until, .. }) => Some(until),
        _ => None,
    };
    json!({
        "status": state.status,
        "reason": state.reason,
        "waiting_for": state.own.awaited.as_ref().map(Awaited::name),
        "waiting_until": until,
        "worked_seconds": state.worked(now()),
        "tokens": state.own.tokens,
        "cost_usd": state.own.cost,
    })
}
