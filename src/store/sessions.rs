//! What Ralph remembers about each session, in the per-user folder.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::engine::{Cursor, Time};
use crate::error::Result;
use crate::store::{LoopDir, Project, home};
use crate::sys::file;
use crate::sys::file::Survives;
use crate::sys::lock::Lock;
use crate::text::words;

/// The extensions of the two lock files that `stop_gate` keeps beside a note.
pub const STOP: &str = "stop";
pub const WAITER: &str = "waiter";

/// What Ralph remembers about one Claude Code session between hooks.
///
/// Each note is a file in the per-user folder. `update` changes a note under a lock and replaces
/// the file in one step, so `read` needs no lock.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionNote {
    pub binding: Option<Binding>,
    /// The ids of the loops that were offered to the session, so that no loop is offered twice.
    pub offered: Vec<String>,
    /// How far the transcript was searched for commands that wait in the host's queue.
    pub queue: Option<Cursor>,
    /// The commands that were carried out ahead of the queue, with their answers, so that no
    /// command acts twice.
    pub answered: Vec<(String, String)>,
    /// The session has been asked to write or convert a PRD.
    pub drafting: bool,
    /// The latest permission prompt that the session showed while its loop ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permission_prompt: Option<PermissionPrompt>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PermissionPrompt {
    /// What the prompt asks, as a sentence.
    pub reason: String,
    pub shown_at: Time,
    /// The end of the transcript at that time.
    pub cursor: Cursor,
}

/// Where the session's loop is stored. The binding finds the loop even after the agent has changed
/// folders.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Binding {
    #[serde(rename = "place")]
    pub project: Project,
    #[serde(rename = "slot")]
    pub dir: LoopDir,
    pub loop_id: String,
    /// The loop has ended, and the session has been told.
    pub closed: bool,
    /// The loop's rules of `--needs-approval`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs_approval: Vec<String>,
    /// The host's id for the prompt during which such a loop was closed. The agent works on after a
    /// cancel, so the rules hold for the rest of that prompt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub closed_during: Option<String>,
}

impl SessionNote {
    pub fn open_binding(&self) -> Option<&Binding> {
        self.binding.as_ref().filter(|binding| !binding.closed)
    }
}

fn folder() -> Result<PathBuf> {
    Ok(home::data()?.join("sessions"))
}

pub fn path(session: &str) -> Result<PathBuf> {
    let plain = session.len() <= 64
        && session
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '-');
    let name = if plain {
        session.to_owned()
    } else {
        words::digest(session.as_bytes())
    };
    Ok(folder()?.join(name + ".json"))
}

/// A file beside the session's note.
pub fn side_file(session: &str, kind: &str) -> Result<PathBuf> {
    fs_err::create_dir_all(folder()?)?;
    Ok(path(session)?.with_extension(kind))
}

/// A note that cannot be read counts as empty. That is safe, because a loop's state also names the
/// loop's session.
pub fn read(session: &str) -> SessionNote {
    path(session)
        .and_then(|path| file::read_json(&path))
        .ok()
        .flatten()
        .unwrap_or_default()
}

pub fn update<T>(session: &str, change: impl FnOnce(&mut SessionNote) -> T) -> Result<T> {
    let folder = folder()?;
    fs_err::create_dir_all(&folder)?;
    let _lock = Lock::take(&folder.join(".lock"))?;
    let old = read(session);
    let mut note = old.clone();
    let result = change(&mut note);
    if note != old {
        file::write_json(&path(session)?, &note, Survives::Crash)?;
    }
    Ok(result)
}

pub fn forget(session: &str) -> Result<()> {
    for kind in ["json", STOP, WAITER] {
        file::if_present(fs_err::remove_file(path(session)?.with_extension(kind)))?;
    }
    Ok(())
}
