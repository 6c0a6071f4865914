//! `--needs-approval`. The rules are in `engine::unlock`.

pub mod decisions;
pub mod gate;
pub mod terms;
