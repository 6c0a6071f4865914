//! The rules of `--jobs`: which story starts, which lands, and what each adds to the one loop.
//!
//! A worker runs an ordinary loop on its one story, so the gate and every other rule of a turn are
//! those of `decide`. Nothing in here judges a turn.

pub mod outcome;
#[cfg(test)]
mod properties;
pub mod schedule;
pub mod turns;
pub mod wording;
pub mod worker;
