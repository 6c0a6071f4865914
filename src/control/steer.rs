//! Stopping a loop: for now, or for good.

use super::held::{Changed, Held};
use super::survey::Survey;
use super::{Caller, CancelArgs, Outcome, Target, engage, now, report};
use crate::engine::{Kind, Phase};
use crate::error::Result;

pub fn cancel(caller: &Caller, args: &CancelArgs) -> Result<Outcome> {
    caller.ensure_person("cancel")?;
    let survey =
        Survey::for_id(&caller.place(args.target.folder.ralph_dir.as_deref()), args.target.id.as_deref());
    let idle = survey.nothing_to(caller, "cancel");
    let chosen = if args.all {
        survey.loops
    } else {
        Vec::from_iter(survey.steered(caller, args.target.id.as_deref())?)
    };
    let mut lines = Vec::new();
    for held in &chosen {
        // A runner that lives sees to its own agent, and one that was killed cannot.
        if !held.state.status.is_finished() {
            held.clear_up_after_runner();
        }
        let Some(Changed { held, warning }) = end(held, "A person cancelled it.")? else { continue };
        if let Some(session) = caller.session.as_ref().filter(|session| held.state.belongs_to(&session.id)) {
            engage::close(session);
        }
        lines.push(format!("Ralph: loop {} cancelled in {}.{warning}", held.state.id, held.state.position()));
    }
    Ok(Outcome::notice(if lines.is_empty() { idle } else { lines.join("\n") }))
}

/// Cancels a loop, unless it has already ended.
pub(super) fn end(held: &Held, reason: &str) -> Result<Option<Changed>> {
    held.change(Kind::Cancelled, |Held { state, .. }, _| {
        let unfinished = !state.status.is_finished();
        state.cancel(reason, now());
        Ok(unfinished)
    })
}

pub fn pause(caller: &Caller, target: &Target) -> Result<Outcome> {
    caller.ensure_person("pause")?;
    let survey = Survey::of(&caller.place(target.folder.ralph_dir.as_deref()));
    let idle = survey.nothing_to(caller, "pause");
    let Some(found) = survey.steered(caller, target.id.as_deref())? else { return Ok(Outcome::notice(idle)) };
    let changed = found.change(Kind::Paused, |held, _| {
        held.notice_interruption();
        let going = held.state.status.is_going();
        held.state.pause_for_person(now());
        Ok(going)
    })?;
    let id = &found.state.id;
    let resume = format!("{} {id}", report::resume_command(caller, &found));
    Ok(Outcome::notice(match changed {
        Some(Changed { held, warning }) if held.state.own.turn == Phase::Open && found.has_session() => {
            format!("Ralph: loop {id} pauses when {} ends. {resume} goes on.{warning}", held.state.position())
        }
        Some(Changed { held, warning }) => {
            format!("Ralph: loop {id} paused at {}. {resume} goes on.{warning}", held.state.position())
        }
        None if found.state.status.is_finished() => idle,
        None => format!("Ralph: loop {id} is already paused. {resume} goes on."),
    }))
}
