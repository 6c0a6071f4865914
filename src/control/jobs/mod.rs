//! `ralph run --jobs`: one loop whose stories are built side by side.
//!
//! The whole loop has a worktree on the result's branch, in which stories land. Each worker has a
//! worktree on no branch, and a loop of its own on one story, which takes the ordinary step. All
//! that the workers share is in the whole loop's state, so any of them can be killed at any moment.

pub mod branch;
mod landing;
pub mod open;
mod shift;
mod team;
mod whole;
mod workbench;

pub use self::landing::{Landed, land};
pub use self::shift::WorkerLoop;
pub use self::team::{Plan, Team};
pub use self::workbench::clear_up;
