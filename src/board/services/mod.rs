//! The operations behind the board's routes, as functions over a [`Board`]. They know nothing of
//! HTTP. An operation on a loop calls the same function in `control` as the command line does, with
//! the loop's full id.

pub mod approvals;
mod archive;
pub mod board;
pub mod cards;
pub mod changes;
mod checkpoints;
pub mod checks;
pub mod detail;
pub mod earlier;
mod error;
pub mod finish;
pub mod follow;
mod launch;
pub mod loops;
mod names;
mod order;
pub mod output;
pub mod prd;
mod run_kind;
pub mod runs;
pub mod settings;
pub mod snapshot;
pub mod steering;
mod stories;
mod summary;
mod task_lock;
pub mod tasks;
mod wording;
mod work;

pub use self::board::Board;
pub use self::error::{ServiceError, ServiceResult};
pub use self::run_kind::RunKind;
pub use self::wording::sentence;
