//! Every operation on a loop, once. The hook and the command line only call these.

mod caller;
mod engage;
mod held;
mod init;
pub mod queue;
pub mod report;
mod settings;
mod start;
mod steer;
mod step;
pub mod typed;
mod work;

pub use caller::{Caller, Session};
pub use engage::{Engagement, engage, leave};
pub use init::init;
pub use settings::{CancelArgs, FolderArg, LoopArgs, ResumeArgs, Target};
pub use start::{Author, start};
pub use steer::{cancel, resume};
pub use step::{Turn, step};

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

fn now() -> crate::engine::Time {
    chrono::SubsecRound::trunc_subsecs(chrono::Local::now().fixed_offset(), 3)
}
