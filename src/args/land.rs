//! The arguments of `ralph land`.

use std::path::PathBuf;

use clap::Args;

use crate::args::values::timeout;
use crate::args::{FolderArg, filled};

#[derive(Args, Debug)]
pub struct LandArgs {
    /// The branches that have passed stories, such as origin/ralph/US-001
    #[arg(value_name = "BRANCH", required = true, value_parser = filled)]
    pub branches: Vec<String>,
    /// The stories, as they are committed on this branch [default: the project's prd.json]
    #[arg(long, value_name = "FILE")]
    pub prd: Option<PathBuf>,
    /// A command that must pass before a story lands; can be repeated
    #[arg(long, value_name = "CMD", value_parser = filled)]
    pub verify: Vec<String>,
    /// How long each check may take [default: 10m]
    #[arg(long, value_name = "TIME", value_parser = timeout)]
    pub verify_timeout: Option<u64>,
    /// Files that no story may change, written as in .gitignore; can be repeated
    #[arg(long, value_name = "GLOB", value_parser = filled)]
    pub protect: Vec<String>,
    /// A command that installs what the checks need; it runs first, and when a lockfile changes
    #[arg(long, value_name = "CMD", value_parser = filled)]
    pub setup: Option<String>,
    #[command(flatten)]
    pub folder: FolderArg,
}
