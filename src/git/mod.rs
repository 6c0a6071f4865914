//! Everything that Ralph asks of git. `command::Git` is the one way to run git.

pub mod cloned;
pub mod command;
#[cfg(feature = "board")]
pub mod diff;
mod history;
pub mod trees;
mod work_tree;
mod write;

pub use self::history::{commits_since, committed_since, differences, fork_point};
pub use self::work_tree::{Status, is_as_committed, root, status, status_while, tracked};
pub use self::write::{run, stage};
