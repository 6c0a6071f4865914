//! Starting other programs. Arguments never pass through a shell.

use std::io;
use std::io::{Read, Write};
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use crate::sys::clock::Stopwatch;
use crate::sys::{clock, platform, signal};

/// How often a slow program is checked on, and how long a program gets to end.
const MOMENT: Duration = Duration::from_millis(100);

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
    let stdin = child.stdin.take();
    // Another thread writes the input, because a program may fill its output pipe before reading
    // all of its input.
    std::thread::scope(|scope| {
        if let Some(mut stdin) = stdin
            && !input.is_empty()
        {
            // The program may exit without reading. Its exit status reports any failure.
            scope.spawn(move || stdin.write_all(input));
        }
        child.wait_with_output()
    })
}

/// A running program that is usually quick, but may hang.
pub struct Question {
    child: Child,
    stdout: mpsc::Receiver<io::Result<Vec<u8>>>,
    stderr: mpsc::Receiver<Vec<u8>>,
}

/// Starts a program, whose stdin the caller sets. Stdout is closed after `most_bytes`. Stderr is
/// collected only with `keeps_stderr`, which costs a thread.
pub fn ask(mut command: Command, most_bytes: u64, keeps_stderr: bool) -> io::Result<Question> {
    let (reader, writer) = io::pipe()?;
    let (stderr, stderr_text) = if keeps_stderr {
        collect_stderr()?
    } else {
        (Stdio::null(), mpsc::channel().1)
    };
    let child = command.stdout(writer).stderr(stderr).spawn()?;
    // The command holds the writing ends of the pipes open.
    drop(command);
    let (sender, receiver) = mpsc::channel();
    // The reader is shared, so that this thread can still read if no other thread can be started.
    let reader = Mutex::new(Some(reader));
    let read = Arc::new(move || {
        if let Some(reader) = reader.lock().ok().and_then(|mut reader| reader.take()) {
            let mut bytes = Vec::new();
            let result = reader.take(most_bytes).read_to_end(&mut bytes);
            let _ = sender.send(result.map(|_| bytes));
        }
    });
    let beside = Arc::clone(&read);
    if std::thread::Builder::new().spawn(move || beside()).is_err() {
        read();
    }
    Ok(Question {
        child,
        stdout: receiver,
        stderr: stderr_text,
    })
}

impl Question {
    /// Waits for the program. Its stderr is returned only after a failure.
    ///
    /// Returns `None` if the program was ended because the deadline passed, the answer was no longer
    /// `wanted`, or this process was asked to end. A quick answer is awaited without polling and
    /// without a call of `wanted`.
    pub fn answer(
        mut self,
        deadline: Duration,
        wanted: &dyn Fn() -> bool,
    ) -> io::Result<Option<Output>> {
        /// Every program gets this long, also after a cancel.
        const QUICK: Duration = Duration::from_millis(500);
        let printed = self.stdout.recv_timeout(QUICK).ok().or_else(|| {
            let waiting = Stopwatch::start();
            while !signal::asked_to_end() && QUICK + waiting.elapsed() < deadline && wanted() {
                if let Ok(printed) = self.stdout.recv_timeout(MOMENT) {
                    return Some(printed);
                }
            }
            None
        });
        let Some(printed) = printed else {
            end(&mut self.child);
            return Ok(None);
        };
        let status = self.child.wait()?;
        let stderr = if status.success() {
            Vec::new()
        } else {
            // A daemon that the program started can hold the pipe open for ever.
            self.stderr.recv_timeout(QUICK).unwrap_or_default()
        };
        Ok(Some(Output {
            status,
            stdout: printed?,
            stderr,
        }))
    }
}

/// A stream for a program's stderr, and a channel that gets the start of the text once the stream
/// is closed. If the system has no thread to spare, the text is discarded.
fn collect_stderr() -> io::Result<(Stdio, mpsc::Receiver<Vec<u8>>)> {
    const KEPT: u64 = 64 * 1024;
    let (mut reader, writer) = io::pipe()?;
    let (sender, receiver) = mpsc::channel();
    let reading = std::thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        let _ = reader.by_ref().take(KEPT).read_to_end(&mut bytes);
        let _ = io::copy(&mut reader, &mut io::sink());
        let _ = sender.send(bytes);
    });
    Ok((
        reading.map_or_else(|_| Stdio::null(), |_| writer.into()),
        receiver,
    ))
}

/// Ends a program and its descendants. The program is asked first, so that git can remove its lock
/// files.
fn end(child: &mut Child) {
    let descendants = platform::strays(child.id());
    platform::ask_one_to_end(child.id());
    clock::within(MOMENT, || !matches!(child.try_wait(), Ok(None)));
    let _ = child.kill();
    descendants.into_iter().for_each(platform::kill);
    // A process that waits on a dead disk cannot even be killed.
    clock::within(MOMENT, || !matches!(child.try_wait(), Ok(None)));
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
            ask(platform::shell(line), u64::MAX, true)
                .unwrap()
                .answer(Duration::from_secs(seconds), &|| wanted)
                .unwrap()
        };
        assert!(ask("exec sleep 600", 1, true).is_none());
        assert!(ask("exec sleep 600", 600, false).is_none());
        assert_eq!(ask("sleep 1; echo a", 600, true).unwrap().stdout, b"a\n");
        let failed = ask("echo a; echo b >&2; false", 600, true).unwrap();
        assert!(!failed.status.success());
        assert_eq!(failed.stderr, b"b\n");
    }

    #[test]
    fn a_program_that_prints_without_end_is_cut_off() {
        let output = ask(platform::shell("yes"), 4, false)
            .unwrap()
            .answer(Duration::from_secs(600), &|| true);
        assert_eq!(output.unwrap().unwrap().stdout, b"y\ny\n");
    }
}
