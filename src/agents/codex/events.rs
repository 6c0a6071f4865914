//! Reading the events of one Codex process.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::agents::codex::rollout::Rollout;
use crate::agents::json_events::EventReader;
use crate::agents::partial_report::PartialReport;
use crate::agents::{Activity, Observer, rules};
use crate::engine::Denial;
use crate::engine::api_error::{ApiErrorKind, reset};
use crate::sys::clock::now;
use crate::sys::{file, text};
use crate::text::{shell, words};

/// How the sandbox's refusal of a write reads, on Linux and on macOS.
const REFUSED_WRITES: [&str; 2] = [": Read-only file system", ": Operation not permitted"];

pub struct Events {
    codex_home: PathBuf,
    /// The folders that the sandbox may write in. The first is the agent's working directory.
    writable: Vec<PathBuf>,
    thread: Option<String>,
}

impl Events {
    pub fn new(codex_home: PathBuf, writable: Vec<PathBuf>) -> Self {
        Self {
            codex_home,
            writable,
            thread: None,
        }
    }

    fn completed(&self, item: &Value, partial: &mut PartialReport, observer: &dyn Observer) {
        let field = |name: &str| item[name].as_str().unwrap_or_default();
        match field("type") {
            // Only the last message is the reply.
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
        let flags_to_write = |path: &str| {
            let path = file::resolve(&self.writable.first()?.join(path));
            let is_inside = self
                .writable
                .iter()
                .any(|it| path.starts_with(file::resolve(it)));
            let input = json!({"path": path.to_string_lossy()});
            (!is_inside).then(|| rules::denial("edit", &input, true).flags)
        };
        let flags = match item["type"].as_str() {
            Some("command_execution") if item["exit_code"].is_null() && error.is_empty() => {
                Some(Vec::new())
            }
            Some("mcp_tool_call") if error.contains("approval") => Some(rules::flags(vec![name])),
            Some("command_execution") => error
                .lines()
                .filter_map(refused_path)
                .find_map(flags_to_write),
            Some("file_change") => changed_paths(item).find_map(flags_to_write),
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
            "thread.started" => self.thread = event["thread_id"].as_str().map(str::to_owned),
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
                partial.report.usage.tokens = tokens(&event["usage"]);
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

    fn finish(&mut self, partial: &mut PartialReport, observer: &dyn Observer) {
        let thread = self.thread.as_ref();
        let Some(rollout) = thread.and_then(|id| Rollout::read(&self.codex_home, id)) else {
            return;
        };
        for (line, output) in rollout.unreported {
            let item = json!({"type": "command_execution", "command": line, "exit_code": 1, "aggregated_output": output});
            show_call(&item, observer);
            self.failed(&item, partial, observer);
        }
        let report = &mut partial.report;
        report.usage.tokens = report.usage.tokens.max(tokens(&rollout.usage));
        // Text that leads up to a tool call is not the final reply.
        if rollout.ends_with_call {
            report.message.clear();
        }
    }

    /// Stderr has advice for the interactive mode, and log lines that repeat the events.
    fn shows_stderr(&mut self, _: &str, _: &mut PartialReport, _: &dyn Observer) -> bool {
        false
    }
}

fn tokens(usage: &Value) -> u64 {
    let count = |name: &str| usage[name].as_u64().unwrap_or(0);
    let read = count("input_tokens").saturating_sub(count("cached_input_tokens"));
    read.saturating_add(count("output_tokens"))
}

/// The path in a line such as `touch: cannot touch '../a': Read-only file system`.
fn refused_path(line: &str) -> Option<&str> {
    let start = REFUSED_WRITES.iter().find_map(|it| line.strip_suffix(it))?;
    match start.strip_suffix(['\'', '’']) {
        Some(quoted) => quoted.rsplit(['\'', '‘']).next(),
        None => start.rsplit(": ").next(),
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
