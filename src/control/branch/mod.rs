//! A loop's work in git: checkpoints, commits, and taking failed work out of the tree.
//!
//! Two rules hold everywhere in here. A file is replaced only after its version is saved under
//! refs/ralph/. And each operation can be cut short and run again, without a loss or a second
//! commit.

pub mod commit;
pub mod fold;
pub mod keep;
pub mod park;
pub mod rest;
pub mod revert;
pub mod swap;
pub mod terms;
pub mod workplace;
