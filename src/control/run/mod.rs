//! A loop with fresh contexts. The runner stands where a session would, and takes the same steps.

mod begin;
mod drive;
mod flags;
mod onlooker;
mod progress;
mod recovery;
mod setting;
mod stop;
mod summary;
mod watch;
mod worktree;

pub use begin::Vet;
pub use drive::{Drive, Next};
pub use flags::{PlaybookArgs, RunArgs, WatchArgs};
pub use onlooker::Onlooker;
pub use progress::Progress;
pub use setting::Setting;
pub use watch::{Due, Watch};
