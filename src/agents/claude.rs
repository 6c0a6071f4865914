//! Claude Code: `claude -p --output-format stream-json`.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::agents::cli::Launch;
use crate::agents::json_events::{EventReader, JsonEvents};
use crate::agents::partial_report::{LONGEST_MESSAGE, PartialReport};
use crate::agents::program::Program;
use crate::agents::{Activity, AgentCli, LaunchSpec, Observer, rules};
use crate::engine::api_error::ApiErrorKind;
use crate::engine::unlock::spelling;
use crate::engine::{AgentFailure, AgentKind, Denial, Time, guard};
use crate::error::{Error, Result};
use crate::evidence::activity;
use crate::store::home;
use crate::sys::file::Survives;
use crate::sys::{env, file, job};
use crate::text::words;

pub const PROGRAM: Program = Program {
    name: AgentKind::Claude.name(),
    title: "Claude Code",
    tested_version: "2.1.358",
    install_command: "npm install -g @anthropic-ai/claude-code",
    login_hint: "Run `claude auth login`, or set ANTHROPIC_API_KEY.",
};

const NO_HOOKS: &str = "Claude Code runs no hooks of Ralph's here (disableAllHooks, --bare, or a \
    managed setting such as allowManagedHooksOnly), so nothing guards Approved.";
const LIMITS: &str = "Give `mv` and `cp` no flags, give no wildcard to a command that changes \
    files, and use no `$(…)`.";
/// The guard plugin's file of hooks, which is also a valid file of settings.
const GUARD_HOOKS: &str = "hooks/hooks.json";
/// How many tool calls are remembered.
const MOST_CALLS: usize = 200;

#[derive(Default)]
pub struct Claude {
    /// The folder of the guard plugin, once the first turn has written the plugin.
    guard: Option<PathBuf>,
}

impl AgentCli for Claude {
    fn check_installed(&self, _: &Path) -> Result<()> {
        PROGRAM.find().map(drop)
    }

    fn has_only_reading_tools(&self) -> bool {
        true
    }

    fn notes(&self, spec: &LaunchSpec) -> Vec<&'static str> {
        Vec::from_iter(env::path("ANTHROPIC_API_KEY").map(|_| match spec.budget_left {
            Some(_) => "ANTHROPIC_API_KEY is set, so this run is billed to the API, and not to a subscription.",
            None => "ANTHROPIC_API_KEY is set, so this run is billed to the API, and not to a subscription. --max-cost sets a budget.",
        }))
    }

    fn is_logged_out(&self, folder: &Path) -> bool {
        let mut command = PROGRAM.command();
        command.args(["auth", "status"]).current_dir(folder);
        let Ok((_, printed)) = job::run(command, Duration::from_secs(10), 1 << 16, &mut || true)
        else {
            return false;
        };
        serde_json::from_slice::<Value>(&printed).is_ok_and(|status| status["loggedIn"] == false)
    }

    fn prepare(&mut self, spec: &LaunchSpec, _: &str) -> Result<Launch> {
        let mut command = PROGRAM.command();
        command.args(["-p", "--output-format", "stream-json", "--verbose"]);
        match (&spec.review_schema, &self.guard) {
            (Some(schema), _) => add_reviewer_flags(&mut command, schema),
            (None, Some(guard)) => add_builder_flags(&mut command, spec, guard),
            (None, None) => {
                add_builder_flags(&mut command, spec, self.guard.insert(write_guard()?));
            }
        }
        for folder in &spec.further {
            command.arg(format!("--add-dir={}", folder.display()));
        }
        command.args(
            spec.budget_left
                .map(|left| format!("--max-budget-usd={:.6}", left.max(0.000_001))),
        );
        spec.add_last_arguments(&mut command);
        Ok(Launch {
            command,
            reader: Box::new(JsonEvents::new(Events {
                is_reviewer: spec.review_schema.is_some(),
                needs_approval: spec.needs_approval.clone(),
                ..Events::default()
            })),
        })
    }

    fn prompt(&mut self, spec: &LaunchSpec, prompt: String) -> String {
        let granted = [&rules::GRANTED[..], &rules::HARMLESS].concat();
        rules::with_rights(prompt, spec, &granted, LIMITS)
    }
}

/// Writes a plugin that holds only Ralph's guard hook, and gives the plugin's folder. With this
/// plugin a run is guarded even if Ralph's full plugin is not installed.
fn write_guard() -> Result<PathBuf> {
    let binary = std::env::current_exe()?;
    let binary = binary.to_string_lossy();
    // Linux adds this suffix to the path of a program that was replaced while running.
    let binary = binary.trim_end_matches(" (deleted)");
    let folder = std::path::absolute(home::data()?)?
        .join("guards")
        .join(words::digest(binary.as_bytes()));
    let hook = |event: &str| {
        let handler = json!({"type": "command", "command": binary, "args": ["hook", event]});
        json!([{"hooks": [handler]}])
    };
    // Claude Code prints an event when a SessionStart hook runs, with the reply that proves the
    // guard to be on.
    let hooks = json!({"hooks": {
        "PreToolUse": hook("pre-tool-use"),
        "SessionStart": hook("session-start"),
    }});
    for (name, content) in [
        (".claude-plugin/plugin.json", json!({"name": "ralph-guard"})),
        (GUARD_HOOKS, hooks),
    ] {
        let path = folder.join(name);
        fs_err::create_dir_all(path.parent().unwrap_or(&folder))?;
        file::write_json(&path, &content, Survives::Crash)?;
    }
    Ok(folder)
}

/// A permission mode would not do, because the user's own rules hold in any mode. `--tools` takes
/// the other tools away, and `--safe-mode` turns off hooks, plugins, MCP servers and CLAUDE.md.
fn add_reviewer_flags(command: &mut Command, schema: &Value) {
    command.args([
        "--safe-mode",
        "--strict-mcp-config",
        "--tools=Read,Grep,Glob",
        "--no-session-persistence",
    ]);
    command.arg(format!("--json-schema={schema}"));
}

fn add_builder_flags(command: &mut Command, spec: &LaunchSpec, guard: &Path) {
    // Managed settings can forbid `--plugin-dir`, but only one `--settings` counts.
    let is_settings = |word: &String| word == "--settings" || word.starts_with("--settings=");
    if spec.agent.arguments.iter().any(is_settings) {
        command.arg("--plugin-dir").arg(guard);
    } else {
        command.arg("--settings").arg(guard.join(GUARD_HOOKS));
    }
    // If the agent made a worktree of its own, its work would not be where the checks run.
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
            .flat_map(|check| rules::check_lines(check))
            .map(|line| format!("Bash({line})"));
        let for_both_shells = |rule: String| [rules::for_powershell(&rule), Some(rule)];
        let defaults = granted.chain(checks).flat_map(for_both_shells).flatten();
        command.arg("--allowedTools").args(defaults);
        // Each rule is joined to the flag, because a separate argument that starts with a dash
        // would be read as another flag.
        let further = spec.agent.allow.iter().cloned().flat_map(for_both_shells);
        command.args(
            further
                .flatten()
                .map(|rule| format!("--allowedTools={rule}")),
        );
        command.args(["--permission-mode", "acceptEdits"]);
    }
}

/// Reads the events of one Claude Code process.
#[derive(Default)]
struct Events {
    /// The process runs with no hooks, and its answer is its structured output alone.
    is_reviewer: bool,
    needs_approval: Vec<String>,
    /// The guard has answered, or the warning that the guard is off has been given.
    has_checked_hooks: bool,
    /// The latest tool calls. A refusal names its call only by id.
    calls: VecDeque<Call>,
    /// The id of the latest reply. One reply can come as several events, which repeat its usage.
    reply_id: Value,
    /// The tokens that have been counted for the latest reply.
    reply_tokens: u64,
    /// The tokens of all the results so far. A turn with background tasks has several results.
    result_tokens: u64,
    /// The kind of error, if the latest reply was an error message.
    error: Option<ApiErrorKind>,
    /// When the usage limit ends, if the limit has been reached.
    resets_at: Option<Time>,
}

struct Call {
    id: Value,
    /// The denial to report if the tool or the command is refused.
    tool_denial: Denial,
    /// The denial to report if the call is refused for a path outside the project.
    path_denial: Denial,
    /// The call's refusal has been reported already, or came from a hook.
    is_refused: bool,
}

impl EventReader for Events {
    fn read(&mut self, event: &Value, partial: &mut PartialReport, observer: &dyn Observer) {
        let kind = event["type"].as_str().unwrap_or_default();
        let subtype = event["subtype"].as_str().unwrap_or_default();
        match (kind, subtype) {
            ("system", "hook_response") => {
                let reply = event["stdout"].as_str().unwrap_or_default();
                self.has_checked_hooks |= reply.contains(guard::IS_ON);
            }
            ("system", "init") if !self.is_reviewer => self.check_guard(event, partial, observer),
            ("system", "background_tasks_changed") => {
                partial.has_background_tasks = event["tasks"]
                    .as_array()
                    .is_some_and(|tasks| !tasks.is_empty());
            }
            ("system", "api_retry") => {
                let cause = words::one_line(event["error"].as_str().unwrap_or("an error"), 80);
                let note = format!("The API failed ({cause}), and Claude Code tries again.");
                observer.observe(Activity::CliNote(&note));
            }
            ("system", "permission_denied") => self.denied(event, partial, observer),
            ("rate_limit_event", _) => {
                self.resets_at = reset_time(&event["rate_limit_info"]);
            }
            ("assistant", _) => self.assistant(event, partial, observer),
            ("user", _) => {
                // The conversation has gone on, so the last reply was not the final reply. The text
                // is dropped now, because an empty final reply would come with no event.
                if event["parent_tool_use_id"].is_null() {
                    partial.report.message.clear();
                }
                for block in blocks(event) {
                    self.tool_result(block, partial, observer);
                }
            }
            ("result", _) => self.result(event, subtype, partial, observer),
            _ => {}
        }
    }
}

/// Whether a command was refused for its form or its paths, which no rule for the command lifts.
fn needs_whole_shell(denial: &Value) -> bool {
    let says = |field: &str, part: &str| denial[field].as_str().is_some_and(|it| it.contains(part));
    (denial["tool_name"] == "Bash" || denial["tool_name"] == rules::POWERSHELL)
        && (says("decision_reason", "be checked")
            || says("message", "outside the working director"))
}

fn reset_time(limit: &Value) -> Option<Time> {
    if limit["status"] != "rejected" {
        return None;
    }
    chrono::DateTime::from_timestamp(limit["resetsAt"].as_i64()?, 0).map(Into::into)
}

fn blocks(event: &Value) -> impl Iterator<Item = &Value> {
    event["message"]["content"].as_array().into_iter().flatten()
}

impl Events {
    /// Reads the event that comes before the first model call, and lists the agent's tools.
    fn check_guard(&mut self, init: &Value, partial: &mut PartialReport, observer: &dyn Observer) {
        let rules = &self.needs_approval;
        if !std::mem::replace(&mut self.has_checked_hooks, true) {
            observer.observe(Activity::Warning(NO_HOOKS));
            if !rules.is_empty() {
                partial.unguarded = Some(Error::refused(
                    "Claude Code runs no hooks here, and --needs-approval needs them",
                    "Turn hooks on, and resume the loop.",
                ));
                return;
            }
        }
        let list = |field: &str| init[field].as_array().into_iter().flatten();
        let tools: Vec<&str> = list("tools").filter_map(Value::as_str).collect();
        let starting = list("mcp_servers").filter(|it| it["status"] == "pending");
        let starting: Vec<&str> = starting.filter_map(|it| it["name"].as_str()).collect();
        let idle = spelling::idle(rules, &tools, &starting);
        let meant = |rule| Some((rule, spelling::meant_by(rule, rules, &tools)?));
        if let Some((rule, tool)) = idle.iter().map(|it| it.as_str()).find_map(meant) {
            let tool = words::one_line(tool, 120);
            partial.unguarded = Some(Error::refused(
                format!("--needs-approval {rule} fits no tool, and {tool} would need no approval"),
                format!(
                    "If you meant that tool, resume the loop with --needs-approval {tool}. If not, start a loop without the rule."
                ),
            ));
        } else if !idle.is_empty() {
            let warning = format!(
                "Claude Code has no tool that fits {}, so --needs-approval holds nothing back there. Its /mcp shows the names.",
                words::commands(&idle)
            );
            observer.observe(Activity::Warning(&warning));
        }
    }

    fn assistant(&mut self, event: &Value, partial: &mut PartialReport, observer: &dyn Observer) {
        // A subagent's tool calls are shown, but its text is not part of the reply.
        let is_main_agent = event["parent_tool_use_id"].is_null();
        if is_main_agent {
            self.count_reply(&event["message"], partial);
            self.error = event["error"].as_str().map(ApiErrorKind::from_name);
            partial.has_result = false;
        }
        for block in blocks(event) {
            if is_main_agent
                && self.error.is_none()
                && let Some(text) = block["text"].as_str()
            {
                partial.add_text(text, observer);
            } else if let Some(name) = block["name"].as_str() {
                self.tool_call(name, block, observer);
            }
        }
    }

    /// Adds the reply's tokens that are not yet counted. A new reply replaces the earlier text.
    fn count_reply(&mut self, reply: &Value, partial: &mut PartialReport) {
        let report = &mut partial.report;
        let id = &reply["id"];
        if id.is_null() || *id != self.reply_id || report.message.len() > LONGEST_MESSAGE {
            self.reply_id = id.clone();
            self.reply_tokens = 0;
            report.message.clear();
        }
        let tokens = activity::tokens(&reply["usage"]);
        let uncounted = tokens.saturating_sub(self.reply_tokens);
        report.usage.tokens = report.usage.tokens.saturating_add(uncounted);
        self.reply_tokens = self.reply_tokens.max(tokens);
    }

    fn tool_call(&mut self, name: &str, block: &Value, observer: &dyn Observer) {
        let call = Call {
            id: block["id"].clone(),
            tool_denial: rules::denial(name, &block["input"], false),
            path_denial: rules::denial(name, &block["input"], true),
            is_refused: false,
        };
        let summary = &call.tool_denial.call;
        observer.observe(Activity::ToolCall { name, summary });
        self.calls.push_back(call);
        if self.calls.len() > MOST_CALLS {
            self.calls.pop_front();
        }
    }

    /// The call that an event or a block refers to.
    fn call(&mut self, about: &Value) -> Option<&mut Call> {
        self.calls
            .iter_mut()
            .rfind(|call| !call.id.is_null() && call.id == about["tool_use_id"])
    }

    fn denied(&mut self, event: &Value, partial: &mut PartialReport, observer: &dyn Observer) {
        let Some(call) = self.call(event) else { return };
        call.is_refused = true;
        let denial = match event["decision_reason_type"].as_str() {
            Some("workingDir") => call.path_denial.clone(),
            Some("rule" | "safetyCheck") => Denial {
                flags: Vec::new(),
                ..call.tool_denial.clone()
            },
            _ if needs_whole_shell(event) => Denial {
                flags: rules::flags(vec![event["tool_name"].as_str().unwrap_or("Bash").into()]),
                ..call.tool_denial.clone()
            },
            _ => call.tool_denial.clone(),
        };
        partial.add_denial(denial, observer);
    }

    fn tool_result(&mut self, block: &Value, partial: &mut PartialReport, observer: &dyn Observer) {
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
            partial.add_tool_error(&error, observer);
        }
    }

    /// Reads the event that ends a turn. The subtype is `success` even after an API error.
    fn result(
        &mut self,
        event: &Value,
        subtype: &str,
        partial: &mut PartialReport,
        observer: &dyn Observer,
    ) {
        for refused in event["permission_denials"].as_array().into_iter().flatten() {
            if self.call(refused).is_none_or(|call| !call.is_refused) {
                let tool = refused["tool_name"].as_str().unwrap_or("a tool");
                partial.add_denial(rules::denial(tool, &refused["tool_input"], false), observer);
            }
        }
        partial.clear_failure();
        partial.has_result = true;
        let report = &mut partial.report;
        self.result_tokens = report.usage.tokens.max(
            self.result_tokens
                .saturating_add(activity::tokens(&event["usage"])),
        );
        report.usage.tokens = self.result_tokens;
        report.usage.cost = event["total_cost_usd"]
            .as_f64()
            .filter(|cost| *cost >= 0.0)
            .unwrap_or(report.usage.cost);
        let text = event["result"]
            .as_str()
            .or(event["errors"][0].as_str())
            .unwrap_or_default();
        let reason = if text.is_empty() { subtype } else { text };
        if subtype.starts_with("error_max_") {
            report.message.clear();
            report.agent_failure = Some(AgentFailure::CutOff(words::one_line(reason, 200)));
        } else if event["is_error"] == true {
            let by_status = event["api_error_status"]
                .as_u64()
                .and_then(ApiErrorKind::from_status);
            let kind = self
                .error
                .clone()
                .filter(|kind| *kind != ApiErrorKind::Unknown)
                .or(by_status);
            let kind = kind.or(self.resets_at.is_some().then_some(ApiErrorKind::RateLimit));
            partial.fail(kind, reason, self.resets_at);
        } else if self.is_reviewer {
            match &event["structured_output"] {
                Value::Null => {
                    let how = format!("it only talked: \"{}\"", words::one_line(text, 120));
                    report.agent_failure = Some(AgentFailure::Failed(how));
                }
                answer => report.message = answer.to_string(),
            }
        } else if !text.is_empty() && report.message.replace('\n', "") != text.replace('\n', "") {
            // The result joins the reply's blocks with no line breaks, so the result is used only
            // where its text differs from the blocks.
            text.clone_into(&mut report.message);
        }
    }
}
