//! The folder of one loop: the Ralph folder itself, or one under loops/.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::engine::{FORMAT_VERSION, Loop};
use crate::error::{Error, Result};
use crate::sys::file::{self, DOCUMENT_LIMIT, Survives};

const STATE: &str = "state.json";
const HISTORY: &str = "history.json";
const PROMPT: &str = "long-prompt.md";
/// The files that belong to one loop. The state is last, so an interrupted move is taken up again.
pub(super) const FILES: [&str; 3] = [HISTORY, PROMPT, STATE];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Slot(PathBuf);

impl Slot {
    pub(super) fn new(dir: PathBuf) -> Self {
        Self(dir)
    }

    pub(super) fn dir(&self) -> &Path {
        &self.0
    }

    pub fn state(&self) -> PathBuf {
        self.0.join(STATE)
    }

    pub(super) fn history(&self) -> PathBuf {
        self.0.join(HISTORY)
    }

    pub fn read(&self) -> Result<Option<Loop>> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        let path = self.state();
        let Some(text) = file::read_text(&path, DOCUMENT_LIMIT)? else { return Ok(None) };
        // First, because a newer format may also fail to parse.
        if let Ok(Versioned { version }) = serde_json::from_str(&text)
            && version > FORMAT_VERSION.into()
        {
            let cause =
                format!("it has format {version}, from a newer Ralph; this one reads {FORMAT_VERSION}");
            return Err(Error::unreadable(&path, cause));
        }
        let mut state: Loop = serde_json::from_str(&text).map_err(|cause| Error::unreadable(&path, cause))?;
        if state.prompt.trim().is_empty() && state.task_file.is_none() && state.completion_strategy.is_none()
        {
            return Err(Error::unreadable(&path, "it has neither a \"prompt\" nor a \"task_file\""));
        }
        state.settle();
        Ok(Some(state))
    }

    pub(super) fn write(&self, state: &Loop) -> Result<()> {
        Ok(file::write_json(&self.state(), state, Survives::PowerLoss)?)
    }

    /// Keeps a task that is too long to hand over in a message, and gives its path.
    pub fn keep_prompt(&self, task: &str) -> Result<PathBuf> {
        let path = self.0.join(PROMPT);
        file::write(&path, task.as_bytes(), Survives::Crash)?;
        Ok(path)
    }
}
