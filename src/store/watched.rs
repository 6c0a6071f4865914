//! runs/watch.json: the tasks whose loops ended with the work not done, so that none is tried for ever.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Place, runs};
use crate::engine::{FORMAT_VERSION, Setback};
use crate::error::Result;
use crate::sys::file::{self, Survives};
use crate::sys::lock::Lock;

#[derive(Serialize, Deserialize)]
struct Watched {
    version: u32,
    setbacks: Vec<Setback>,
}

/// The right to watch a vault, and so to write this file.
pub struct WatchLock {
    path: std::path::PathBuf,
    _lock: Lock,
}

impl WatchLock {
    /// Gives `None` while another process has it.
    pub fn take(place: &Place) -> Result<Option<Self>> {
        let folder = place.dir.join(runs::FOLDER);
        runs::make_unlisted(&folder)?;
        // A watcher that was killed as it started an agent leaves the lock with that child for a moment.
        let lock = Lock::try_take(&folder.join("watch.lock"), Duration::from_secs(2))?;
        Ok(lock.map(|lock| Self { path: folder.join("watch.json"), _lock: lock }))
    }

    pub fn read(&self) -> Result<Vec<Setback>> {
        Ok(super::read_versioned::<Watched>(&self.path)?.map(|it| it.setbacks).unwrap_or_default())
    }

    pub fn write(&self, setbacks: &[Setback]) -> Result<()> {
        let watched = Watched { version: FORMAT_VERSION, setbacks: setbacks.to_vec() };
        Ok(file::write_json(&self.path, &watched, Survives::PowerLoss)?)
    }
}
