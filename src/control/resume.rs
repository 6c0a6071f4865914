//! Going on with a loop that is paused, failed or at a limit.

use crate::args::ResumeArgs;
use crate::control::{
    Outcome, claim, contract, gather, opening, prompting, review, seal, snapshots, step, tree,
    unlock,
};
use crate::engine::{
    Action, Agent, EventKind, Phase, Run, Status, Verdict, limits, resume, terms, waits,
};
use crate::error::{Error, Result};
use crate::loops::{Author, Caller, Changed, Driver, Loops, StoredLoop, finding};
use crate::report;
use crate::report::advice;
use crate::store::{LockedStore, stop_gate};
use crate::sys::clock::now;
use crate::sys::signal;

const CONTRACT_LOST: &str = "its contract was lost, and with it any --commit and the agent's flags. \
                             It goes on with the flags that you gave now.";

pub fn resume(caller: &Caller, args: &ResumeArgs) -> Result<Outcome> {
    let found = find(caller, args)?;
    let mut draft = found.clone();
    draft.state.max_cost = args.max_cost.or(draft.state.max_cost);
    let (mut stored, mut outcome) = take_up(caller, args, &found, draft, None)?;
    if let (Some(driver), Some(moved)) =
        (&caller.driver, tree::follow_session(caller, &mut stored)?)
    {
        outcome.notice = format!("{}\n{moved}", outcome.notice);
        if outcome.prompt.is_some() {
            let prompt =
                prompting::for_turn(&stored, driver, &stored.contract().unwrap_or_default())?;
            outcome.prompt = Some(format!("{moved}\n\n{prompt}"));
        }
    }
    Ok(outcome)
}

fn nothing(caller: &Caller) -> Error {
    Error::refused(
        "there is no loop to resume",
        format!("{} starts one.", caller.command("start")),
    )
}

/// The loop that the command means, if the caller can resume that loop.
pub fn find(caller: &Caller, args: &ResumeArgs) -> Result<StoredLoop> {
    caller.ensure_person("resume")?;
    let id = args.target.id.as_deref();
    let all = Loops::for_id(&caller.project(args.target.folder.ralph_dir.as_deref()), id);
    // A run is chosen even where the caller cannot resume it, so that the error can say what to
    // type.
    let fits = |stored: &StoredLoop| {
        stored.state.status.can_resume()
            && (stored.state.runtime.run.is_some() || ensure_no_obstacle(stored, caller).is_ok())
    };
    let found = all
        .choose(caller, id, fits)?
        .ok_or_else(|| nothing(caller))?;
    if let Some(own) = finding::own_loop(caller).filter(|own| own.state.id != found.state.id) {
        let message = format!("this session already has loop {}", own.state.id);
        return Err(Error::refused(
            message,
            format!("/cancel-ralph {} ends it.", own.state.id),
        ));
    }
    ensure_no_obstacle(&found, caller)?;
    Ok(found)
}

fn ensure_no_obstacle(stored: &StoredLoop, caller: &Caller) -> Result<()> {
    let (state, owner) = (&stored.state, caller.driver.as_ref().map(Driver::owner));
    resume::obstacle(state, owner.as_ref(), stored.has_watcher()).map_or(Ok(()), |obstacle| {
        Err(advice::refusal(caller, state, obstacle))
    })
}

/// Resumes the loop that was `found`. `draft` is a copy of that loop, in which a runner has set its
/// own terms. A runner also brings its `agent`.
pub fn take_up(
    caller: &Caller,
    args: &ResumeArgs,
    found: &StoredLoop,
    mut draft: StoredLoop,
    agent: Option<Agent>,
) -> Result<(StoredLoop, Outcome)> {
    // Reading the protected files and the project can be slow, so that comes before the lock.
    let mut contract = contract::build(&mut draft, caller, caller.author, &args.checks)?;
    contract.agent = agent.or(contract.agent);
    let mut notes = match found.contract() {
        Ok(old) => seal::notes(&old.files, &contract),
        Err(_) => vec![CONTRACT_LOST.to_owned()],
    };
    let builder = contract.agent.as_ref();
    if draft.state.runtime.run.is_some() {
        unlock::terms::ensure_guarded(&contract.needs_approval, builder)?;
    }
    notes.extend(review::terms::ensure_ready(&draft, &contract, builder)?);
    let opens_new_turn = !caller.is_terminal() && found.state.runtime.turn == Phase::Closed;
    let snapshot = if opens_new_turn {
        snapshots::take(found)
    } else {
        None
    };
    let mut said = String::new();
    let changed = found.update(EventKind::Resumed, |stored, locked| {
        resume::take_terms(&mut stored.state, &draft.state);
        make_ready(stored, caller, args, locked)?;
        terms::ensure_endable(&stored.state, &contract, caller.author == Author::Person)?;
        contract::save(stored, &contract)?;
        stored.dir = locked.unarchive(&stored.dir, &stored.state.id)?;
        said = go_on(stored, caller, draft.state.runtime.run, locked)?;
        stored.dir.keep_snapshot(snapshot.as_ref());
        Ok(true)
    })?;
    let Changed {
        mut stored,
        warning,
    } = changed.ok_or_else(|| nothing(caller))?;
    let mut prompt = None;
    if let Some(driver @ Driver::Session(_)) = &caller.driver
        && stored.state.status == Status::Running
    {
        notes.extend(opening::prepare_first(&mut stored, &|| ())?);
        if signal::asked_to_end() {
            return Ok((stored.clone(), step::interrupt(&stored, driver)?));
        }
        stored = stored.reread()?.unwrap_or(stored);
        prompt = prompting::if_due(&stored, driver, &contract, false)?;
    }
    let mut notice = report::resumed(caller, &stored) + &said + &warning;
    notice.extend(notes.iter().map(|note| format!("\nNote: {}", note.trim())));
    Ok((stored, Outcome { notice, prompt }))
}

/// Applies the new limits, and refuses a loop that has no turn left under those limits.
fn make_ready(
    stored: &mut StoredLoop,
    caller: &Caller,
    args: &ResumeArgs,
    locked: &LockedStore,
) -> Result<()> {
    stored.notice_interruption();
    ensure_no_obstacle(stored, caller)?;
    claim::make_ready(stored, caller, locked)?;
    limits::apply(&mut stored.state, &args.limits.given());
    let Some(exhausted) = resume::exhausted(&stored.state, now()) else {
        return Ok(());
    };
    let hint = format!(
        "Raise its limit: {}",
        advice::raise_limit(caller, &stored.state)
    );
    Err(Error::refused(
        format!("loop {} {exhausted}", stored.state.id),
        hint,
    ))
}

/// Sets the loop running. A session gets its next turn at once. After a resume from a terminal the
/// session's waiter or next Stop opens that turn, and a runner first looks whether the work is
/// done.
fn go_on(
    stored: &mut StoredLoop,
    caller: &Caller,
    run: Option<Run>,
    locked: &LockedStore,
) -> Result<String> {
    let owner = caller.driver.as_ref().map(Driver::owner);
    resume::resume(&mut stored.state, owner.as_ref(), run, now());
    if let Some(driver) = &caller.driver {
        stored.skip_transcript();
        stored.bind(driver.id(), stored.state.runtime.transcript.clone())?;
    } else if stored.state.session_id.is_some() && stored.state.runtime.turn == Phase::CutShort {
        // The Esc that paused the loop must not pause it again.
        stored.skip_transcript();
    }
    let evidence = gather::at_rest(stored)?;
    // In a session only a waiter can end a wait, and the host starts a waiter only at a Stop.
    let can_wait = stored.state.runtime.turn != Phase::Open
        && caller
            .session()
            .is_none_or(|session| stop_gate::has_waiter(&session.id));
    if can_wait && let Some((awaited, reason)) = waits(&stored.state, &evidence.facts) {
        let verdict = Verdict::new(
            Action::Wait(awaited),
            reason,
            &stored.state.runtime.feedback,
        );
        stored.state.apply(&evidence.facts, &verdict);
    } else if let Some(driver @ Driver::Session(_)) = &caller.driver {
        return prompting::open_first_turn(stored, driver, &evidence, locked);
    }
    Ok(String::new())
}
