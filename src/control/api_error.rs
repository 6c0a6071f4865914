//! A turn that the API cut short.

use std::time::Duration;

use crate::control::Outcome;
use crate::engine::{Action, ApiError, EventKind, Usage, WaitReason, decide_api_error};
use crate::error::Result;
use crate::evidence::activity;
use crate::loops::{Caller, Changed, StoredLoop, finding};
use crate::report;
use crate::sys::clock;
use crate::sys::clock::now;

/// Only the transcript has a limit's reset time, and the host may write the time this long after
/// the hook.
const LAG: Duration = Duration::from_secs(2);

/// The host has reported an error.
pub fn fail(caller: &Caller, kind: &str, text: &str) -> Result<Outcome> {
    let Some(stored) = finding::own_loop(caller) else {
        return Ok(Outcome::default());
    };
    if kind == "rate_limit" {
        clock::within(LAG, || in_transcript(&stored).is_some());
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

/// Applies the engine's verdict on the error. `usage` is what the turn had used until then.
pub fn record(stored: &StoredLoop, error: &ApiError, usage: Usage) -> Result<Option<Changed>> {
    let verdict = decide_api_error(&stored.state, error, now());
    let kind = match &verdict.action {
        Action::Wait(WaitReason::Help) => EventKind::Paused,
        Action::End(_) => EventKind::Ended,
        _ => EventKind::Waiting,
    };
    stored.update(kind, |stored, _| {
        stored.notice_interruption();
        Ok(stored.state.fail(&verdict, usage, now()))
    })
}
