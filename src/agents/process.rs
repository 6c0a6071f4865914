//! Running one agent process, from its prompt until the process and its children are gone.

use std::io;
use std::io::{Read, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use crate::agents::cli::Launch;
use crate::agents::listener::{Listener, Output};
use crate::agents::{Activity, AgentCli, LaunchSpec, Observer};
use crate::engine::{AgentFailure, TurnReport};
use crate::error::{Error, Result};
use crate::sys::clock::Stopwatch;
use crate::sys::job::Job;
use crate::sys::{clock, job, platform, signal};
use crate::text::words;

const TICK: Duration = Duration::from_millis(100);
/// How long an agent may stay alive in silence after giving its result.
const GRACE: Duration = Duration::from_secs(5);
/// How long the pipes are still read after the agent is gone.
const DRAIN: Duration = Duration::from_millis(500);
/// These variables describe a Claude Code session in which Ralph itself was started. The agent must
/// not take that session for its own.
const OUTER_SESSION: [&str; 8] = [
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_PLUGIN_ROOT",
    "CLAUDE_PLUGIN_DATA",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_CODE_ENTRYPOINT",
];

/// The caller's side of a turn: where the output goes, when to stop, and the caller's variables.
pub struct Supervision<'a> {
    /// Gets every byte of stdout and stderr. A failed write ends the turn with an error.
    pub log: &'a mut dyn Write,
    pub observer: &'a dyn Observer,
    /// Is asked several times a second. The agent is ended as soon as the answer is false.
    pub is_wanted: &'a dyn Fn() -> bool,
    /// Given the agent's reply, says how long to wait for the agent's background tasks.
    pub background_wait: &'a dyn Fn(&str) -> Duration,
    /// The variable that is set to `LaunchSpec::run`, by which stray processes are found.
    pub mark_variable: &'static str,
    pub set_variables: &'a [(&'a str, &'a str)],
    pub unset_variables: &'a [&'a str],
}

enum Ending {
    Exited(ExitStatus),
    /// The agent gave its result, but did not exit.
    Lingered,
    /// The turn reached a limit, which the text names.
    CutOff(String),
    /// The turn is no longer wanted, or a signal asked Ralph to end.
    Abandoned,
    /// `--needs-approval` would not hold for this agent.
    Unguarded(Error),
}

/// Starts the agent, gives it the prompt, and reads its output until the turn is over.
///
/// However the turn ends, the agent and its child processes are ended before this returns. An agent
/// that cannot be spawned, fails or reaches a limit still gives a report. The result is `None` if
/// the turn is no longer wanted, or if a signal asked Ralph to end.
pub fn run_turn(
    cli: &mut dyn AgentCli,
    spec: &LaunchSpec,
    prompt: String,
    mut supervision: Supervision,
) -> Result<Option<TurnReport>> {
    let prompt = cli.prompt(spec, prompt);
    let Launch {
        mut command,
        reader,
    } = cli.prepare(spec, &prompt)?;
    for name in OUTER_SESSION.iter().chain(supervision.unset_variables) {
        command.env_remove(name);
    }
    command.current_dir(&spec.folder).env("PWD", &spec.folder);
    command.envs(supervision.set_variables.iter().copied());

    let turn = Stopwatch::start();
    let (mut job, output) = match spawn(command, (supervision.mark_variable, &spec.run), prompt) {
        Ok(started) => started,
        Err(cause) => return Ok(Some(not_started(spec, &cause))),
    };
    let mut listener = Listener::new(reader, supervision.observer);
    let ending = listen(&mut job, &output, &mut listener, spec, &mut supervision);
    drop(job);
    job::end_marked(supervision.mark_variable, &spec.run);
    drain(&output, &mut listener, supervision.log)?;

    let waited = listener.partial().waited_for_api();
    let mut report = match ending? {
        Ending::Exited(status) => listener.finish(Some(status)),
        Ending::Lingered => {
            supervision.observer.observe(Activity::Lingered);
            listener.finish(None)
        }
        Ending::CutOff(why) => TurnReport {
            agent_failure: Some(AgentFailure::CutOff(why)),
            message: String::new(),
            ..listener.finish(None)
        },
        Ending::Abandoned => return Ok(None),
        Ending::Unguarded(error) => return Err(error),
    };
    report.suspended = turn.suspended() + waited;
    Ok(Some(report))
}

fn not_started(spec: &LaunchSpec, cause: &io::Error) -> TurnReport {
    let folder = spec.folder.display();
    let why = format!("it could not be started in {folder}: {cause}");
    TurnReport {
        agent_failure: Some(AgentFailure::Failed(why)),
        ..TurnReport::default()
    }
}

fn spawn(
    mut command: Command,
    mark: (&'static str, &str),
    prompt: String,
) -> io::Result<(Job, Receiver<Output>)> {
    let (stdin, mut prompt_writer) = io::pipe()?;
    let (stdout_reader, stdout) = io::pipe()?;
    let (stderr_reader, stderr) = io::pipe()?;
    command
        .stdin(Stdio::from(stdin))
        .stdout(stdout)
        .stderr(stderr);
    platform::tie(&mut command);
    let job = Job::spawn(command, mark)?;
    // The channel is short, so an agent that prints faster than the log is written has to wait.
    let (sender, receiver) = sync_channel(16);
    forward(stdout_reader, sender.clone(), Output::Stdout)?;
    forward(stderr_reader, sender, Output::Stderr)?;
    // A failed write is ignored. If the agent exits before reading the whole prompt, its exit
    // status says why.
    std::thread::Builder::new()
        .spawn(move || prompt_writer.write_all(format!("{prompt}\n").as_bytes()))?;
    Ok((job, receiver))
}

/// Starts a thread that sends the pipe's bytes to the channel, until either of the two is closed.
fn forward(
    mut pipe: io::PipeReader,
    sender: SyncSender<Output>,
    wrap: fn(Vec<u8>) -> Output,
) -> io::Result<()> {
    let work = move || {
        let mut chunk = vec![0; 1 << 16];
        loop {
            match pipe.read(&mut chunk) {
                Ok(length @ 1..) if sender.send(wrap(chunk[..length].to_vec())).is_ok() => {}
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => return,
            }
        }
    };
    std::thread::Builder::new().spawn(work).map(drop)
}

/// Reads the agent's output until the agent exits or has to be ended.
fn listen(
    job: &mut Job,
    output: &Receiver<Output>,
    listener: &mut Listener,
    spec: &LaunchSpec,
    supervision: &mut Supervision,
) -> io::Result<Ending> {
    let began = Stopwatch::start();
    let mut last_output = Stopwatch::start();
    let mut last_tick = Instant::now();
    loop {
        match output.recv_timeout(TICK) {
            Ok(chunk) => {
                read_and_log(&chunk, listener, supervision.log)?;
                last_output = Stopwatch::start();
            }
            Err(RecvTimeoutError::Disconnected) => {
                _ = clock::within(TICK, || !matches!(job.status(), Ok(None)));
            }
            Err(RecvTimeoutError::Timeout) => {}
        }
        if signal::asked_to_end() {
            return Ok(Ending::Abandoned);
        }
        if let Some(error) = listener.take_unguarded() {
            return Ok(Ending::Unguarded(error));
        }
        if let Some(status) = job.status()? {
            return Ok(Ending::Exited(status));
        }
        if last_tick.elapsed() < TICK {
            continue;
        }
        last_tick = Instant::now();
        let usage = listener.partial().report.usage;
        supervision.observer.observe(Activity::Usage(usage));
        if !(supervision.is_wanted)() {
            return Ok(Ending::Abandoned);
        }
        let (worked, silence) = (began.elapsed(), last_output.elapsed());
        if let Some(ending) = reached_limit(listener, spec, supervision, worked, silence) {
            return Ok(ending);
        }
    }
}

/// Why an agent that is still alive has to be ended now, if there is a reason.
fn reached_limit(
    listener: &Listener,
    spec: &LaunchSpec,
    supervision: &Supervision,
    worked: Duration,
    silence: Duration,
) -> Option<Ending> {
    let partial = listener.partial();
    let worked = worked.saturating_sub(partial.waited_for_api());
    let timeout = spec.agent.timeout;
    let passed_timeout = timeout.filter(|&seconds| worked.as_secs() >= seconds);
    if listener.has_result() {
        let patience = if partial.has_background_tasks {
            GRACE.max((supervision.background_wait)(&partial.report.message))
        } else {
            GRACE
        };
        return (passed_timeout.is_some() || silence >= patience).then_some(Ending::Lingered);
    }
    if let Some(seconds) = passed_timeout {
        let why = format!("it took longer than {}", words::span(seconds));
        return Some(Ending::CutOff(why));
    }
    let cost = partial.report.usage.cost;
    let is_over_budget = spec.budget_left.is_some_and(|left| cost >= left);
    is_over_budget.then(|| Ending::CutOff("it reached the budget".to_owned()))
}

/// Reads what is left in the pipes. The time is limited, because a process that could not be ended
/// may hold a pipe open.
fn drain(
    output: &Receiver<Output>,
    listener: &mut Listener,
    log: &mut dyn Write,
) -> io::Result<()> {
    let began = Stopwatch::start();
    while let Some(left) = DRAIN.checked_sub(began.elapsed())
        && let Ok(chunk) = output.recv_timeout(left)
    {
        read_and_log(&chunk, listener, log)?;
    }
    Ok(())
}

fn read_and_log(chunk: &Output, listener: &mut Listener, log: &mut dyn Write) -> io::Result<()> {
    listener.read(chunk);
    let (Output::Stdout(bytes) | Output::Stderr(bytes)) = chunk;
    log.write_all(bytes)
}
