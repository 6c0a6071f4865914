//! One event of a run, as `--json` prints it and events.jsonl keeps it, and as a person reads it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::engine::Time;
use crate::sys::text;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Event {
    #[serde(rename = "event")]
    pub kind: String,
    pub timestamp: Time,
    pub loop_id: Option<String>,
    pub iteration: Option<u32>,
    pub text: String,
    #[serde(flatten)]
    pub more: Map<String, Value>,
}

impl Event {
    /// Every line of the agent's has a margin, so none can pass for one of Ralph's.
    pub fn render(&self, in_colour: bool) -> String {
        let (margin, colour) = match self.kind.as_str() {
            "text" => ("  | ", ""),
            "tool" => ("  > ", "36"),
            "tool_error" => ("  ! ", "31"),
            "stderr" => ("  : ", "2"),
            "denied" => ("  x ", "33"),
            "iteration" => ("== ", "1;35"),
            "error" => ("", "31"),
            "verdict" => ("", "1"),
            _ => ("", ""),
        };
        let paint = |line: &str| {
            let line: String = margin
                .chars()
                .chain(line.chars().filter(|c| *c == '\t' || !c.is_control()))
                .collect();
            if in_colour && !colour.is_empty() {
                format!("\x1b[{colour}m{line}\x1b[0m")
            } else {
                line
            }
        };
        let lines: Vec<String> = text::plain(self.text.trim_end())
            .split('\n')
            .map(paint)
            .collect();
        let gap = if matches!(self.kind.as_str(), "iteration" | "ended") {
            "\n"
        } else {
            ""
        };
        gap.to_owned() + &lines.join("\n")
    }
}
