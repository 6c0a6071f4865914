//! `ralph run`, `ralph watch` and `ralph follow`: loops with a new agent process for each
//! iteration.
//!
//! `control` judges each turn, by the same rules as for the hook, and `agents` runs the process.
//! This module alternates between the two, and shows what happens.

mod detach;
mod event;
mod exit;
mod follow;
mod jobs;
mod status_line;
mod supervise;
mod turn;
mod view;
mod watch;

use clap::Args;

use self::event::RunEventKind;
use self::exit::{Exit, refuse};
pub use self::follow::follow;
use self::supervise::Stay;
use self::view::View;
pub use self::watch::watch;
use crate::agents;
use crate::control::Outcome;
use crate::control::run::{AgentCheck, RunHandle};
use crate::error::{Error, Result};
use crate::sys::signal;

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
        Ok((run, outcome)) => supervise::supervise(run, &outcome, &view, Stay::Always),
        Err(error @ Error::Idle { .. }) if !output.detach => {
            view.tell(RunEventKind::Idle, &format!("Ralph: {}", error.render()));
            Exit::Complete
        }
        Err(error) => refuse(&error),
    };
    exit as u8
}
