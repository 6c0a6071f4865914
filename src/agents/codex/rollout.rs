//! Codex's own record of a session, which has what its events leave out: a command that the
//! sandbox stops at once, and the tokens of a turn that does not complete.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::agents::json_events::{LONGEST_EVENT, parse_event};
use crate::agents::lines::Lines;

/// How many commands may wait for their output, and how many stopped commands are kept.
const MOST_COMMANDS: usize = 200;

#[derive(Default)]
pub struct Rollout {
    /// In the form of a `turn.completed` event's `usage`.
    pub usage: Value,
    /// The commands that failed with no event, each with its output.
    pub unreported: Vec<(String, String)>,
    /// The agent said nothing after its last tool call.
    pub ends_with_call: bool,
    /// The commands that have had neither an event nor an output yet, by the id of the call.
    open: HashMap<String, String>,
}

impl Rollout {
    /// `None` where Codex has kept no record of the thread, as with `--ephemeral`.
    pub fn read(codex_home: &Path, thread: &str) -> Option<Self> {
        let mut file = std::fs::File::open(find(codex_home, thread)?).ok()?;
        let (mut rollout, mut lines) = (Self::default(), Lines::new(LONGEST_EVENT));
        let mut chunk = vec![0; 1 << 16];
        while let length @ 1.. = file.read(&mut chunk).ok()? {
            lines.feed(&chunk[..length], |line| {
                if let Some(entry) = parse_event(line) {
                    rollout.take_in(&entry["payload"]);
                }
            });
        }
        Some(rollout)
    }

    fn take_in(&mut self, payload: &Value) {
        let field = |name: &str| payload[name].as_str().unwrap_or_default();
        match field("type") {
            "token_count" if payload["info"].is_object() => {
                self.usage = payload["info"]["total_token_usage"].clone();
            }
            "message" if field("role") == "assistant" => self.ends_with_call = false,
            "function_call" => {
                self.ends_with_call = true;
                let arguments: Value = field("arguments").parse().unwrap_or_default();
                if let Some(line) = arguments["cmd"].as_str()
                    && self.open.len() < MOST_COMMANDS
                {
                    self.open.insert(field("call_id").into(), line.into());
                }
            }
            "item_completed" => {
                self.open
                    .remove(payload["item"]["id"].as_str().unwrap_or_default());
            }
            "function_call_output" => {
                if let Some(line) = self.open.remove(field("call_id"))
                    && let Some((head, output)) = field("output").split_once("\nOutput:\n")
                    && head.contains("exited with code")
                    && !head.contains("exited with code 0")
                    && self.unreported.len() < MOST_COMMANDS
                {
                    self.unreported.push((line, output.to_owned()));
                }
            }
            _ => {}
        }
    }
}

/// The record is `sessions/YEAR/MONTH/DAY/rollout-TIME-THREAD.jsonl`. The latest days come first.
fn find(codex_home: &Path, thread: &str) -> Option<PathBuf> {
    let ending = format!("-{thread}.jsonl");
    let entries = walkdir::WalkDir::new(codex_home.join("sessions"))
        .max_depth(4)
        .sort_by(|a, b| b.file_name().cmp(a.file_name()));
    let mut entries = entries.into_iter().flatten();
    let found = entries.find(|it| it.file_name().to_string_lossy().ends_with(&ending))?;
    Some(found.into_path())
}
