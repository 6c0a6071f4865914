//! The flags for a loop's checks and protected files.

use clap::Args;

use crate::args::values::{timeout, tool_rules};
use crate::args::{ReviewArgs, filled};
use crate::engine::seal::Seal;

#[derive(Args, Clone, Debug, Default)]
pub struct CheckArgs {
    /// A command that must pass before the loop is done; can be repeated
    #[arg(long, value_name = "CMD", value_parser = filled)]
    pub verify: Vec<String>,
    /// How long each check or review may take [default: 10m]
    #[arg(long, value_name = "TIME", value_parser = timeout)]
    pub verify_timeout: Option<u64>,
    /// Files that must stay as they are, written as in .gitignore; can be repeated
    #[arg(long, value_name = "GLOB", value_parser = filled)]
    pub protect: Vec<String>,
    /// Accept the protected files as they are now, whatever an earlier turn did to them
    #[arg(long)]
    pub reseal: bool,
    /// Hold each call of this until a person approves it, such as `Bash(git push:*)` or an MCP
    /// tool; can be repeated
    #[arg(long, value_name = "TOOL", value_parser = tool_rules)]
    pub needs_approval: Vec<String>,
    #[command(flatten)]
    pub second_opinion: ReviewArgs,
    /// The seal that a watcher made for its first task.
    #[arg(skip)]
    pub sealed: Option<Seal>,
    /// A run's set-up command, which may install the programs that the checks call.
    #[arg(skip)]
    pub installed_by: Option<String>,
    /// The digest of the stories' checks that a person was shown before asking for the start.
    #[arg(skip)]
    pub shown_checks: Option<String>,
    /// What `--jobs` adds to the checks' environment.
    #[arg(skip)]
    pub variables: std::collections::BTreeMap<String, String>,
}
