//! A turn that the API cut short.

use std::time::Duration;

use super::held::{Changed, Held};
use super::{Caller, Outcome, engage, now, report};
use crate::engine::{Awaited, Course, Failure, Kind, Phase, Status, Usage, decide_failure};
use crate::error::Result;
use crate::evidence::turn;
use crate::sys::job;

/// How long after the hook the transcript may get the error, which alone has the reset time.
const LAG: Duration = Duration::from_secs(2);

/// The host has reported an error.
pub fn fail(caller: &Caller, kind: &str, text: &str) -> Result<Outcome> {
    let Some(held) = engage::own_loop(caller) else { return Ok(Outcome::default()) };
    if kind == "rate_limit" {
        job::within(LAG, || held.noted_failure().is_some());
    }
    let resets_at = held.noted_failure().and_then(|noted| noted.resets_at);
    let changed = held.fail(&Failure::reported(kind, text, resets_at), Usage::default())?;
    Ok(Outcome::notice(changed.map(|it| report::line(caller, &it.held) + &it.warning).unwrap_or_default()))
}

impl Held {
    /// The error that ended the turn, as the transcript has it.
    pub fn noted_failure(&self) -> Option<Failure> {
        turn::failure(&self.transcript()?, self.state.own.transcript.as_ref())
    }

    pub fn fail(&self, failure: &Failure, usage: Usage) -> Result<Option<Changed>> {
        let verdict = decide_failure(&self.state, failure, now());
        let kind = match &verdict.course {
            Course::Wait(Awaited::Help) => Kind::Paused,
            Course::End(_) => Kind::Ended,
            _ => Kind::Waiting,
        };
        self.change(kind, |held, _| {
            held.notice_interruption();
            let state = &mut held.state;
            // A turn of the user's own, while the loop rests, is not the loop's concern.
            match (state.status, state.own.turn) {
                (Status::Running | Status::Waiting, Phase::Open) => state.fail(&verdict, now()),
                (Status::Paused, Phase::Open) => state.cut_short(now()),
                _ => return Ok(false),
            }
            state.spend(usage);
            Ok(true)
        })
    }
}
