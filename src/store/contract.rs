//! Each loop's contract. It lives in the per-user folder, where no clone, orchestrator or edit of the
//! project can put a command.

use std::path::PathBuf;

use super::{Place, home};
use crate::engine::{Contract, FORMAT_VERSION, words};
use crate::error::Result;
use crate::sys::file::{self, Survives};

fn path(place: &Place, loop_id: &str) -> Result<PathBuf> {
    let project = words::digest(file::resolve(&place.dir).as_os_str().as_encoded_bytes());
    Ok(home::data()?.join("contracts").join(format!("{project}-{loop_id}.json")))
}

pub fn read(place: &Place, loop_id: &str) -> Result<Option<Contract>> {
    path(place, loop_id).map_or(Ok(None), |path| super::read_versioned(&path))
}

pub fn write(place: &Place, loop_id: &str, contract: &Contract) -> Result<()> {
    let path = path(place, loop_id)?;
    fs_err::create_dir_all(path.parent().unwrap_or(&path))?;
    Ok(file::write_json(
        &path,
        &Contract { version: FORMAT_VERSION, ..contract.clone() },
        Survives::PowerLoss,
    )?)
}

/// One that cannot be removed does no harm.
pub fn remove(place: &Place, loop_id: &str) {
    let _ = path(place, loop_id).map(std::fs::remove_file);
}
