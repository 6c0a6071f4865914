//! The arguments of the commands that act on an existing loop or request.

use clap::Args;

use crate::args::{CheckArgs, FolderArg, LimitArgs, filled};

#[derive(Args, Clone, Debug, Default)]
pub struct Target {
    /// The loop's id, or its first characters; needed only where there are several
    pub id: Option<String>,
    #[command(flatten)]
    pub folder: FolderArg,
}

#[derive(Args, Clone, Debug, Default)]
pub struct CancelArgs {
    #[command(flatten)]
    pub target: Target,
    /// Cancel every loop of the project
    #[arg(long, conflicts_with = "id")]
    pub all: bool,
}

#[derive(Args, Clone, Debug, Default)]
pub struct ResumeArgs {
    #[command(flatten)]
    pub target: Target,
    #[command(flatten)]
    pub checks: CheckArgs,
    #[command(flatten)]
    pub limits: LimitArgs,
    /// A new budget in US dollars, from the board. Only a run's agent reports its cost.
    #[arg(skip)]
    pub max_cost: Option<f64>,
}

#[derive(Args, Clone, Debug, Default)]
pub struct ContextArgs {
    /// What the agent is to hear at its next turn; without it, what is pending is shown
    pub text: Vec<String>,
    /// Take back what is pending
    #[arg(long, conflicts_with = "text")]
    pub clear: bool,
    /// The loop's id; needed only where there are several
    #[arg(long = "loop", value_name = "ID")]
    pub id: Option<String>,
    #[command(flatten)]
    pub folder: FolderArg,
}

#[derive(Args, Clone, Debug, Default)]
pub struct RequestArgs {
    /// The request's file name, or its first characters; needed only where there are several
    pub request: Option<String>,
    /// What the agent is to hear along with the decision
    #[arg(long, value_name = "NOTE", value_parser = filled, allow_hyphen_values = true)]
    pub note: Option<String>,
    #[command(flatten)]
    pub folder: FolderArg,
}

#[derive(Args, Clone, Debug, Default)]
pub struct TrustArgs {
    /// The code that /ralph-trust has shown with the settings
    pub code: Option<String>,
    #[command(flatten)]
    pub folder: FolderArg,
}
