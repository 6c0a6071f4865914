//! One step of a loop: gather the evidence, ask the engine, record the verdict.

use crate::control::claim::Engagement;
use crate::control::gather::Evidence;
use crate::control::run::stop;
use crate::control::{Outcome, Turn, claim, commit, gather, prompting};
use crate::engine::finished::finished;
use crate::engine::stories::StoryProgress;
use crate::engine::{
    Action, EventKind, Facts, Loop, Phase, Status, Verdict, decide, prompt, stories,
};
use crate::error::{Result, warning};
use crate::evidence::{queue, transcript};
use crate::loops::{Caller, Session, StoredLoop, notify};
use crate::report;
use crate::store::{LockedStore, contract};
use crate::sys::clock::now;
use crate::sys::{job, signal};

/// A session has stopped.
pub fn step(
    caller: &Caller,
    session: &Session,
    engagement: &Engagement,
    turn: &Turn,
) -> Result<Outcome> {
    match &engagement.stored {
        Some(stored) if !is_ahead_of_wake(stored, turn) => {
            advance(caller, session, stored, Some(turn))
        }
        _ => Ok(Outcome::default()),
    }
}

/// Whether this Stop ends a turn of the user's own, behind which the loop's prompt still waits.
fn is_ahead_of_wake(stored: &StoredLoop, turn: &Turn) -> bool {
    let own = &stored.state.runtime;
    let waking = own.woken && !turn.chained && !stored.state.status.is_finished();
    waking
        .then(|| stored.transcript())
        .flatten()
        .is_some_and(|transcript| {
            let opening = [prompt::opening(&stored.state)];
            let just_now = own
                .turn_began
                .is_some_and(|began| (now() - began).num_seconds() < 2);
            queue::waiting(&transcript, own.transcript.as_ref())
                .0
                .iter()
                .any(|text| text.contains(&opening[0]))
                || (just_now
                    && !transcript::mentions(&transcript, own.transcript.as_ref(), &opening))
        })
}

/// Judges the turn that ended or, with none, looks whether a loop that is between turns can go on.
pub fn advance(
    caller: &Caller,
    session: &Session,
    before: &StoredLoop,
    turn: Option<&Turn>,
) -> Result<Outcome> {
    let rests = |stored: &StoredLoop| {
        stored.state.status == Status::Paused && stored.state.runtime.turn != Phase::Open
    };
    if rests(before) {
        return Ok(Outcome::default());
    }
    // A cancel while the evidence is gathered is seen below, and wins.
    let mut evidence = gather::gather(before, session, turn)?;
    if signal::asked_to_end() {
        return interrupt(before, session);
    }
    let gone = || {
        Ok(Outcome::notice(if session.is_runner {
            String::new()
        } else {
            claim::engage(caller, session)?.notice
        }))
    };
    evidence.facts.stop_asked = !before.state.started_by_watch() && stop::is_asked_to_stop(before);
    if let Some(turn) = turn.filter(|_| !before.dir.state().exists()) {
        (turn.meanwhile)();
    }
    if !before.dir.state().exists() {
        return gone();
    }
    let locked = LockedStore::open(&before.project)?;
    let Some(mut stored) = before
        .reread()?
        .filter(|stored| stored.state.belongs_to(&session.id))
    else {
        drop(locked);
        return gone();
    };
    let old = stored.state.clone();
    let mut subjects = Vec::new();
    let mut notes;
    if old.status.is_finished() && old.runtime.ended.is_none() {
        stored.state.end(old.status, &old.reason, now());
        notes = warning(
            "This was not logged",
            locked
                .save(&stored.dir, &stored.state)
                .and_then(|()| stored.flush_record(&locked, Some(EventKind::Ended))),
        );
    } else if old.status.is_finished() {
        // The step that ended it may have been killed before its record was written.
        notes = warning("This was not logged", stored.flush_record(&locked, None));
    } else {
        if rests(&stored)
            || (old.iteration(), old.runtime.turn)
                != (before.state.iteration(), before.state.runtime.turn)
        {
            // Another process has dealt with this turn.
            return Ok(Outcome::default());
        }
        let verdict = decide(&old, &evidence.facts);
        subjects = finished(&old, &evidence.facts, &verdict);
        notes = send_back(&locked, &old, &evidence.facts);
        match record(&locked, &mut stored, session, &mut evidence, &verdict)? {
            Some(said) => notes += &said,
            None if subjects.is_empty() => return Ok(Outcome::default()),
            None => {}
        }
    }
    drop(locked);
    if old.runtime.turn == Phase::Closed && stored.state.runtime.turn == Phase::Open {
        // What was changed during the wait is not the new turn's doing. Looking runs git, so no lock is held.
        stored.dir.keep_snapshot(gather::snapshot(&stored).as_ref());
    }
    let committed = commit::make(&mut stored, &evidence.facts.contract, &subjects);
    notes = committed + &notes + &notify::on_change(&old, &stored);
    if signal::asked_to_end() {
        return interrupt(&stored, session);
    }
    if evidence.facts.contract.commits.is_some() {
        // Git's hooks can take long, and a cancel in that time wins too.
        stored = stored
            .reread()?
            .filter(|latest| latest.state.status.is_finished())
            .unwrap_or(stored);
    }
    if stored.state.status.is_finished() && (turn.is_some() || !session.attended) {
        claim::close(session);
    }
    let prompt = (stored.state.status == Status::Running)
        .then(|| prompting::for_turn(&stored, session))
        .transpose()?;
    Ok(Outcome {
        notice: report::line(caller, &stored) + &notes,
        prompt,
    })
}

/// Takes the marks off the stories that were refused. One that stays is refused again at the next Stop.
fn send_back(locked: &LockedStore, state: &Loop, facts: &Facts) -> String {
    let progress = stories::progress(state, facts);
    let refused = progress
        .as_ref()
        .map(StoryProgress::refused)
        .filter(|keys| !keys.is_empty());
    let reopened = refused
        .zip(facts.contract.source.as_ref())
        .map_or(Ok(()), |(keys, path)| locked.reopen_stories(path, &keys));
    warning("Its mark could not be taken off", reopened)
}

/// Applies the verdict and saves it. Returns sentences to add, or `None` where the loop just waits on.
fn record(
    locked: &LockedStore,
    stored: &mut StoredLoop,
    session: &Session,
    evidence: &mut Evidence,
    verdict: &Verdict,
) -> Result<Option<String>> {
    // The record before this one may have been cut short.
    locked.record(&stored.dir, &stored.state)?;
    let old = stored.state.clone();
    stored.state.apply(&evidence.facts, verdict);
    let judged = old.runtime.turn == Phase::Open && stored.state.runtime.turn == Phase::Closed;
    stored
        .state
        .runtime
        .transcript_path
        .clone_from(&session.transcript);
    stored
        .state
        .runtime
        .requests_before
        .clone_from(&evidence.requests.pending);
    evidence.snapshot.take_if(|_| !judged);
    let mut said = String::new();
    if verdict.action == Action::Continue {
        if old.runtime.turn == Phase::Closed {
            // What was said during the wait is not the next turn's doing.
            prompting::skip_transcript(stored);
        }
        said = prompting::open_turn(stored, evidence);
        stored.state.runtime.woken = evidence.facts.message.is_none() && session.attended;
    }
    if stored.state.status != Status::Running {
        // A saved wait needs its links. Those of a new turn say that it was told, so they follow the state.
        let _ = evidence.requests.keep(locked, stored);
    }
    if stored.state.status == Status::Completed {
        contract::mark_met(&stored.project, &stored.state.id)?;
    }
    locked.save(&stored.dir, &stored.state)?;
    let keep_snapshot = || stored.dir.keep_snapshot(evidence.snapshot.as_ref());
    let kind = match stored.state.status {
        _ if judged => None,
        Status::Waiting if old.status == Status::Waiting => {
            keep_snapshot();
            return evidence.requests.keep(locked, stored).map(|()| None);
        }
        Status::Waiting => Some(EventKind::Waiting),
        Status::Running => Some(EventKind::Woken),
        Status::Paused => Some(EventKind::Paused),
        _ => Some(EventKind::Ended),
    };
    let flush_record = || {
        evidence
            .requests
            .keep(locked, stored)
            .and_then(|()| stored.flush_record(locked, kind))
    };
    let (Err(error), ()) = job::side_by_side(flush_record, keep_snapshot) else {
        return Ok(Some(said));
    };
    let problem = format!(
        "The last iteration could not be recorded: {}",
        error.render()
    );
    if stored.state.status.is_finished() {
        return Ok(Some(format!(" {problem}")));
    }
    stored.state.hold_back(&problem);
    locked.save(&stored.dir, &stored.state).map(|()| Some(said))
}

/// The host is ending this hook, as it does when a person presses Esc. A runner deals with its own signals.
fn interrupt(stored: &StoredLoop, session: &Session) -> Result<Outcome> {
    if session.is_runner {
        return Ok(Outcome::default());
    }
    stored.update(EventKind::Paused, |StoredLoop { state, .. }, _| {
        let running = state.status.is_going();
        state.interrupt(now());
        Ok(running)
    })?;
    Ok(Outcome::default())
}
