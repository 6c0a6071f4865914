//! Everything that Ralph asks of git and of GitHub. `command::Git` is the one way to run git.

mod blobs;
pub mod branches;
pub mod checkpoint;
pub mod cloned;
pub mod command;
pub mod commit;
#[cfg(feature = "board")]
pub mod diff;
pub mod files;
pub mod fold;
pub mod hidden;
mod history;
pub mod hub;
pub mod ignored;
pub mod leftovers;
pub mod linked;
#[cfg(feature = "board")]
pub mod outlook;
pub mod patch;
mod path;
pub mod remote;
mod repo;
pub mod submodules;
pub mod transplant;
pub mod trees;
mod work_tree;
mod write;

pub use self::blobs::bytes_at;
pub use self::history::{commit_at, commits_since, committed_since, differences, fork_point};
pub use self::path::GitPath;
pub use self::repo::Repo;
pub use self::work_tree::{
    Change, ChangeKind, Status, is_as_committed, own_folder, root, status, status_while, tracked,
};
pub use self::write::{merged, run};
