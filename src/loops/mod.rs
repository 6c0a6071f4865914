//! Reading loops as they stand, and who is asking.

pub mod all;
pub mod caller;
pub mod clone_guard;
pub mod driver;
pub mod finding;
pub mod holding;
pub mod notify;
pub mod stored;
pub mod work_list;

pub use self::all::Loops;
pub use self::caller::{Author, Caller};
pub use self::driver::{Driver, RUN_VARIABLE, Session, enclosing_run};
pub use self::stored::{Changed, StoredLoop};
pub use self::work_list::Progress;
