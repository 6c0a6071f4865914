//! The only writer of stdout and stderr. A closed pipe is the reader's choice, so it is no error.

use std::io::{IsTerminal, Read, Write};

pub fn out(text: &str) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

pub fn err(text: &str) {
    let _ = writeln!(std::io::stderr(), "{text}");
}

/// What a program pipes in at once. A terminal, or a pipe that stays silent, gives nothing.
pub fn piped() -> Vec<u8> {
    let (sender, receiver) = std::sync::mpsc::channel();
    if !std::io::stdin().is_terminal() {
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            let _ = std::io::stdin().take(1 << 20).read_to_end(&mut bytes);
            sender.send(bytes)
        });
    }
    receiver.recv_timeout(std::time::Duration::from_millis(100)).unwrap_or_default()
}
