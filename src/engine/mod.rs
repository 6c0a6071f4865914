//! The rules of the loop. Nothing here touches a file, the clock or the environment.

mod agent;
pub mod api_error;
pub mod boxes;
mod completion;
mod contract;
mod decide;
mod event;
mod facts;
pub mod finished;
pub mod guard;
pub mod lenient;
pub mod playbook;
pub mod promise;
pub mod prompt;
#[cfg(test)]
mod properties;
pub mod request;
pub mod retry;
pub mod run;
pub mod runtime;
pub mod seal;
pub mod stable;
mod state;
mod status;
pub mod stories;
mod strategy;
mod struggle;
pub mod summary;
pub mod tally;
pub mod tasks;
pub mod transitions;
mod turn;
mod waiting;

pub use self::agent::{Agent, AgentKind};
pub use self::api_error::{ApiError, decide_api_error};
pub use self::completion::wants_checks;
pub use self::contract::{CheckFailure, Checked, Commits, Contract, Pass};
pub use self::decide::{Action, Verdict, decide};
pub use self::event::{Event, EventKind};
pub use self::facts::{BackgroundTask, Changes, Facts, Names};
pub use self::playbook::{Mode, Playbook};
pub use self::request::{Request, RequestStatus};
pub use self::retry::TaskRetry;
pub use self::run::{AgentFailure, Denial, Run, Usage, Worktree};
pub use self::runtime::{Cursor, Origin, Phase, Process};
pub use self::state::{DEFAULT_MAX_ITERATIONS, FORMAT_VERSION, Loop};
pub use self::status::Status;
pub use self::strategy::{
    APPROVED, DONE, NEEDS_ACTION, PENDING_APPROVAL, REJECTED, Strategy, VAULT_FOLDERS, phrase,
};
pub use self::tasks::{TaskFacts, Whereabouts};
pub use self::waiting::{WaitReason, waits};

pub type Time = chrono::DateTime<chrono::FixedOffset>;
