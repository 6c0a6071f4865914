//! Every operation on a loop, once. The hook and the command line only call these.

mod agent;
mod approve;
#[cfg(feature = "board")]
pub mod board;
mod caller;
mod clone;
mod commit;
mod context;
mod contract;
mod describe;
mod engage;
mod failure;
mod gather;
pub mod guard;
pub mod health;
mod held;
mod init;
pub mod notify;
pub mod prd;
pub mod queue;
pub mod report;
mod requests;
mod resume;
pub mod run;
mod seal;
mod settings;
mod source;
mod start;
mod steer;
mod step;
mod survey;
mod tree;
mod turn;
pub mod typed;
mod wait;
mod work;

pub use agent::AgentArgs;
pub use approve::{approve, reject};
pub use caller::{Author, Caller, RUN_VARIABLE, Session, enclosing_run};
pub use context::context;
pub use engage::{arrive, changed_tree, engage, leave};
pub use failure::fail;
pub use gather::{Account, Turn};
pub use init::init;
pub use resume::resume;
pub use settings::{
    CancelArgs, CheckArgs, ContextArgs, ConvertArgs, FolderArg, LimitArgs, LoopArgs, PrdArgs, RequestArgs,
    ResumeArgs, Target,
};
pub use start::start;
pub use steer::{cancel, pause};
pub use step::step;
pub use turn::{greet, remind};
pub use wait::{hold_waiter, wait};

/// What an operation has to say.
#[derive(Debug, Default)]
pub struct Outcome {
    /// For the user.
    pub notice: String,
    /// For the agent, when it is to take a turn.
    pub prompt: Option<String>,
}

impl Outcome {
    pub fn notice(notice: impl Into<String>) -> Self {
        Self { notice: notice.into(), prompt: None }
    }
}

pub fn now() -> crate::engine::Time {
    chrono::SubsecRound::trunc_subsecs(chrono::Local::now().fixed_offset(), 3)
}

/// A sentence to add where something beside the main job failed, or nothing.
fn aside(what: &str, result: crate::error::Result<()>) -> String {
    result.err().map(|error| format!(" {what}: {}", error.render())).unwrap_or_default()
}
