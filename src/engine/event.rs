//! One entry in a loop's record.

use serde::{Deserialize, Serialize};

use crate::engine::{Status, Time};
use crate::text::words;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    Started,
    Claimed,
    #[default]
    Iteration,
    Paused,
    Resumed,
    Released,
    Cancelled,
    /// The next three happen between turns.
    Waiting,
    Woken,
    Ended,
    /// Finished work could not be committed.
    Uncommitted,
    /// A person skipped, reopened or dropped a story.
    Steered,
    /// Ralph has held a tool call back and asked for its approval. The next three follow that
    /// request.
    Requested,
    Approved,
    Rejected,
    Used,
    /// The session shows a permission prompt. Only `notify` gets this.
    Permission,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Event {
    pub timestamp: Time,
    pub loop_id: String,
    #[serde(rename = "event")]
    pub kind: EventKind,
    pub iteration: u32,
    pub status: Status,
    pub reason: String,
    pub task: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub story: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub learning: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files_changed: Option<usize>,
    /// The first few of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub struggle: bool,
    /// The request for a held call, with the call's tool and input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<serde_json::Value>,
}

impl Event {
    /// Takes what the agent did, and its "Learning:" line, from its final message.
    pub fn with_message(mut self, message: &str) -> Self {
        let mut action = String::new();
        for line in message.lines() {
            let markup = |c: char| c.is_whitespace() || matches!(c, '*' | '_' | '-' | '#');
            match line.split_once(':') {
                Some((label, rest))
                    if label.trim_matches(markup).eq_ignore_ascii_case("learning") =>
                {
                    let learning = words::one_line(rest.trim_start_matches(['*', '_']), 500);
                    self.learning = Some(learning).filter(|learning| !learning.is_empty());
                }
                _ if action.len() < 2000 => action.extend([line, " "]),
                _ => {}
            }
        }
        self.action = Some(words::one_line(&action, 300));
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_learning_is_lifted_out_of_the_message() {
        let event = Event::default().with_message("Fixed it.\n\n- **Learning:** use --locked\nBye");
        assert_eq!(event.action.as_deref(), Some("Fixed it. Bye"));
        assert_eq!(event.learning.as_deref(), Some("use --locked"));
    }
}
