//! Finishing a task whose loop has ended: merging its work, opening a pull request, or discarding
//! the work.
//!
//! A person first sees a [`Preview`]. Each action takes the preview's revision, reads everything
//! again, and refuses if anything that was shown has changed.

mod discard;
mod merge;
mod preview;
mod publish;
mod work;

pub use self::discard::discard;
pub use self::merge::{Merge, merge};
pub use self::preview::{Preview, Task};
pub use self::publish::open_pull_request;
