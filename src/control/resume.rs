//! Going on with a loop that is paused, failed or at a limit.

use super::held::{Changed, Held};
use super::survey::Survey;
use super::{Caller, Outcome, ResumeArgs, engage, now, report, seal, tree};
use crate::engine::{Agent, Course, Facts, Kind, Origin, Phase, Status, Verdict, waits};
use crate::error::{Error, Result};
use crate::store::{Ledger, baton};

pub fn resume(caller: &Caller, args: &ResumeArgs) -> Result<Outcome> {
    let found = find(caller, args)?;
    let (mut held, mut outcome) = take_up(caller, args, &found, found.clone(), None)?;
    if let (Some(session), Some(moved)) = (&caller.session, tree::follow_session(caller, &mut held)?) {
        outcome.notice = format!("{}\n{moved}", outcome.notice);
        outcome.prompt = outcome.prompt.map(|_| held.prompt(session)).transpose()?;
    }
    Ok(outcome)
}

fn nothing(caller: &Caller) -> Error {
    Error::refused("there is no loop to resume", format!("{} starts one.", caller.command("start")))
}

/// The loop that is meant.
pub(super) fn find(caller: &Caller, args: &ResumeArgs) -> Result<Held> {
    caller.ensure_person("resume")?;
    let survey =
        Survey::for_id(&caller.place(args.target.folder.ralph_dir.as_deref()), args.target.id.as_deref());
    let fits = |held: &Held| {
        held.state.status.can_resume() && (held.state.own.run.is_some() || obstacle(held, caller).is_none())
    };
    let found = survey.choose(caller, args.target.id.as_deref(), fits)?.ok_or_else(|| nothing(caller))?;
    if let Some(own) = engage::own_loop(caller).filter(|own| own.state.id != found.state.id) {
        let message = format!("this session already has loop {}", own.state.id);
        return Err(Error::refused(message, format!("/cancel-ralph {} ends it.", own.state.id)));
    }
    obstacle(&found, caller).map_or(Ok(found), Err)
}

/// Resumes it. A runner brings its `agent`, and has set its own terms in `drafted`.
pub(super) fn take_up(
    caller: &Caller,
    args: &ResumeArgs,
    found: &Held,
    mut drafted: Held,
    agent: Option<Agent>,
) -> Result<(Held, Outcome)> {
    // Reading the protected files and the project can be slow, so it comes before the lock.
    let mut contract = drafted.draw_up(caller, caller.author, &args.checks)?;
    contract.agent = agent.or(contract.agent);
    let seal_notes = seal::notes(&found.contract().unwrap_or_default().files, &contract);
    let snapshot = (caller.session.is_some() && found.state.own.turn == Phase::Closed)
        .then(|| found.snapshot())
        .flatten();
    let mut said = String::new();
    let changed = found.change(Kind::Resumed, |held, ledger| {
        (held.state.verify, held.state.protect) = (drafted.state.verify, drafted.state.protect);
        held.state.max_cost = drafted.state.max_cost;
        ready(held, caller, args, ledger)?;
        held.state.own.run = drafted.state.own.run;
        held.ensure_endable(caller, &contract)?;
        held.sign(&contract)?;
        held.slot = ledger.unarchive(&held.slot, &held.state.id)?;
        said = go_on(held, caller, ledger)?;
        held.slot.keep_snapshot(snapshot.as_ref());
        Ok(true)
    })?;
    let Changed { held, warning } = changed.ok_or_else(|| nothing(caller))?;
    let session = caller.session.as_ref().filter(|it| !it.is_runner && held.state.status == Status::Running);
    let prompt = session.map(|session| held.prompt(session)).transpose()?;
    let mut notice = report::resumed(caller, &held) + &said + &warning;
    notice.extend(seal_notes.iter().map(|note| format!("\nNote: {note}")));
    Ok((held, Outcome { notice, prompt }))
}

/// Why the caller cannot resume this loop.
fn obstacle(held: &Held, caller: &Caller) -> Option<Error> {
    let (state, id) = (&held.state, &held.state.id);
    let foreign = caller.session.as_ref().is_some_and(|session| !state.belongs_to(&session.id));
    let another = || format!("{} starts another.", caller.command("start"));
    let by_runner = || format!("In a terminal, ralph run --resume {id} goes on with it.");

    let (why, hint) = match state.status {
        Status::Completed => ("is complete", another()),
        Status::Cancelled => ("was cancelled", another()),
        _ if foreign && held.has_runner() => (
            "has a runner",
            format!("In a terminal, ralph follow {id} shows it, and ralph resume {id} ends a pause."),
        ),
        Status::Running | Status::Waiting if foreign && held.has_session() => {
            ("is running in another session", another())
        }
        _ if caller.session.is_none() && held.needs_new_runner() => ("has no runner", by_runner()),
        _ if foreign && !caller.is_runner() && state.worktree().is_some() => {
            ("works in a worktree", by_runner())
        }
        _ => return None,
    };
    Some(Error::refused(format!("loop {id} {why}"), hint))
}

/// Applies the new limits, and refuses a loop that has no turn left under them.
fn ready(held: &mut Held, caller: &Caller, args: &ResumeArgs, ledger: &Ledger) -> Result<()> {
    held.notice_interruption();
    let id = held.state.id.clone();
    obstacle(held, caller).map_or(Ok(()), Err)?;
    held.take_on(caller, ledger)?;
    let state = &mut held.state;
    args.limits.apply(state);
    let used = state.turns_ended();
    let spent = if state.limit().is_some_and(|limit| limit <= used) {
        Some(format!("has used {used} iterations"))
    } else {
        let budget = state.spent_budget(&Facts { now: now(), ..Facts::default() });
        budget.filter(|_| state.own.turn != Phase::Open).map(|_| "has used its budget".to_owned())
    };
    spent.map_or(Ok(()), |spent| {
        let hint = format!("Raise its limit: {}", report::raise_limit(caller, held));
        Err(Error::refused(format!("loop {id} {spent}"), hint))
    })
}

/// In a session, this opens a turn. From a terminal it leaves that to the session's waiter or next Stop, and
/// a runner first looks whether the work is done.
fn go_on(held: &mut Held, caller: &Caller, ledger: &Ledger) -> Result<String> {
    let has_session = held.has_session();
    if held.state.status == Status::Waiting || caller.is_runner() {
        held.state.cut_short(now());
    }
    held.state.resume();
    match &caller.session {
        Some(session) => {
            held.move_into(session);
            held.bind(session, held.state.own.transcript.clone())?;
        }
        None if !has_session && held.state.is_watched() => held.state.session_id = None,
        None if !has_session => (held.state.session_id, held.state.own.origin) = (None, Origin::File),
        // The Esc that paused it must not pause it again.
        None if held.state.own.turn == Phase::CutShort => held.skip_transcript(),
        None => {}
    }
    let evidence = held.glance(true)?;
    // Only a waiter could end a wait in this session, and only a Stop starts one.
    let can_wait = held.state.own.turn != Phase::Open
        && caller.session.as_ref().is_none_or(|it| it.is_runner || baton::has_waiter(&it.id));
    if let Some((awaited, reason)) = waits(&held.state, &evidence.facts).filter(|_| can_wait) {
        let verdict = Verdict::new(Course::Wait(awaited), reason, &held.state.own.feedback);
        held.state.apply(&evidence.facts, &verdict);
    } else if let Some(session) = caller.session.as_ref().filter(|it| !it.is_runner) {
        let said = held.open_typed_turn(session, &evidence);
        return evidence.requests.keep(ledger, held).map(|()| said);
    }
    Ok(String::new())
}
