//! `OpenCode`: `opencode run --format json`.

mod permission;

use std::ffi::OsStr;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use self::permission::Permission;
use crate::agents::listener::Adapter;
use crate::agents::{LaunchSpec, PartialReport, rules};
use crate::engine::ApiError;
use crate::runner::view::View;
use crate::sys::clock::now;
use crate::sys::{env, job, text};
use crate::text::words;

const VARIABLE: &str = "OPENCODE_PERMISSION";

/// The user's whole configuration, as `OpenCode` resolves it. `None` where it cannot be read.
pub fn read_config(program: &OsStr, spec: &LaunchSpec) -> Option<Value> {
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
    // The configuration is printed over many lines. A plugin's log line that is JSON takes only one.
    let printed = format!("\n{}", String::from_utf8_lossy(&printed));
    let start = printed.rfind("\n{\n")?;
    serde_json::Deserializer::from_str(&printed[start..])
        .into_iter()
        .next()?
        .ok()
}

/// Sets the command up, and gives the reader of its events.
pub fn equip(command: &mut Command, spec: &LaunchSpec, config: Option<&Value>) -> Events {
    command.args(["run", "--format", "json"]);
    if spec.agent.yolo {
        command.arg("--auto");
        return Events::default();
    }
    let permission = match config {
        Some(config) => Permission::new(spec, config),
        None => Permission::without_commands(&env::parsed(VARIABLE).unwrap_or_default()),
    };
    command.env(VARIABLE, json!(permission.value).to_string());
    Events {
        reply: Value::Null,
        permission: Some(permission),
        lacks_config: config.is_none(),
    }
}

#[derive(Default)]
pub struct Events {
    /// The id of the reply whose text is being gathered.
    reply: Value,
    /// `None` with `--yolo`.
    permission: Option<Permission>,
    lacks_config: bool,
}

impl Adapter for Events {
    fn read(&mut self, event: &Value, partial: &mut PartialReport, view: &View) {
        if std::mem::take(&mut self.lacks_config) {
            view.warn_once(
                "`opencode debug config` failed, so your rules are unknown and the agent may run no command.",
            );
        }
        let (part, report) = (&event["part"], &mut partial.report);
        match event["type"].as_str().unwrap_or_default() {
            "step_start" => {
                report.message.clear();
                (report.api_error, report.agent_failure, partial.is_over) = (None, None, false);
            }
            "text" => {
                let text = part["text"].as_str().unwrap_or_default();
                if std::mem::replace(&mut self.reply, part["messageID"].clone()) != self.reply
                    || report.message.len() > 1 << 20
                {
                    report.message.clear();
                }
                report.message.extend([
                    if report.message.is_empty() {
                        ""
                    } else {
                        "\n\n"
                    },
                    text,
                ]);
                view.relay("text", text, Value::Null);
            }
            "tool_use" => self.tool(
                part["tool"].as_str().unwrap_or("tool"),
                &part["state"],
                partial,
                view,
            ),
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
                partial.is_over = part["reason"] == "stop";
                if part["reason"] == "tool-calls" {
                    // Words that lead up to a tool call are not the final reply, even if no reply follows.
                    report.message.clear();
                }
            }
            "error" => {
                let (name, data) = (
                    event["error"]["name"].as_str().unwrap_or("error"),
                    &event["error"]["data"],
                );
                let kind = match data["statusCode"].as_u64() {
                    _ if name == "ProviderAuthError" => Some("authentication_failed"),
                    Some(status) => ApiError::kind_of_status(status),
                    None => (data["isRetryable"] == true).then_some("server_error"),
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
}

impl Events {
    fn tool(&self, name: &str, state: &Value, partial: &mut PartialReport, view: &View) {
        const REFUSALS: [&str; 2] = [
            "The user rejected permission",
            "The user has specified a rule",
        ];
        view.relay(
            "tool",
            &words::tool_call(name, &state["input"]),
            json!({"name": name}),
        );
        let has_failed = state["metadata"]["exit"]
            .as_i64()
            .is_some_and(|code| code != 0);
        let error = state["error"]
            .as_str()
            .or(state["metadata"]["output"].as_str().filter(|_| has_failed));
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
                partial.deny(denial, view);
            }
            Some(error) => partial.tool_failed(&text::plain(error), view),
            None => {}
        }
    }
}
