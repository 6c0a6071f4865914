//! Codex: `codex exec --json`.
//!
//! Codex has no list of allowed commands that a flag could add to. Every command runs in its
//! sandbox, so a run's rights are the folders that the sandbox may write in.

mod events;
mod rollout;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use self::events::Events;
use crate::agents::cli::Launch;
use crate::agents::grant::Grant;
use crate::agents::json_events::JsonEvents;
use crate::agents::program::Program;
use crate::agents::{AgentCli, LaunchSpec, grant};
use crate::engine::AgentKind;
use crate::error::{Error, Result};
use crate::git;
use crate::sys::{env, file, job};

pub const PROGRAM: Program = Program {
    name: AgentKind::Codex.name(),
    title: "Codex",
    tested_version: "0.177.3",
    install_command: "npm install -g @openai/codex",
    login_hint: "Run `codex login`, or set CODEX_API_KEY.",
};

/// The features that run something outside the sandbox, or give the model more tools.
const OFF_FOR_REVIEWS: [&str; 7] = [
    "hooks",
    "plugins",
    "apps",
    "multi_agent",
    "browser_use",
    "computer_use",
    "image_generation",
];
const SANDBOX_NOTE: &str = "Codex may run any command inside its sandbox, which has no network \
    unless your settings or --allow WebFetch open it.";
const COMMAND_HINT: &str = "Codex runs every command already, inside its sandbox. --allow WebFetch \
    opens the network, and --allow 'Edit(//FOLDER/**)' opens a folder. To run one command outside \
    the sandbox, give it a prefix_rule in ~/.codex/rules/.";
const RULE_HINT: &str =
    "Codex takes WebFetch, WebSearch, 'Edit(//FOLDER/**)', mcp__SERVER and mcp__SERVER__TOOL.";
const BUILDER_RIGHTS: &str = "Nobody is here to approve a command, so stay inside the sandbox, and \
    do not ask to leave it. You can commit there. Remove files with `rm` or `rm -r`, without `-f`.";
const REVIEWER_RIGHTS: &str = "Open and search files with commands that only read, such as `cat` \
    and `grep`. Run nothing else.";

pub struct Codex;

impl AgentCli for Codex {
    fn check_installed(&self, _: &Path) -> Result<()> {
        PROGRAM.find().map(drop)
    }

    fn check_rule(&self, rule: &str, folder: &Path) -> Result<()> {
        let hint = match Grant::read(rule) {
            Grant::AnyCommand | Grant::Command(_) => COMMAND_HINT,
            Grant::Other => RULE_HINT,
            Grant::Mcp { server, .. } if !mcp_servers(folder)?.iter().any(|it| it == server) => {
                "Its config.toml has no such MCP server. `codex mcp list` shows the names."
            }
            _ => return Ok(()),
        };
        Err(PROGRAM.cannot_allow(rule, hint))
    }

    fn notes(&self, spec: &LaunchSpec) -> Vec<&'static str> {
        Vec::from_iter((!spec.agent.yolo).then_some(SANDBOX_NOTE))
    }

    /// Codex says "Not logged in" even where a key in the environment or another provider serves.
    fn is_logged_out(&self, folder: &Path) -> bool {
        let config = std::fs::read_to_string(home().join("config.toml")).ok();
        if env::path("CODEX_API_KEY").is_some()
            || config.is_some_and(|config| config.contains("model_provider"))
        {
            return false;
        }
        let mut command = PROGRAM.command();
        command.args(["login", "status"]).current_dir(folder);
        job::run(command, Duration::from_secs(10), 1 << 16, &mut || true)
            .is_ok_and(|(_, printed)| String::from_utf8_lossy(&printed).contains("Not logged in"))
    }

    fn prepare(&mut self, spec: &LaunchSpec, _: &str) -> Result<Launch> {
        let mut command = PROGRAM.command();
        command.args(["exec", "--json", "--skip-git-repo-check", "-"]);
        let mut writable = vec![spec.folder.clone()];
        if spec.review_schema.is_some() {
            add_reviewer_flags(&mut command, spec)?;
        } else if spec.agent.yolo {
            command.arg("--dangerously-bypass-approvals-and-sandbox");
        } else {
            let further = further_folders(spec);
            add_builder_flags(&mut command, spec, &further)?;
            writable.extend(further);
        }
        spec.add_last_arguments(&mut command);
        Ok(Launch {
            command,
            reader: Box::new(JsonEvents::new(Events::new(home(), writable))),
        })
    }

    fn prompt(&mut self, spec: &LaunchSpec, prompt: String) -> String {
        match (&spec.review_schema, spec.agent.yolo) {
            (Some(_), _) => format!("{prompt}\n\n{REVIEWER_RIGHTS}"),
            (None, false) => format!("{prompt}\n\n{BUILDER_RIGHTS}"),
            (None, true) => prompt,
        }
    }
}

/// The folder with Codex's settings and records.
fn home() -> PathBuf {
    env::path("CODEX_HOME")
        .unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".codex"))
}

/// The sandbox keeps git's folders read-only unless each is named, and a commit writes to them.
fn further_folders(spec: &LaunchSpec) -> Vec<PathBuf> {
    let mut folders = spec.further.clone();
    folders.extend(grant::folders(&spec.agent.allow));
    if let Some(root) = git::root(&spec.folder) {
        // A worktree has a folder of its own, and shares the one with the objects and the branches.
        folders.extend(git::trees::shared_folder(root));
        folders.extend(git::own_folder(root).map(|own| file::resolve(&own)));
    }
    folders
}

fn add_builder_flags(command: &mut Command, spec: &LaunchSpec, further: &[PathBuf]) -> Result<()> {
    // Codex refuses the flag if it comes twice.
    let chooses_sandbox = |word: &String| word.starts_with("-s") || word.starts_with("--sandbox");
    if !spec.agent.arguments.iter().any(chooses_sandbox) {
        command.arg("--sandbox=workspace-write");
    }
    for folder in further {
        command.arg("--add-dir").arg(folder);
    }
    let grants: Vec<Grant> = spec.agent.allow.iter().map(|it| Grant::read(it)).collect();
    let servers = if grants.iter().any(|it| matches!(it, Grant::Mcp { .. })) {
        mcp_servers(&spec.folder)?
    } else {
        Vec::new()
    };
    for grant in grants {
        let setting = match grant {
            Grant::WebFetch => "sandbox_workspace_write.network_access=true".to_owned(),
            Grant::WebSearch => r#"web_search="live""#.to_owned(),
            // A setting for a server that does not exist would keep Codex from starting.
            Grant::Mcp { server, tool } if servers.iter().any(|it| it == server) => match tool {
                Some(tool) => {
                    format!(r#"mcp_servers.{server}.tools.{tool}.approval_mode="approve""#)
                }
                None => format!(r#"mcp_servers.{server}.default_tools_approval_mode="approve""#),
            },
            _ => continue,
        };
        command.arg(format!("--config={setting}"));
    }
    Ok(())
}

/// Codex reads files through its shell, so a reviewer keeps the shell, in the read-only sandbox.
/// The user's rules, approvals, hooks and MCP servers would each lead out of that sandbox. No
/// `--output-schema` is given, because the API takes only a schema with no optional field.
fn add_reviewer_flags(command: &mut Command, spec: &LaunchSpec) -> Result<()> {
    command.args([
        "--sandbox=read-only",
        "--ignore-rules",
        "--ephemeral",
        r#"--config=approval_policy="never""#,
        r#"--config=web_search="disabled""#,
        "--config=notify=[]",
        "--config=project_doc_max_bytes=0",
    ]);
    command.args(OFF_FOR_REVIEWS.map(|feature| format!("--disable={feature}")));
    let turned_off: Vec<String> = mcp_servers(&spec.folder)?
        .iter()
        .map(|name| format!("{}={{enabled=false}}", json!(name)))
        .collect();
    if !turned_off.is_empty() {
        command.arg(format!("--config=mcp_servers={{{}}}", turned_off.join(",")));
    }
    Ok(())
}

/// The names of the MCP servers in the user's and the project's settings.
fn mcp_servers(folder: &Path) -> Result<Vec<String>> {
    let mut command = PROGRAM.command();
    command
        .args(["--disable=plugins", "mcp", "list", "--json"])
        .current_dir(folder);
    let (_, printed) = job::run(command, Duration::from_secs(60), 4 << 20, &mut || true)?;
    // Warnings may stand before and after the list.
    let printed = format!("\n{}", String::from_utf8_lossy(&printed));
    let servers = printed.rmatch_indices("\n[").find_map(|(start, _)| {
        let mut values = serde_json::Deserializer::from_str(&printed[start..]).into_iter();
        values.next()?.ok()
    });
    let servers: Vec<Value> = servers.ok_or_else(|| {
        Error::refused(
            "`codex mcp list --json` failed, so your MCP servers are unknown",
            "Run that command to see why.",
        )
    })?;
    let names = servers.iter().filter_map(|it| it["name"].as_str());
    Ok(names.map(str::to_owned).collect())
}
