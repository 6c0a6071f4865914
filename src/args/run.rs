//! The arguments of the runner's commands.

use std::path::PathBuf;

use clap::Args;

use crate::args::{AgentArgs, CheckArgs, FolderArg, LimitArgs, LoopArgs, filled};
use crate::engine::jobs::worker::MOST_WORKERS;
use crate::engine::lenient::parse_count;

#[derive(Args, Debug, Default)]
pub struct RunArgs {
    #[command(flatten)]
    pub task: LoopArgs,
    /// Work on this story of the PRD, and no other
    #[arg(long, value_name = "ID", value_parser = filled, conflicts_with_all = ["plan", "task_file", "completion_strategy"])]
    pub story: Option<String>,
    /// Work on the PRD's stories with this many agents at once, and land each on a branch
    #[arg(long, value_name = "N", value_parser = workers, allow_negative_numbers = true, conflicts_with_all = ["story", "plan", "task_file", "worktree"])]
    pub jobs: Option<u32>,
    /// Go on with a loop that is paused, failed or at a limit; with a task too, start its loop if
    /// it has none
    #[arg(long, value_name = "ID", num_args = 0..=1, default_missing_value = "")]
    pub resume: Option<String>,
    /// For the board: the end of a turn is the agent's claim, and no promise is asked for
    #[arg(long, hide = true)]
    pub one_turn: bool,
    /// For the board: refuse to start unless the stories' checks have this digest
    #[arg(long, hide = true, value_name = "DIGEST")]
    pub shown_checks: Option<String>,
    #[command(flatten)]
    pub worktree: WorktreeArg,
    #[command(flatten)]
    pub agent: AgentArgs,
}

impl RunArgs {
    /// Whether the arguments describe new work, which a resumed loop cannot take.
    pub fn names_work(&self) -> bool {
        let task = &self.task;
        let files = [&task.prompt_file, &task.task_file, &task.prd, &task.plan];
        let words = [
            &task.completion_promise,
            &self.story,
            &self.worktree.worktree,
        ];
        !task.prompt.is_empty()
            || files.iter().any(|it| it.is_some())
            || words.iter().any(|it| it.is_some())
            || task.completion_strategy.is_some()
            || task.commit
            || task.pr
    }
}

#[derive(Args, Debug, Default)]
pub struct PlaybookArgs {
    /// The most iterations; 0 means no limit [default: 10 to plan, 20 to build]
    #[arg(value_name = "N", value_parser = parse_count, allow_negative_numbers = true, conflicts_with = "max_iterations")]
    pub iterations: Option<u32>,
    /// What to plan or build
    #[arg(long, value_name = "TEXT", value_parser = filled, allow_hyphen_values = true)]
    pub goal: Option<String>,
    /// Read the goal from a file
    #[arg(long, value_name = "FILE", conflicts_with = "goal")]
    pub goal_file: Option<PathBuf>,
    #[arg(
        long,
        value_name = "FILE",
        help = "The plan [default: IMPLEMENTATION_PLAN.md]"
    )]
    pub plan: Option<PathBuf>,
    /// The phrase with which the agent claims to be done
    #[arg(long, value_name = "TEXT", value_parser = crate::engine::phrase)]
    pub completion_promise: Option<String>,
    /// Commit each finished task
    #[arg(long)]
    pub commit: bool,
    /// Also push the branch and open a pull request, when the loop ends or needs a person
    #[arg(long)]
    pub pr: bool,
    #[command(flatten)]
    pub worktree: WorktreeArg,
    #[command(flatten)]
    pub checks: CheckArgs,
    #[command(flatten)]
    pub limits: LimitArgs,
    #[command(flatten)]
    pub folder: FolderArg,
    #[command(flatten)]
    pub agent: AgentArgs,
}

#[derive(Args, Debug, Default)]
pub struct WatchArgs {
    /// What the agent is told for each task [default: to read it and handle it for you]
    pub prompt: Vec<String>,
    /// Read that from a file
    #[arg(long, value_name = "FILE")]
    pub prompt_file: Option<PathBuf>,
    /// Do what is due, and exit: for cron and Task Scheduler
    #[arg(long)]
    pub once: bool,
    /// Commit each finished task
    #[arg(long)]
    pub commit: bool,
    #[command(flatten)]
    pub checks: CheckArgs,
    #[command(flatten)]
    pub limits: LimitArgs,
    #[command(flatten)]
    pub folder: FolderArg,
    #[command(flatten)]
    pub agent: AgentArgs,
}

#[derive(Args, Clone, Debug, Default)]
pub struct WorktreeArg {
    /// Work in a git worktree and a branch of the run's own; the same NAME gives the same one again
    #[arg(long, value_name = "NAME", num_args = 0..=1, require_equals = true, default_missing_value = "", value_parser = name)]
    pub worktree: Option<String>,
    /// A command that installs what the worktree needs; it runs first, and when a lockfile changes
    #[arg(long, value_name = "CMD", value_parser = filled)]
    pub setup: Option<String>,
    /// For the board: the worktree's plan starts empty, and stays out of git
    #[arg(long, hide = true, requires = "worktree")]
    pub own_plan: bool,
}

fn name(text: &str) -> std::result::Result<String, &'static str> {
    let is_plain = text.len() <= 64
        && !text.starts_with('-')
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    is_plain
        .then(|| text.to_owned())
        .ok_or("expected up to 64 letters, digits and dashes")
}

fn workers(text: &str) -> std::result::Result<u32, String> {
    let count = text.trim().parse().ok();
    count
        .filter(|count| (1..=MOST_WORKERS).contains(count))
        .ok_or_else(|| format!("expected a number from 1 to {MOST_WORKERS}"))
}
