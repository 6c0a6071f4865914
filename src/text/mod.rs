//! Wording, front matter and shell lines. Nothing here knows of loops.

pub mod front_matter;
pub mod shell;
pub mod words;
