//! The arguments of `ralph clean`.

use clap::Args;

use crate::args::{FolderArg, filled};

#[derive(Args, Debug)]
pub struct CleanArgs {
    /// Remove only these worktrees and loops, even if they hold work or can be resumed
    #[arg(value_name = "NAME", value_parser = filled)]
    pub names: Vec<String>,
    /// Do not ask
    #[arg(long)]
    pub yes: bool,
    #[command(flatten)]
    pub folder: FolderArg,
}
