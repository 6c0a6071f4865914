//! Running a program that may hang, print without end, or leave children behind.

use std::io::{self, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use process_wrap::std::ChildWrapper;

use super::{platform, signal};

/// How long a job gets to end by itself once asked. The host gives a hook about 1.5 s.
const GRACE: Duration = Duration::from_millis(500);
/// Names a job in the environment of all that it starts.
const MARK: &str = "RALPH_JOB";
const ASK_EVERY: Duration = Duration::from_millis(100);

/// A process and all that it starts. Dropping it ends them.
pub struct Job(Box<dyn ChildWrapper>);

impl Job {
    pub fn spawn(command: Command) -> io::Result<Self> {
        platform::spawn_group(command).map(Self)
    }

    /// How the first process ended, if it has. Others may outlive it.
    pub fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        self.0.inner_mut().try_wait()
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // Found first, while their parents still show whose they are.
        let strays = platform::strays(self.0.id());
        if platform::ask_to_end(self.0.as_ref()) {
            within(GRACE, || !matches!(self.status(), Ok(None)));
        }
        let _ = self.0.start_kill();
        strays.into_iter().for_each(platform::kill);
        within(GRACE, || !matches!(self.status(), Ok(None)));
    }
}

/// Ends every process that carries this variable: what a job left behind, whoever its parent now is.
pub fn end_marked(name: &str, value: &str) {
    let left = platform::marked(name, value);
    if !left.is_empty() {
        left.iter().copied().for_each(platform::ask_one_to_end);
        within(GRACE, || left.iter().all(|&pid| platform::birth(pid).is_none()));
        // They may start others while they end.
        within(GRACE, || platform::marked(name, value).into_iter().map(platform::kill).count() == 0);
    }
}

/// Does `main` here and `side` on another thread, or after it where the system has no thread to spare.
pub fn side_by_side<A, B: Send>(main: impl FnOnce() -> A, side: impl Fn() -> B + Sync) -> (A, B) {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, &side);
        let first = main();
        (
            first,
            thread.map_or_else(
                |_| side(),
                |it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            ),
        )
    })
}

/// Waits until `done`, or for `limit`. It looks often at first, as most waits are short.
pub fn within(limit: Duration, mut done: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !done() {
        if start.elapsed() >= limit {
            return false;
        }
        std::thread::sleep(
            (start.elapsed() / 4).clamp(Duration::from_micros(200), Duration::from_millis(20)),
        );
    }
    true
}

pub enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Abandoned,
}

/// Runs a job with no stdin while it is `wanted`, and gives the last `kept` bytes of all that it printed.
/// A signal to end this process abandons the job, so that nothing of it is left behind.
pub fn run(
    mut command: Command,
    timeout: Duration,
    kept: usize,
    wanted: &mut dyn FnMut() -> bool,
) -> io::Result<(Ending, Vec<u8>)> {
    signal::catch();
    let (mut reader, writer) = io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    let mark = format!("{}-{:x}", std::process::id(), super::file::nanos(std::time::SystemTime::now()));
    command.env(MARK, &mark);
    let mut job = Job::spawn(command)?;
    let tail = Arc::new(Mutex::new(Vec::new()));
    let shared = Arc::clone(&tail);
    let reading = std::thread::Builder::new().spawn(move || {
        let mut chunk = vec![0; 1 << 16];
        while let Ok(length @ 1..) = reader.read(&mut chunk) {
            let mut tail = shared.lock().unwrap_or_else(PoisonError::into_inner);
            tail.extend_from_slice(&chunk[length.saturating_sub(kept)..length]);
            let excess = tail.len().saturating_sub(kept);
            tail.drain(..excess);
        }
    })?;
    let start = Instant::now();
    let ending = loop {
        within(ASK_EVERY, || !matches!(job.status(), Ok(None)));
        match job.status()? {
            Some(status) => break Ending::Exited(status),
            None if signal::asked_to_end() || !wanted() => break Ending::Abandoned,
            None if start.elapsed() >= timeout => break Ending::TimedOut,
            None => {}
        }
    };
    drop(job);
    // One that ran to its end may have meant to leave a daemon, as build tools do.
    if !matches!(ending, Ending::Exited(_)) {
        end_marked(MARK, &mark);
    }
    // A daemon that it started can hold the pipe open for ever.
    within(GRACE, || reading.is_finished());
    let tail = tail.lock().unwrap_or_else(PoisonError::into_inner).clone();
    Ok((ending, tail))
}
