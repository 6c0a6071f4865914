//! `ralph doctor`: looks for anything on this machine that would keep a loop from working. It
//! changes nothing.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::agents::CLAUDE;
use crate::args::FolderArg;
use crate::cli::claude::{Claude, PLUGIN};
use crate::cli::health::Finding;
use crate::cli::{agents, health};
use crate::engine::AgentKind;
use crate::loops::Caller;
use crate::sys::{env, file, process};
use crate::text::words;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const TESTED_HOST: &str = CLAUDE.tested_version;

/// Returns the report, and whether it found no problems.
pub fn run(caller: &Caller, folder: &FolderArg) -> (String, bool) {
    let (project, of_project) = health::examine(caller, folder);
    let this = std::env::current_exe().unwrap_or_default();
    let mut findings = vec![Finding::fine(
        "Binary",
        format!("{VERSION}, {}", this.display()),
    )];
    let needed = agents::in_settings(&caller.find_project(folder.ralph_dir.as_deref()));
    match Claude::find().and_then(|claude| Ok((claude.version()?, claude.list(&[])?))) {
        Ok((version, plugins)) => {
            findings.extend([host(&version), plugin(&plugins)]);
            findings.extend(plugins.iter().filter_map(rival_plugin));
        }
        Err(_) if !needed.contains(&AgentKind::Claude) && CLAUDE.find().is_err() => {
            let text = "It is not installed, so loops run with `ralph run` alone.";
            findings.push(Finding::fine("Claude Code", text));
        }
        Err(error) => findings.push(Finding::error("Claude Code", &error)),
    }
    findings.extend(agents::examine(&needed, &project));
    let user =
        env::path("CLAUDE_CONFIG_DIR").or_else(|| Some(std::env::home_dir()?.join(".claude")));
    let mut folders: Vec<PathBuf> = [Some(project.join(".claude")), user]
        .into_iter()
        .flatten()
        .collect();
    folders.dedup();
    findings.extend(folders.iter().flat_map(|folder| settings(folder)));
    findings.extend(of_project);
    let problems = findings
        .iter()
        .filter(|finding| finding.fix.is_some())
        .count();
    let describe = |Finding { topic, text, fix }: &Finding| match fix {
        Some(fix) => format!("FIX  {topic:<12} {text}\n{:18}-> {fix}", ""),
        None => format!("ok   {topic:<12} {text}"),
    };
    let verdict = match problems {
        0 => "All is well.".to_owned(),
        _ => format!("{} to fix.", words::counted(problems, "thing")),
    };
    (
        format!(
            "{}\n\n{verdict}",
            findings.iter().map(describe).collect::<Vec<_>>().join("\n")
        ),
        problems == 0,
    )
}

fn host(version: &str) -> Finding {
    if agents::is_older(version, TESTED_HOST) {
        let text = format!("{version} is older than {TESTED_HOST}, which Ralph is tested with.");
        return Finding::problem("Claude Code", text, "claude update");
    }
    Finding::fine("Claude Code", version)
}

fn plugin(plugins: &[Value]) -> Finding {
    let Some(entry) = plugins.iter().find(|entry| entry["id"] == PLUGIN) else {
        return Finding::problem("Plugin", "It is not installed.", "ralph install");
    };
    let version = words::one_line(entry["version"].as_str().unwrap_or("unknown"), 40);
    if entry["enabled"] == false {
        return Finding::problem(
            "Plugin",
            "It is turned off.",
            format!("claude plugin enable {PLUGIN}"),
        );
    }
    if let Some(error) = entry["errors"][0].as_str() {
        return Finding::problem(
            "Plugin",
            format!(
                "Claude Code cannot load it: {}",
                words::one_line(error, 200)
            ),
            "Add its marketplace again if the folder has moved, or run: ralph install",
        );
    }
    match binary_version(entry) {
        None => Finding::problem(
            "Plugin",
            format!("{version} has no binary that runs."),
            "ralph install",
        ),
        Some(binary) if binary != VERSION || version != VERSION => {
            let text = format!("It is {version} with binary {binary}, and this is {VERSION}.");
            Finding::problem("Plugin", text, "ralph install")
        }
        Some(_) => Finding::fine("Plugin", version),
    }
}

/// The version of the binary that the plugin's hooks reach.
fn binary_version(entry: &Value) -> Option<String> {
    let cached = Path::new(entry["installPath"].as_str()?);
    let root = entry["readFromFolder"].as_str().map_or(cached, Path::new);
    let mut command = Command::new(which::which(root.join("bin/ralph")).ok()?);
    command.arg("--version").env("CLAUDE_PLUGIN_ROOT", root);
    if let Some(plugins) = cached
        .ancestors()
        .find(|folder| folder.ends_with("plugins"))
    {
        command.env(
            "CLAUDE_PLUGIN_DATA",
            plugins.join("data").join(PLUGIN.replace('@', "-")),
        );
    }
    let output = process::capture(&mut command, b"")
        .ok()
        .filter(|output| output.status.success())?;
    Some(words::one_line(
        String::from_utf8_lossy(&output.stdout).strip_prefix("ralph ")?,
        40,
    ))
}

fn rival_plugin(entry: &Value) -> Option<Finding> {
    let id = words::one_line(entry["id"].as_str()?, 120);
    let is_ralph = id.split('@').next()?.to_lowercase().contains("ralph");
    (is_ralph && id != PLUGIN && entry["enabled"] != false).then(|| {
        let text =
            format!("The plugin {id} is on too, and may take /ralph-loop or run a second loop.");
        Finding::problem("Rival", text, format!("claude plugin disable {id}"))
    })
}

/// Finds the settings, hooks and commands in a `.claude` folder that would conflict with Ralph.
fn settings(folder: &Path) -> Vec<Finding> {
    let mut findings = Vec::new();
    for path in ["settings.json", "settings.local.json"].map(|name| folder.join(name)) {
        let settings = file::read_json::<Value>(&path)
            .ok()
            .flatten()
            .unwrap_or_default();
        let shown = path.display();
        if settings["disableAllHooks"] == true {
            findings.push(Finding::problem(
                "Hooks",
                format!("{shown} turns all hooks off."),
                "Remove disableAllHooks from it.",
            ));
        }
        let groups = settings["hooks"]["Stop"].as_array().into_iter().flatten();
        let mut commands = groups
            .filter_map(|group| group["hooks"].as_array())
            .flatten()
            .filter_map(|it| it["command"].as_str());
        if let Some(command) = commands.find(|command| command.to_lowercase().contains("ralph")) {
            let text = format!(
                "{shown} has a Stop hook {}, which may run a second loop.",
                words::commands(&[command])
            );
            findings.push(Finding::problem("Rival", text, "Remove that hook."));
        }
    }
    for path in ["commands/ralph-loop.md", "skills/ralph-loop"].map(|name| folder.join(name)) {
        if path.exists() {
            let text = format!("{} takes the name /ralph-loop.", path.display());
            findings.push(Finding::problem(
                "Rival",
                text,
                "Rename or remove it, or type /ralph:ralph-loop.",
            ));
        }
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_compared_by_number() {
        assert_eq!(
            ["2.1.99", "2.1.358", "2.10.0"].map(|it| host(it).fix.is_some()),
            [true, false, false]
        );
    }
}
