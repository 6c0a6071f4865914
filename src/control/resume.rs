//! Going on with a loop that is paused, failed or at a limit.

use crate::args::ResumeArgs;
use crate::control::{Outcome, claim, contract, gather, prompting, seal, tree};
use crate::engine::{
    Action, Agent, EventKind, Facts, Origin, Phase, Status, Verdict, decide, waits,
};
use crate::error::{Error, Result};
use crate::loops::{Caller, Changed, Loops, StoredLoop};
use crate::report;
use crate::store::{LockedStore, stop_gate};
use crate::sys::clock::now;

pub fn resume(caller: &Caller, args: &ResumeArgs) -> Result<Outcome> {
    let found = find(caller, args)?;
    let (mut stored, mut outcome) = take_up(caller, args, &found, found.clone(), None)?;
    if let (Some(session), Some(moved)) =
        (&caller.session, tree::follow_session(caller, &mut stored)?)
    {
        outcome.notice = format!("{}\n{moved}", outcome.notice);
        outcome.prompt = outcome
            .prompt
            .map(|_| prompting::for_turn(&stored, session))
            .transpose()?;
    }
    Ok(outcome)
}

fn nothing(caller: &Caller) -> Error {
    Error::refused(
        "there is no loop to resume",
        format!("{} starts one.", caller.command("start")),
    )
}

/// The loop that is meant.
pub fn find(caller: &Caller, args: &ResumeArgs) -> Result<StoredLoop> {
    caller.ensure_person("resume")?;
    let all = Loops::for_id(
        &caller.project(args.target.folder.ralph_dir.as_deref()),
        args.target.id.as_deref(),
    );
    let fits = |stored: &StoredLoop| {
        stored.state.status.can_resume()
            && (stored.state.runtime.run.is_some() || obstacle(stored, caller).is_none())
    };
    let found = all
        .choose(caller, args.target.id.as_deref(), fits)?
        .ok_or_else(|| nothing(caller))?;
    if let Some(own) = claim::own_loop(caller).filter(|own| own.state.id != found.state.id) {
        let message = format!("this session already has loop {}", own.state.id);
        return Err(Error::refused(
            message,
            format!("/cancel-ralph {} ends it.", own.state.id),
        ));
    }
    obstacle(&found, caller).map_or(Ok(found), Err)
}

/// Resumes it. A runner brings its `agent`, and has set its own terms in `drafted`.
pub fn take_up(
    caller: &Caller,
    args: &ResumeArgs,
    found: &StoredLoop,
    mut drafted: StoredLoop,
    agent: Option<Agent>,
) -> Result<(StoredLoop, Outcome)> {
    // Reading the protected files and the project can be slow, so it comes before the lock.
    let mut contract = contract::build_contract(&mut drafted, caller, caller.author, &args.checks)?;
    contract.agent = agent.or(contract.agent);
    let seal_notes = seal::notes(&found.contract().unwrap_or_default().files, &contract);
    let snapshot = (caller.session.is_some() && found.state.runtime.turn == Phase::Closed)
        .then(|| gather::snapshot(found))
        .flatten();
    let mut said = String::new();
    let changed = found.update(EventKind::Resumed, |stored, locked| {
        (stored.state.verify, stored.state.protect) = (drafted.state.verify, drafted.state.protect);
        stored.state.max_cost = drafted.state.max_cost;
        ready(stored, caller, args, locked)?;
        stored.state.runtime.run = drafted.state.runtime.run;
        contract::ensure_endable(stored, caller, &contract)?;
        contract::save_contract(stored, &contract)?;
        stored.dir = locked.unarchive(&stored.dir, &stored.state.id)?;
        said = go_on(stored, caller, locked)?;
        stored.dir.keep_snapshot(snapshot.as_ref());
        Ok(true)
    })?;
    let Changed { stored, warning } = changed.ok_or_else(|| nothing(caller))?;
    let session = caller
        .session
        .as_ref()
        .filter(|it| !it.is_runner && stored.state.status == Status::Running);
    let prompt = session
        .map(|session| prompting::for_turn(&stored, session))
        .transpose()?;
    let mut notice = report::resumed(caller, &stored) + &said + &warning;
    notice.extend(seal_notes.iter().map(|note| format!("\nNote: {note}")));
    Ok((stored, Outcome { notice, prompt }))
}

/// Why the caller cannot resume this loop.
fn obstacle(stored: &StoredLoop, caller: &Caller) -> Option<Error> {
    let (state, id) = (&stored.state, &stored.state.id);
    let foreign = caller
        .session
        .as_ref()
        .is_some_and(|session| !state.belongs_to(&session.id));
    let another = || format!("{} starts another.", caller.command("start"));
    let by_runner = || format!("In a terminal, ralph run --resume {id} goes on with it.");

    let (why, hint) = match state.status {
        Status::Completed => ("is complete", another()),
        Status::Cancelled => ("was cancelled", another()),
        _ if foreign && stored.has_runner() => (
            "has a runner",
            format!(
                "In a terminal, ralph follow {id} shows it, and ralph resume {id} ends a pause."
            ),
        ),
        Status::Running | Status::Waiting if foreign && stored.has_session() => {
            ("is running in another session", another())
        }
        _ if caller.session.is_none() && stored.needs_new_runner() => {
            ("has no runner", by_runner())
        }
        _ if foreign && !caller.is_runner() && state.worktree().is_some() => {
            ("works in a worktree", by_runner())
        }
        _ => return None,
    };
    Some(Error::refused(format!("loop {id} {why}"), hint))
}

/// Applies the new limits, and refuses a loop that has no turn left under them.
fn ready(
    stored: &mut StoredLoop,
    caller: &Caller,
    args: &ResumeArgs,
    locked: &LockedStore,
) -> Result<()> {
    stored.notice_interruption();
    let id = stored.state.id.clone();
    obstacle(stored, caller).map_or(Ok(()), Err)?;
    claim::take_on(stored, caller, locked)?;
    let state = &mut stored.state;
    args.limits.apply(state);
    let used = state.turns_ended();
    let spent = if state.limit().is_some_and(|limit| limit <= used) {
        Some(format!("has used {used} iterations"))
    } else {
        let budget = decide::spent_budget(
            state,
            &Facts {
                now: now(),
                ..Facts::default()
            },
        );
        budget
            .filter(|_| state.runtime.turn != Phase::Open)
            .map(|_| "has used its budget".to_owned())
    };
    spent.map_or(Ok(()), |spent| {
        let hint = format!("Raise its limit: {}", report::raise_limit(caller, stored));
        Err(Error::refused(format!("loop {id} {spent}"), hint))
    })
}

/// In a session, this opens a turn. From a terminal it leaves that to the session's waiter or next Stop, and
/// a runner first looks whether the work is done.
fn go_on(stored: &mut StoredLoop, caller: &Caller, locked: &LockedStore) -> Result<String> {
    let has_session = stored.has_session();
    if stored.state.status == Status::Waiting || caller.is_runner() {
        stored.state.cut_short(now());
    }
    stored.state.resume();
    match &caller.session {
        Some(session) => {
            prompting::move_into(stored, session);
            stored.bind(session, stored.state.runtime.transcript.clone())?;
        }
        None if !has_session && stored.state.started_by_watch() => stored.state.session_id = None,
        None if !has_session => {
            (stored.state.session_id, stored.state.runtime.origin) = (None, Origin::File)
        }
        // The Esc that paused it must not pause it again.
        None if stored.state.runtime.turn == Phase::CutShort => prompting::skip_transcript(stored),
        None => {}
    }
    let evidence = gather::glance(stored, true)?;
    // Only a waiter could end a wait in this session, and only a Stop starts one.
    let can_wait = stored.state.runtime.turn != Phase::Open
        && caller
            .session
            .as_ref()
            .is_none_or(|it| it.is_runner || stop_gate::has_waiter(&it.id));
    if let Some((awaited, reason)) = waits(&stored.state, &evidence.facts).filter(|_| can_wait) {
        let verdict = Verdict::new(
            Action::Wait(awaited),
            reason,
            &stored.state.runtime.feedback,
        );
        stored.state.apply(&evidence.facts, &verdict);
    } else if let Some(session) = caller.session.as_ref().filter(|it| !it.is_runner) {
        let said = prompting::open_typed_turn(stored, session, &evidence);
        return evidence.requests.keep(locked, stored).map(|()| said);
    }
    Ok(String::new())
}
