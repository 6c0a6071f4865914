//! Keeps a session's Stop hook and its waiter in step. The host starts both at the same moment.

use std::io::{Seek, Write};
use std::time::Duration;

use crate::error::Result;
use crate::store::sessions;
use crate::store::sessions::{STOP, WAITER};
use crate::sys::file;
use crate::sys::lock::Lock;

/// A lock that a Stop hook holds while deciding. Dropping the gate writes the Stop's digest into
/// the lock file, however the hook ended, so the waiter can tell that the decision is over.
pub struct StopGate {
    lock: Lock,
    stop: String,
}

impl StopGate {
    pub fn take(session: &str, stop: &str) -> Result<Self> {
        Ok(Self {
            lock: Lock::take_eventually(&sessions::side_file(session, STOP)?)?,
            stop: stop.to_owned(),
        })
    }
}

impl Drop for StopGate {
    fn drop(&mut self) {
        // If this write fails, the waiter only takes longer to look at the state.
        let _ = self
            .lock
            .0
            .rewind()
            .and_then(|()| self.lock.0.write_all(self.stop.as_bytes()));
    }
}

/// Waits while a Stop hook decides, and returns whether the last Stop to finish was `stop`. Each
/// Stop is reported only once.
pub fn has_passed(session: &str, stop: &str) -> Result<bool> {
    let mut lock = Lock::take_eventually(&sessions::side_file(session, STOP)?)?;
    let passed = file::read_at(&mut lock.0, 0, 64)? == stop.as_bytes();
    if passed {
        lock.0.set_len(0)?;
    }
    Ok(passed)
}

/// Makes this process the session's only waiter. Returns `None` if another waiter holds the lock
/// for all of `patience`.
pub fn become_waiter(session: &str, patience: Duration) -> Result<Option<Lock>> {
    Ok(Lock::try_take(
        &sessions::side_file(session, WAITER)?,
        patience,
    )?)
}

pub fn has_waiter(session: &str) -> bool {
    let was_there = sessions::path(session).is_ok_and(|note| note.with_extension(WAITER).exists());
    was_there && become_waiter(session, Duration::ZERO).is_ok_and(|lock| lock.is_none())
}
