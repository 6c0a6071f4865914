//! The exit codes of `ralph run` and `ralph watch`.

use crate::error::Error;
use crate::sys::{console, signal};

/// How a run ended. Of several loops, `ralph watch --once` exits with the highest code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Complete = 0,
    Limit = 1,
    Usage = 2,
    NeedsPerson = 3,
    AgentFailed = 4,
    Cancelled = 130,
}

/// Prints an error that kept the command from starting a loop, and gives the exit code.
pub fn refuse(error: &Error) -> Exit {
    console::err(&format!("ralph: {}", error.render()));
    if signal::asked_to_end() {
        Exit::Cancelled
    } else {
        Exit::Usage
    }
}
