//! One loop, from its first prompt until the runner lets go of it.

use serde_json::json;

use crate::agents;
use crate::agents::Launcher;
use crate::control::Outcome;
use crate::control::run::{Next, RunHandle};
use crate::engine::{Event, Loop, Status, WaitReason};
use crate::error::Result;
use crate::runner::view::{StatusLine, View};
use crate::runner::{Exit, process};
use crate::sys::clock::now;
use crate::sys::{job, signal};
use crate::text::words;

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

pub fn supervise(mut run: RunHandle, begun: Outcome, view: &View, stay: Stay) -> Exit {
    job::hold_on_ctrl_z();
    let went =
        introduce(&run, &begun.notice, view).and_then(|()| go(&mut run, begun.prompt, view, stay));
    let started_by_watch = run.state().started_by_watch();
    let cancelled = if signal::was_interrupted() && !started_by_watch {
        run.cancel("A person pressed Ctrl-C.")
    } else {
        Ok(())
    };
    if let Err(error) = went.and(cancelled) {
        run.hold(&error);
        view.tell("error", &format!("Ralph: {}", error.render()));
    }
    let (state, summary) = run.leave();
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
    view.set(StatusLine::of(&state, None));
    view.emit("ended", &summary, standing);
    view.close();
    exit
}

fn introduce(run: &RunHandle, notice: &str, view: &View) -> Result<()> {
    view.set(StatusLine::of(run.state(), run.progress()));
    view.record_in(run.logs().append_events()?);
    let notes = agents::notes(run.agent())
        .into_iter()
        .map(|note| format!("\nNote: {note}"));
    let text = notice.to_owned() + &notes.collect::<String>();
    view.emit(
        "started",
        &text,
        json!({"worktree": run.state().worktree(), "logs": run.logs().path().to_string_lossy()}),
    );
    view.leave_terminal();
    Ok(())
}

fn go(run: &mut RunHandle, first: Option<String>, view: &View, stay: Stay) -> Result<()> {
    let mut launcher = Launcher::default();
    let mut next = first.map(Next::Turn);
    // A STOP ends the watcher, and leaves its loop to the next.
    let is_over = |run: &RunHandle| {
        signal::asked_to_end() || (run.state().started_by_watch() && run.is_asked_to_stop())
    };
    while !is_over(run) {
        let mut kind = "note";
        let (notice, then) = match next {
            None => run.look()?,
            Some(Next::Leave) => break,
            Some(Next::Rest) if !stay.is_for(run.state()) => break,
            Some(Next::Rest) => {
                view.tick();
                run.rest();
                run.look()?
            }
            Some(Next::Turn(prompt)) => {
                view.begin_iteration();
                run.begin_turn();
                kind = "verdict";
                match process::take_turn(run, &mut launcher, prompt, view)? {
                    Some(report) => run.end_turn(&report, &|| view.tick_checking(report.usage))?,
                    None if signal::asked_to_end() => break,
                    None => run.look()?,
                }
            }
        };
        if run.take_restored() {
            view.record_in(run.logs().append_events()?);
            view.tell("note", RESTORED);
        }
        if !notice.is_empty() {
            let (state, progress) = (run.state(), run.progress());
            let mut standing = standing(state);
            standing["progress"] =
                json!(progress.map(|it| json!({"done": it.done, "total": it.total})));

            // The turn's figures, for those who do not see the line below the output.
            let record = state
                .runtime
                .last_record
                .as_ref()
                .filter(|it| kind == "verdict" && Some(it.iteration) == view.iteration());
            view.emit(
                kind,
                &(notice + &record.map(figures).unwrap_or_default()),
                standing,
            );
            view.set(StatusLine::of(state, progress));
        }
        next = Some(then);
    }
    Ok(())
}

fn figures(record: &Event) -> String {
    let parts = [
        record.duration_ms.map(|ms| words::span(ms / 1000)),
        record
            .files_changed
            .map(|files| words::counted(files, "file") + " changed"),
        record.tokens.map(|tokens| words::count(tokens) + " tokens"),
        record.cost_usd.map(words::dollars),
    ];
    format!(
        " ({})",
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    )
}

impl Stay {
    fn is_for(self, state: &Loop) -> bool {
        match (self, &state.runtime.awaited) {
            (Self::Always, _) | (Self::ForApi, Some(WaitReason::Api { .. })) => true,
            (Self::Briefly, Some(WaitReason::Api { until, .. })) => {
                (*until - now()).num_seconds() <= SHORT_WAIT
            }
            _ => state.status == Status::Running,
        }
    }
}

fn standing(state: &Loop) -> serde_json::Value {
    let until = match &state.runtime.awaited {
        Some(WaitReason::Api { until, .. }) => Some(until),
        _ => None,
    };
    json!({
        "status": state.status,
        "reason": state.reason,
        "waiting_for": state.runtime.awaited.as_ref().map(WaitReason::name),
        "waiting_until": until,
        "worked_seconds": state.worked(now()),
        "tokens": state.runtime.tokens,
        "cost_usd": state.runtime.cost,
    })
}
