//! Where a vault's tasks are.

mod folders;
mod inbox;
mod names;
mod old_copies;
pub mod stamps;
mod survey;
pub mod tree;

pub use self::folders::Folders;
pub use self::inbox::Inbox;
pub use self::names::{named_tasks, task_name};
