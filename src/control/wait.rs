//! The waiter: a process that the host runs beside each Stop. While the loop rests it watches the files,
//! and when the loop can go on it hands the host the next prompt.

mod recall;

use std::time::{Duration, Instant};

use crate::control::{Outcome, claim, step};
use crate::engine::{
    APPROVED, EventKind, PENDING_APPROVAL, Phase, REJECTED, RequestStatus, Status, WaitReason,
    waits,
};
use crate::error::Result;
use crate::evidence::queue;
use crate::loops::{Caller, Session, StoredLoop};
use crate::report;
use crate::store::stop_gate;
use crate::store::stop_gate::StopGate;
use crate::sys::clock::now;
use crate::sys::{file, platform, signal};

const TICK: Duration = Duration::from_millis(100);
/// Expiry, edits and moves between subfolders change no stamp that is watched at each tick.
pub const LOOK_EVERY: Duration = Duration::from_millis(300);
/// How long a request may be missing while an editor or a sync client replaces it, and how long the state.
pub const SETTLING: Duration = Duration::from_millis(500);
const STATE_SETTLING: Duration = Duration::from_secs(2);
/// How long the Stop may take to start, and an earlier waiter to leave.
const FOR_STOP: Duration = Duration::from_secs(20);
const FOR_WAITER: Duration = Duration::from_secs(3);
/// Ralph's own deadline, ahead of the timeout in hooks.json.
const DAYS: u64 = 21;

/// Keeps the waiter of `stop` from looking until this is dropped. A session with no loop writes nothing.
pub fn hold_waiter(caller: &Caller, session: &Session, stop: &str) -> Option<StopGate> {
    concerned(caller, session).and_then(|_| StopGate::take(&session.id, stop).ok())
}

fn concerned(caller: &Caller, session: &Session) -> Option<StoredLoop> {
    claim::involved(caller, session)
        .filter(|stored| !stored.state.status.is_finished() || stays(stored, session))
}

/// Waits for the verdict on `stop`, and then for as long as the loop rests.
pub fn wait(caller: &Caller, session: &Session, stop: &str) -> Result<Outcome> {
    let started = Instant::now();
    let host = session
        .pid
        .or_else(platform::parent)
        .map(|pid| (pid, platform::birth(pid).map(|it| it.token)));
    while concerned(caller, session).is_some()
        && !stop_gate::has_passed(&session.id, stop)?
        && started.elapsed() < FOR_STOP
    {
        std::thread::sleep(Duration::from_millis(10));
    }
    let Some(mut stored) = concerned(caller, session).filter(|stored| stays(stored, session))
    else {
        return Ok(Outcome::default());
    };
    let Some(_lock) = stop_gate::become_waiter(&session.id, FOR_WAITER)? else {
        return Ok(Outcome::default());
    };
    let mut seen = String::new();
    let mut troubled: Option<Instant> = None;
    while !signal::asked_to_end()
        && host
            .as_ref()
            .is_none_or(|(pid, birth)| platform::birth(*pid).map(|it| it.token) == *birth)
    {
        let watched = WatchedFiles::of(&stored);
        let has_lasted = |limit| troubled.is_some_and(|since| since.elapsed() >= limit);
        let mut trouble = false;
        match look(&stored, session) {
            Ok(Sight::Over(Some(ended)))
                if ended.state.status.is_finished() && !session.attended =>
            {
                return Ok(Outcome::notice(report::line(caller, &ended)));
            }
            Ok(Sight::Over(state))
                if state.is_some() || has_lasted(STATE_SETTLING) || stored.dir.state().exists() =>
            {
                break;
            }
            Ok(Sight::Resting(latest)) => stored = latest,
            Ok(Sight::Ready {
                stored: ready,
                vanished,
            }) if has_lasted(SETTLING) || !vanished => {
                let outcome = step::advance(caller, session, &ready, None)?;
                if outcome.prompt.is_some() {
                    // A loop that was resumed from its limit is the session's again.
                    let _ = claim::set_closed(session, false);
                    return Ok(outcome);
                }
            }
            Err(error) if has_lasted(STATE_SETTLING) => return Err(error),
            _ => trouble = true,
        }
        troubled = trouble.then(|| troubled.unwrap_or_else(Instant::now));
        if !session.attended && holds_up_news(&stored, &mut seen) {
            break;
        }
        if started.elapsed().as_secs() > DAYS * 24 * 3600 {
            return give_up(caller, &stored);
        }
        watched.until_changed(if trouble { TICK } else { LOOK_EVERY });
    }
    Ok(Outcome::default())
}

/// Whether there is anything to wait for. A loop that needs a person lets a headless session end.
fn stays(stored: &StoredLoop, session: &Session) -> bool {
    let own = &stored.state.runtime;
    let rests = match stored.state.status {
        Status::Waiting => true,
        Status::Running => own.turn != Phase::Open,
        Status::Paused => {
            own.turn != Phase::Open && (session.attended || own.awaited != Some(WaitReason::Help))
        }
        Status::LimitReached | Status::Error => session.attended,
        Status::Completed | Status::Cancelled => false,
    };
    rests && stored.state.belongs_to(&session.id) && stored.has_session()
}

enum Sight {
    Over(Option<StoredLoop>),
    Resting(StoredLoop),
    Ready { stored: StoredLoop, vanished: bool },
}

fn look(last: &StoredLoop, session: &Session) -> Result<Sight> {
    let stored = match last.reread()? {
        Some(stored) if stays(&stored, session) => stored,
        other => return Ok(Sight::Over(other)),
    };
    Ok(match readiness(&stored)? {
        Some(Ready { vanished }) => Sight::Ready { stored, vanished },
        None => Sight::Resting(stored),
    })
}

pub struct Ready {
    /// A request is missing, which may only mean that it is being saved.
    pub vanished: bool,
}

/// Whether a loop that is between turns has nothing left to wait for.
pub fn readiness(stored: &StoredLoop) -> Result<Option<Ready>> {
    Ok(match stored.state.status {
        Status::Running => Some(Ready { vanished: false }),
        Status::Waiting => recall::with_facts(stored, |facts| {
            let vanished = facts
                .requests
                .iter()
                .any(|request| request.status == RequestStatus::Vanished);
            waits(&stored.state, facts)
                .is_none()
                .then_some(Ready { vanished })
        })?,
        _ => None,
    })
}

/// The host hands the agent news of a background task by itself, but a headless one first waits for this hook.
fn holds_up_news(stored: &StoredLoop, seen: &mut String) -> bool {
    let own = &stored.state.runtime;
    let Some(path) = own
        .transcript_path
        .as_ref()
        .filter(|_| matches!(own.awaited, Some(WaitReason::Background { .. })))
    else {
        return false;
    };
    let has_grown = std::mem::replace(seen, file::stamp_of(path)) != *seen;
    let queued = stored
        .transcript()
        .filter(|_| has_grown)
        .map(|it| queue::waiting(&it, own.transcript.as_ref()).0);
    queued
        .iter()
        .flatten()
        .any(|text| text.contains("<task-notification>"))
}

fn give_up(caller: &Caller, stored: &StoredLoop) -> Result<Outcome> {
    let changed = stored.update(EventKind::Paused, |StoredLoop { state, .. }, _| {
        let waiting = state.status == Status::Waiting;
        state.cut_short(now());
        state.pause(
            WaitReason::Help,
            &format!("It waited {DAYS} days. {}", state.reason),
        );
        Ok(waiting)
    })?;
    Ok(changed
        .map(|changed| Outcome::notice(report::line(caller, &changed.stored)))
        .unwrap_or_default())
}

/// Stamps are polled, which works on synced and network folders too.
pub struct WatchedFiles(Vec<(std::path::PathBuf, String)>);

impl WatchedFiles {
    pub fn of(stored: &StoredLoop) -> Self {
        let vault = stored.project.vault();
        let folders = [PENDING_APPROVAL, APPROVED, REJECTED].map(|name| vault.join(name));
        let paths = folders
            .into_iter()
            .chain([stored.dir.state(), stored.folders().source]);
        Self(
            paths
                .map(|path| (path.clone(), file::stamp_of(&path)))
                .collect(),
        )
    }

    pub fn until_changed(&self, limit: Duration) {
        let start = Instant::now();
        std::thread::sleep(TICK);
        while start.elapsed() < limit
            && !signal::asked_to_end()
            && self
                .0
                .iter()
                .all(|(path, stamp)| file::stamp_of(path) == *stamp)
        {
            std::thread::sleep(TICK);
        }
    }
}
