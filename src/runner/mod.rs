//! Fresh contexts: a new agent process for each iteration. The rules are those of the hook, from `control`.

mod detach;
mod event;
mod follow;
pub mod process;
mod supervise;
pub mod view;
mod watch;

use clap::Args;

pub use self::follow::follow;
use self::supervise::Stay;
use self::view::View;
pub use self::watch::watch;
use crate::agents;
use crate::control::Outcome;
use crate::control::run::{AgentCheck, RunHandle};
use crate::error::{Error, Result};
use crate::sys::{console, signal};

#[derive(Args, Debug, Default)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Print events as JSON, one a line
    #[arg(long)]
    json: bool,
    /// Go on in the background once the loop has started; `ralph follow` shows it
    #[arg(long)]
    detach: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Complete = 0,
    Limit = 1,
    Usage = 2,
    NeedsPerson = 3,
    AgentFailed = 4,
    Cancelled = 130,
}

/// Drives the loop that `begin` starts or resumes, and gives the exit code.
pub fn run(
    output: &OutputArgs,
    begin: impl FnOnce(AgentCheck) -> Result<(RunHandle, Outcome)>,
) -> u8 {
    if output.detach && !detach::is_background() {
        return detach::relaunch().unwrap_or_else(|error| refuse(&error) as u8);
    }
    signal::catch();
    let view = View::new(output.json, output.detach);
    let exit = match begin(&agents::check_agent) {
        Ok((run, outcome)) => supervise::supervise(run, outcome, &view, Stay::Always),
        Err(error @ Error::Idle { .. }) if !output.detach => {
            view.tell("idle", &format!("Ralph: {}", error.render()));
            Exit::Complete
        }
        Err(error) => refuse(&error),
    };
    exit as u8
}

/// Nothing was started.
fn refuse(error: &Error) -> Exit {
    console::err(&format!("ralph: {}", error.render()));
    if signal::asked_to_end() {
        Exit::Cancelled
    } else {
        Exit::Usage
    }
}
