//! Driving one loop, from its first prompt until the loop ends or the runner leaves the loop.

use std::cell::Cell;

use serde_json::json;

use crate::agents;
use crate::agents::AgentCli;
use crate::control::Outcome;
use crate::control::run::{Next, RunHandle};
use crate::engine::{Loop, Status, Usage, WaitReason};
use crate::error::Result;
use crate::report;
use crate::runner::event::{RunEventKind, figures, status_details};
use crate::runner::exit::Exit;
use crate::runner::jobs;
use crate::runner::status_line::StatusLine;
use crate::runner::turn::take_turn;
use crate::runner::view::View;
use crate::sys::clock::now;
use crate::sys::{job, signal};
use crate::text::words;

/// The longest wait for the API that `Stay::Briefly` stays for, in seconds.
const SHORT_WAIT: i64 = 60;
const RESTORED: &str = "Ralph: files were removed from its folder in this turn. This loop's own \
    files are restored. Any other file that was removed is lost, such as a log or another loop.";

/// When a loop has to wait, this says whether the runner stays with the loop or leaves.
#[derive(Clone, Copy, PartialEq)]
pub enum Stay {
    /// `ralph run` stays for every wait.
    Always,
    /// `ralph watch` stays only for the API, which every task needs. While a loop waits for a
    /// person, other tasks can go ahead.
    ForApi,
    /// `ralph watch --once` stays only for a short wait for the API.
    Briefly,
}

/// Drives the loop, and shows the closing summary. An error of the runner's own pauses the loop.
pub fn supervise(mut run: RunHandle, begun: &Outcome, view: &View, stay: Stay) -> Exit {
    job::hold_on_ctrl_z();
    let mut cli = agents::cli_for(run.agent());
    let notes = agents::notes(&run.spec());
    let driven = show_start(&run, &begun.notice, &notes, view)
        .and_then(|()| take_turns(&mut run, cli.as_mut(), begun.prompt.is_some(), view, stay));
    let started_by_watch = run.state().started_by_watch();
    let cancelled = if signal::was_interrupted() && !started_by_watch {
        run.cancel("A person pressed Ctrl-C.")
    } else {
        Ok(())
    };
    if let Err(error) = driven.and(cancelled) {
        run.hold(&error);
        view.tell(RunEventKind::Error, &format!("Ralph: {}", error.render()));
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
    let mut details = status_details(&state);
    details["exit_code"] = (exit as u8).into();
    view.set_status(StatusLine::of(&state, None));
    view.emit(RunEventKind::Ended, &summary, details);
    view.close();
    exit
}

fn show_start(run: &RunHandle, notice: &str, notes: &[String], view: &View) -> Result<()> {
    view.set_status(StatusLine::of(run.state(), run.progress()));
    view.record_in(run.logs().append_events()?);
    let notes = notes.iter().map(|note| format!("\nNote: {note}"));
    let text = notice.to_owned() + &notes.collect::<String>();
    view.emit(
        RunEventKind::Started,
        &text,
        json!({"worktree": run.state().worktree(), "logs": run.logs().path().to_string_lossy()}),
    );
    view.leave_terminal();
    Ok(())
}

fn take_turns(
    run: &mut RunHandle,
    cli: &mut dyn AgentCli,
    has_first_turn: bool,
    view: &View,
    stay: Stay,
) -> Result<()> {
    let mut next = None;
    if run.state().runtime.jobs.is_some() {
        if !jobs::work(run, view)? {
            return Ok(());
        }
    } else if set_up(run, view)? && has_first_turn {
        if run.has_checks_due() {
            view.tell(
                RunEventKind::Note,
                "Ralph: running the checks once before the work.",
            );
        }
        let (notes, first) = run.first_turn(&|| view.tick_checking(Usage::default()))?;
        if !notes.is_empty() {
            view.tell(RunEventKind::Note, &notes);
        }
        next = Some(first);
    }
    // Under `ralph watch`, a STOP file ends the watcher but not the loop, which the next watcher
    // takes up.
    let is_over = |run: &RunHandle| {
        signal::asked_to_end() || (run.state().started_by_watch() && run.is_asked_to_stop())
    };
    while !is_over(run) {
        let mut kind = RunEventKind::Note;
        let (notice, then) = match next {
            None => run.look()?,
            Some(Next::Leave) => break,
            Some(Next::Rest) if !stay.applies_to(run.state()) => break,
            Some(Next::Rest) => {
                view.tick();
                run.rest();
                run.look()?
            }
            Some(Next::Turn(_)) if !set_up(run, view)? => run.look()?,
            Some(Next::Turn(prompt)) => {
                view.begin_iteration();
                run.begin_turn();
                kind = RunEventKind::Verdict;
                match take_turn(run, &run.spec(), cli, prompt, view)? {
                    Some(report) => {
                        // The turn is judged even if its lockfile breaks the set-up. That pauses
                        // the loop before the next turn.
                        if let Err(error) = set_up(run, view) {
                            view.tell(RunEventKind::Note, &format!("Ralph: {}", error.render()));
                        }
                        run.end_turn(&report, &|| view.tick_checking(report.usage))?
                    }
                    None if signal::asked_to_end() => break,
                    None => run.look()?,
                }
            }
        };
        if run.take_restored() {
            view.record_in(run.logs().append_events()?);
            view.tell(RunEventKind::Note, RESTORED);
        }
        if !notice.is_empty() {
            show_notice(run, kind, notice, view);
        }
        next = Some(then);
    }
    Ok(())
}

/// Runs the set-up if it is due. Tells whether the loop is still to go on after that.
fn set_up(run: &RunHandle, view: &View) -> Result<bool> {
    let has_run = Cell::new(false);
    let announce = |command: &str| {
        has_run.set(true);
        view.tell(RunEventKind::Note, &report::setting_up(command));
    };
    let changed = run.set_up(&announce, &|| view.tick_setting_up())?;
    if !changed.is_empty() {
        let text = format!(
            "Note: the set-up changed {}. What git does not ignore counts as the run's work.",
            words::list(&changed)
        );
        view.tell(RunEventKind::Note, &text);
    }
    Ok(!has_run.get() || (!signal::asked_to_end() && run.is_wanted()))
}

fn show_notice(run: &RunHandle, kind: RunEventKind, mut notice: String, view: &View) {
    let state = run.state();
    let progress = run.progress();
    let mut details = status_details(state);
    details["progress"] = json!(progress.map(|it| json!({"done": it.done, "total": it.total})));
    // A verdict carries the turn's figures, because only a terminal shows the status line.
    if kind == RunEventKind::Verdict
        && let Some(record) = &state.runtime.last_record
        && Some(record.iteration) == view.iteration()
    {
        notice += &figures(record);
    }
    view.emit(kind, &notice, details);
    view.set_status(StatusLine::of(state, progress));
}

impl Stay {
    fn applies_to(self, state: &Loop) -> bool {
        match (self, &state.runtime.awaited) {
            (Self::Always, _) | (Self::ForApi, Some(WaitReason::Api { .. })) => true,
            (Self::Briefly, Some(WaitReason::Api { until, .. })) => {
                (*until - now()).num_seconds() <= SHORT_WAIT
            }
            _ => state.status == Status::Running,
        }
    }
}
