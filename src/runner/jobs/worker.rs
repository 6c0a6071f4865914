//! One worker's thread: the turns on one story, until the story passes or gets no further turn.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::agents;
use crate::control::jobs::WorkerLoop;
use crate::control::readiness::TICK;
use crate::control::run::Next;
use crate::engine::jobs::outcome::{Halt, ShiftEnd};
use crate::engine::jobs::turns;
use crate::engine::jobs::turns::Permit;
use crate::engine::state::jobs::Job;
use crate::engine::{Status, WaitReason};
use crate::error::Result;
use crate::loops::{Caller, StoredLoop};
use crate::report;
use crate::report::advice;
use crate::runner::event::{RunEvent, RunEventKind, figures, status_details};
use crate::runner::status_line::StatusLine;
use crate::runner::turn::take_turn;
use crate::runner::view::View;
use crate::sys::signal;

/// `pass_on` gets the worker's events. Returns a cause for which the whole loop must stop.
pub fn work(
    caller: &Caller,
    whole: StoredLoop,
    job: &Job,
    pass_on: Box<dyn Fn(RunEvent)>,
    is_stopping: &AtomicBool,
) -> Result<Option<Halt>> {
    let number = job.shift.as_ref().map(|shift| shift.worker);
    let view = View::for_story(number, &job.key, pass_on);
    view.set_status(StatusLine::of(&whole.state, None));
    let announce = |command: &str| view.tell(RunEventKind::Note, &report::setting_up(command));
    let mut shift = WorkerLoop::open(caller, whole, job, &announce)?;
    let mut cli = agents::cli_for(shift.run.agent());
    // The agent may have broken a lockfile, and the story's checks then say so.
    let set_up = |shift: &WorkerLoop| {
        if let Err(error) = shift.run.set_up(&announce, &|| ()) {
            view.tell(RunEventKind::Note, &format!("Ralph: {}", error.render()));
        }
    };
    set_up(&shift);
    let (mut next, mut has_had_turn) = (shift.run.look()?.1, false);
    let mut told = (Status::Running, String::new());
    loop {
        let is_counted = shift.report()?;
        let own = shift.run.state();
        let standing = (own.status, own.reason.clone());
        let is_plain = matches!(own.status, Status::Running | Status::Cancelled);
        let is_news = !is_plain && standing != told;
        if (has_had_turn && is_counted) || is_news {
            show_result(caller, &shift, &job.key, has_had_turn && is_counted, &view);
        }
        told = standing;
        if let Some(end) = shift.ending() {
            return shift.close(&end);
        }
        if signal::asked_to_end() || is_stopping.load(Ordering::Relaxed) {
            return Ok(None);
        }
        match (shift.permit(), &next) {
            (Permit::Stop, _) | (_, Next::Leave) => return Ok(None),
            (Permit::Withdraw, _) => return shift.close(&ShiftEnd::Withdrawn),
            (Permit::Wait, _) => std::thread::sleep(TICK),
            (Permit::Go, Next::Rest) => {
                shift.run.rest();
                next = shift.run.look()?.1;
            }
            (Permit::Go, Next::Turn(_)) => {
                let Some(turn) = shift.take_turn()? else {
                    continue;
                };
                view.set_status(StatusLine::of(&turn.shown, None));
                view.begin_iteration();
                shift.run.begin_turn();
                has_had_turn = true;
                let run = &shift.run;
                next = match take_turn(run, &turn.spec, cli.as_mut(), turn.prompt, &view)? {
                    Some(report) => {
                        set_up(&shift);
                        shift.end_turn(&report)?
                    }
                    None => return Ok(None),
                };
            }
        }
    }
}

fn show_result(caller: &Caller, shift: &WorkerLoop, key: &str, is_turn: bool, view: &View) {
    let own = shift.run.state();
    let mut text = format!("Ralph: {}", turns::turn_result(key, own));
    if matches!(own.runtime.awaited, Some(WaitReason::Approval { .. })) {
        text = format!("{text} {}", advice::decide(caller));
    }
    let record = own.runtime.last_record.as_ref().filter(|_| is_turn);
    text.extend(record.map(figures));
    let kind = match record {
        Some(_) => RunEventKind::Verdict,
        None => RunEventKind::Note,
    };
    let mut details = status_details(&shift.whole.state);
    details["reason"] = turns::turn_result(key, own).into();
    view.emit(kind, &text, details);
}
