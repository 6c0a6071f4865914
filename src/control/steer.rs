//! Stopping a loop: for now, or for good.

use crate::args::{CancelArgs, Target};
use crate::control::run::begin;
use crate::control::{Outcome, claim};
use crate::engine::{EventKind, Phase};
use crate::error::Result;
use crate::loops::{Caller, Changed, Loops, StoredLoop};
use crate::report;
use crate::sys::clock::now;

pub fn cancel(caller: &Caller, args: &CancelArgs) -> Result<Outcome> {
    caller.ensure_person("cancel")?;
    let all = Loops::for_id(
        &caller.project(args.target.folder.ralph_dir.as_deref()),
        args.target.id.as_deref(),
    );
    let idle = all.nothing_to(caller, "cancel");
    let chosen = if args.all {
        all.loops
    } else {
        Vec::from_iter(all.steered(caller, args.target.id.as_deref())?)
    };
    let mut lines = Vec::new();
    for stored in &chosen {
        // A runner that lives sees to its own agent, and one that was killed cannot.
        if !stored.state.status.is_finished() {
            begin::clear_up_after_runner(stored);
        }
        let Some(Changed { stored, warning }) = end(stored, "A person cancelled it.")? else {
            continue;
        };
        if let Some(session) = caller
            .session
            .as_ref()
            .filter(|session| stored.state.belongs_to(&session.id))
        {
            claim::close(session);
        }
        lines.push(format!(
            "Ralph: loop {} cancelled in {}.{warning}",
            stored.state.id,
            stored.state.position()
        ));
    }
    Ok(Outcome::notice(if lines.is_empty() {
        idle
    } else {
        lines.join("\n")
    }))
}

/// Cancels a loop, unless it has already ended.
pub fn end(stored: &StoredLoop, reason: &str) -> Result<Option<Changed>> {
    stored.update(EventKind::Cancelled, |StoredLoop { state, .. }, _| {
        let unfinished = !state.status.is_finished();
        state.cancel(reason, now());
        Ok(unfinished)
    })
}

pub fn pause(caller: &Caller, target: &Target) -> Result<Outcome> {
    caller.ensure_person("pause")?;
    let all = Loops::of(&caller.project(target.folder.ralph_dir.as_deref()));
    let idle = all.nothing_to(caller, "pause");
    let Some(found) = all.steered(caller, target.id.as_deref())? else {
        return Ok(Outcome::notice(idle));
    };
    let changed = found.update(EventKind::Paused, |stored, _| {
        stored.notice_interruption();
        let going = stored.state.status.is_going();
        stored.state.pause_for_person(now());
        Ok(going)
    })?;
    let id = &found.state.id;
    let resume = format!("{} {id}", report::resume_command(caller, &found));
    Ok(Outcome::notice(match changed {
        Some(Changed { stored, warning })
            if stored.state.runtime.turn == Phase::Open && found.has_session() =>
        {
            format!(
                "Ralph: loop {id} pauses when {} ends. {resume} goes on.{warning}",
                stored.state.position()
            )
        }
        Some(Changed { stored, warning }) => {
            format!(
                "Ralph: loop {id} paused at {}. {resume} goes on.{warning}",
                stored.state.position()
            )
        }
        None if found.state.status.is_finished() => idle,
        None => format!("Ralph: loop {id} is already paused. {resume} goes on."),
    }))
}
