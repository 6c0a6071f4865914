//! What a person can do to a loop that exists.

use super::held::{Changed, Held, Survey};
use super::{Caller, CancelArgs, Outcome, ResumeArgs, engage, now, report};
use crate::engine::{Kind, Origin, Status};
use crate::error::{Error, Result};

pub fn cancel(caller: &Caller, args: &CancelArgs) -> Result<Outcome> {
    let survey = Survey::of(&caller.place(args.target.folder.ralph_dir.as_deref()));
    let unfinished = |held: &Held| !held.state.status.is_finished();
    let elsewhere = survey.loops.iter().find(|held| unfinished(held)).map(|held| held.state.id.clone());
    let chosen = if args.all {
        survey.loops
    } else {
        // A session never cancels another open session's loop by accident.
        let reachable = |held: &Held| match &caller.session {
            Some(session) => held.state.belongs_to(&session.id) || !held.has_session(),
            None => true,
        };
        Vec::from_iter(
            survey.choose(caller, args.target.id.as_deref(), |held| unfinished(held) && reachable(held))?,
        )
    };
    let mut lines = Vec::new();
    for held in &chosen {
        let Some(Changed { held, warning }) = end(held, "A person cancelled it.")? else { continue };
        if let Some(session) = caller.session.as_ref().filter(|session| held.state.belongs_to(&session.id)) {
            engage::close(session);
        }
        lines.push(format!("Ralph: loop {} cancelled in {}.{warning}", held.state.id, held.state.position()));
    }
    Ok(Outcome::notice(match elsewhere {
        _ if !lines.is_empty() => lines.join("\n"),
        Some(id) if chosen.is_empty() => {
            format!(
                "Ralph: this session has no loop. {} {id} cancels the one in another session.",
                caller.command("cancel")
            )
        }
        _ => "Ralph: there is no running loop to cancel.".to_owned(),
    }))
}

/// Cancels a loop, unless it has already ended.
pub(super) fn end(held: &Held, reason: &str) -> Result<Option<Changed>> {
    held.change(Kind::Cancelled, |Held { state, .. }| {
        let unfinished = !state.status.is_finished();
        state.cancel(reason, now());
        Ok(unfinished)
    })
}

pub fn resume(caller: &Caller, args: &ResumeArgs) -> Result<Outcome> {
    let survey = Survey::of(&caller.place(args.target.folder.ralph_dir.as_deref()));
    let nothing =
        || Error::refused("there is no loop to resume", format!("{} starts one.", caller.command("start")));
    let fits = |held: &Held| obstacle(held, caller).is_none();
    let found = survey.choose(caller, args.target.id.as_deref(), fits)?.ok_or_else(nothing)?;
    if let Some(own) = engage::own_loop(caller).filter(|own| own.state.id != found.state.id) {
        let message = format!("this session already has loop {}", own.state.id);
        return Err(Error::refused(message, "/cancel-ralph ends it."));
    }
    let changed = found.change(Kind::Resumed, |held| reopen(held, caller, args).map(|()| true))?;
    let Changed { held, warning } = changed.ok_or_else(nothing)?;
    let prompt = caller.session.as_ref().map(|session| held.prompt(session)).transpose()?;
    Ok(Outcome { notice: report::resumed(caller, &held) + &warning, prompt })
}

/// Why the caller cannot resume this loop.
fn obstacle(held: &Held, caller: &Caller) -> Option<&'static str> {
    let foreign = caller.session.as_ref().is_some_and(|session| !held.state.belongs_to(&session.id));
    match held.state.status {
        Status::Completed => Some("is complete"),
        Status::Cancelled => Some("was cancelled"),
        Status::Running | Status::Waiting if foreign && held.has_session() => {
            Some("is running in another session")
        }
        _ => None,
    }
}

fn reopen(held: &mut Held, caller: &Caller, args: &ResumeArgs) -> Result<()> {
    let id = held.state.id.clone();
    if let Some(obstacle) = obstacle(held, caller) {
        return Err(Error::refused(
            format!("loop {id} {obstacle}"),
            format!("{} starts another.", caller.command("start")),
        ));
    }
    held.take_on(caller)?;
    let has_session = held.has_session();
    let state = &mut held.state;
    state.max_iterations = args.max_iterations.or(state.max_iterations);
    let used = state.iteration() - u32::from(!state.own.between_turns);
    if state.limit().is_some_and(|limit| limit <= used) {
        let hint = format!("Raise its limit: {}", report::raise_limit(caller, state));
        return Err(Error::refused(format!("loop {id} has used {used} iterations"), hint));
    }
    state.resume();
    if let Some(session) = &caller.session {
        state.own.origin = Origin::Session;
        state.hand_to(&session.id, session.process());
        state.own.transcript = session.transcript().map(|transcript| transcript.end());
        state.open_turn(now());
        held.bind(session, held.state.own.transcript.clone())?;
    } else if !has_session {
        (state.session_id, state.own.origin) = (None, Origin::File);
    }
    Ok(())
}
