//! The per-user folder. `RALPH_HOME` overrides the platform's own places.

use std::path::{Path, PathBuf};

use directories::ProjectDirs;

use crate::error::{Error, Result};
use crate::prd::document::slug;
use crate::sys::{env, file};
use crate::text::words;

/// In a repository's folder of worktrees: the lock under which a run makes its worktree, and the
/// lock and the worktree of `ralph land`.
pub const START_LOCK: &str = ".lock";
pub const LANDING_LOCK: &str = ".landing-lock";
pub const LANDING_TREE: &str = ".landing";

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

/// Where a repository's worktrees go: outside it, so that no tool that walks the checkout finds
/// them.
pub fn worktrees_of(repository: &Path) -> Result<PathBuf> {
    let name = slug(&repository.file_name().unwrap_or_default().to_string_lossy());
    let digest = words::short_digest(repository.as_os_str().as_encoded_bytes());
    let folder = worktrees()?.join(format!("{name}-{digest}"));
    fs_err::create_dir_all(&folder)?;
    Ok(file::resolve(&folder))
}

pub fn config() -> Result<PathBuf> {
    folder(ProjectDirs::config_dir)
}
