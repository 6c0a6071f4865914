//! Giving a worktree what the project needs beyond its commits.
//!
//! Call `fill` on a new worktree, show what `lacking` says, and call `Setup::run_if_due` before
//! each agent and each check. `git::branches::usable_name` names the worktree's branch.

mod copy;
mod fill;
mod setup;

pub use self::fill::{fill, is_read_from_checkout, lacking};
pub use self::setup::{Setup, forget_setup, setup_command};
