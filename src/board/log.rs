//! The server's log, on stderr.

use crate::sys::console;
use crate::text::words;

/// Logs a message as one line, even if it quotes text with line breaks.
pub fn log(message: &str) {
    console::err(&format!("[Ralph] {}", words::one_line(message, 1000)));
}
