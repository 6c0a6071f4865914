//! One step of a loop: gather the evidence, ask the engine, record the verdict.

use super::held::Held;
use super::{Caller, Engagement, Outcome, Session, engage, now, report};
use crate::engine::{Facts, Status, Strategy, decide};
use crate::error::Result;
use crate::evidence::turn;
use crate::store::Ledger;

/// What the host says about the turn that just ended.
pub struct Turn<'a> {
    pub last_block: Option<&'a str>,
    /// The turn began because a hook refused the Stop before it.
    pub chained: bool,
    pub host_patience: Option<u32>,
}

pub fn step(caller: &Caller, session: &Session, engagement: &Engagement, turn: &Turn) -> Result<Outcome> {
    let Some(before) = &engagement.held else { return Ok(Outcome::default()) };
    // Evidence can be slow, so it is gathered before the lock. A cancel meanwhile is seen below, and wins.
    let facts = gather(before, session, turn);
    let gone = || Ok(Outcome::notice(engage(caller, session)?.notice));
    if !before.slot.state().exists() {
        return gone();
    }
    let ledger = Ledger::open(&before.place)?;
    let Some(mut held) = before.reread()?.filter(|held| held.state.belongs_to(&session.id)) else {
        drop(ledger);
        return gone();
    };
    if held.state.iteration() != before.state.iteration() {
        // Another copy of the hook has already judged this turn.
        return Ok(Outcome::default());
    }
    let warning = match held.state.status {
        status if status.is_finished() => String::new(),
        Status::Paused if held.state.own.between_turns => return Ok(Outcome::default()),
        _ => commit(&ledger, &mut held, &facts)?,
    };
    drop(ledger);
    if held.state.status.is_finished() {
        engage::close(session);
    }
    let prompt = (held.state.status == Status::Running).then(|| held.prompt(session)).transpose()?;
    Ok(Outcome { notice: report::line(caller, &held.state) + &warning, prompt })
}

/// Judges the turn and saves the result. Returns a sentence to add, where the record could not be written.
fn commit(ledger: &Ledger, Held { slot, state, .. }: &mut Held, facts: &Facts) -> Result<String> {
    // The record before this one may have been cut short.
    ledger.record(slot, state)?;
    if state.own.between_turns {
        // Resumed from a terminal. What just ended was the user's own turn, which is no iteration.
        state.own.transcript.clone_from(&facts.transcript);
        state.open_turn(now());
    } else {
        let verdict = decide(state, facts);
        state.close_turn(facts, &verdict, now());
    }
    ledger.save(slot, state)?;
    let Err(error) = ledger.record(slot, state) else { return Ok(String::new()) };
    let problem = format!("The last iteration could not be recorded: {}", error.render());
    if state.status != Status::Running {
        return Ok(format!(" {problem}"));
    }
    state.pause(&problem);
    ledger.save(slot, state).map(|()| String::new())
}

fn gather(held: &Held, session: &Session, turn: &Turn) -> Facts {
    let state = &held.state;
    let transcript = session.transcript();
    let since = state.own.transcript.as_ref();
    let activity = turn::activity(transcript.as_ref(), since);
    let tasks = (state.strategy() == Strategy::FileMovement).then(|| {
        held.folders().survey(state).map_err(|cause| format!("The tasks cannot be checked: {cause}."))
    });
    Facts {
        message: turn::final_message(transcript.as_ref(), since, turn.last_block),
        tasks,
        names: held.names(),
        idle_stops: if turn.chained && activity.only_talked { state.own.idle_stops + 1 } else { 1 },
        host_patience: turn.host_patience,
        transcript: activity.cursor,
    }
}
