//! `ralph land`.

use std::process::ExitCode;

use crate::args::LandArgs;
use crate::control::landing;
use crate::error::Result;
use crate::loops::Caller;
use crate::sys::console;
use crate::text::words;

pub const EXIT_CODES: &str = "Exit codes: 0 all have landed, 1 it could not go on, 2 a wrong command, \
    3 a story or a branch was left out.";

pub fn run(caller: &Caller, args: &LandArgs) -> Result<ExitCode> {
    let left_out = landing::land(caller, args, &console::out)?;
    if left_out.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    console::out(&format!(
        "Ralph: {} left out. No branch was changed but this one.",
        words::list_is(&left_out)
    ));
    Ok(3.into())
}
