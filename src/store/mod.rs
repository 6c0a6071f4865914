//! Everything that Ralph keeps on disk: loops, their records, contracts, settings and session
//! notes.

pub mod audit;
pub mod backup;
#[cfg(feature = "board")]
pub mod board;
pub mod config;
pub mod context;
pub mod contract;
pub mod held_calls;
pub mod history;
pub mod home;
pub mod links;
pub mod locked;
pub mod loop_dir;
mod paths;
mod prd;
pub mod prd_memo;
pub mod progress;
pub mod progress_notes;
pub mod project;
mod repeat;
pub mod runs;
pub mod sessions;
pub mod stop_gate;
pub mod trust;
pub mod watch_record;

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

pub use self::locked::LockedStore;
pub use self::loop_dir::LoopDir;
pub use self::project::{Project, Start};
use crate::engine::FORMAT_VERSION;
use crate::error::{Error, Result};
use crate::sys::file;
use crate::sys::file::DOCUMENT_LIMIT;

/// Reads a file that only Ralph writes. Such a file can be far larger than other documents, because
/// a contract holds a whole PRD.
fn read_versioned<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    file::read_text(path, 32 * DOCUMENT_LIMIT)?
        .map(|text| parse_versioned(path, &text))
        .transpose()
}

/// Parses a JSON object that has a `version`, and refuses a version from a newer Ralph.
fn parse_versioned<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        version: u64,
    }
    // The version is checked first, because a newer format may also fail to parse. A contract
    // starts with its version, and can be too large for a second pass.
    if !text.starts_with(&format!("{{\"version\":{FORMAT_VERSION},"))
        && let Ok(Versioned { version }) = serde_json::from_str(text)
        && version > FORMAT_VERSION.into()
    {
        let cause =
            format!("it has format {version}, from a newer Ralph; this one reads {FORMAT_VERSION}");
        return Err(Error::unreadable(path, cause));
    }
    serde_json::from_str(text).map_err(|cause| Error::unreadable(path, cause))
}

/// Refuses to write a document that Ralph would then refuse to read.
fn ensure_fits(path: &Path, document: &[u8]) -> Result<()> {
    if document.len() as u64 <= DOCUMENT_LIMIT {
        return Ok(());
    }
    let message = format!(
        "{} would be larger than {} MiB",
        path.display(),
        DOCUMENT_LIMIT / file::MIB
    );
    Err(Error::refused(message, "It was not written."))
}

/// Tries the suffixes "", "-2", "-3" and so on, and returns the first path that is free or that
/// `fits`. Callers let `fits` accept what an interrupted attempt left, so that a retry neither
/// duplicates files nor splits them over two paths.
fn first_fitting_path(named: impl Fn(String) -> PathBuf, fits: impl Fn(&Path) -> bool) -> PathBuf {
    let (mut path, mut number) = (named(String::new()), 1);
    while path.symlink_metadata().is_ok() && !fits(&path) {
        number += 1;
        path = named(format!("-{number}"));
    }
    path
}

/// Whether a file is still being written, or was left by a killed writer.
fn is_temporary(entry: &std::fs::DirEntry) -> bool {
    entry
        .file_name()
        .to_string_lossy()
        .starts_with(file::TEMPORARY_PREFIX)
}
