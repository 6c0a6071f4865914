//! Every operation on a loop, once. The hook, the runner, the command line and the board all
//! call these functions. Each reads the world, asks the engine, and stores the answer.

pub mod api_error;
mod approve;
mod branch;
pub mod claim;
pub mod clean;
mod collect;
mod context;
mod contract;
mod describe;
#[cfg(feature = "board")]
pub mod finish;
mod gather;
mod github;
pub mod guard;
mod init;
pub mod jobs;
pub mod landing;
mod opening;
pub mod outcome;
pub mod prompting;
pub mod provision;
mod pull_request;
pub mod queue;
pub mod readiness;
mod requests;
mod resume;
mod review;
pub mod run;
mod seal;
pub mod session;
pub mod snapshots;
mod source;
mod start;
mod steer;
mod step;
pub mod stop_file;
mod story;
mod tree;
mod trust;
pub mod turn_end;
pub mod unlock;
mod wait;
pub mod work;

pub use self::api_error::fail;
pub use self::approve::{approve, reject};
pub use self::claim::find_or_claim;
pub use self::collect::collect;
pub use self::context::context;
pub use self::init::init;
pub use self::outcome::Outcome;
pub use self::pull_request::pull_request;
pub use self::resume::resume;
pub use self::session::{arrive, changed_tree, greet, leave, on_permission_prompt, remind};
pub use self::start::start;
pub use self::steer::{cancel, pause};
pub use self::step::step;
#[cfg(feature = "board")]
pub use self::story::change_story;
pub use self::story::story;
pub use self::trust::offer_of_trust;
pub use self::turn_end::{Stop, TurnEnd};
pub use self::wait::{hold_waiter, wait};
