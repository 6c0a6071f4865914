//! Facts about the world, gathered for the engine.

pub mod activity;
pub mod arrivals;
pub mod changes;
pub mod checks;
mod cmd;
pub mod host;
pub mod outside_git;
pub mod processes;
pub mod protected;
pub mod queue;
pub mod requests;
pub mod shortcuts;
pub mod test_command;
pub mod transcript;
pub mod vault;
mod walk;
pub mod work_file;
