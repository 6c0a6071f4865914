//! Stores each loop's contract. Contracts are in the per-user folder, so that no clone,
//! orchestrator or edit of the project can add a command to a contract.

use std::path::PathBuf;
use std::time::SystemTime;

use crate::engine::{Contract, FORMAT_VERSION, Loop};
use crate::error::Result;
use crate::store;
use crate::store::{Project, home};
use crate::sys::file;
use crate::sys::file::Survives;
use crate::text::words;

/// The extension of an empty file that stands beside a contract until Ralph's own verdict completes
/// the loop.
const UNMET: &str = "unmet";
const WORK_LOCK: &str = "lock";
const ALIVE: &str = "alive";

fn path(project: &Project, loop_id: &str) -> Result<PathBuf> {
    let worker = project.worker.map(|number| format!("-worker-{number}"));
    let worker = worker.unwrap_or_default();
    let project = words::digest(
        file::resolve(&project.ralph_dir)
            .as_os_str()
            .as_encoded_bytes(),
    );
    Ok(home::data()?
        .join("contracts")
        .join(format!("{project}-{loop_id}{worker}.json")))
}

/// The file that is locked while a process changes the loop's files or branch.
pub fn work_lock(project: &Project, loop_id: &str) -> Result<PathBuf> {
    let path = path(project, loop_id)?.with_extension(WORK_LOCK);
    fs_err::create_dir_all(path.parent().unwrap_or(&path))?;
    Ok(path)
}

/// Notes that the loop's runner is still watching over its agent. A failure only makes a later
/// guess more cautious.
pub fn note_alive(project: &Project, loop_id: &str) {
    let file = path(project, loop_id)
        .ok()
        .and_then(|path| std::fs::File::create(path.with_extension(ALIVE)).ok());
    let _ = file.map(|file| file.set_modified(SystemTime::now()));
}

/// When that was last noted. A runner that is killed leaves no other sign of the time.
pub fn last_alive(project: &Project, loop_id: &str) -> Option<SystemTime> {
    path(project, loop_id)
        .ok()?
        .with_extension(ALIVE)
        .metadata()
        .ok()?
        .modified()
        .ok()
}

pub fn read(project: &Project, loop_id: &str) -> Result<Option<Contract>> {
    path(project, loop_id).map_or(Ok(None), |path| store::read_versioned(&path))
}

pub fn write(project: &Project, loop_id: &str, contract: &Contract) -> Result<()> {
    let path = path(project, loop_id)?;
    fs_err::create_dir_all(path.parent().unwrap_or(&path))?;
    file::write(&path.with_extension(UNMET), b"", Survives::Crash)?;
    let contract = Contract {
        version: FORMAT_VERSION,
        ..contract.clone()
    };
    // Every Stop reads the contract, and indentation would double the size of a large one.
    let bytes = serde_json::to_vec(&contract).map_err(std::io::Error::from)?;
    Ok(file::write(&path, &bytes, Survives::PowerLoss)?)
}

/// Removes a contract. A failure is ignored, because a leftover contract does no harm.
pub fn remove(project: &Project, loop_id: &str) {
    let _ = path(project, loop_id).map(std::fs::remove_file);
    for extension in [WORK_LOCK, ALIVE] {
        let _ =
            path(project, loop_id).map(|path| std::fs::remove_file(path.with_extension(extension)));
    }
    let _ = mark_met(project, loop_id);
}

/// Whether a loop that state.json calls completed has a contract that Ralph never saw met.
pub fn is_unmet(project: &Project, state: &Loop) -> bool {
    // Release 0.1.0 wrote no marker file. For such a contract, the only sign is that the state has
    // no end time.
    let is_open = |path: PathBuf| {
        path.with_extension(UNMET).exists() || (state.runtime.ended.is_none() && path.exists())
    };
    !state.is_unnamed && path(project, &state.id).is_ok_and(is_open)
}

/// Records that Ralph itself completed the loop. The record is outside the project, so no edit of
/// the project can forge the record.
pub fn mark_met(project: &Project, loop_id: &str) -> Result<()> {
    let Ok(path) = path(project, loop_id) else {
        return Ok(());
    };
    Ok(file::if_present(fs_err::remove_file(path.with_extension(UNMET))).map(drop)?)
}

/// Whether the loop with this id has a contract that Ralph has not seen met.
pub fn is_awaited(project: &Project, loop_id: &str) -> bool {
    path(project, loop_id).is_ok_and(|path| path.with_extension(UNMET).exists())
}
