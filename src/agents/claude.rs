//! Claude Code: `claude -p --output-format stream-json`.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::agents::listener::Adapter;
use crate::agents::{LaunchSpec, PartialReport, rules};
use crate::engine::{AgentFailure, ApiError, Denial, Time};
use crate::error::Result;
use crate::evidence::activity;
use crate::runner::view::View;
use crate::store::home;
use crate::sys::file;
use crate::sys::file::Survives;
use crate::text::words;

/// Writes a plugin that holds only the guard, so that a run has it whether or not Ralph's is installed.
pub fn write_guard() -> Result<PathBuf> {
    let binary = std::env::current_exe()?;
    let binary = binary.to_string_lossy();
    // Linux says so of a program that has been updated while it runs.
    let binary = binary.trim_end_matches(" (deleted)");
    let folder = std::path::absolute(home::data()?)?
        .join("guards")
        .join(words::digest(binary.as_bytes()));
    let hook = |event: &str| json!([{"hooks": [{"type": "command", "command": binary, "args": ["hook", event]}]}]);
    // The output shows that SessionStart ran, and so that hooks are on.
    let hooks = json!({"hooks": {"PreToolUse": hook("pre-tool-use"), "SessionStart": hook("session-start")}});
    for (name, content) in [
        (".claude-plugin/plugin.json", json!({"name": "ralph-guard"})),
        ("hooks/hooks.json", hooks),
    ] {
        let path = folder.join(name);
        fs_err::create_dir_all(path.parent().unwrap_or(&folder))?;
        file::write_json(&path, &content, Survives::Crash)?;
    }
    Ok(folder)
}

pub fn equip(command: &mut Command, spec: &LaunchSpec, guard: &Path) {
    command
        .args([
            "-p",
            "--output-format",
            "stream-json",
            "--verbose",
            "--plugin-dir",
        ])
        .arg(guard);
    // In a worktree of its own making, the agent's work would not be where the checks run.
    command.arg("--disallowedTools=EnterWorktree");
    if spec.agent.yolo {
        command.arg("--dangerously-skip-permissions");
    } else {
        let granted = rules::GRANTED
            .iter()
            .map(|start| format!("Bash({start}:*)"));
        let checks = spec
            .checks
            .iter()
            .flat_map(|check| rules::spellings(check))
            .map(|line| format!("Bash({line})"));
        command.arg("--allowedTools").args(granted.chain(checks));
        // As an argument of its own, a rule that starts with a dash would be read as a flag.
        command.args(
            spec.agent
                .allow
                .iter()
                .map(|rule| format!("--allowedTools={rule}")),
        );
        command.args(["--permission-mode", "acceptEdits"]);
    }
    for folder in &spec.further {
        command.arg(format!("--add-dir={}", folder.display()));
    }
    command.args(
        spec.budget_left
            .map(|left| format!("--max-budget-usd={:.6}", left.max(0.000_001))),
    );
}

#[derive(Default)]
pub struct Events {
    has_hooks: bool,
    /// The latest tool calls: each one's id, and how it would be described if it were denied.
    calls: VecDeque<Call>,
    /// The id of the latest reply, and the tokens counted for it.
    reply: (Value, u64),
    /// The tokens of the results so far. Background tasks lead to several.
    settled: u64,
    error: Option<String>,
    resets_at: Option<Time>,
}

struct Call {
    id: Value,
    inside: Denial,
    outside: Denial,
    /// Its refusal has been shown, or came from a hook.
    is_refused: bool,
}

impl Adapter for Events {
    fn read(&mut self, event: &Value, partial: &mut PartialReport, view: &View) {
        match (
            event["type"].as_str().unwrap_or_default(),
            event["subtype"].as_str().unwrap_or_default(),
        ) {
            ("system", "hook_response") => self.has_hooks = true,
            ("system", "init") if !std::mem::replace(&mut self.has_hooks, true) => {
                view.warn_once("Claude Code runs no hooks here (disableAllHooks, or --bare), so nothing guards Approved.");
            }
            ("system", "background_tasks_changed") => {
                partial.background = event["tasks"]
                    .as_array()
                    .is_some_and(|tasks| !tasks.is_empty());
            }
            ("system", "api_retry") => {
                let cause = words::one_line(event["error"].as_str().unwrap_or("an error"), 80);
                view.relay(
                    "note",
                    &format!("The API failed ({cause}), and Claude Code tries again."),
                    Value::Null,
                );
            }
            ("system", "permission_denied") => self.denied(event, partial, view),
            ("rate_limit_event", _) => {
                let info = &event["rate_limit_info"];
                let reset = info["resetsAt"]
                    .as_i64()
                    .filter(|_| info["status"] == "rejected");
                self.resets_at = reset
                    .and_then(|at| chrono::DateTime::from_timestamp(at, 0))
                    .map(Into::into);
            }
            ("assistant", _) => self.assistant(event, partial, view),
            ("user", _) => {
                // The conversation has gone on, so the last reply was not the final one. An empty reply has no event.
                if event["parent_tool_use_id"].is_null() {
                    partial.report.message.clear();
                }
                blocks(event).for_each(|block| self.tool_result(block, partial, view));
            }
            ("result", subtype) => self.result(event, subtype, partial, view),
            _ => {}
        }
    }
}

fn blocks(event: &Value) -> impl Iterator<Item = &Value> {
    event["message"]["content"].as_array().into_iter().flatten()
}

impl Events {
    fn assistant(&mut self, event: &Value, partial: &mut PartialReport, view: &View) {
        const MOST_CALLS: usize = 200;
        const LONGEST_MESSAGE: usize = 1 << 20;
        let (is_main, report) = (event["parent_tool_use_id"].is_null(), &mut partial.report);
        if is_main {
            let (id, used) = (
                &event["message"]["id"],
                activity::tokens(&event["message"]["usage"]),
            );
            if id.is_null() || *id != self.reply.0 || report.message.len() > LONGEST_MESSAGE {
                self.reply = (id.clone(), 0);
                report.message.clear();
            }
            report.usage.tokens = report
                .usage
                .tokens
                .saturating_add(used.saturating_sub(self.reply.1));
            self.reply.1 = self.reply.1.max(used);
            self.error = event["error"].as_str().map(str::to_owned);
            partial.is_over = false;
        }
        for block in blocks(event) {
            if let Some(text) = block["text"]
                .as_str()
                .filter(|_| is_main && self.error.is_none())
            {
                report.message.extend([
                    if report.message.is_empty() {
                        ""
                    } else {
                        "\n\n"
                    },
                    text,
                ]);
                view.relay("text", text, Value::Null);
            } else if let Some(tool) = block["name"].as_str() {
                let [inside, outside] =
                    [false, true].map(|it| rules::denial(tool, &block["input"], it));
                view.relay("tool", &inside.call, json!({"name": tool}));
                self.calls.push_back(Call {
                    id: block["id"].clone(),
                    inside,
                    outside,
                    is_refused: false,
                });
                self.calls
                    .drain(..self.calls.len().saturating_sub(MOST_CALLS));
            }
        }
    }

    fn call(&mut self, about: &Value) -> Option<&mut Call> {
        self.calls
            .iter_mut()
            .rfind(|call| !call.id.is_null() && call.id == about["tool_use_id"])
    }

    fn denied(&mut self, event: &Value, partial: &mut PartialReport, view: &View) {
        let Some(call) = self.call(event) else { return };
        call.is_refused = true;
        let denial = match event["decision_reason_type"].as_str() {
            Some("workingDir") => call.outside.clone(),
            Some("rule" | "safetyCheck") => Denial {
                flags: Vec::new(),
                ..call.inside.clone()
            },
            _ => call.inside.clone(),
        };
        partial.deny(denial, view);
    }

    fn tool_result(&mut self, block: &Value, partial: &mut PartialReport, view: &View) {
        let Some(error) = activity::error_in(block) else {
            return;
        };
        let by_hook = error.starts_with("PreToolUse:");
        let was_denied = self.call(block).is_some_and(|call| {
            let before = call.is_refused;
            call.is_refused |= by_hook;
            before
        });
        if !was_denied {
            partial.tool_failed(&error, view);
        }
    }

    /// Its subtype is `success` even for an API error.
    fn result(&mut self, event: &Value, subtype: &str, partial: &mut PartialReport, view: &View) {
        for refused in event["permission_denials"].as_array().into_iter().flatten() {
            if self.call(refused).is_none_or(|call| !call.is_refused) {
                let tool = refused["tool_name"].as_str().unwrap_or("a tool");
                partial.deny(rules::denial(tool, &refused["tool_input"], false), view);
            }
        }
        let report = &mut partial.report;
        self.settled = report.usage.tokens.max(
            self.settled
                .saturating_add(activity::tokens(&event["usage"])),
        );
        report.usage.tokens = self.settled;
        report.usage.cost = event["total_cost_usd"]
            .as_f64()
            .filter(|cost| *cost >= 0.0)
            .unwrap_or(report.usage.cost);
        (report.api_error, report.agent_failure, partial.is_over) = (None, None, true);
        let said = event["result"]
            .as_str()
            .or(event["errors"][0].as_str())
            .unwrap_or_default();
        if subtype.starts_with("error_max_") {
            report.message.clear();
            report.agent_failure = Some(AgentFailure::CutOff(words::one_line(
                if said.is_empty() { subtype } else { said },
                200,
            )));
        } else if event["is_error"] == true {
            let by_status = event["api_error_status"]
                .as_u64()
                .and_then(ApiError::kind_of_status);
            let kind = self
                .error
                .as_deref()
                .filter(|kind| *kind != "unknown")
                .or(by_status);
            let kind = kind.or(self.resets_at.map(|_| "rate_limit"));
            partial.fail(
                kind,
                if said.is_empty() { subtype } else { said },
                self.resets_at,
            );
        } else if !said.is_empty() && report.message.replace('\n', "") != said.replace('\n', "") {
            // The result runs the blocks of the last reply together, so it is only the fallback.
            said.clone_into(&mut report.message);
        }
    }
}
