//! Wording, front matter, paths and shell lines. Nothing here knows of loops.

pub mod front_matter;
pub mod path;
pub mod shell;
pub mod words;
