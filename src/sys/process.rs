//! Starting other programs. Arguments never pass through a shell.

use std::io;
use std::io::{Read, Write};
use std::process::{Command, Output, Stdio};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use crate::sys::clock::Stopwatch;
use crate::sys::{job, platform, signal};

/// Runs a program to its end with `input` on stdin, and collects what it prints.
pub fn capture(command: &mut Command, input: &[u8]) -> io::Result<Output> {
    let spawned = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let mut child = spawned.map_err(|cause| {
        io::Error::new(
            cause.kind(),
            format!("cannot run {}: {cause}", command.get_program().display()),
        )
    })?;
    let stdin = child.stdin.take().filter(|_| !input.is_empty());
    // Another thread writes the input, because a program may fill its output pipe before reading
    // all of its input.
    std::thread::scope(|scope| {
        if let Some(mut stdin) = stdin {
            // The program may exit without reading. Its exit status reports any failure.
            scope.spawn(move || stdin.write_all(input));
        }
        child.wait_with_output()
    })
}

/// What came of asking a program.
pub enum Answer {
    Printed(Vec<u8>),
    /// The program could not be run, or failed.
    Failed,
    /// The program was ended, as it took too long or its answer was no longer wanted.
    GivenUp,
}

/// Runs a program that is usually quick, but may hang. A quick answer is not polled for, and
/// `wanted` is not asked.
pub fn ask(
    mut command: Command,
    deadline: Duration,
    wanted: &dyn Fn() -> bool,
) -> io::Result<Answer> {
    /// Every program gets this long, also after a cancel.
    const QUICK: Duration = Duration::from_millis(500);
    const ASK_EVERY: Duration = Duration::from_millis(100);
    let (reader, writer) = io::pipe()?;
    let mut child = command
        .stdin(Stdio::null())
        .stdout(writer)
        .stderr(Stdio::null())
        .spawn()?;
    // The command holds the pipe's other end open.
    drop(command);
    let (sender, receiver) = mpsc::channel();
    let read = Arc::new(move || {
        let mut bytes = Vec::new();
        let _ = sender.send((&reader).read_to_end(&mut bytes).map(|_| bytes));
    });
    let beside = Arc::clone(&read);
    if std::thread::Builder::new().spawn(move || beside()).is_err() {
        read();
    }
    let printed = receiver.recv_timeout(QUICK).ok().or_else(|| {
        let waiting = Stopwatch::start();
        while !signal::asked_to_end() && QUICK + waiting.elapsed() < deadline && wanted() {
            if let Ok(printed) = receiver.recv_timeout(ASK_EVERY) {
                return Some(printed);
            }
        }
        None
    });
    let Some(printed) = printed else {
        let descendants = platform::strays(child.id());
        let _ = child.kill();
        descendants.into_iter().for_each(platform::kill);
        // A process that waits on a dead disk cannot even be killed.
        job::within(ASK_EVERY, || !matches!(child.try_wait(), Ok(None)));
        return Ok(Answer::GivenUp);
    };
    Ok(if child.wait()?.success() {
        Answer::Printed(printed?)
    } else {
        Answer::Failed
    })
}

/// Starts a program with a small `input` on stdin, and does not wait for it.
pub fn launch(command: &mut Command, input: &[u8]) -> io::Result<()> {
    platform::detach(command);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        let _ = stdin.write_all(input);
    }
    // The child is reaped, so that a long-lived process does not collect zombies.
    std::thread::Builder::new()
        .spawn(move || child.wait())
        .map(drop)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_hangs_is_given_up_on_at_the_deadline_or_when_it_is_not_wanted() {
        let ask = |line, seconds, wanted| {
            ask(platform::shell(line), Duration::from_secs(seconds), &|| {
                wanted
            })
        };
        assert!(matches!(
            ask("exec sleep 600", 1, true),
            Ok(Answer::GivenUp)
        ));
        assert!(matches!(
            ask("exec sleep 600", 600, false),
            Ok(Answer::GivenUp)
        ));
        assert!(
            matches!(ask("sleep 1; echo a", 600, true), Ok(Answer::Printed(bytes)) if bytes == b"a\n")
        );
        assert!(matches!(
            ask("echo a; false", 600, true),
            Ok(Answer::Failed)
        ));
    }
}
