//! The arguments of each operation. Slash commands and the terminal share these parsers.

pub mod agent;
pub mod run;
pub mod slash;

use std::path::PathBuf;

use clap::Args;

pub use self::agent::AgentArgs;
pub use self::run::{PlaybookArgs, RunArgs, WatchArgs, WorktreeArg};
use crate::engine::lenient::{check_timeout, parse_amount, parse_count, parse_seconds};
use crate::engine::seal::Seal;
use crate::engine::{Loop, Strategy, phrase};

#[derive(Args, Clone, Debug, Default)]
pub struct FolderArg {
    /// The Ralph folder [default: found from the project]
    #[arg(long, value_name = "DIR")]
    pub ralph_dir: Option<PathBuf>,
}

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

#[derive(Args, Clone, Debug, Default)]
pub struct CheckArgs {
    /// A command that must pass before the loop is done; can be repeated
    #[arg(long, value_name = "CMD", value_parser = filled)]
    pub verify: Vec<String>,
    /// How long each check may take [default: 10m]
    #[arg(long, value_name = "TIME", value_parser = timeout)]
    pub verify_timeout: Option<u64>,
    /// Files that must stay as they are, written as in .gitignore; can be repeated
    #[arg(long, value_name = "GLOB", value_parser = filled)]
    pub protect: Vec<String>,
    /// Accept the protected files as they are now, whatever an earlier turn did to them
    #[arg(long)]
    pub reseal: bool,
    /// The seal that a watcher made for its first task.
    #[arg(skip)]
    pub sealed: Option<Seal>,
}

#[derive(Args, Clone, Debug, Default)]
pub struct LimitArgs {
    /// Stop after this many turns in all; 0 means no limit [default: 10]
    #[arg(long, value_name = "N", value_parser = parse_count, allow_negative_numbers = true)]
    pub max_iterations: Option<u32>,
    /// Take at least this many turns
    #[arg(long, value_name = "N", value_parser = parse_count, allow_negative_numbers = true)]
    pub min_iterations: Option<u32>,
    /// Stop after this much working time, such as 90m; waiting is not counted
    #[arg(long, value_name = "TIME", value_parser = parse_seconds)]
    pub max_time: Option<u64>,
    /// Stop after this many tokens, such as 500k
    #[arg(long, value_name = "N", value_parser = parse_amount, allow_negative_numbers = true)]
    pub max_tokens: Option<u64>,
    /// Pause after this many turns in a row change nothing; 0 means never [default: 10]
    #[arg(long, value_name = "N", value_parser = parse_count, allow_negative_numbers = true)]
    pub stall_limit: Option<u32>,
    /// Set a story aside after this many turns on it; 0 means never [default: 3]
    #[arg(long, value_name = "N", value_parser = parse_count, allow_negative_numbers = true)]
    pub story_attempts: Option<u32>,
    /// How long to wait for a background task of the agent's [default: 10m]
    #[arg(long, value_name = "TIME", value_parser = parse_seconds)]
    pub background_wait: Option<u64>,
}

impl LimitArgs {
    /// Sets the limits that were given, and leaves the others.
    pub fn apply(&self, state: &mut Loop) {
        state.max_iterations = self.max_iterations.or(state.max_iterations);
        state.min_iterations = self.min_iterations.or(state.min_iterations);
        state.max_time = self.max_time.or(state.max_time);
        state.max_tokens = self.max_tokens.or(state.max_tokens);
        state.stall_limit = self.stall_limit.or(state.stall_limit);
        state.story_attempts = self.story_attempts.or(state.story_attempts);
        state.background_wait = self.background_wait.or(state.background_wait);
    }
}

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
    #[command(flatten)]
    pub folder: FolderArg,
}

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
pub struct ConvertArgs {
    /// A PRD in Markdown [default: the newest prd-*.md in Ralph/tasks or tasks]
    pub file: Option<PathBuf>,
    /// Print the JSON, and write nothing
    #[arg(long)]
    pub stdout: bool,
    #[command(flatten)]
    pub folder: FolderArg,
}

pub fn filled(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned())
        .filter(|text| !text.is_empty())
        .ok_or("it is empty")
}

fn timeout(text: &str) -> Result<u64, &'static str> {
    check_timeout(parse_seconds(text)?)
}
