//! A second opinion on work that is claimed and has passed its checks.
//!
//! Ralph first reads the change for shortcuts. Where the loop has a reviewer, Ralph then asks that
//! reviewer, and decides by a rule over the answer. `judge` does both for one piece of work.
//! `stories::opinion` applies `judge` to stories and boxes, and `whole` applies it to a loop that
//! is about to complete.

pub mod answer;
pub mod brief;
pub mod evidence;
pub mod judge;
pub mod judged;
pub mod messages;
pub mod notes;
pub mod outcome;
pub mod prompt;
pub mod report;
pub mod request;
pub mod terms;
pub mod whole;

#[cfg(test)]
mod tests;
