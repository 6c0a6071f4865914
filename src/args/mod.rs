//! The arguments of each operation. Slash commands and the terminal share these parsers.
//!
//! A doc comment on a field, or on one of these structs, is `--help` text.

pub mod agent;
mod checks;
mod clean;
mod folder;
mod init;
mod land;
mod limits;
mod prd;
mod review;
pub mod run;
pub mod slash;
mod start;
mod steer;
mod story;
pub mod values;

pub use self::agent::AgentArgs;
pub use self::checks::CheckArgs;
pub use self::clean::CleanArgs;
pub use self::folder::FolderArg;
pub use self::init::InitArgs;
pub use self::land::LandArgs;
pub use self::limits::LimitArgs;
pub use self::prd::{ConvertArgs, PrdArgs, VerifyArgs};
pub use self::review::ReviewArgs;
pub use self::run::{PlaybookArgs, RunArgs, WatchArgs, WorktreeArg};
pub use self::start::LoopArgs;
pub use self::steer::{CancelArgs, ContextArgs, RequestArgs, ResumeArgs, Target, TrustArgs};
pub use self::story::{StoryAction, StoryArgs, TypedStoryArgs};
pub use self::values::filled;
