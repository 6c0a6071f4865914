//! What every service of the board shares.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::args::{AgentArgs, FolderArg};
use crate::board::services::archive::Archive;
use crate::board::services::checks::BoardChecks;
use crate::error::Error;
use crate::loops::{Caller, clone_guard};
use crate::store::Project;
use crate::store::board::TaskCache;

/// The project that a server shows, and the caches that its requests share. Only a person can open
/// a board. Tasks, loops and requests live in the project's files, so a board that is closed loses
/// nothing, and its runs go on.
pub struct Board {
    pub(super) caller: Caller,
    pub(super) project: Project,
    /// The path of this program. It is found at start-up, because an upgrade may move the file
    /// later.
    pub(super) ralph: PathBuf,
    /// The agent flags of `ralph serve`, which are passed to each task's runner.
    pub(super) agent_flags: Vec<String>,
    /// The checks of `ralph serve`, for its tasks, merges and PRDs.
    pub(super) checks: BoardChecks,
    pub(super) task_cache: Mutex<TaskCache>,
    pub(super) archive: Mutex<Archive>,
    /// The tasks that a request is at work on, each with what is being done. See `TaskLock`.
    pub(super) busy_tasks: Mutex<HashMap<String, &'static str>>,
}

impl Board {
    pub fn open(
        caller: &Caller,
        folder: &FolderArg,
        agent: &AgentArgs,
        checks: &BoardChecks,
    ) -> crate::error::Result<Self> {
        // Whoever starts the server learns its token and can then approve requests, so an agent may
        // not start it.
        caller.ensure_person("serve").map_err(|refusal| {
            Error::refused(
                refusal.to_string(),
                "A person can run it in another terminal.",
            )
        })?;
        let project = caller.find_project(folder.ralph_dir.as_deref());
        project.ensure_unambiguous()?;
        clone_guard::ensure_no_link_leads_out(&project)?;
        Ok(Self {
            caller: caller.clone(),
            project,
            ralph: std::env::current_exe()?,
            agent_flags: agent.to_flags(),
            checks: checks.clone(),
            task_cache: Mutex::default(),
            archive: Mutex::default(),
            busy_tasks: Mutex::default(),
        })
    }

    pub fn project_root(&self) -> &Path {
        &self.project.root
    }

    pub(super) fn folder(&self) -> FolderArg {
        FolderArg {
            ralph_dir: Some(self.project.ralph_dir.clone()),
        }
    }
}

/// Locks a mutex of the [`Board`], even if it is poisoned. The caches are checked against the
/// files, so a panic leaves no wrong data in them.
pub fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
