//! The only writer of stdout and stderr. A closed pipe is the reader's choice, so it is no error.

use std::io::Write;

pub fn out(text: &str) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

pub fn err(text: &str) {
    let _ = writeln!(std::io::stderr(), "{text}");
}
