//! A loop with fresh contexts. The runner stands where a session would, and takes the same steps.

pub mod begin;
pub mod follower;
pub mod handle;
pub mod launch_spec;
pub mod own_plan;
mod recovery;
pub mod watcher;
pub mod worktree;

pub use self::begin::AgentCheck;
pub use self::follower::RunFollower;
pub use self::handle::{Next, RunHandle};
pub use self::watcher::{Due, Watch};
