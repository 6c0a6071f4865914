//! Reading loops as they stand, and who is asking.

pub mod all;
pub mod caller;
pub mod clone_guard;
pub mod notify;
pub mod stored;

pub use self::all::Loops;
pub use self::caller::{Author, Caller, RUN_VARIABLE, Session, enclosing_run};
pub use self::stored::{Changed, StoredLoop};
