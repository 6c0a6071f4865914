//! What can go wrong: one line that names the cause, and a hint.

use crate::text::words;
use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Comes from `fs_err` or `sys`, so the message names the file.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: String },
    /// The command itself is wrong.
    #[error("{message}")]
    Usage { message: String, hint: String },
    /// The command is sound, but cannot be carried out as things stand.
    #[error("{message}")]
    Refused { message: String, hint: String },
    /// The work that a new loop would have is done already.
    #[error("{message}")]
    Idle { message: String, hint: String },
}

impl Error {
    pub fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self::Unreadable {
            path: path.to_owned(),
            cause: cause.to_string(),
        }
    }

    pub fn usage(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::Usage {
            message: message.into(),
            hint: hint.into(),
        }
    }

    pub fn refused(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::Refused {
            message: message.into(),
            hint: hint.into(),
        }
    }

    pub fn idle(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::Idle {
            message: message.into(),
            hint: hint.into(),
        }
    }

    /// The cause and the hint, as the user reads them.
    pub fn render(&self) -> String {
        let cause = words::sentence(&self.to_string());
        match self {
            Self::Io(_) => cause,
            Self::Unreadable { .. } => format!("{cause} The file was left as it is."),
            Self::Usage { hint, .. } | Self::Refused { hint, .. } | Self::Idle { hint, .. } => {
                format!("{cause} {hint}")
            }
        }
    }

    pub fn exit_code(&self) -> u8 {
        if matches!(self, Self::Usage { .. }) {
            2
        } else {
            1
        }
    }
}

/// A sentence to add where something beside the main job failed, or nothing.
pub fn warning(what: &str, result: Result<()>) -> String {
    result
        .err()
        .map(|error| format!(" {what}: {}", error.render()))
        .unwrap_or_default()
}
