//! A loop with fresh contexts. The runner stands where a session would, and takes the same steps.

mod begin;
mod drive;
mod stop;
mod summary;
mod watch;
mod worktree;

pub use begin::{PlaybookArgs, RunArgs, Vet};
pub use drive::{Drive, Next, Onlooker, Progress, Setting};
pub use watch::{Due, Watch, WatchArgs};
