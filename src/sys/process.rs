//! Starting other programs. Arguments never pass through a shell.

use std::io::{self, Write};
use std::process::{Command, Output, Stdio};

/// Runs a program to its end with `input` on stdin, and collects what it prints.
pub fn capture(command: &mut Command, input: &[u8]) -> io::Result<Output> {
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|cause| {
        io::Error::new(cause.kind(), format!("cannot run {}: {cause}", command.get_program().display()))
    })?;
    let stdin = child.stdin.take().filter(|_| !input.is_empty());
    // Fed from beside, as a program may fill its output before it has read all of its input.
    std::thread::scope(|scope| {
        if let Some(mut stdin) = stdin {
            // It may also exit without reading; its status tells the story.
            scope.spawn(move || stdin.write_all(input));
        }
        child.wait_with_output()
    })
}

/// Starts a program with a small `input` on stdin, and does not wait for it.
pub fn launch(command: &mut Command, input: &[u8]) -> io::Result<()> {
    super::platform::detach(command);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        let _ = stdin.write_all(input);
    }
    // A process that lives on must not collect dead children.
    std::thread::Builder::new().spawn(move || child.wait()).map(drop)
}
