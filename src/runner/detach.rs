//! `--detach`: running the same command again in the background.

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use crate::error::Result;
use crate::runner::exit::Exit;
use crate::sys::{console, env, platform};

/// This variable is set for the background process, so that the process does not detach again.
pub const VARIABLE: &str = "RALPH_DETACHED";
/// The background process prints this line once its loop has started.
pub const STARTED: &str = "\0";

pub fn is_background() -> bool {
    env::path(VARIABLE).is_some()
}

/// Starts the background process, and relays its output until its loop has started. If the process
/// exits before that, the result is the process's exit code.
pub fn relaunch() -> Result<u8> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(std::env::args_os().skip(1)).env(VARIABLE, "1");
    platform::daemonise(&mut command);
    let mut child = command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    if let Some(stdout) = child.stdout.take() {
        for line in BufReader::new(stdout).lines() {
            let line = line?;
            if line == STARTED {
                return Ok(0);
            }
            console::out(&line);
        }
    }
    let mut error = String::new();
    if let Some(mut stderr) = child.stderr.take() {
        stderr.read_to_string(&mut error)?;
    }
    console::err(error.trim_end());
    Ok(child
        .wait()?
        .code()
        .and_then(|code| code.try_into().ok())
        .unwrap_or(Exit::Usage as u8))
}
