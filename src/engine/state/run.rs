//! What a state holds about the run that drives it.

use std::path::{Path, PathBuf};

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
    /// The plan belongs to the worktree alone, as that of a task on the board does.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_own_plan: bool,
    /// The agent is asked for no promise. Ending a turn without trouble is its claim.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_one_turn: bool,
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

impl Worktree {
    /// A worker's worktree, beside the whole loop's. `home` is the top of that one, and `project`
    /// the project's folder in it.
    pub fn of_worker(home: &Path, project: &Path, loop_id: &str, worker: u32) -> Self {
        let name = format!("{loop_id}-worker-{worker}");
        let root = home.with_file_name(&name);
        let inside = project.strip_prefix(home).unwrap_or(Path::new(""));
        Self {
            name,
            path: root.iter().chain(inside).collect(),
            root,
            ..Self::default()
        }
    }

    /// The worker of this loop whose worktree has this name, if it is one's.
    pub fn worker_named(name: &str, loop_id: &str) -> Option<u32> {
        name.strip_prefix(loop_id)?
            .strip_prefix("-worker-")?
            .parse()
            .ok()
    }
}
