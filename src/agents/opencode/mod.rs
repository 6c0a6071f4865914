//! `OpenCode`: `opencode run --format json`.

mod inline_config;
mod permission;
mod reviewer;

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use self::permission::Permission;
use crate::agents::cli::Launch;
use crate::agents::json_events::{EventReader, JsonEvents};
use crate::agents::partial_report::{LONGEST_MESSAGE, PartialReport};
use crate::agents::program::Program;
use crate::agents::{Activity, AgentCli, LaunchSpec, Observer, rules};
use crate::engine::AgentKind;
use crate::engine::api_error::ApiErrorKind;
use crate::error::Result;
use crate::sys::clock::now;
use crate::sys::{env, job, text};
use crate::text::words;

pub const PROGRAM: Program = Program {
    name: AgentKind::OpenCode.name(),
    title: "OpenCode",
    tested_version: "1.19.5",
    install_command: "npm install -g opencode-ai",
    login_hint: "Run `opencode auth login`.",
};
const PERMISSION_VARIABLE: &str = "OPENCODE_PERMISSION";
const NO_CONFIG: &str =
    "`opencode debug config` failed, so your rules are unknown and the agent may run no command.";
const LIMITS: &str = "Redirect output only to a relative path with no `..` or variable in it.";

#[derive(Default)]
pub struct OpenCode {
    /// The user's configuration, which is slow to read. A failed read is tried again the next turn.
    config: Option<Value>,
}

impl AgentCli for OpenCode {
    fn check_installed(&self, _: &Path) -> Result<()> {
        PROGRAM.find().map(drop)
    }

    fn has_only_reading_tools(&self) -> bool {
        true
    }

    fn prompt(&mut self, spec: &LaunchSpec, prompt: String) -> String {
        if spec.review_schema.is_some() || spec.agent.yolo {
            return prompt;
        }
        if self.config.is_none() {
            self.config = read_config(PROGRAM.command().get_program(), spec);
        }
        let Some(config) = &self.config else {
            return prompt;
        };
        let permission = Permission::of_agent(spec, config)
            .map_or_else(|| Permission::new(spec, config), |(_, of_agent)| of_agent);
        rules::with_rights(prompt, spec, &permission.granted_commands(), LIMITS)
    }

    fn prepare(&mut self, spec: &LaunchSpec, _: &str) -> Result<Launch> {
        let mut command = PROGRAM.command();
        let mut events = Events::default();
        command.args(["run", "--format", "json"]);
        // Only the log tells that OpenCode waits for the API.
        if !spec.agent.arguments.iter().any(|it| it.contains("-log")) {
            command.args(["--print-logs", "--log-level=ERROR"]);
            events.hides_log = true;
        }
        if spec.review_schema.is_some() {
            let config = read_config(command.get_program(), spec);
            reviewer::add_to(&mut command, spec, config.as_ref())?;
        } else if spec.agent.yolo {
            command.arg("--auto");
        } else {
            let permission = match &self.config {
                Some(config) => Permission::new(spec, config),
                None => Permission::without_commands(
                    &env::parsed(PERMISSION_VARIABLE).unwrap_or_default(),
                ),
            };
            command.env(PERMISSION_VARIABLE, json!(permission.value).to_string());
            events.permission = Some(permission);
            if let Some(config) = &self.config
                && let Some((name, permission)) = Permission::of_agent(spec, config)
            {
                let fields = [("permission", json!(permission.value))];
                inline_config::set_agent(&mut command, name, &fields)?;
                events.permission = Some(permission);
            }
            events.must_warn_of_config = self.config.is_none();
        }
        spec.add_last_arguments(&mut command);
        Ok(Launch {
            command,
            reader: Box::new(JsonEvents::new(events)),
        })
    }
}

/// The user's whole configuration as `OpenCode` resolves it, or `None` if that cannot be read.
fn read_config(program: &OsStr, spec: &LaunchSpec) -> Option<Value> {
    let mut command = Command::new(program);
    command
        .args(["debug", "config"])
        .current_dir(&spec.folder)
        .env("PWD", &spec.folder);
    let (ending, printed) =
        job::run(command, Duration::from_secs(60), 4 << 20, &mut || true).ok()?;
    if !matches!(ending, job::Ending::Exited(status) if status.success()) {
        return None;
    }
    // A plugin may print JSON log lines too. Only the configuration has a `{` on a line by itself.
    let printed = format!("\n{}", String::from_utf8_lossy(&printed));
    let start = printed.rfind("\n{\n")?;
    serde_json::Deserializer::from_str(&printed[start..])
        .into_iter()
        .next()?
        .ok()
}

/// Reads the events of one `OpenCode` process.
#[derive(Default)]
struct Events {
    /// The id of the reply whose text is being gathered.
    reply_id: Value,
    /// The rules in force. There are none with `--yolo`.
    permission: Option<Permission>,
    /// The user's configuration could not be read, and the observer has not been told yet.
    must_warn_of_config: bool,
    /// Ralph has asked for the log on stderr, and the user has not.
    hides_log: bool,
}

impl EventReader for Events {
    fn read(&mut self, event: &Value, partial: &mut PartialReport, observer: &dyn Observer) {
        if std::mem::take(&mut self.must_warn_of_config) {
            observer.observe(Activity::Warning(NO_CONFIG));
        }
        partial.end_api_wait();
        let part = &event["part"];
        let report = &mut partial.report;
        match event["type"].as_str().unwrap_or_default() {
            "step_start" => {
                report.message.clear();
                partial.clear_failure();
                partial.has_result = false;
            }
            "text" => {
                if part["messageID"] != self.reply_id || report.message.len() > LONGEST_MESSAGE {
                    self.reply_id = part["messageID"].clone();
                    report.message.clear();
                }
                partial.add_text(part["text"].as_str().unwrap_or_default(), observer);
            }
            "tool_use" => {
                let name = part["tool"].as_str().unwrap_or("tool");
                self.tool(name, &part["state"], partial, observer);
            }
            "step_finish" => {
                let tokens = &part["tokens"];
                let used = [
                    &tokens["input"],
                    &tokens["output"],
                    &tokens["reasoning"],
                    &tokens["cache"]["write"],
                ];
                report.usage.tokens = used
                    .iter()
                    .filter_map(|it| it.as_u64())
                    .fold(report.usage.tokens, u64::saturating_add);
                report.usage.cost += part["cost"].as_f64().unwrap_or(0.0).max(0.0);
                partial.has_result = part["reason"] == "stop";
                if part["reason"] == "tool-calls" {
                    // Text that leads up to a tool call is not the final reply, even if no other
                    // reply follows.
                    report.message.clear();
                }
            }
            "error" => {
                let name = event["error"]["name"].as_str().unwrap_or("error");
                let data = &event["error"]["data"];
                let kind = match data["statusCode"].as_u64() {
                    _ if name == "ProviderAuthError" => Some(ApiErrorKind::AuthenticationFailed),
                    Some(status) => ApiErrorKind::from_status(status),
                    None => (data["isRetryable"] == true).then_some(ApiErrorKind::ServerError),
                };
                let wait = data["responseHeaders"]["retry-after"]
                    .as_str()
                    .and_then(|it| it.parse::<u32>().ok());
                let resets_at =
                    wait.map(|seconds| now() + chrono::TimeDelta::seconds(seconds.into()));
                partial.fail(kind, data["message"].as_str().unwrap_or(name), resets_at);
            }
            _ => {}
        }
    }

    fn shows_stderr(
        &mut self,
        line: &str,
        partial: &mut PartialReport,
        observer: &dyn Observer,
    ) -> bool {
        // A small model's call only makes the session's title.
        if line.contains(r#"message="stream error""#) && line.contains(" small=false ") {
            let cause = line.split_once("error.error=").map_or("", |(_, it)| it);
            let cause = words::one_line(cause.trim_matches('"'), 160);
            let note = format!(
                "The API failed ({cause}). If that can pass, OpenCode waits and tries again, which uses no iteration."
            );
            observer.observe(Activity::CliNote(&note));
            partial.begin_api_wait();
        }
        !(self.hides_log && line.starts_with("timestamp="))
    }
}

impl Events {
    fn tool(
        &self,
        name: &str,
        state: &Value,
        partial: &mut PartialReport,
        observer: &dyn Observer,
    ) {
        const REFUSALS: [&str; 2] = [
            "The user rejected permission",
            "The user has specified a rule",
        ];
        let summary = &words::tool_call(name, &state["input"]);
        observer.observe(Activity::ToolCall { name, summary });
        let has_failed = state["metadata"]["exit"]
            .as_i64()
            .is_some_and(|code| code != 0);
        let error = match state["error"].as_str() {
            None if has_failed => state["metadata"]["output"].as_str(),
            error => error,
        };
        match error
            .map(str::trim)
            .filter(|error| !error.is_empty() && *error != "(no output)")
        {
            Some(error) if REFUSALS.iter().any(|start| error.starts_with(start)) => {
                let mut denial = rules::denial(name, &state["input"], name != "bash");
                if let ("bash", Some(line)) = (name, state["input"]["command"].as_str()) {
                    denial.flags = self
                        .permission
                        .as_ref()
                        .map(|it| it.flags_for(line))
                        .unwrap_or_default();
                }
                partial.add_denial(denial, observer);
            }
            Some(error) => partial.add_tool_error(&text::plain(error), observer),
            None => {}
        }
    }
}
