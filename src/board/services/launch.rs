//! Starts a runner: a `ralph` process that outlives the board.

use std::process::Command;

use serde_json::Value;

use crate::board::services::{Board, ServiceResult, sentence};
use crate::error::Error;
use crate::sys::{process, text};
use crate::text::words;

/// Begins a command that starts a detached runner in the board's project.
pub fn command(board: &Board, subcommand: &str) -> Command {
    let mut command = Command::new(&board.ralph);
    command.current_dir(&board.project.root);
    command
        .args([subcommand, "--detach", "--json", "--ralph-dir"])
        .arg(&board.project.ralph_dir);
    command
}

/// Runs a command made by [`command`], and returns the run's `started` event. The runner decides
/// whether a run may start, and its reason for refusing is passed on.
pub fn detach(command: &mut Command) -> ServiceResult<Value> {
    let output = process::capture(command, b"")?;
    let mut events = output
        .stdout
        .split(|&c| c == b'\n')
        .flat_map(serde_json::from_slice::<Value>);
    if output.status.success()
        && let Some(started) = events.find(|event| event["event"] == "started")
    {
        return Ok(started);
    }
    let refusal = |cause: String| Error::refused("nothing was started", cause);
    let stderr = text::plain(&text::decode(&output.stderr).map_err(refusal)?);
    let cause = match words::one_line(stderr.trim().trim_start_matches("ralph: "), 2000) {
        cause if cause.is_empty() => format!("The runner gave no reason ({}).", output.status),
        cause => sentence(&cause),
    };
    Err(refusal(cause).into())
}
