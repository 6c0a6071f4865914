//! Stopping a loop: for now, or for good.

use crate::args::{CancelArgs, Target};
use crate::control::branch::rest;
use crate::control::{Outcome, claim, jobs};
use crate::engine::jobs::worker::MARK_VARIABLE;
use crate::engine::{EventKind, Loop, Phase};
use crate::error::Result;
use crate::loops::{Caller, Changed, Loops, RUN_VARIABLE, StoredLoop};
use crate::report::advice;
use crate::store::sessions;
use crate::sys::clock::now;
use crate::sys::job;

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
        let had_runner = stored.state.has_runner();
        // A live runner ends its own agent. A runner that was killed has left its agent running.
        if !stored.state.status.is_finished() {
            end_all_strays(stored);
        }
        let Some(Changed {
            mut stored,
            warning,
        }) = end(stored, "A person cancelled it.")?
        else {
            continue;
        };
        let warning = warning + &rest::wind_up(&mut stored);
        if stored.state.runtime.jobs.is_some() && !had_runner {
            jobs::clear_up(&stored);
        }
        if let Some(driver) = &caller.driver
            && caller.owns(&stored.state)
        {
            claim::set_told_of_end(driver, true);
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
    let resume = format!("{} {id}", advice::resume_command(caller, &found.state));
    Ok(Outcome::notice(match changed {
        Some(Changed { stored, warning })
            if stored.state.runtime.turn == Phase::Open && found.state.has_session() =>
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

/// Ends what a killed runner has left running, so that two agents never work on one loop.
pub fn end_strays(state: &Loop) {
    if let Some(run) = &state.runtime.run
        && !run.last_runner.is_empty()
        && !state.has_runner()
    {
        job::end_marked(RUN_VARIABLE, &run.last_runner);
        let _ = sessions::forget(&run.last_runner);
    }
}

/// The same, and under `--jobs` also the agents, checks and set-ups of the runner's workers.
pub fn end_all_strays(stored: &StoredLoop) {
    end_strays(&stored.state);
    if stored.state.runtime.jobs.is_some()
        && !stored.state.has_runner()
        && let Some(mark) = stored
            .contract()
            .unwrap_or_default()
            .variables
            .get(MARK_VARIABLE)
    {
        job::end_marked(MARK_VARIABLE, mark);
    }
}
