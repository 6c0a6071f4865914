//! The operations behind the board. Those on a loop are the command line's own, given an exact id.

mod approvals;
mod changes;
mod loops;
mod order;
mod output;
mod runs;
mod steering;
mod tasks;
mod view;
mod work;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use self::approvals::Decision;
pub use self::runs::{Follow, Job, Started};
pub use self::tasks::{Card, Edit};
pub use self::view::View;
use crate::args::{AgentArgs, FolderArg};
use crate::control::Outcome;
use crate::error::Error;
use crate::loops::{Caller, clone_guard};
use crate::store::Project;
use crate::store::board::{TaskCache, settings};
use crate::text::words;

/// Why the board did not do as it was asked.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("there is no {0}.")]
    Unknown(String),
    #[error("{}", .0.render())]
    Failed(#[from] Error),
}

impl Fault {
    fn unknown(what: &str, name: &str) -> Self {
        Self::Unknown(format!("{what} \"{}\"", words::one_line(name, 120)))
    }
}

impl From<std::io::Error> for Fault {
    fn from(cause: std::io::Error) -> Self {
        Self::Failed(cause.into())
    }
}

pub type Answer<T> = Result<T, Fault>;

pub struct Board {
    caller: Caller,
    project: Project,
    /// This program, found while its file is sure to be there.
    ralph: PathBuf,
    agent_flags: Vec<String>,
    task_cache: Mutex<TaskCache>,
    archive: Mutex<loops::Archive>,
    /// The tasks that are being started.
    starting: Mutex<HashSet<String>>,
}

impl Board {
    pub fn open(
        caller: &Caller,
        folder: &FolderArg,
        agent: &AgentArgs,
    ) -> crate::error::Result<Self> {
        // Whoever starts the server learns its token, and with that could approve.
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
            task_cache: Mutex::default(),
            archive: Mutex::default(),
            starting: Mutex::default(),
        })
    }

    pub fn project(&self) -> &Path {
        &self.project.root
    }

    fn folder(&self) -> FolderArg {
        FolderArg {
            ralph_dir: Some(self.project.ralph_dir.clone()),
        }
    }
}

/// Whether starting a run also shows it in a terminal.
pub fn opens_terminal() -> Answer<bool> {
    Ok(settings::read()?.open_terminal)
}

pub fn set_opens_terminal(open: bool) -> Answer<()> {
    let mut settings = settings::read()?;
    settings.open_terminal = open;
    Ok(settings::write(&settings)?)
}

/// What these locks guard is read again from the files, so a panic leaves nothing wrong in it.
fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// On the board it is clear who speaks.
fn said(outcome: &Outcome) -> String {
    outcome
        .notice
        .strip_prefix("Ralph: ")
        .unwrap_or(&outcome.notice)
        .to_owned()
}

/// Ralph's messages start in lower case, to follow its name.
pub fn sentence(message: &str) -> String {
    let mut characters = message.chars();
    characters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(characters)
        .collect()
}
