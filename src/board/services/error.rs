//! How a service of the board fails.

use crate::error::Error;
use crate::text::words;

/// Why a service failed. The variant decides the HTTP status, and the text is shown to the user.
#[derive(Debug, thiserror::Error)]
pub enum ServiceError {
    /// The request names a task, loop, request or file that does not exist.
    #[error("there is no {0}.")]
    Unknown(String),
    #[error("{}", .0.render())]
    Failed(#[from] Error),
}

impl ServiceError {
    pub(super) fn unknown(what: &str, name: &str) -> Self {
        Self::Unknown(format!("{what} \"{}\"", words::one_line(name, 120)))
    }
}

impl From<std::io::Error> for ServiceError {
    fn from(cause: std::io::Error) -> Self {
        Self::Failed(cause.into())
    }
}

pub type ServiceResult<T> = Result<T, ServiceError>;
