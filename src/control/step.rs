//! One step of a loop: gather the evidence, ask the engine, record the verdict.

use super::engage::{self, Engagement};
use super::gather::{Evidence, Turn};
use super::held::Held;
use super::{Caller, Outcome, Session, aside, commit, notify, now, report};
use crate::engine::finished::finished;
use crate::engine::stories::{self, Review};
use crate::engine::{Course, Facts, Kind, Loop, Phase, Status, Verdict, decide, prompt};
use crate::error::Result;
use crate::evidence::{queue, transcript};
use crate::store::{Ledger, contract};
use crate::sys::{job, signal};

/// A session has stopped.
pub fn step(caller: &Caller, session: &Session, engagement: &Engagement, turn: &Turn) -> Result<Outcome> {
    match &engagement.held {
        Some(held) if !is_ahead_of_wake(held, turn) => advance(caller, session, held, Some(turn)),
        _ => Ok(Outcome::default()),
    }
}

/// Whether this Stop ends a turn of the user's own, behind which the loop's prompt still waits.
fn is_ahead_of_wake(held: &Held, turn: &Turn) -> bool {
    let own = &held.state.own;
    let waking = own.woken && !turn.chained && !held.state.status.is_finished();
    waking.then(|| held.transcript()).flatten().is_some_and(|transcript| {
        let opening = [prompt::opening(&held.state)];
        let just_now = own.turn_began.is_some_and(|began| (now() - began).num_seconds() < 2);
        queue::waiting(&transcript, own.transcript.as_ref()).0.iter().any(|text| text.contains(&opening[0]))
            || (just_now && !transcript::mentions(&transcript, own.transcript.as_ref(), &opening))
    })
}

/// Judges the turn that ended or, with none, looks whether a loop that is between turns can go on.
pub(super) fn advance(
    caller: &Caller,
    session: &Session,
    before: &Held,
    turn: Option<&Turn>,
) -> Result<Outcome> {
    let rests = |held: &Held| held.state.status == Status::Paused && held.state.own.turn != Phase::Open;
    if rests(before) {
        return Ok(Outcome::default());
    }
    // A cancel while the evidence is gathered is seen below, and wins.
    let mut evidence = before.gather(session, turn)?;
    if signal::asked_to_end() {
        return interrupt(before, session);
    }
    let gone = || {
        Ok(Outcome::notice(if session.is_runner {
            String::new()
        } else {
            engage::engage(caller, session)?.notice
        }))
    };
    evidence.facts.stop_asked = !before.state.is_watched() && before.is_asked_to_stop();
    if let Some(turn) = turn.filter(|_| !before.slot.state().exists()) {
        (turn.meanwhile)();
    }
    if !before.slot.state().exists() {
        return gone();
    }
    let ledger = Ledger::open(&before.place)?;
    let Some(mut held) = before.reread()?.filter(|held| held.state.belongs_to(&session.id)) else {
        drop(ledger);
        return gone();
    };
    let old = held.state.clone();
    let mut subjects = Vec::new();
    let mut warning;
    if old.status.is_finished() && old.own.ended.is_none() {
        held.state.end(old.status, &old.reason, now());
        warning = aside(
            "This was not logged",
            ledger.save(&held.slot, &held.state).and_then(|()| held.write_up(&ledger, Some(Kind::Ended))),
        );
    } else if old.status.is_finished() {
        // The step that ended it may have been killed before its record was written.
        warning = aside("This was not logged", held.write_up(&ledger, None));
    } else {
        if rests(&held)
            || (old.iteration(), old.own.turn) != (before.state.iteration(), before.state.own.turn)
        {
            // Another process has dealt with this turn.
            return Ok(Outcome::default());
        }
        let verdict = decide(&old, &evidence.facts);
        subjects = finished(&old, &evidence.facts, &verdict);
        warning = send_back(&ledger, &old, &evidence.facts);
        match record(&ledger, &mut held, session, &mut evidence, &verdict)? {
            Some(said) => warning += &said,
            None if subjects.is_empty() => return Ok(Outcome::default()),
            None => {}
        }
    }
    drop(ledger);
    if old.own.turn == Phase::Closed && held.state.own.turn == Phase::Open {
        // What was changed during the wait is not the new turn's doing. Looking runs git, so no lock is held.
        held.slot.keep_snapshot(held.snapshot().as_ref());
    }
    let committed = commit::make(&mut held, &evidence.facts.contract, &subjects);
    warning = committed + &warning + &notify::on_change(&old, &held);
    if signal::asked_to_end() {
        return interrupt(&held, session);
    }
    if evidence.facts.contract.commits.is_some() {
        // Git's hooks can take long, and a cancel in that time wins too.
        held = held.reread()?.filter(|latest| latest.state.status.is_finished()).unwrap_or(held);
    }
    if held.state.status.is_finished() && (turn.is_some() || !session.attended) {
        engage::close(session);
    }
    let prompt = (held.state.status == Status::Running).then(|| held.prompt(session)).transpose()?;
    Ok(Outcome { notice: report::line(caller, &held) + &warning, prompt })
}

/// Takes the marks off the stories that were refused. One that stays is refused again at the next Stop.
fn send_back(ledger: &Ledger, state: &Loop, facts: &Facts) -> String {
    let review = stories::review(state, facts);
    let refused = review.as_ref().map(Review::refused).filter(|keys| !keys.is_empty());
    let reopened = refused
        .zip(facts.contract.source.as_ref())
        .map_or(Ok(()), |(keys, path)| ledger.reopen_stories(path, &keys));
    aside("Its mark could not be taken off", reopened)
}

/// Applies the verdict and saves it. Returns sentences to add, or `None` where the loop just waits on.
fn record(
    ledger: &Ledger,
    held: &mut Held,
    session: &Session,
    evidence: &mut Evidence,
    verdict: &Verdict,
) -> Result<Option<String>> {
    // The record before this one may have been cut short.
    ledger.record(&held.slot, &held.state)?;
    let old = held.state.clone();
    held.state.apply(&evidence.facts, verdict);
    let judged = old.own.turn == Phase::Open && held.state.own.turn == Phase::Closed;
    held.state.own.transcript_path.clone_from(&session.transcript);
    held.state.own.requests_before.clone_from(&evidence.requests.pending);
    evidence.snapshot.take_if(|_| !judged);
    let mut said = String::new();
    if verdict.course == Course::Continue {
        if old.own.turn == Phase::Closed {
            // What was said during the wait is not the next turn's doing.
            held.skip_transcript();
        }
        said = held.open_turn(evidence);
        held.state.own.woken = evidence.facts.message.is_none() && session.attended;
    }
    if held.state.status != Status::Running {
        // A saved wait needs its links. Those of a new turn say that it was told, so they follow the state.
        let _ = evidence.requests.keep(ledger, held);
    }
    if held.state.status == Status::Completed {
        contract::mark_met(&held.place, &held.state.id)?;
    }
    ledger.save(&held.slot, &held.state)?;
    let keep_snapshot = || held.slot.keep_snapshot(evidence.snapshot.as_ref());
    let kind = match held.state.status {
        _ if judged => None,
        Status::Waiting if old.status == Status::Waiting => {
            keep_snapshot();
            return evidence.requests.keep(ledger, held).map(|()| None);
        }
        Status::Waiting => Some(Kind::Waiting),
        Status::Running => Some(Kind::Woken),
        Status::Paused => Some(Kind::Paused),
        _ => Some(Kind::Ended),
    };
    let write_up = || evidence.requests.keep(ledger, held).and_then(|()| held.write_up(ledger, kind));
    let (Err(error), ()) = job::side_by_side(write_up, keep_snapshot) else {
        return Ok(Some(said));
    };
    let problem = format!("The last iteration could not be recorded: {}", error.render());
    if held.state.status.is_finished() {
        return Ok(Some(format!(" {problem}")));
    }
    held.state.hold_back(&problem);
    ledger.save(&held.slot, &held.state).map(|()| Some(said))
}

/// The host is ending this hook, as it does when a person presses Esc. A runner deals with its own signals.
fn interrupt(held: &Held, session: &Session) -> Result<Outcome> {
    if session.is_runner {
        return Ok(Outcome::default());
    }
    held.change(Kind::Paused, |Held { state, .. }, _| {
        let running = state.status.is_going();
        state.interrupt(now());
        Ok(running)
    })?;
    Ok(Outcome::default())
}
