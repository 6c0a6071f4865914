//! Facts about the world, gathered for the engine. Nothing here writes.

pub mod git;
pub mod queue;
pub mod transcript;
pub mod turn;
pub mod vault;
