//! The per-user folder. `RALPH_HOME` overrides the platform's own places.

use std::path::{Path, PathBuf};

use directories::ProjectDirs;

use crate::error::{Error, Result};
use crate::sys::env;

fn folder(pick: fn(&ProjectDirs) -> &Path) -> Result<PathBuf> {
    env::path("RALPH_HOME")
        .or_else(|| ProjectDirs::from("", "", "ralph-loop").map(|dirs| pick(&dirs).to_owned()))
        .ok_or_else(|| {
            Error::refused(
                "this user has no home folder",
                "Set RALPH_HOME to a folder for Ralph.",
            )
        })
}

pub fn data() -> Result<PathBuf> {
    folder(ProjectDirs::data_local_dir)
}

/// Where the worktrees of runs go.
pub fn worktrees() -> Result<PathBuf> {
    Ok(std::path::absolute(data()?)?.join("worktrees"))
}

pub fn config() -> Result<PathBuf> {
    folder(ProjectDirs::config_dir)
}
