//! Running a program that may hang, print without end, or leave children behind.

use std::io;
use std::io::Read;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

use process_wrap::std::ChildWrapper;

use crate::sys::clock::{Stopwatch, within};
use crate::sys::{file, platform, signal};

/// How long a job gets to end by itself once asked. The host gives a hook about 1.5 s.
const GRACE: Duration = Duration::from_millis(500);
/// The environment variable that marks every process of a job.
const MARK: &str = "RALPH_JOB";
const ASK_EVERY: Duration = Duration::from_millis(100);

/// The jobs that this process is running.
static RUNNING: Mutex<Vec<Running>> = Mutex::new(Vec::new());

struct Running {
    leader: u32,
    /// The name and value of a variable that all of the job's processes carry.
    mark: (&'static str, String),
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on, Ctrl-Z stops the jobs together with this process. The terminal's own signal does
/// not reach the jobs.
pub fn hold_on_ctrl_z() {
    static LISTENING: Once = Once::new();
    LISTENING.call_once(|| {
        platform::on_ctrl_z(|stop_self| {
            // The lock keeps a new job from starting meanwhile.
            let running = lock(&RUNNING);
            let stop = |Running {
                            leader,
                            mark: (name, value),
                        }: &Running| {
                let others = || [platform::strays(*leader), platform::marked(name, value)].concat();
                (*leader, platform::hold(*leader, &others))
            };
            let held: Vec<_> = running.iter().map(stop).collect();
            stop_self();
            for (leader, others) in held {
                platform::release(leader, &others);
            }
        });
    });
}

/// A process and all of its descendants. Dropping the `Job` ends them all.
pub struct Job(Box<dyn ChildWrapper>);

impl Job {
    /// Gives the job a variable, by which its processes are found after they have left its group.
    pub fn spawn(mut command: Command, (name, value): (&'static str, &str)) -> io::Result<Self> {
        command.env(name, value);
        let mut running = lock(&RUNNING);
        let child = platform::spawn_group(command)?;
        running.push(Running {
            leader: child.id(),
            mark: (name, value.to_owned()),
        });
        Ok(Self(child))
    }

    /// The exit status of the job's first process, if that has ended. Other processes of the job
    /// may still run.
    pub fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        self.0.inner_mut().try_wait()
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // The strays are found first, while their parents are alive and show which job the strays
        // belong to.
        let strays = platform::strays(self.0.id());
        if platform::ask_to_end(self.0.as_ref()) {
            within(GRACE, || !matches!(self.status(), Ok(None)));
        }
        let _ = self.0.start_kill();
        strays.into_iter().for_each(platform::kill);
        lock(&RUNNING).retain(|job| job.leader != self.0.id());
        within(GRACE, || !matches!(self.status(), Ok(None)));
    }
}

/// Ends every process that carries this variable: what a job left behind, whoever its parent now
/// is.
pub fn end_marked(name: &str, value: &str) {
    let left = platform::marked(name, value);
    if !left.is_empty() {
        left.iter().copied().for_each(platform::ask_one_to_end);
        within(GRACE, || {
            left.iter().all(|&pid| platform::birth(pid).is_none())
        });
        // A process may start others while ending.
        within(GRACE, || {
            platform::marked(name, value)
                .into_iter()
                .map(platform::kill)
                .count()
                == 0
        });
    }
}

/// Runs `main` on this thread and `side` on another. If the system has no thread to spare, `side`
/// runs after `main`.
pub fn side_by_side<A, B: Send>(main: impl FnOnce() -> A, side: impl Fn() -> B + Sync) -> (A, B) {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, &side);
        let first = main();
        (
            first,
            thread.map_or_else(
                |_| side(),
                |it| {
                    it.join()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                },
            ),
        )
    })
}

pub enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Abandoned,
}

/// Runs a job with no stdin while `wanted`, and returns the last `kept` bytes of stdout and
/// stderr. A signal to end this process abandons the job, so that no process of the job is left
/// behind.
pub fn run(
    command: Command,
    timeout: Duration,
    kept: usize,
    wanted: &mut dyn FnMut() -> bool,
) -> io::Result<(Ending, Vec<u8>)> {
    run_with_stdin(command, Stdio::null(), timeout, kept, wanted)
}

/// Like `run`, for a job that reads input.
pub fn run_with_stdin(
    command: Command,
    stdin: Stdio,
    timeout: Duration,
    kept: usize,
    wanted: &mut dyn FnMut() -> bool,
) -> io::Result<(Ending, Vec<u8>)> {
    supervise(command, stdin, timeout, kept, wanted, |(), _| ())
        .map(|(ending, tail, ())| (ending, tail))
}

/// Like `run`, but also passes all of the output to `hear`, piece by piece, and
/// returns the notes that `hear` took.
pub fn run_and_hear<Notes: Default + Send + 'static>(
    command: Command,
    timeout: Duration,
    kept: usize,
    wanted: &mut dyn FnMut() -> bool,
    hear: fn(&mut Notes, &[u8]),
) -> io::Result<(Ending, Vec<u8>, Notes)> {
    supervise(command, Stdio::null(), timeout, kept, wanted, hear)
}

fn supervise<Notes: Default + Send + 'static>(
    mut command: Command,
    stdin: Stdio,
    timeout: Duration,
    kept: usize,
    wanted: &mut dyn FnMut() -> bool,
    hear: fn(&mut Notes, &[u8]),
) -> io::Result<(Ending, Vec<u8>, Notes)> {
    signal::catch();
    let (mut reader, writer) = io::pipe()?;
    command
        .stdin(stdin)
        .stdout(writer.try_clone()?)
        .stderr(writer);
    let mark = format!(
        "{}-{:x}",
        std::process::id(),
        file::nanos(std::time::SystemTime::now())
    );
    let mut job = Job::spawn(command, (MARK, &mark))?;
    let heard = Arc::new(Mutex::new((Vec::new(), Notes::default())));
    let shared = Arc::clone(&heard);
    let reading = std::thread::Builder::new().spawn(move || {
        let mut chunk = vec![0; 1 << 16];
        while let Ok(length @ 1..) = reader.read(&mut chunk) {
            let (tail, notes) = &mut *lock(&shared);
            hear(notes, &chunk[..length]);
            tail.extend_from_slice(&chunk[length.saturating_sub(kept)..length]);
            let excess = tail.len().saturating_sub(kept);
            tail.drain(..excess);
        }
    })?;
    let start = Stopwatch::start();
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
    // A job that ran to its end may have meant to leave a daemon, as build tools do.
    if !matches!(ending, Ending::Exited(_)) {
        end_marked(MARK, &mark);
    }
    // A daemon that the job started can hold the pipe open for ever.
    within(GRACE, || reading.is_finished());
    let (tail, notes) = std::mem::take(&mut *lock(&heard));
    Ok((ending, tail, notes))
}
