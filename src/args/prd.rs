//! The arguments of the PRD commands.

use std::path::PathBuf;

use clap::Args;

use crate::args::FolderArg;
use crate::args::values::timeout;

#[derive(Args, Clone, Debug, Default)]
pub struct PrdArgs {
    /// A PRD, in Markdown or JSON [default: the project's prd.json]
    pub file: Option<PathBuf>,
    /// The same, as a loop takes it
    #[arg(long, value_name = "FILE", conflicts_with = "file")]
    pub prd: Option<PathBuf>,
    #[command(flatten)]
    pub folder: FolderArg,
}

#[derive(Args, Clone, Debug, Default)]
pub struct VerifyArgs {
    #[command(flatten)]
    pub prd: PrdArgs,
    /// How long each check may take [default: 10m]
    #[arg(long, value_name = "TIME", value_parser = timeout)]
    pub verify_timeout: Option<u64>,
}

#[derive(Args, Clone, Debug, Default)]
pub struct ConvertArgs {
    /// A PRD in Markdown [default: the newest prd-*.md in Ralph/tasks or tasks]
    pub file: Option<PathBuf>,
    /// Print the JSON, and write nothing
    #[arg(long)]
    pub stdout: bool,
    #[command(flatten)]
    pub folder: FolderArg,
}
