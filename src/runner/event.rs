//! The events of a run, as JSON and as text for a person.

use anstyle::{AnsiColor, Style};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::engine::{Event, Loop, Time, WaitReason};
use crate::sys::clock::now;
use crate::sys::text;
use crate::text::words;

/// The `event` field of a run's event. Scripts read these names, so the names must not change.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunEventKind {
    Started,
    /// An iteration begins.
    Iteration,
    /// A part of the agent's reply.
    Text,
    Tool,
    ToolError,
    Stderr,
    Denied,
    /// What Ralph decided after a turn.
    Verdict,
    /// Under `--jobs`, a story has reached the branch, or has failed to.
    Landed,
    SentBack,
    Note,
    Error,
    Ended,
    /// `ralph watch` has begun to wait for tasks.
    Watching,
    /// There is nothing to work on.
    Idle,
    /// A kind that another version of Ralph wrote. `ralph follow` passes the name on unchanged.
    #[serde(untagged)]
    Other(String),
}

impl Default for RunEventKind {
    fn default() -> Self {
        Self::Other(String::new())
    }
}

/// One event of a run.
///
/// `--json` prints an event as one line, events.jsonl keeps the same line, and `ralph follow` reads
/// the line back. Every field has a default, so a line from another version of Ralph can be read.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunEvent {
    #[serde(rename = "event")]
    pub kind: RunEventKind,
    pub timestamp: Time,
    pub loop_id: Option<String>,
    pub iteration: Option<u32>,
    pub text: String,
    /// The fields that only some kinds of event have.
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

impl RunEvent {
    /// The event as a person reads it. Every line from the agent gets a margin and loses its
    /// control characters, so that the agent's output cannot pass for Ralph's.
    pub fn render(&self, in_colour: bool) -> String {
        let (margin, style) = match self.kind {
            RunEventKind::Text => ("  | ", Style::new()),
            RunEventKind::Tool => ("  > ", AnsiColor::Cyan.on_default()),
            RunEventKind::ToolError => ("  ! ", AnsiColor::Red.on_default()),
            RunEventKind::Stderr => ("  : ", Style::new().dimmed()),
            RunEventKind::Denied => ("  x ", AnsiColor::Yellow.on_default()),
            RunEventKind::Iteration => ("== ", AnsiColor::Magenta.on_default().bold()),
            RunEventKind::Error => ("", AnsiColor::Red.on_default()),
            RunEventKind::Verdict | RunEventKind::SentBack => ("", Style::new().bold()),
            RunEventKind::Landed => ("", AnsiColor::Green.on_default().bold()),
            _ => ("", Style::new()),
        };
        let style = if in_colour { style } else { Style::new() };
        let worker = self.details.get("worker").and_then(Value::as_u64);
        let worker = worker.map(|it| format!("[{it}] ")).unwrap_or_default();
        let paint = |line: &str| {
            let line = line.replace(|c: char| c.is_control() && c != '\t', "");
            format!("{worker}{style}{margin}{line}{style:#}")
        };
        let lines: Vec<String> = text::plain(self.text.trim_end())
            .split('\n')
            .map(paint)
            .collect();
        let gap = match self.kind {
            RunEventKind::Iteration | RunEventKind::Ended if worker.is_empty() => "\n",
            _ => "",
        };
        gap.to_owned() + &lines.join("\n")
    }
}

/// What a turn has taken, in brackets after a space.
pub fn figures(record: &Event) -> String {
    let parts = [
        record.duration_ms.map(|ms| words::span(ms / 1000)),
        record
            .files_changed
            .map(|files| words::counted(files, "file") + " changed"),
        record.tokens.map(|tokens| words::count(tokens) + " tokens"),
        record.cost_usd.map(words::dollars),
    ];
    format!(
        " ({})",
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    )
}

/// The fields of an event that describe the loop's status.
pub fn status_details(state: &Loop) -> serde_json::Value {
    let until = match &state.runtime.awaited {
        Some(WaitReason::Api { until, .. }) => Some(until),
        _ => None,
    };
    json!({
        "status": state.status,
        "reason": state.reason,
        "waiting_for": state.runtime.awaited.as_ref().map(WaitReason::name),
        "waiting_until": until,
        "worked_seconds": state.worked(now()),
        "tokens": state.runtime.tokens,
        "cost_usd": state.runtime.cost,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn event(kind: &str) -> RunEvent {
        serde_json::from_value(json!({"event": kind, "text": "a"})).unwrap()
    }

    #[test]
    fn a_kind_keeps_its_name_whether_or_not_it_is_known() {
        for kind in ["tool_error", "of_a_later_version"] {
            assert_eq!(json!(event(kind))["event"], kind);
        }
    }

    #[test]
    fn only_a_kind_with_a_style_gets_escape_codes() {
        assert_eq!(event("tool_error").render(true), "\x1b[31m  ! a\x1b[0m");
        assert_eq!(event("tool_error").render(false), "  ! a");
        assert_eq!(event("text").render(true), "  | a");
    }
}
