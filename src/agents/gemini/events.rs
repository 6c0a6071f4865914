//! Reading the events of one Gemini CLI process.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::agents::gemini::policy;
use crate::agents::json_events::EventReader;
use crate::agents::partial_report::{LONGEST_MESSAGE, PartialReport};
use crate::agents::{Activity, Observer, rules};
use crate::engine::api_error::{ApiErrorKind, reset};
use crate::engine::{AgentFailure, Denial};
use crate::sys::clock::now;
use crate::text::{shell, words};

/// How many tool calls may wait for their results.
const MOST_CALLS: usize = 200;
/// The exit code for a missing or refused login.
const NO_LOGIN: i32 = 41;

#[derive(Default)]
pub struct Events {
    /// The agent's working directory.
    folder: PathBuf,
    /// The pieces of text since the last event of another type.
    text: String,
    calls: VecDeque<Call>,
    /// The latest error event. A result that fails may give no reason of its own.
    last_error: Option<String>,
    /// The API's error. Only the exit code tells its HTTP status.
    api_message: Option<String>,
}

/// A tool call whose result has not come yet. The result names the call only by id.
struct Call {
    id: Value,
    summary: String,
    /// The flags that would allow the call, if the call is a command that no rule allows.
    command_flags: Vec<String>,
    /// The flags that would allow the call, if the call is refused for its path.
    path_flags: Vec<String>,
    /// The command has a form that no rule for a single command allows.
    needs_whole_shell: bool,
}

impl EventReader for Events {
    fn read(&mut self, event: &Value, partial: &mut PartialReport, observer: &dyn Observer) {
        let field = |name: &str| event[name].as_str().unwrap_or_default();
        match field("type") {
            "message" if field("role") == "assistant" => {
                if self.text.len() > LONGEST_MESSAGE {
                    self.text.clear();
                }
                self.text.push_str(field("content"));
            }
            "tool_use" => {
                self.end_text(partial, observer);
                self.tool_call(event, observer);
            }
            "tool_result" => {
                // Text that leads up to a tool call is not the final reply.
                self.end_text(partial, observer);
                partial.report.message.clear();
                self.tool_result(event, partial, observer);
            }
            "error" => {
                let message = words::one_line(field("message"), 300);
                observer.observe(Activity::CliNote(&format!("Gemini CLI: {message}")));
                self.last_error = Some(message);
            }
            "result" => {
                self.end_text(partial, observer);
                self.result(event, partial);
            }
            _ => {}
        }
    }

    /// Stderr has remarks on the terminal, stack traces, and lines that repeat the events.
    fn shows_stderr(&mut self, line: &str, _: &mut PartialReport, _: &dyn Observer) -> bool {
        line.starts_with("Attempt ") || line.to_lowercase().contains("policy file")
    }

    fn exited(&mut self, code: i32, partial: &mut PartialReport) {
        if code == NO_LOGIN {
            let said = self.api_message.take();
            let said = said.unwrap_or_else(|| {
                // The message is the last lines of stderr.
                let stderr = partial.stderr_tail.text();
                let from = ["When using", "Please set"]
                    .iter()
                    .find_map(|it| stderr.rfind(it));
                from.map_or(words::tail(&stderr, 200), |from| &stderr[from..])
                    .to_owned()
            });
            partial.clear_failure();
            partial.fail(Some(ApiErrorKind::AuthenticationFailed), &said, None);
        } else if let (Some(message), Some(kind)) = (&self.api_message, kind_of_exit(code)) {
            partial.clear_failure();
            // A bad key comes with status 400, and only the wording tells it from a bad request.
            partial.fail(Some(kind), message, reset::named_in(message, now()));
        }
    }
}

/// The exit code is the HTTP status, of which Unix keeps only the lowest byte.
fn kind_of_exit(code: i32) -> Option<ApiErrorKind> {
    let status = match u64::try_from(code).ok()? {
        code @ 144..=255 => code + 256,
        code => code,
    };
    ApiErrorKind::from_status(status)
}

impl Events {
    pub fn new(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            ..Self::default()
        }
    }

    fn end_text(&mut self, partial: &mut PartialReport, observer: &dyn Observer) {
        let text = std::mem::take(&mut self.text);
        if !text.trim().is_empty() {
            partial.report.message.clear();
            partial.add_text(&text, observer);
        }
    }

    fn tool_call(&mut self, event: &Value, observer: &dyn Observer) {
        let name = event["tool_name"].as_str().unwrap_or("tool");
        let input = &event["parameters"];
        let summary = &words::tool_call(name, input);
        observer.observe(Activity::ToolCall { name, summary });
        let line = input["command"].as_str().filter(|_| name == policy::SHELL);
        let needs_whole_shell = |line: &str| {
            let sets_variable = |command: &shell::Simple| command.assignments().next().is_some();
            ["$(", "`", "<("].iter().any(|it| line.contains(it))
                || shell::read(line).iter().any(sets_variable)
        };
        let path = input["file_path"].as_str();
        let outside = path.filter(|path| !Path::new(path).starts_with(&self.folder));
        let path_flags = |path| rules::denial("edit", &json!({"path": path}), true).flags;
        self.calls.push_back(Call {
            id: event["tool_id"].clone(),
            summary: summary.clone(),
            command_flags: rules::denial("Bash", input, false).flags,
            path_flags: outside.map(path_flags).unwrap_or_default(),
            needs_whole_shell: line.is_some_and(needs_whole_shell),
        });
        if self.calls.len() > MOST_CALLS {
            self.calls.pop_front();
        }
    }

    fn tool_result(&mut self, event: &Value, partial: &mut PartialReport, observer: &dyn Observer) {
        let position = self.calls.iter().position(|it| it.id == event["tool_id"]);
        let call = position.and_then(|position| self.calls.remove(position));
        // A command that fails is a success here, with no exit code.
        if event["status"] != "error" {
            return;
        }
        let message = event["error"]["message"].as_str();
        let message = message.or(event["output"].as_str()).unwrap_or("It failed.");
        let is_by_policy = event["error"]["type"] == "policy_violation";
        match call.and_then(|call| call.denial(is_by_policy, message)) {
            Some(denial) => partial.add_denial(denial, observer),
            None => partial.add_tool_error(message, observer),
        }
    }

    fn result(&mut self, event: &Value, partial: &mut PartialReport) {
        let count = |name: &str| event["stats"][name].as_u64().unwrap_or(0);
        partial.report.usage.tokens = count("total_tokens").saturating_sub(count("cached"));
        partial.has_result = true;
        let last_error = self.last_error.as_deref();
        if event["status"] != "success" {
            let message = event["error"]["message"].as_str().or(last_error);
            let message = message.unwrap_or("Gemini CLI gave no reason");
            // The API's own words stand in brackets, and advice for the interactive mode follows.
            let of_api = message.strip_prefix("[API Error: ");
            let of_api = of_api.map(|it| it.rsplit_once(']').map_or(it, |(said, _)| said));
            let (kind, message) = (
                of_api.map(|_| ApiErrorKind::Unknown),
                of_api.unwrap_or(message),
            );
            partial.fail(kind, message, reset::named_in(message, now()));
            self.api_message = of_api.map(str::to_owned);
        } else if last_error.is_some_and(|error| error.starts_with("Loop detected")) {
            partial.report.message.clear();
            let why = "Gemini CLI found that it repeats itself".to_owned();
            partial.report.agent_failure = Some(AgentFailure::CutOff(why));
        }
    }
}

impl Call {
    /// The denial that this error stands for, if the error is one that a flag or a rule decides.
    fn denial(self, is_by_policy: bool, message: &str) -> Option<Denial> {
        let is_unlisted = message.contains(policy::NOT_ALLOWED);
        let flags = if message.starts_with("Path not in workspace") && !self.path_flags.is_empty() {
            self.path_flags
        } else if !is_by_policy || message.contains("build configuration files") {
            // Not even --yolo lets Gemini CLI edit a build file.
            return None;
        } else if self.needs_whole_shell
            || message.contains(policy::UNSAFE_PATH)
            || (is_unlisted && self.command_flags.is_empty())
        {
            rules::flags(vec!["Bash".to_owned()])
        } else if is_unlisted {
            self.command_flags
        } else {
            Vec::new()
        };
        Some(Denial {
            call: self.summary,
            flags,
        })
    }
}
