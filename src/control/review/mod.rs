//! The slow side of the second opinion: its terms, reading a change, and calling the reviewer.

pub mod call;
pub mod inspect;
pub mod terms;
