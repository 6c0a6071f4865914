//! What a state holds about the run that drives it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub worktree: Option<Worktree>,
    /// `ralph watch` started it, and takes it up again by itself.
    pub watched: bool,
    /// The id of the runner that last had it, which marks that runner's processes.
    pub last_runner: String,
    /// The stamps of the STOP files that were there before the run.
    pub old_stops: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Worktree {
    pub name: String,
    /// The project's folder in the worktree. This is `root`, unless the project is only a part of
    /// its repository.
    pub path: PathBuf,
    pub root: PathBuf,
    pub branch: String,
    /// The commit at which the branch left the main checkout's.
    pub base: String,
}
