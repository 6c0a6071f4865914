//! The waiter: a process that the host runs beside each Stop. While the loop rests the waiter
//! watches the files, and when the loop can go on the waiter hands the host the next prompt.

use std::time::{Duration, Instant};

use crate::control::readiness::{LOOK_EVERY, TICK, WatchedFiles};
use crate::control::{Outcome, TurnEnd, claim, readiness, step};
use crate::engine::waiting::{MissingSince, Readiness};
use crate::engine::{EventKind, WaitReason, waiting};
use crate::error::Result;
use crate::evidence::queue;
use crate::loops::{Caller, Driver, StoredLoop, finding};
use crate::report;
use crate::store::stop_gate;
use crate::store::stop_gate::StopGate;
use crate::sys::clock::now;
use crate::sys::{file, platform, signal};

/// How long the state may be missing or unreadable while an editor saves it.
const FOR_EDITOR: Duration = Duration::from_secs(2);
/// How long the Stop hook may take to start.
const FOR_STOP: Duration = Duration::from_secs(20);
/// How long an earlier waiter may take to leave.
const FOR_WAITER: Duration = Duration::from_secs(3);
/// A waiter gives up after this many days, ahead of its timeout in hooks.json.
const DAYS: u64 = 21;

/// Keeps the waiter of the Stop with this digest from looking until the gate is dropped. `known` is
/// the session's loop, where the caller has just read that. A session with no loop writes nothing.
pub fn hold_waiter(
    caller: &Caller,
    driver: &Driver,
    known: Option<&StoredLoop>,
    stop: &str,
) -> Option<StopGate> {
    let is_unfinished = known.is_some_and(|stored| !stored.state.status.is_finished());
    if !is_unfinished {
        concerned(caller, driver)?;
    }
    StopGate::take(driver.id(), stop).ok()
}

/// The loop for which a Stop of this session needs a waiter, or may come to need a waiter.
fn concerned(caller: &Caller, driver: &Driver) -> Option<StoredLoop> {
    finding::involved(caller, driver)
        .filter(|stored| !stored.state.status.is_finished() || is_needed(stored, driver))
}

fn is_needed(stored: &StoredLoop, driver: &Driver) -> bool {
    stored.state.belongs_to(driver.id())
        && waiting::needs_waiter(&stored.state, driver.is_attended())
}

/// Waits for the verdict on the Stop with this digest, and then for as long as the loop rests.
pub fn wait(caller: &Caller, driver: &Driver, stop: &str) -> Result<Outcome> {
    let started = Instant::now();
    let host = driver
        .session()
        .and_then(|session| session.pid)
        .or_else(platform::parent);
    let birth = || host.and_then(platform::birth).map(|birth| birth.token);
    let host_birth = birth();
    while concerned(caller, driver).is_some()
        && !stop_gate::has_passed(driver.id(), stop)?
        && started.elapsed() < FOR_STOP
    {
        std::thread::sleep(Duration::from_millis(10));
    }
    let Some(mut stored) = concerned(caller, driver).filter(|stored| is_needed(stored, driver))
    else {
        return Ok(Outcome::default());
    };
    let Some(_lock) = stop_gate::become_waiter(driver.id(), FOR_WAITER)? else {
        return Ok(Outcome::default());
    };
    let (mut missing, mut transcript_stamp) = (MissingSince::default(), String::new());
    let mut unreadable_since: Option<Instant> = None;
    while !signal::asked_to_end() && birth() == host_birth {
        let watched = WatchedFiles::of(&stored);
        let is_editor_done = unreadable_since.is_some_and(|since| since.elapsed() >= FOR_EDITOR);
        let readiness = match look(&stored, driver) {
            Ok(Sight::Resting(latest, readiness)) => {
                stored = latest;
                Some(missing.settle(readiness, now()))
            }
            Ok(Sight::Over(ended)) if ended.state.status.is_finished() && !driver.is_attended() => {
                return Ok(Outcome::notice(report::line(caller, &ended)));
            }
            Ok(Sight::Over(_)) => break,
            Ok(Sight::Gone) if is_editor_done || stored.dir.state().exists() => break,
            Err(error) if is_editor_done => return Err(error),
            Ok(Sight::Gone) | Err(_) => None,
        };
        unreadable_since = readiness
            .is_none()
            .then(|| unreadable_since.unwrap_or_else(Instant::now));
        if readiness == Some(Readiness::Ready) {
            let outcome = step(caller, driver, &stored, TurnEnd::None, &|| ())?;
            if outcome.prompt.is_some() {
                // A loop that was resumed from its limit is the session's again.
                claim::set_told_of_end(driver, false);
                return Ok(outcome);
            }
        }
        if !driver.is_attended() && holds_up_news(&stored, &mut transcript_stamp) {
            break;
        }
        if started.elapsed().as_secs() > DAYS * 24 * 3600 {
            return give_up(caller, &stored);
        }
        let is_unsure = matches!(readiness, None | Some(Readiness::RequestMissing));
        watched.until_changed(if is_unsure { TICK } else { LOOK_EVERY });
    }
    Ok(Outcome::default())
}

/// What a waiter finds when it reads its loop again.
enum Sight {
    /// The state has been deleted or replaced.
    Gone,
    /// The loop no longer needs this waiter.
    Over(StoredLoop),
    Resting(StoredLoop, Readiness),
}

fn look(last: &StoredLoop, driver: &Driver) -> Result<Sight> {
    Ok(match last.reread()? {
        None => Sight::Gone,
        Some(stored) if is_needed(&stored, driver) => {
            let readiness = readiness::of(&stored)?;
            Sight::Resting(stored, readiness)
        }
        Some(stored) => Sight::Over(stored),
    })
}

/// Whether the host has news of a background task for the agent. A headless host delivers that news
/// only once this hook has ended. `seen` is the transcript's stamp at the last call.
fn holds_up_news(stored: &StoredLoop, seen: &mut String) -> bool {
    let runtime = &stored.state.runtime;
    let (Some(WaitReason::Background { .. }), Some(path)) =
        (&runtime.awaited, &runtime.transcript_path)
    else {
        return false;
    };
    if std::mem::replace(seen, file::stamp_of(path)) == *seen {
        return false;
    }
    let queued = stored
        .transcript()
        .map(|it| queue::waiting(&it, runtime.transcript.as_ref()).0);
    queued
        .iter()
        .flatten()
        .any(|text| text.contains("<task-notification>"))
}

fn give_up(caller: &Caller, stored: &StoredLoop) -> Result<Outcome> {
    let changed = stored.update(EventKind::Paused, |stored, _| {
        Ok(stored.state.give_up_waiting(DAYS, now()))
    })?;
    Ok(changed
        .map(|changed| Outcome::notice(report::line(caller, &changed.stored)))
        .unwrap_or_default())
}
