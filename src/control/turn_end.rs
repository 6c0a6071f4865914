//! How a turn ended, and the report on that turn.

use crate::engine::{BackgroundTask, Loop, Phase, TurnReport, prompt};
use crate::evidence::{activity, queue, transcript};
use crate::loops::{Driver, Session, StoredLoop};
use crate::store::stop_gate;
use crate::sys::clock::now;

/// What the host says in a Stop.
pub struct Stop<'a> {
    /// The last block of text in the agent's final message.
    pub last_block: Option<&'a str>,
    /// The turn began because a hook refused the Stop before it.
    pub chained: bool,
    pub host_patience: Option<u32>,
    pub background: Vec<BackgroundTask>,
}

/// Why a step is taken.
#[derive(Clone, Copy)]
pub enum TurnEnd<'a> {
    /// No turn has ended. The step looks whether a loop that is between turns can go on.
    None,
    Stop(&'a Stop<'a>),
    /// A runner's agent has exited.
    Exit(&'a TurnReport),
}

/// The report on the turn. A session's report is read from its transcript.
pub fn report(state: &Loop, driver: &Driver, end: TurnEnd) -> TurnReport {
    match (end, driver.session()) {
        (TurnEnd::Exit(report), _) => TurnReport {
            has_ended: true,
            idle_stops: 1,
            ..report.clone()
        },
        (TurnEnd::Stop(stop), Some(session)) => from_session(state, session, Some(stop)),
        (_, Some(session)) => from_session(state, session, None),
        (_, None) => TurnReport::default(),
    }
}

fn from_session(state: &Loop, session: &Session, stop: Option<&Stop>) -> TurnReport {
    let (runtime, transcript) = (&state.runtime, session.transcript());
    let since = runtime.transcript.as_ref();
    let mut report = TurnReport::default();
    if let Some(stop) = stop {
        report.has_ended = true;
        report.message = activity::final_message(transcript.as_ref(), since, stop.last_block);
        report.background.clone_from(&stop.background);
        report.host_patience = stop.host_patience;
    }
    if runtime.turn != Phase::Open {
        return report;
    }
    let is_chained = stop.is_some_and(|stop| stop.chained);
    let seen = activity::activity(
        transcript.as_ref(),
        since,
        runtime.turn_began.or(runtime.began),
    );
    report.idle_stops = if is_chained && seen.only_talked {
        runtime.streaks.idle_stops + 1
    } else {
        1
    };
    report.interrupted = seen.interrupted;
    if seen.interrupted.is_none() && !is_chained && was_taken_back(state, session) {
        report.interrupted = runtime.turn_began;
    }
    report.errors = seen.errors;
    report.usage.tokens = seen.tokens;
    report.transcript = seen.cursor;
    report
}

/// Esc before the first word of a reply leaves no note in the transcript. The only sign is that the
/// next Stop belongs to another prompt than the command that opened the turn.
fn was_taken_back(state: &Loop, session: &Session) -> bool {
    let (Some(id), Some(typed)) = (&session.prompt_id, &state.runtime.prompt_id) else {
        return false;
    };
    let is_in = |transcript| {
        transcript::mentions(
            &transcript,
            state.runtime.transcript.as_ref(),
            &[format!("\"promptId\":\"{id}\"")],
        )
    };
    id != typed && session.transcript().is_some_and(is_in)
}

/// Whether this Stop ends a turn of the person's own, while the loop's prompt still waits behind
/// that turn in the host's queue.
pub fn is_ahead_of_prompt(stored: &StoredLoop, stop: &Stop) -> bool {
    let (state, runtime) = (&stored.state, &stored.state.runtime);
    if !runtime.woken || stop.chained || state.status.is_finished() {
        return false;
    }
    let Some(transcript) = stored.transcript() else {
        return false;
    };
    let (opening, since) = (prompt::opening(state), runtime.transcript.as_ref());
    let is_queued = queue::waiting(&transcript, since)
        .0
        .iter()
        .any(|text| text.contains(&opening));
    // A prompt that was sent a moment ago may not have reached the queue yet.
    let is_recent = runtime
        .turn_began
        .is_some_and(|began| (now() - began).num_seconds() < 2);
    // The waiter may still be running the checks that come before the prompt.
    let is_coming = is_recent
        || state
            .session_id
            .as_deref()
            .is_some_and(stop_gate::has_waiter);
    is_queued || (is_coming && !transcript::mentions(&transcript, since, &[opening]))
}
