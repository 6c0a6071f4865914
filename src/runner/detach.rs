//! `--detach`: the same command again in the background, heard until its loop has started.

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use crate::error::Result;
use crate::runner::Exit;
use crate::sys::{console, env, platform};

pub const VARIABLE: &str = "RALPH_DETACHED";
/// The line with which the background process says that it needs the terminal no more.
pub const STARTED: &str = "\0";

pub fn is_background() -> bool {
    env::path(VARIABLE).is_some()
}

pub fn relaunch() -> Result<u8> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(std::env::args_os().skip(1)).env(VARIABLE, "1");
    platform::daemonise(&mut command);
    let mut child = command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    for line in child
        .stdout
        .take()
        .into_iter()
        .flat_map(|stdout| BufReader::new(stdout).lines())
    {
        match line? {
            line if line == STARTED => return Ok(0),
            line => console::out(&line),
        }
    }
    let mut said = String::new();
    child
        .stderr
        .take()
        .map_or(Ok(0), |mut stderr| stderr.read_to_string(&mut said))?;
    console::err(said.trim_end());
    Ok(child
        .wait()?
        .code()
        .and_then(|code| code.try_into().ok())
        .unwrap_or(Exit::Usage as u8))
}
