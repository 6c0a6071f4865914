//! The arguments of each operation. Slash commands and the terminal share these parsers.

use std::path::PathBuf;

use clap::Args;

use crate::engine::{Strategy, bare_promise};

#[derive(Args, Debug, Default)]
pub struct FolderArg {
    /// The Ralph folder [default: found from the project]
    #[arg(long, value_name = "DIR")]
    pub ralph_dir: Option<PathBuf>,
}

#[derive(Args, Debug, Default)]
pub struct LoopArgs {
    /// What the agent is to do
    pub prompt: Vec<String>,
    /// Stop after this many turns; 0 means no limit [default: 10]
    #[arg(long, value_name = "N", value_parser = count, allow_negative_numbers = true)]
    pub max_iterations: Option<u32>,
    /// The phrase with which the agent claims to be done
    #[arg(long, value_name = "TEXT", value_parser = phrase)]
    pub completion_promise: Option<String>,
    #[arg(long, value_name = "NAME", help = "promise or file_movement [default: follows from the rest]")]
    pub completion_strategy: Option<Strategy>,
    /// The task that must reach Done
    #[arg(long, value_name = "FILE")]
    pub task_file: Option<PathBuf>,
    /// Read the prompt from a file
    #[arg(long, value_name = "FILE")]
    pub prompt_file: Option<PathBuf>,
    #[command(flatten)]
    pub folder: FolderArg,
}

#[derive(Args, Debug, Default)]
pub struct Target {
    /// The loop's id, or its first characters; needed only where there are several
    pub id: Option<String>,
    #[command(flatten)]
    pub folder: FolderArg,
}

#[derive(Args, Debug, Default)]
pub struct CancelArgs {
    #[command(flatten)]
    pub target: Target,
    /// Cancel every loop of the project
    #[arg(long, conflicts_with = "id")]
    pub all: bool,
}

#[derive(Args, Debug, Default)]
pub struct ResumeArgs {
    #[command(flatten)]
    pub target: Target,
    /// A new limit, counted from the loop's first turn; 0 means no limit
    #[arg(long, value_name = "N", value_parser = count, allow_negative_numbers = true)]
    pub max_iterations: Option<u32>,
}

fn count(text: &str) -> Result<u32, &'static str> {
    text.parse().map_err(|_| "expected a whole number from 0 up")
}

fn phrase(text: &str) -> Result<String, &'static str> {
    match bare_promise(text) {
        "" => Err("the phrase is empty"),
        phrase if phrase.len() > 1000 => Err("the phrase is longer than 1,000 bytes"),
        phrase if phrase.contains("promise>") => Err("the phrase cannot hold a promise tag"),
        phrase => Ok(phrase.to_owned()),
    }
}
