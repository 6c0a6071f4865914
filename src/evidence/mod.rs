//! Facts about the world, gathered for the engine.

pub mod arrivals;
pub mod changes;
pub mod checks;
pub mod cloned;
mod cmd;
#[cfg(feature = "board")]
pub mod diff;
pub mod git;
pub mod host;
pub mod processes;
pub mod protected;
pub mod queue;
pub mod requests;
pub mod transcript;
pub mod trees;
pub mod turn;
pub mod vault;
mod walk;
pub mod work;
