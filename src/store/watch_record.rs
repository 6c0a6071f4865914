//! runs/watch.json: the tasks whose loops ended with the work not done, so that no task is retried
//! for ever.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::engine::{FORMAT_VERSION, TaskRetry, Time};
use crate::error::Result;
use crate::store;
use crate::store::{Project, runs};
use crate::sys::file;
use crate::sys::file::Survives;
use crate::sys::lock::Lock;

const LOCK: &str = "watch.lock";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct WatchRecord {
    version: u32,
    #[serde(rename = "setbacks")]
    pub retries: Vec<TaskRetry>,
    /// The notes that were in subfolders when a watcher first looked there, each with its date.
    /// Release 0.1.0 did not look there, and stored no such list.
    #[serde(default)]
    pub older_notes: Option<BTreeMap<String, Time>>,
}

/// Whether a watcher holds the vault's lock just now.
pub fn is_watched(project: &Project) -> bool {
    let path = project.ralph_dir.join(runs::FOLDER).join(LOCK);
    path.exists() && Lock::try_take(&path, Duration::ZERO).is_ok_and(|lock| lock.is_none())
}

/// The right to watch a vault, and so to write this file.
pub struct WatchLock {
    path: std::path::PathBuf,
    /// A watcher has watched this vault before.
    pub is_used: bool,
    _lock: Lock,
}

impl WatchLock {
    /// Returns `None` while another process holds the lock.
    pub fn take(project: &Project) -> Result<Option<Self>> {
        let folder = project.ralph_dir.join(runs::FOLDER);
        runs::make_unlisted(&folder)?;
        let is_used = [LOCK, "watch.json"]
            .iter()
            .any(|name| folder.join(name).exists());
        // If a watcher is killed while starting an agent, the child process holds the lock for a
        // moment.
        let lock = Lock::try_take(&folder.join(LOCK), Duration::from_secs(2))?;
        Ok(lock.map(|lock| Self {
            path: folder.join("watch.json"),
            is_used,
            _lock: lock,
        }))
    }

    pub fn read(&self) -> Result<WatchRecord> {
        let stored = store::read_versioned(&self.path)?.unwrap_or_default();
        Ok(WatchRecord {
            version: FORMAT_VERSION,
            ..stored
        })
    }

    pub fn write(&self, watched: &WatchRecord) -> Result<()> {
        Ok(file::write_json(&self.path, watched, Survives::PowerLoss)?)
    }
}
