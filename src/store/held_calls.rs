//! The calls that Ralph has held back, and the notes that came with a person's decisions. They are
//! in the per-user folder, in one file for each Pending_Approval.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::engine::request::Note;
use crate::engine::unlock::call::HeldCall;
use crate::engine::{FORMAT_VERSION, Time};
use crate::error::Result;
use crate::store;
use crate::store::{Project, home};
use crate::sys::file;
use crate::sys::file::Survives;
use crate::sys::lock::Lock;
use crate::text::words;

/// Forgetting a call is safe, because a request with no record unlocks nothing.
const KEPT_FOR: chrono::TimeDelta = chrono::TimeDelta::days(90);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Records {
    version: u32,
    pub calls: Vec<HeldCall>,
    pub notes: Vec<Note>,
}

fn path(project: &Project) -> Result<PathBuf> {
    let folder = file::resolve(&project.approvals());
    let name = words::digest(folder.as_os_str().as_encoded_bytes());
    Ok(home::data()?.join("approvals").join(name + ".json"))
}

pub fn read(project: &Project) -> Result<Records> {
    Ok(store::read_versioned(&path(project)?)?.unwrap_or_default())
}

/// The records, under a lock of their own, because several Ralph folders can share a vault. Take
/// the Ralph folder's lock first where both are needed.
pub struct LockedRecords {
    pub records: Records,
    saved: Records,
    path: PathBuf,
    _lock: Lock,
}

impl LockedRecords {
    pub fn open(project: &Project) -> Result<Self> {
        let path = path(project)?;
        fs_err::create_dir_all(path.parent().unwrap_or(&path))?;
        let lock = Lock::take(&path.with_extension("lock"))?;
        let records = read(project)?;
        Ok(Self {
            saved: records.clone(),
            records,
            path,
            _lock: lock,
        })
    }

    /// Returns once any change is on the disk.
    pub fn save(&mut self, now: Time) -> Result<()> {
        if self.records != self.saved {
            let records = &mut self.records;
            records.version = FORMAT_VERSION;
            records.calls.retain(|it| now < it.expires + KEPT_FOR);
            records.notes.retain(|it| now < it.at + KEPT_FOR);
            file::write_json(&self.path, records, Survives::PowerLoss)?;
            self.saved.clone_from(records);
        }
        Ok(())
    }
}
