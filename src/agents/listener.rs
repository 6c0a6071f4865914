//! What an agent prints, turned into the live view and the account of its turn.

use std::process::ExitStatus;

use serde_json::{Value, json};

use crate::agents::command::Reply;
use crate::agents::lines::{Lines, Tail};
use crate::engine::{AgentFailure, ApiError, Denial, Time, TurnReport, run};
use crate::runner::process::Output;
use crate::runner::view::View;
use crate::sys::text;
use crate::text::words;

/// A longer line is no event that matters: it holds an image, or a tool's whole output.
const LONGEST_EVENT: usize = 4 << 20;
/// Each value takes far more memory than its text.
const MOST_VALUES: usize = 50_000;
const LONGEST_SHOWN: usize = 2000;
/// How much of the end of stderr is kept.
const LONGEST_COMPLAINT: usize = 16 * 1024;
const MOST_ERRORS: usize = 20;

/// What is known of the turn so far.
#[derive(Default)]
pub struct PartialReport {
    pub report: TurnReport,
    /// The agent has given its result.
    pub is_over: bool,
    /// It still has tasks in the background, after which it will go on.
    pub background: bool,
}

/// Reads one agent's events. One that it does not know is passed over.
pub trait Adapter {
    fn read(&mut self, event: &Value, partial: &mut PartialReport, view: &View);
}

enum Speech {
    Events(Box<dyn Adapter>),
    Text(Reply),
}

pub struct Listener {
    speech: Speech,
    partial: PartialReport,
    out: Lines,
    err: Lines,
    /// The end of stderr, and of what on stdout was no event.
    stderr_tail: Tail,
}

impl Listener {
    pub fn of_events(adapter: Box<dyn Adapter>) -> Self {
        Self::new(Speech::Events(adapter), LONGEST_EVENT)
    }

    pub fn of_text(reply: Reply) -> Self {
        Self::new(Speech::Text(reply), LONGEST_SHOWN)
    }

    fn new(speech: Speech, longest: usize) -> Self {
        let (out, err) = (Lines::new(longest), Lines::new(LONGEST_SHOWN));
        Self {
            speech,
            partial: PartialReport::default(),
            out,
            err,
            stderr_tail: Tail::new(LONGEST_COMPLAINT),
        }
    }

    pub fn partial(&mut self) -> &PartialReport {
        if let Speech::Text(reply) = &self.speech {
            self.partial.is_over = reply.has_signed_off();
        }
        &self.partial
    }

    pub fn hear(&mut self, output: &Output, view: &View) {
        let Self {
            speech,
            partial,
            out,
            err,
            stderr_tail,
        } = self;
        match (output, speech) {
            (Output::Err(chunk), _) => {
                stderr_tail.feed(chunk);
                show(err, chunk, "stderr", view);
            }
            (Output::Out(chunk), Speech::Text(reply)) => {
                reply.feed(chunk);
                show(out, chunk, "text", view);
            }
            (Output::Out(chunk), Speech::Events(adapter)) => out.feed(chunk, |line| {
                let is_object = line.trim_ascii_start().starts_with(b"{");
                match (is_object && !text::has_more_values(line, MOST_VALUES))
                    .then(|| text::parse_js_json::<Value>(line).ok())
                    .flatten()
                {
                    Some(event) => adapter.read(&event, partial, view),
                    None if is_object => {}
                    None => [line, b"\n"].iter().for_each(|part| stderr_tail.feed(part)),
                }
            }),
        }
    }

    /// `status` is `None` for an agent that the runner ended.
    pub fn conclude(mut self, status: Option<ExitStatus>, view: &View) -> TurnReport {
        for (rest, wrap) in [
            (self.out.rest(), Output::Out as fn(_) -> _),
            (self.err.rest(), Output::Err),
        ] {
            match (&self.speech, wrap(rest)) {
                (_, Output::Out(rest) | Output::Err(rest)) if rest.is_empty() => {}
                (Speech::Events(_), Output::Out(rest)) => {
                    self.hear(&Output::Out([&rest[..], b"\n"].concat()), view);
                }
                (_, Output::Out(rest)) => {
                    view.relay("text", &String::from_utf8_lossy(&rest), Value::Null)
                }
                (_, Output::Err(rest)) => {
                    view.relay("stderr", &String::from_utf8_lossy(&rest), Value::Null)
                }
            }
        }
        let PartialReport {
            mut report,
            mut is_over,
            ..
        } = self.partial;
        let (mut stdout, mut stderr) = (String::new(), self.stderr_tail.text(LONGEST_COMPLAINT));
        if let Speech::Text(reply) = &self.speech {
            stdout = reply.message();
            stderr = reply.stderr_tail(&stderr);
            report.message.clone_from(&stdout);
            is_over = false;
        }
        let is_explained = is_over || report.api_error.is_some() || report.agent_failure.is_some();
        if let Some(status) = status.filter(|status| !status.success() && !is_explained) {
            failed(&mut report, status, stdout.trim(), stderr.trim());
        }
        report
    }
}

fn show(lines: &mut Lines, chunk: &[u8], kind: &str, view: &View) {
    if view.has_room() {
        lines.feed(chunk, |line| {
            view.relay(kind, &String::from_utf8_lossy(line), Value::Null)
        });
    }
}

/// An agent that exits with an error has claimed nothing. The end of its output is its own word on why.
fn failed(report: &mut TurnReport, status: ExitStatus, stdout: &str, stderr: &str) {
    report.message.clear();
    report.api_error = ApiError::guess(stdout, stderr);
    if report.api_error.is_some() {
        return;
    }
    let how = status
        .code()
        .map_or_else(|| status.to_string(), |code| format!("exit {code}"));
    let with = |said: &str| format!("{} ({how})", words::one_line(words::tail(said, 400), 400));
    report.agent_failure = Some(match (stdout, stderr) {
        ("", "") => AgentFailure::Failed(how),
        (_, "") if status.code().is_some() => AgentFailure::FellShort(with(stdout)),
        (_, "") => AgentFailure::Failed(with(stdout)),
        _ => AgentFailure::Failed(with(stderr)),
    });
}

impl PartialReport {
    pub fn tool_failed(&mut self, error: &str, view: &View) {
        let errors = &mut self.report.errors;
        errors.push(words::tail(error, LONGEST_SHOWN).to_owned());
        errors.drain(..errors.len().saturating_sub(MOST_ERRORS));
        view.relay(
            "tool_error",
            &words::one_line(words::tail(error, 300), 300),
            Value::Null,
        );
    }

    pub fn deny(&mut self, denial: Denial, view: &View) {
        let denied = &mut self.report.denied;
        if denied.len() < MOST_ERRORS && !denied.contains(&denial) {
            let text = format!(
                "Denied: {}. {}",
                denial.call,
                run::remedies(std::slice::from_ref(&denial))
            );
            view.emit(
                "denied",
                &text,
                json!({"call": denial.call, "flag": denial.flags.join(" ")}),
            );
            denied.push(denial);
        }
    }

    /// The agent's CLI has reported an error. `kind` is its own word for that, or one from the HTTP status.
    pub fn fail(&mut self, kind: Option<&str>, text: &str, resets_at: Option<Time>) {
        let failure = ApiError::reported(kind.unwrap_or_default(), text, resets_at);
        self.report.message.clear();
        if failure.is_of_the_api() {
            self.report.api_error = Some(failure);
        } else if failure.is_overlong_reply() {
            self.report.agent_failure = Some(AgentFailure::CutOff(words::one_line(text, 400)));
        } else {
            self.report.agent_failure = Some(AgentFailure::Failed(words::one_line(text, 400)));
        }
    }
}
