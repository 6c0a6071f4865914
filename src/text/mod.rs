//! Wording, and reading shell lines. Nothing here knows of loops.

pub mod shell;
pub mod words;
