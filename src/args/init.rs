//! The arguments of `ralph init`.

use clap::Args;

use crate::args::FolderArg;

#[derive(Args, Debug)]
pub struct InitArgs {
    /// Also make a vault's folders: Needs_Action, Done and the rest
    #[arg(long)]
    pub vault: bool,
    #[arg(
        long,
        help = "Also write the built-in PROMPT_plan.md and PROMPT_build.md to .ralph/"
    )]
    pub playbook: bool,
    /// Also write a GitHub workflow that builds the PRD's stories side by side
    #[arg(long)]
    pub github: bool,
    #[command(flatten)]
    pub folder: FolderArg,
}
