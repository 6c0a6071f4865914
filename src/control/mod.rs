//! Every operation on a loop, once. The hook, the runner, the command line and the board all
//! call these functions. Each reads the world, asks the engine, and stores the answer.

pub mod api_error;
mod approve;
pub mod claim;
mod commit;
mod context;
mod contract;
mod describe;
mod gather;
pub mod guard;
mod init;
pub mod outcome;
pub mod prompting;
pub mod queue;
pub mod readiness;
mod requests;
mod resume;
pub mod run;
mod seal;
pub mod session;
pub mod source;
mod start;
mod steer;
mod step;
pub mod stop_file;
mod tree;
pub mod turn_end;
mod wait;
pub mod work;

pub use self::api_error::fail;
pub use self::approve::{approve, reject};
pub use self::claim::find_or_claim;
pub use self::context::context;
pub use self::init::init;
pub use self::outcome::Outcome;
pub use self::resume::resume;
pub use self::session::{arrive, changed_tree, greet, leave, on_permission_prompt, remind};
pub use self::start::start;
pub use self::steer::{cancel, pause};
pub use self::step::step;
pub use self::turn_end::{Stop, TurnEnd};
pub use self::wait::{hold_waiter, wait};
