//! One agent process: fed its prompt, heard, kept to its time, and ended with all that it started.

use std::io;
use std::io::{Read, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use crate::agents::{LaunchSpec, Launcher, Listener, PartialReport};
use crate::control::run::RunHandle;
use crate::engine::{AgentFailure, TurnReport, run};
use crate::error::Result;
use crate::loops::RUN_VARIABLE;
use crate::runner::detach::VARIABLE;
use crate::runner::view::View;
use crate::sys::clock::Stopwatch;
use crate::sys::job::Job;
use crate::sys::{job, platform, signal};
use crate::text::words;

const TICK: Duration = Duration::from_millis(100);
/// How long an agent may stay, in silence, after it has given its result.
const GRACE: Duration = Duration::from_secs(5);
/// How long its pipes may stay open after it is gone.
const DRAIN: Duration = Duration::from_millis(500);
/// These tell of a session that the runner itself was started in, which is not the agent's.
const OUTER_SESSION: [&str; 9] = [
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_PLUGIN_ROOT",
    "CLAUDE_PLUGIN_DATA",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_CODE_ENTRYPOINT",
    VARIABLE,
];

pub enum Output {
    Out(Vec<u8>),
    Err(Vec<u8>),
}

enum Ending {
    Exited(ExitStatus),
    /// It gave its result, and stayed.
    Lingered,
    CutOff(String),
    Abandoned,
}

/// Runs the turn in progress. Gives `None` where its outcome is no longer wanted.
pub fn take_turn(
    run: &RunHandle,
    launcher: &mut Launcher,
    prompt: String,
    view: &View,
) -> Result<Option<TurnReport>> {
    let (spec, state) = (run.spec(), run.state());
    let mut log = run.logs().append_log(state.iteration())?;
    let (mut command, mut listener) = launcher.prepare(&spec, &prompt)?;
    for name in OUTER_SESSION {
        command.env_remove(name);
    }
    command.current_dir(&spec.folder).env("PWD", &spec.folder);
    command
        .env("RALPH_LOOP_ID", &state.id)
        .env("RALPH_ITERATION", state.iteration().to_string());
    let turn = Stopwatch::start();
    let (mut job, output) = match spawn(command, &spec.run, prompt) {
        Ok(started) => started,
        Err(cause) => {
            let agent_failure = AgentFailure::Failed(format!(
                "it could not be started in {}: {cause}",
                spec.folder.display()
            ));
            return Ok(Some(TurnReport {
                agent_failure: Some(agent_failure),
                ..TurnReport::default()
            }));
        }
    };
    let mut hear = |output: Output, listener: &mut Listener| {
        let (Output::Out(bytes) | Output::Err(bytes)) = &output;
        listener.hear(&output, view);
        log.write_all(bytes)
    };
    let ending = attend(
        &mut job,
        &output,
        &mut listener,
        &mut hear,
        (run, &spec, view),
    );
    drop(job);
    job::end_marked(RUN_VARIABLE, &spec.run);
    let draining = Stopwatch::start();
    while let Some(more) = DRAIN
        .checked_sub(draining.elapsed())
        .and_then(|left| output.recv_timeout(left).ok())
    {
        hear(more, &mut listener)?;
    }
    let report = match ending? {
        Ending::Exited(status) => Some(listener.conclude(Some(status), view)),
        Ending::Lingered => {
            view.tell(
                "note",
                "The agent gave its result and did not exit, so it was ended. The result stands.",
            );
            Some(listener.conclude(None, view))
        }
        Ending::CutOff(why) => Some(TurnReport {
            agent_failure: Some(AgentFailure::CutOff(why)),
            message: String::new(),
            ..listener.conclude(None, view)
        }),
        Ending::Abandoned => None,
    };
    Ok(report.map(|report| TurnReport {
        suspended: turn.suspended(),
        ..report
    }))
}

fn spawn(mut command: Command, run: &str, prompt: String) -> io::Result<(Job, Receiver<Output>)> {
    let ((stdin, mut feed), (out, stdout), (err, stderr)) = (io::pipe()?, io::pipe()?, io::pipe()?);
    command
        .stdin(Stdio::from(stdin))
        .stdout(stdout)
        .stderr(stderr);
    platform::tie(&mut command);
    let job = Job::spawn(command, (RUN_VARIABLE, run))?;
    // The channel is short, so an agent that prints faster than the log is written waits for it.
    let (sender, receiver) = sync_channel(16);
    pump(out, sender.clone(), Output::Out)?;
    pump(err, sender, Output::Err)?;
    // An agent may exit without reading it all; its status tells the story.
    std::thread::Builder::new().spawn(move || feed.write_all(format!("{prompt}\n").as_bytes()))?;
    Ok((job, receiver))
}

fn pump(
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

fn attend(
    job: &mut Job,
    output: &Receiver<Output>,
    listener: &mut Listener,
    hear: &mut dyn FnMut(Output, &mut Listener) -> io::Result<()>,
    (run, spec, view): (&RunHandle, &LaunchSpec, &View),
) -> io::Result<Ending> {
    let began = Stopwatch::start();
    let mut last_output = Stopwatch::start();
    let mut last_look = Instant::now();
    loop {
        match output.recv_timeout(TICK) {
            Ok(more) => {
                hear(more, listener)?;
                last_output = Stopwatch::start();
            }
            Err(RecvTimeoutError::Disconnected) => {
                _ = job::within(TICK, || !matches!(job.status(), Ok(None)));
            }
            Err(RecvTimeoutError::Timeout) => {}
        }
        if signal::asked_to_end() {
            return Ok(Ending::Abandoned);
        }
        if let Some(status) = job.status()? {
            return Ok(Ending::Exited(status));
        }
        if last_look.elapsed() < TICK {
            continue;
        }
        last_look = Instant::now();
        let PartialReport {
            report,
            is_over,
            background,
            ..
        } = listener.partial();
        view.tick_with(report.usage);
        let waits = *background && !run::is_claimed_by(run.state(), &report.message);
        let patience = GRACE.max(Duration::from_secs(if waits {
            run.state().background_wait()
        } else {
            0
        }));
        let overdue = spec
            .agent
            .timeout
            .filter(|&limit| began.elapsed().as_secs() >= limit);
        match overdue {
            _ if !run.is_wanted() => return Ok(Ending::Abandoned),
            _ if *is_over && (overdue.is_some() || last_output.elapsed() >= patience) => {
                return Ok(Ending::Lingered);
            }
            Some(limit) => {
                return Ok(Ending::CutOff(format!(
                    "it took longer than {}",
                    words::span(limit)
                )));
            }
            None if !is_over
                && spec
                    .budget_left
                    .is_some_and(|left| report.usage.cost >= left) =>
            {
                return Ok(Ending::CutOff("it reached the budget".to_owned()));
            }
            None => {}
        }
    }
}
