//! The report of a turn that is still in progress.

use std::time::Duration;

use crate::agents::lines::Tail;
use crate::agents::{Activity, Observer};
use crate::engine::api_error::ApiErrorKind;
use crate::engine::{AgentFailure, ApiError, Denial, Time, TurnReport};
use crate::error::Error;
use crate::sys::clock::Stopwatch;
use crate::text::words;

const LONGEST_TOOL_ERROR: usize = 2000;
const MOST_TOOL_ERRORS: usize = 20;
const MOST_DENIALS: usize = 20;
const STDERR_KEPT: usize = 16 * 1024;
/// A reply that has grown beyond this many bytes is dropped when more text comes.
pub const LONGEST_MESSAGE: usize = 1 << 20;

/// What is known of a turn so far.
///
/// A CLI's reader fills this in as the output arrives. The methods limit how many errors and
/// denials are kept, so an agent that prints without end cannot exhaust the memory.
pub struct PartialReport {
    pub report: TurnReport,
    /// The CLI has printed the event that ends a turn.
    pub has_result: bool,
    /// The agent has tasks in the background, and will go on when those tasks end.
    pub has_background_tasks: bool,
    /// Why the agent must not go on: `--needs-approval` would not hold for it, in any turn.
    pub unguarded: Option<Error>,
    /// The end of stderr, mixed with the lines on stdout that were no events.
    pub stderr_tail: Tail,
    /// Runs while the CLI waits for the API by itself.
    api_wait: Option<Stopwatch>,
    /// How long the earlier such waits took.
    earlier_api_waits: Duration,
}

impl PartialReport {
    pub fn new() -> Self {
        Self {
            report: TurnReport::default(),
            has_result: false,
            has_background_tasks: false,
            unguarded: None,
            stderr_tail: Tail::new(STDERR_KEPT),
            api_wait: None,
            earlier_api_waits: Duration::ZERO,
        }
    }

    pub fn begin_api_wait(&mut self) {
        self.api_wait.get_or_insert_with(Stopwatch::start);
    }

    pub fn end_api_wait(&mut self) {
        self.earlier_api_waits = self.waited_for_api();
        self.api_wait = None;
    }

    /// How long the CLI has waited for the API by itself. That time counts against no limit.
    pub fn waited_for_api(&self) -> Duration {
        self.earlier_api_waits
            + self
                .api_wait
                .as_ref()
                .map_or(Duration::ZERO, Stopwatch::elapsed)
    }

    /// Adds a paragraph to the agent's reply.
    pub fn add_text(&mut self, text: &str, observer: &dyn Observer) {
        let message = &mut self.report.message;
        if !message.is_empty() {
            message.push_str("\n\n");
        }
        message.push_str(text);
        observer.observe(Activity::Text(text));
    }

    pub fn add_tool_error(&mut self, error: &str, observer: &dyn Observer) {
        let errors = &mut self.report.errors;
        errors.push(words::tail(error, LONGEST_TOOL_ERROR).to_owned());
        errors.drain(..errors.len().saturating_sub(MOST_TOOL_ERRORS));
        let summary = words::one_line(words::tail(error, 300), 300);
        observer.observe(Activity::ToolError(&summary));
    }

    pub fn add_denial(&mut self, denial: Denial, observer: &dyn Observer) {
        let denied = &mut self.report.denied;
        if denied.len() < MOST_DENIALS && !denied.contains(&denial) {
            observer.observe(Activity::Denied(&denial));
            denied.push(denial);
        }
    }

    /// Records an error that the CLI reported, as the API's fault or as the agent's. The reply is
    /// dropped, because a turn that failed claims nothing.
    pub fn fail(&mut self, kind: Option<ApiErrorKind>, text: &str, resets_at: Option<Time>) {
        let error = ApiError::of_kind(kind.unwrap_or_default(), text, resets_at);
        self.report.message.clear();
        if error.is_of_the_api() {
            self.report.api_error = Some(error);
        } else if error.is_overlong_reply() {
            self.report.agent_failure = Some(AgentFailure::CutOff(words::one_line(text, 400)));
        } else {
            self.report.agent_failure = Some(AgentFailure::Failed(words::one_line(text, 400)));
        }
    }

    /// Forgets an earlier error, because the CLI has gone on after that error.
    pub fn clear_failure(&mut self) {
        self.report.api_error = None;
        self.report.agent_failure = None;
    }
}
