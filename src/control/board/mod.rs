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

pub use approvals::Decision;
pub use runs::{Follow, Job, Started};
pub use tasks::{Card, Edit};
pub use view::View;

use super::{AgentArgs, Caller, FolderArg, Outcome};
use crate::engine::words;
use crate::error::Error;
use crate::store::Place;
pub use crate::store::board::Column;
use crate::store::board::{Shelf, settings};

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
    place: Place,
    /// This program, found while its file is sure to be there.
    ralph: PathBuf,
    agent_flags: Vec<String>,
    shelf: Mutex<Shelf>,
    archive: Mutex<loops::Archive>,
    /// The tasks that are being started.
    starting: Mutex<HashSet<String>>,
}

impl Board {
    pub fn open(caller: &Caller, folder: &FolderArg, agent: &AgentArgs) -> crate::error::Result<Self> {
        // Whoever starts the server learns its token, and with that could approve.
        caller.ensure_person("serve").map_err(|refusal| {
            Error::refused(refusal.to_string(), "A person can run it in another terminal.")
        })?;
        let place = caller.find_place(folder.ralph_dir.as_deref());
        place.ensure_unambiguous()?;
        super::clone::ensure_no_link_leads_out(&place)?;
        Ok(Self {
            caller: caller.clone(),
            place,
            ralph: std::env::current_exe()?,
            agent_flags: agent.to_flags(),
            shelf: Mutex::default(),
            archive: Mutex::default(),
            starting: Mutex::default(),
        })
    }

    pub fn project(&self) -> &Path {
        &self.place.project
    }

    fn folder(&self) -> FolderArg {
        FolderArg { ralph_dir: Some(self.place.dir.clone()) }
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
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// On the board it is clear who speaks.
fn said(outcome: &Outcome) -> String {
    outcome.notice.strip_prefix("Ralph: ").unwrap_or(&outcome.notice).to_owned()
}

/// Ralph's messages start in lower case, to follow its name.
pub fn sentence(message: &str) -> String {
    let mut characters = message.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}
