//! The folder of one loop: the Ralph folder itself, or a folder under loops/.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::engine::{Event, Loop, summary};
use crate::error::{Error, Result};
use crate::store;
use crate::sys::file::{DOCUMENT_LIMIT, Survives};
use crate::sys::{file, text};

const STATE: &str = "state.json";
const HISTORY: &str = "history.json";
const PROMPT: &str = "long-prompt.md";
const CONTEXT: &str = "context.md";
const SUMMARY: &str = "summary.md";
const SNAPSHOT: &str = ".snapshot";
/// The files that belong to one loop. The state is last, so that an interrupted move leaves the
/// loop in place and can be repeated.
pub const FILES: [&str; 6] = [SNAPSHOT, HISTORY, PROMPT, CONTEXT, SUMMARY, STATE];

/// The folder that holds one loop's state, history, context and summary.
///
/// The folder need not exist. The state is replaced in one step, so reading needs no lock. A change
/// of the state goes through `LockedStore`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct LoopDir(PathBuf);

impl LoopDir {
    pub fn new(dir: PathBuf) -> Self {
        Self(dir)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn state(&self) -> PathBuf {
        self.0.join(STATE)
    }

    pub fn history(&self) -> PathBuf {
        self.0.join(HISTORY)
    }

    pub fn context(&self) -> PathBuf {
        self.0.join(CONTEXT)
    }

    pub fn summary(&self) -> PathBuf {
        self.0.join(SUMMARY)
    }

    pub fn snapshot(&self) -> PathBuf {
        self.0.join(SNAPSHOT)
    }

    /// The name starts as the snapshot's does, so every Ralph folder's .gitignore covers the file.
    pub fn prd_memo(&self) -> PathBuf {
        self.0.join(format!("{SNAPSHOT}-prd"))
    }

    /// Reads the snapshot of the project that was taken at the start of the turn.
    pub fn read_snapshot<T: serde::de::DeserializeOwned>(&self) -> Option<T> {
        file::read_json(&self.snapshot()).ok().flatten()
    }

    /// Saves the snapshot. A failure is ignored, and only makes the next turn's changes unknown.
    pub fn keep_snapshot(&self, snapshot: Option<&impl Serialize>) {
        let Some(snapshot) = snapshot else { return };
        let bytes = serde_json::to_vec(snapshot).map_err(std::io::Error::from);
        if bytes
            .and_then(|bytes| file::write(&self.snapshot(), &bytes, Survives::Crash))
            .is_err()
        {
            let _ = std::fs::remove_file(self.snapshot());
        }
    }

    pub fn read(&self) -> Result<Option<Loop>> {
        let path = self.state();
        let Some(text) = file::read_text(&path, DOCUMENT_LIMIT)? else {
            return Ok(None);
        };
        if text::has_more_values(text.as_bytes(), text::MOST_VALUES) {
            return Err(Error::unreadable(
                &path,
                "it has more than 1,000,000 values",
            ));
        }
        let mut state: Loop = store::parse_versioned(&path, &text)?;
        let files = [&state.task_file, &state.prd_file, &state.checklist_file];
        if state.prompt.trim().is_empty()
            && files.iter().all(|it| it.is_none())
            && state.completion_strategy.is_none()
        {
            return Err(Error::unreadable(
                &path,
                "it has neither a \"prompt\" nor a \"task_file\"",
            ));
        }
        state.settle();
        Ok(Some(state))
    }

    pub fn write(&self, state: &Loop) -> Result<()> {
        let mut bytes = serde_json::to_vec_pretty(state).map_err(std::io::Error::from)?;
        bytes.push(b'\n');
        store::ensure_fits(&self.state(), &bytes)?;
        Ok(file::write(&self.state(), &bytes, Survives::PowerLoss)?)
    }

    /// Someone else's files that have the name of a summary or a history, and that a loop here
    /// would overwrite.
    pub fn foreign_files(&self) -> Vec<PathBuf> {
        let is_summary = |text: String| text.starts_with(summary::HEADING);
        let is_history = |events: Vec<Event>| events.iter().all(|event| !event.loop_id.is_empty());
        let files = [
            (
                self.summary(),
                file::read_text(&self.summary(), DOCUMENT_LIMIT)
                    .map(|it| it.is_none_or(is_summary)),
            ),
            (
                self.history(),
                file::read_json(&self.history()).map(|it| it.is_none_or(is_history)),
            ),
        ];
        files
            .into_iter()
            .filter(|(_, is_own)| !matches!(is_own, Ok(true)))
            .map(|(path, _)| path)
            .collect()
    }

    /// Preserves the files that were here before the loop, and that the loop would overwrite or
    /// consume. Returns the old and the new path of each file.
    pub fn keep_earlier_files(&self) -> Result<Vec<(PathBuf, PathBuf)>> {
        let mut kept = Vec::new();
        for path in self
            .foreign_files()
            .into_iter()
            .chain([self.0.join(PROMPT), self.context()])
        {
            if !path.is_file() {
                continue;
            }
            let mut name = path.clone().into_os_string();
            name.push(".kept");
            let copy = file::unused(Path::new(&name));
            // The context is copied and not moved, because a context written before the start still
            // goes into the first prompt.
            if path == self.context() {
                fs_err::copy(&path, &copy)?;
            } else {
                file::rename(&path, &copy)?;
            }
            kept.push((path, copy));
        }
        Ok(kept)
    }

    /// Removes the temporary files of killed writers, once the loop has ended. A file that cannot
    /// be removed does no harm.
    pub fn sweep(&self) {
        for entry in std::fs::read_dir(&self.0)
            .into_iter()
            .flatten()
            .flatten()
            .filter(store::is_temporary)
        {
            let _ = std::fs::remove_file(entry.path());
        }
    }

    /// Saves a task that is too long for a message, and returns the file's path.
    pub fn keep_prompt(&self, task: &str) -> Result<PathBuf> {
        let path = self.0.join(PROMPT);
        file::write(&path, task.as_bytes(), Survives::Crash)?;
        Ok(path)
    }
}
