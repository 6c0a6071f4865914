//! board.json: how this user likes the board, in every project.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::engine::FORMAT_VERSION;
use crate::error::Result;
use crate::store::{home, read_versioned};
use crate::sys::file;
use crate::sys::file::Survives;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, expecting = "an object of settings")]
pub struct Settings {
    version: u32,
    /// Starting a run also shows it in a terminal.
    pub open_terminal: bool,
    #[serde(flatten)]
    unknown: serde_json::Map<String, serde_json::Value>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            version: FORMAT_VERSION,
            open_terminal: true,
            unknown: serde_json::Map::new(),
        }
    }
}

pub fn path() -> Result<PathBuf> {
    Ok(home::config()?.join("board.json"))
}

pub fn read() -> Result<Settings> {
    Ok(read_versioned(&path()?)?.unwrap_or_default())
}

pub fn write(settings: &Settings) -> Result<()> {
    fs_err::create_dir_all(home::config()?)?;
    Ok(file::write_json(&path()?, settings, Survives::PowerLoss)?)
}
