//! The rules of the loop. Nothing here touches a file, the clock or the environment.

mod agent;
mod bookkeeping;
pub mod boxes;
mod completion;
mod contract;
mod decide;
mod event;
mod facts;
mod failure;
pub mod finished;
pub mod guard;
pub mod lenient;
mod life;
pub mod playbook;
mod promise;
pub mod prompt;
#[cfg(test)]
mod properties;
pub mod request;
pub mod run;
pub mod seal;
mod setback;
pub mod shell;
pub mod stable;
mod state;
mod status;
pub mod stories;
mod strategy;
mod struggle;
pub mod summary;
pub mod tally;
pub mod tasks;
mod turn;
mod waiting;
pub mod words;

pub use agent::{Agent, AgentKind};
pub use bookkeeping::{Cursor, Origin, Phase, Process};
pub use completion::wants_checks;
pub use contract::{Checked, Commits, Contract, Fault, Pass};
pub use decide::{Course, Verdict, decide};
pub use event::{Event, Kind};
pub use facts::{BackgroundTask, Changes, Facts, Names};
pub use failure::{Failure, decide_failure};
pub use playbook::{Mode, Playbook};
pub use request::{Request, Standing};
pub use run::{Breakdown, Denial, Run, Usage, Worktree};
pub use setback::Setback;
pub use state::{DEFAULT_MAX_ITERATIONS, FORMAT_VERSION, Loop};
pub use status::Status;
pub use strategy::{
    APPROVED, DONE, NEEDS_ACTION, PENDING_APPROVAL, REJECTED, Strategy, VAULT_FOLDERS, phrase,
};
pub use tasks::{TaskFacts, Whereabouts};
pub use waiting::{Awaited, waits};

pub type Time = chrono::DateTime<chrono::FixedOffset>;
