//! The flags for a loop's limits.

use clap::Args;

use crate::engine::Limits;
use crate::engine::lenient::{parse_amount, parse_count, parse_seconds};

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
    pub fn given(&self) -> Limits {
        Limits {
            max_iterations: self.max_iterations,
            min_iterations: self.min_iterations,
            max_time: self.max_time,
            max_tokens: self.max_tokens,
            stall_limit: self.stall_limit,
            story_attempts: self.story_attempts,
            background_wait: self.background_wait,
        }
    }
}
