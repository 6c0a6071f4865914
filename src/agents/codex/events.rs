//! Reading the events of one Codex process.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::agents::json_events::EventReader;
use crate::agents::partial_report::PartialReport;
use crate::agents::{Activity, Observer, rules};
use crate::engine::Denial;
use crate::engine::api_error::{ApiErrorKind, reset};
use crate::sys::clock::now;
use crate::sys::text;
use crate::text::{shell, words};

pub struct Events {
    /// The folders that the sandbox may write in.
    writable: Vec<PathBuf>,
}

impl Events {
    pub fn new(writable: Vec<PathBuf>) -> Self {
        Self { writable }
    }

    fn completed(&self, item: &Value, partial: &mut PartialReport, observer: &dyn Observer) {
        let field = |name: &str| item[name].as_str().unwrap_or_default();
        match field("type") {
            // Only the last message is the reply. A command that the sandbox stops gives no event,
            // so an earlier message may have led up to a tool call.
            "agent_message" => {
                partial.report.message.clear();
                partial.add_text(field("text"), observer);
            }
            "error" => show_note(field("message"), observer),
            // The query is not known when the search starts.
            "web_search" => show_call(item, observer),
            _ if ["failed", "declined"].contains(&field("status")) => {
                self.failed(item, partial, observer);
            }
            _ => {}
        }
    }

    fn failed(&self, item: &Value, partial: &mut PartialReport, observer: &dyn Observer) {
        let Some((name, input)) = call_in(item) else {
            return;
        };
        let call = words::tool_call(&name, &input);
        let error = item["error"]["message"]
            .as_str()
            .or(item["aggregated_output"].as_str())
            .unwrap_or_default()
            .trim();
        let is_outside = |path: &&str| {
            let is_inside = |folder| Path::new(path).starts_with(folder);
            !self.writable.iter().any(is_inside)
        };
        let flags = match item["type"].as_str() {
            Some("command_execution") if item["exit_code"].is_null() && error.is_empty() => {
                Some(Vec::new())
            }
            Some("mcp_tool_call") if error.contains("approval") => Some(rules::flags(vec![name])),
            Some("file_change") => changed_paths(item)
                .find(is_outside)
                .map(|path| rules::denial("edit", &json!({"path": path}), true).flags),
            _ => None,
        };
        match flags {
            Some(flags) => partial.add_denial(Denial { call, flags }, observer),
            None if !error.is_empty() => partial.add_tool_error(&text::plain(error), observer),
            None if item["type"] == "command_execution" => {}
            None => partial.add_tool_error(&format!("{call} failed."), observer),
        }
    }
}

impl EventReader for Events {
    fn read(&mut self, event: &Value, partial: &mut PartialReport, observer: &dyn Observer) {
        let item = &event["item"];
        match event["type"].as_str().unwrap_or_default() {
            "item.started" => {
                partial.report.message.clear();
                if item["type"] != "web_search" {
                    show_call(item, observer);
                }
            }
            "item.completed" => self.completed(item, partial, observer),
            // An error that ends the turn comes again in `turn.failed`.
            "error" => {
                let message = event["message"].as_str().unwrap_or_default();
                if message.starts_with("Reconnecting") {
                    show_note(message, observer);
                }
            }
            "turn.completed" => {
                let count = |name: &str| event["usage"][name].as_u64().unwrap_or(0);
                let read = count("input_tokens").saturating_sub(count("cached_input_tokens"));
                partial.report.usage.tokens = read.saturating_add(count("output_tokens"));
                partial.has_result = true;
            }
            "turn.failed" => {
                let message = event["error"]["message"].as_str();
                let message = message.unwrap_or("Codex gave no reason");
                partial.fail(kind_of(message), message, reset::named_in(message, now()));
                partial.has_result = true;
            }
            _ => {}
        }
    }

    /// Stderr has advice for the interactive mode, and log lines that repeat the events.
    fn shows_stderr(&mut self, _: &str, _: &mut PartialReport, _: &dyn Observer) -> bool {
        false
    }
}

/// The kind of an error whose wording only Codex uses.
fn kind_of(message: &str) -> Option<ApiErrorKind> {
    let has_any = |parts: &[&str]| parts.iter().any(|part| message.contains(part));
    if has_any(&["Missing environment variable", "could not be refreshed"]) {
        Some(ApiErrorKind::AuthenticationFailed)
    } else {
        has_any(&["stream disconnected", "Connection failed", "timed out"])
            .then_some(ApiErrorKind::Unknown)
    }
}

fn show_note(message: &str, observer: &dyn Observer) {
    let note = format!("Codex: {}", words::one_line(message, 300));
    observer.observe(Activity::CliNote(&note));
}

fn show_call(item: &Value, observer: &dyn Observer) {
    if let Some((name, input)) = call_in(item) {
        let (name, summary) = (&name, &words::tool_call(&name, &input));
        observer.observe(Activity::ToolCall { name, summary });
    }
}

/// The tool's name and input, if the item is a tool call.
fn call_in(item: &Value) -> Option<(String, Value)> {
    let (name, input) = match item["type"].as_str()? {
        "command_execution" => {
            let line = without_shell(item["command"].as_str()?);
            ("shell".to_owned(), json!({"command": line}))
        }
        "file_change" => {
            let paths = changed_paths(item).collect::<Vec<_>>().join(", ");
            ("edit".to_owned(), json!({"path": paths}))
        }
        "mcp_tool_call" => {
            let (server, tool) = (item["server"].as_str()?, item["tool"].as_str()?);
            (format!("mcp__{server}__{tool}"), item["arguments"].clone())
        }
        "web_search" => ("web_search".to_owned(), json!({"query": item["query"]})),
        "collab_tool_call" => (item["tool"].as_str()?.to_owned(), Value::Null),
        _ => return None,
    };
    Some((name, input))
}

fn changed_paths(item: &Value) -> impl Iterator<Item = &str> {
    let changes = item["changes"].as_array().into_iter().flatten();
    changes.filter_map(|change| change["path"].as_str())
}

/// The model's own line, which Codex reports as `/bin/bash -lc 'LINE'`.
fn without_shell(line: &str) -> String {
    if let [command] = shell::read(line).as_slice()
        && let [_, flag, inner] = command.words.as_slice()
        && ["-lc", "-c"].contains(&flag.as_str())
    {
        return inner.clone();
    }
    line.to_owned()
}
