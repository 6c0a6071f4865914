//! Reading a CLI that prints one JSON event a line.

use serde_json::Value;

use crate::agents::Observer;
use crate::agents::cli::{LastOutput, OutputReader};
use crate::agents::lines::Lines;
use crate::agents::partial_report::PartialReport;
use crate::sys::text;

/// A longer line is skipped. Such a line holds an image or a tool's whole output.
pub const LONGEST_EVENT: usize = 4 << 20;
/// An event with more values is skipped, because parsed values take far more memory than text.
const MOST_VALUES: usize = 50_000;

/// Knows what one CLI's events mean. An event of an unknown type must be ignored.
pub trait EventReader {
    fn read(&mut self, event: &Value, partial: &mut PartialReport, observer: &dyn Observer);

    /// See `OutputReader::shows_stderr`.
    fn shows_stderr(&mut self, _line: &str, _: &mut PartialReport, _: &dyn Observer) -> bool {
        true
    }

    /// Completes the report after the last event, however the process has ended.
    fn finish(&mut self, _: &mut PartialReport, _: &dyn Observer) {}

    /// Reads the exit code, after `finish`.
    fn exited(&mut self, _code: i32, _: &mut PartialReport) {}
}

/// `None` for a line that is no JSON, or has too many values.
pub fn parse_event(line: &[u8]) -> Option<Value> {
    if text::has_more_values(line, MOST_VALUES) {
        return None;
    }
    text::parse_js_json(line).ok()
}

/// Splits stdout into events for an `EventReader`. A line that is no JSON object counts as stderr.
pub struct JsonEvents<R> {
    lines: Lines,
    events: R,
}

impl<R> JsonEvents<R> {
    pub fn new(events: R) -> Self {
        Self {
            lines: Lines::new(LONGEST_EVENT),
            events,
        }
    }
}

impl<R: EventReader> OutputReader for JsonEvents<R> {
    fn read(&mut self, chunk: &[u8], partial: &mut PartialReport, observer: &dyn Observer) {
        self.lines.feed(chunk, |line| {
            if !line.trim_ascii_start().starts_with(b"{") {
                partial.stderr_tail.feed(line);
                partial.stderr_tail.feed(b"\n");
            } else if let Some(event) = parse_event(line) {
                self.events.read(&event, partial, observer);
            }
        });
    }

    fn shows_stderr(
        &mut self,
        line: &str,
        partial: &mut PartialReport,
        observer: &dyn Observer,
    ) -> bool {
        self.events.shows_stderr(line, partial, observer)
    }

    fn needs_stderr(&self) -> bool {
        true
    }

    fn exited(&mut self, code: i32, partial: &mut PartialReport) {
        self.events.exited(code, partial);
    }

    fn has_result(&self, partial: &PartialReport) -> bool {
        partial.has_result
    }

    fn finish(&mut self, partial: &mut PartialReport, observer: &dyn Observer) -> LastOutput {
        let mut last_line = self.lines.rest();
        if !last_line.is_empty() {
            last_line.push(b'\n');
            self.read(&last_line, partial, observer);
        }
        self.events.finish(partial, observer);
        LastOutput {
            stdout: String::new(),
            stderr: partial.stderr_tail.text(),
        }
    }
}
