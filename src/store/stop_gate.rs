//! How a session's Stop and its waiter, which the host starts at the same moment, keep in step.

use std::io::{Seek, Write};
use std::time::Duration;

use crate::error::Result;
use crate::store::sessions;
use crate::sys::file;
use crate::sys::lock::Lock;

pub const STOP: &str = "stop";
pub const WAITER: &str = "waiter";

/// Held by a Stop while it decides. On release it names the Stop, however that ended.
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
        // Without this the waiter only takes longer to look at the state.
        let _ = self
            .lock
            .0
            .rewind()
            .and_then(|()| self.lock.0.write_all(self.stop.as_bytes()));
    }
}

/// Waits while a Stop decides, and tells whether it was this one. Each Stop is reported once.
pub fn has_passed(session: &str, stop: &str) -> Result<bool> {
    let mut lock = Lock::take_eventually(&sessions::side_file(session, STOP)?)?;
    let passed = file::read_at(&mut lock.0, 0, 64)? == stop.as_bytes();
    if passed {
        lock.0.set_len(0)?;
    }
    Ok(passed)
}

/// Makes this process the session's one waiter, unless another is and stays so for all of `patience`.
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
