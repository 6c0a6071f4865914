//! A turn that the API cut short.

use std::time::Duration;

use crate::control::{Outcome, claim};
use crate::engine::{
    Action, ApiError, EventKind, Phase, Status, Usage, WaitReason, decide_api_error,
};
use crate::error::Result;
use crate::evidence::activity;
use crate::loops::{Caller, Changed, StoredLoop};
use crate::report;
use crate::sys::clock::now;
use crate::sys::job;

/// How long after the hook the transcript may get the error, which alone has the reset time.
const LAG: Duration = Duration::from_secs(2);

/// The host has reported an error.
pub fn fail(caller: &Caller, kind: &str, text: &str) -> Result<Outcome> {
    let Some(stored) = claim::own_loop(caller) else {
        return Ok(Outcome::default());
    };
    if kind == "rate_limit" {
        job::within(LAG, || in_transcript(&stored).is_some());
    }
    let resets_at = in_transcript(&stored).and_then(|noted| noted.resets_at);
    let changed = record(
        &stored,
        &ApiError::reported(kind, text, resets_at),
        Usage::default(),
    )?;
    Ok(Outcome::notice(
        changed
            .map(|it| report::line(caller, &it.stored) + &it.warning)
            .unwrap_or_default(),
    ))
}

/// The error that ended the turn, as the transcript has it.
pub fn in_transcript(stored: &StoredLoop) -> Option<ApiError> {
    activity::failure(
        &stored.transcript()?,
        stored.state.runtime.transcript.as_ref(),
    )
}

pub fn record(stored: &StoredLoop, failure: &ApiError, usage: Usage) -> Result<Option<Changed>> {
    let verdict = decide_api_error(&stored.state, failure, now());
    let kind = match &verdict.action {
        Action::Wait(WaitReason::Help) => EventKind::Paused,
        Action::End(_) => EventKind::Ended,
        _ => EventKind::Waiting,
    };
    stored.update(kind, |stored, _| {
        stored.notice_interruption();
        let state = &mut stored.state;
        // A turn of the user's own, while the loop rests, is not the loop's concern.
        match (state.status, state.runtime.turn) {
            (Status::Running | Status::Waiting, Phase::Open) => state.fail(&verdict, now()),
            (Status::Paused, Phase::Open) => state.cut_short(now()),
            _ => return Ok(false),
        }
        state.spend(usage);
        Ok(true)
    })
}
