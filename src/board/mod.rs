//! The board: one local page for a project's tasks, loops and approvals.

use std::process::ExitCode;

use crate::control::{AgentArgs, Caller, FolderArg};
use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct ServeArgs {
    #[command(flatten)]
    pub folder: FolderArg,
    #[command(flatten)]
    pub agent: AgentArgs,
}

pub fn serve(_: &Caller, _: &ServeArgs) -> Result<ExitCode> {
    Err(Error::refused("this build has no board", "Use ralph status."))
}
