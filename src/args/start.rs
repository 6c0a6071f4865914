//! The arguments that describe a new loop.

use std::path::PathBuf;

use clap::Args;

use crate::args::{CheckArgs, FolderArg, LimitArgs};
use crate::engine::{Strategy, phrase};

#[derive(Args, Clone, Debug, Default)]
pub struct LoopArgs {
    /// What the agent is to do
    pub prompt: Vec<String>,
    /// The phrase with which the agent claims to be done
    #[arg(long, value_name = "TEXT", value_parser = phrase)]
    pub completion_promise: Option<String>,
    #[arg(
        long,
        value_name = "NAME",
        help = "promise, file_movement, prd, checklist or verify [default: follows from the rest]"
    )]
    pub completion_strategy: Option<Strategy>,
    /// The task that must reach Done
    #[arg(long, value_name = "FILE")]
    pub task_file: Option<PathBuf>,
    /// The stories to work through [default: the project's prd.json, if there is no prompt]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["plan", "task_file"])]
    pub prd: Option<PathBuf>,
    /// A Markdown plan whose boxes must all be ticked
    #[arg(long, value_name = "FILE", conflicts_with = "task_file")]
    pub plan: Option<PathBuf>,
    /// Commit each passed story or finished task
    #[arg(long)]
    pub commit: bool,
    /// Also push the branch and open a pull request, when the loop ends or needs a person
    #[arg(long)]
    pub pr: bool,
    /// Read the prompt from a file
    #[arg(long, value_name = "FILE")]
    pub prompt_file: Option<PathBuf>,
    #[command(flatten)]
    pub checks: CheckArgs,
    #[command(flatten)]
    pub limits: LimitArgs,
    #[command(flatten)]
    pub folder: FolderArg,
}
