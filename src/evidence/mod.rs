//! Facts about the world, gathered for the engine. Ralph writes nothing here.

pub mod changes;
pub mod checks;
pub mod git;
pub mod protected;
pub mod queue;
pub mod requests;
pub mod transcript;
pub mod turn;
pub mod vault;
mod walk;
