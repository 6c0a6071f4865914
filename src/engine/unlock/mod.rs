//! `--needs-approval`: a tool call runs only once a person has approved exactly that call.

pub mod call;
pub mod document;
pub mod messages;
pub mod rule;
pub mod ruling;
mod shell_line;
pub mod spelling;
pub mod tampering;
