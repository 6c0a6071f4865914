//! Turning an agent's output and exit status into the report of its turn.

use std::process::ExitStatus;

use crate::agents::cli::{LastOutput, OutputReader};
use crate::agents::lines::{LONGEST_SHOWN, Lines};
use crate::agents::partial_report::PartialReport;
use crate::agents::{Activity, Observer};
use crate::engine::{AgentFailure, ApiError, TurnReport};
use crate::error::Error;
use crate::text::words;

/// A chunk of an agent's output.
pub enum Output {
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
}

/// Listens to one agent process.
///
/// Stdout goes to the reader of the agent's CLI. Stderr and the exit status mean the same for every
/// CLI, and are handled here. A failing exit status always shows in the report, unless the CLI has
/// already reported a result or an error.
pub struct Listener<'a> {
    reader: Box<dyn OutputReader>,
    observer: &'a dyn Observer,
    partial: PartialReport,
    stderr: Lines,
}

impl<'a> Listener<'a> {
    pub fn new(reader: Box<dyn OutputReader>, observer: &'a dyn Observer) -> Self {
        Self {
            reader,
            observer,
            partial: PartialReport::new(),
            stderr: Lines::new(LONGEST_SHOWN),
        }
    }

    pub fn partial(&self) -> &PartialReport {
        &self.partial
    }

    pub fn take_unguarded(&mut self) -> Option<Error> {
        self.partial.unguarded.take()
    }

    pub fn has_result(&self) -> bool {
        self.reader.has_result(&self.partial)
    }

    pub fn read(&mut self, output: &Output) {
        match output {
            Output::Stdout(chunk) => self.reader.read(chunk, &mut self.partial, self.observer),
            Output::Stderr(chunk) => {
                self.partial.stderr_tail.feed(chunk);
                if self.observer.wants_lines() || self.reader.needs_stderr() {
                    self.read_stderr(chunk);
                }
            }
        }
    }

    fn read_stderr(&mut self, chunk: &[u8]) {
        self.stderr.feed(chunk, |line| {
            let line = String::from_utf8_lossy(line);
            if (self.reader).shows_stderr(&line, &mut self.partial, self.observer) {
                self.observer.observe(Activity::Stderr(&line));
            }
        });
    }

    /// Gives the final report. `status` is `None` if Ralph ended the process.
    pub fn finish(mut self, status: Option<ExitStatus>) -> TurnReport {
        let last_output = self.reader.finish(&mut self.partial, self.observer);
        let last_line = self.stderr.rest();
        if !last_line.is_empty() {
            self.read_stderr(&[&last_line[..], b"\n"].concat());
        }
        if let Some(code) = status.and_then(|status| status.code()) {
            self.reader.exited(code, &mut self.partial);
        }
        let mut report = self.partial.report;
        let is_explained =
            self.partial.has_result || report.api_error.is_some() || report.agent_failure.is_some();
        if let Some(status) = status
            && !status.success()
            && !is_explained
        {
            explain_failure(&mut report, status, &last_output);
        }
        report
    }
}

/// Takes the reason for a failing exit status from the end of the output. The reply is dropped,
/// because a turn that failed claims nothing.
fn explain_failure(report: &mut TurnReport, status: ExitStatus, output: &LastOutput) {
    let (stdout, stderr) = (output.stdout.trim(), output.stderr.trim());
    report.message.clear();
    report.api_error = ApiError::guess(stdout, stderr);
    if report.api_error.is_some() {
        return;
    }
    let how = status
        .code()
        .map_or_else(|| status.to_string(), |code| format!("exit {code}"));
    let quoting = |text: &str| format!("{} ({how})", words::one_line(words::tail(text, 400), 400));
    report.agent_failure = Some(match (stdout, stderr) {
        ("", "") => AgentFailure::Failed(how),
        (_, "") if status.code().is_some() => AgentFailure::FellShort(quoting(stdout)),
        (_, "") => AgentFailure::Failed(quoting(stdout)),
        _ => AgentFailure::Failed(quoting(stderr)),
    });
}
