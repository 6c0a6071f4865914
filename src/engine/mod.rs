//! The rules of the loop. Nothing here touches a file, the clock or the environment.

mod completion;
mod decide;
mod event;
mod facts;
mod lenient;
mod life;
mod promise;
pub mod prompt;
mod state;
mod status;
mod strategy;
pub mod words;

pub use decide::{Verdict, decide};
pub use event::{Event, Kind};
pub use facts::{Facts, Names, TaskFacts, Whereabouts};
pub use state::{Cursor, DEFAULT_MAX_ITERATIONS, FORMAT_VERSION, Loop, Origin, Process};
pub use status::Status;
pub use strategy::{APPROVED, DONE, NEEDS_ACTION, PENDING_APPROVAL, REJECTED, Strategy, bare_promise};

pub type Time = chrono::DateTime<chrono::FixedOffset>;
