//! Permission rules that all CLIs share: what a run allows by default, and which `--allow` flag
//! would permit a refused call.

use std::path::Path;

use serde_json::Value;

use crate::agents::LaunchSpec;
use crate::engine::Denial;
use crate::sys::platform;
use crate::text::{shell, words};

pub const POWERSHELL: &str = "PowerShell";
/// The commands that an agent needs to move files within the project, and to commit. The CLI or
/// its rules check the paths in these commands.
pub const GRANTED: [&str; 7] = [
    "mv",
    "cp",
    "git add",
    "git commit",
    "git mv",
    "git rm",
    "git restore --staged",
];
/// The common commands that Claude Code runs without asking when edits are accepted.
pub const HARMLESS: [&str; 22] = [
    "cd",
    "pwd",
    "ls",
    "cat",
    "head",
    "tail",
    "wc",
    "grep",
    "rg",
    "diff",
    "echo",
    "printf",
    "date",
    "test",
    "true",
    "mkdir",
    "touch",
    "rm",
    "git status",
    "git diff",
    "git log",
    "git show",
];

/// Adds to a builder's prompt what the agent may run, so that it wastes no calls on finding out.
/// `granted` holds the commands that are allowed by default, and `limits` says in which forms.
pub fn with_rights(prompt: String, spec: &LaunchSpec, granted: &[&str], limits: &str) -> String {
    let allow = &spec.agent.allow;
    if spec.review_schema.is_some() || spec.agent.yolo || allow.iter().any(|it| it == "Bash") {
        return prompt;
    }
    let mut rights = String::from(
        "Nobody is here to approve a command. You may run the loop's checks as they are written",
    );
    if !granted.is_empty() {
        rights = format!("{rights}, and inside the project: {}", granted.join(", "));
    }
    let mut sentences = vec![rights + ".", limits.to_owned()];
    if !allow.is_empty() {
        let rules = words::one_line(&allow.join(", "), 2000);
        sentences.push(format!("These rules allow more: {rules}."));
    }
    sentences.push("Any other command is denied, unless the user's own rules allow it.".into());
    format!("{prompt}\n\n{}", sentences.join(" "))
}

/// The lines to allow so that the agent can run a check: the whole check, and each command in the
/// check. A line that a rule cannot express is left out.
pub fn check_lines(check: &str) -> Vec<&str> {
    let mut all = vec![check];
    if !check.contains(['"', '\'', '`', '$', '\\', '{']) {
        all.extend(
            check
                .split(['|', ';', '\n'])
                .flat_map(|part| part.split("&&"))
                .map(str::trim),
        );
    }
    all.retain(|line| !line.is_empty() && !line.contains(['(', ')', '\n', '\\']));
    all.dedup();
    all
}

/// Describes a refused call, with the flags that would allow the call. `is_outside` says that the
/// call was refused for a path outside the project.
pub fn denial(tool: &str, input: &Value, is_outside: bool) -> Denial {
    let path = ["file_path", "filePath", "notebook_path", "path"]
        .iter()
        .find_map(|field| input[field].as_str());
    let rules: Vec<String> = match (input["command"].as_str(), path) {
        (Some(line), _) if tool.eq_ignore_ascii_case("bash") => {
            let commands = shell::read(line);
            commands
                .iter()
                .map(shell::Simple::call)
                .filter(|call| !is_granted(call))
                .filter_map(rule_for)
                .collect()
        }
        (Some(line), _) if tool == POWERSHELL => {
            let commands = shell::read(&line.replace('\\', "/"));
            let calls = commands.iter().map(shell::Simple::call);
            let rules = calls.filter(|call| !is_granted(call)).filter_map(rule_for);
            rules.filter_map(|rule| for_powershell(&rule)).collect()
        }
        (_, Some(path)) if is_outside => {
            let verb = if ["read", "grep", "glob"].contains(&tool.to_lowercase().as_str()) {
                "Read"
            } else {
                "Edit"
            };
            let folder = Path::new(path).parent().filter(|it| it.is_absolute());
            Vec::from_iter(folder.map(|it| {
                format!(
                    "{verb}(/{}/**)",
                    platform::path_in_bash(it).trim_end_matches('/')
                )
            }))
        }
        _ => vec![tool.to_owned()],
    };
    Denial {
        call: words::tool_call(tool, input),
        flags: flags(rules),
    }
}

/// The same rule for Claude Code's PowerShell tool, if the rule is about Bash.
pub fn for_powershell(rule: &str) -> Option<String> {
    let rest = rule.strip_prefix("Bash")?;
    (rest.is_empty() || rest.starts_with('(')).then(|| format!("{POWERSHELL}{rest}"))
}

/// The `--allow` flags for the first five rules.
pub fn flags(mut rules: Vec<String>) -> Vec<String> {
    rules.dedup();
    rules
        .iter()
        .take(5)
        .map(|rule| format!("--allow {}", shell::quote(&words::one_line(rule, 200))))
        .collect()
}

fn is_granted(call: &[String]) -> bool {
    GRANTED.iter().chain(&HARMLESS).any(|known| {
        let words: Vec<&str> = known.split(' ').collect();
        call.get(..words.len()).is_some_and(|start| start == words)
    })
}

/// The rule that allows one command.
pub fn rule_for(call: &[String]) -> Option<String> {
    let (program, rest) = call.split_first()?;
    // Allowing `git push` should not allow all of git.
    let verb = rest
        .first()
        .filter(|verb| !verb.is_empty() && verb.chars().all(|c| c.is_ascii_lowercase()));
    Some(format!(
        "Bash({program}{}:*)",
        verb.map(|verb| format!(" {verb}")).unwrap_or_default()
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_flag_names_only_the_commands_that_needed_one() {
        let line =
            json!({"command": "cd app && git add . && git push origin | tail -3; ./deploy.sh"});
        assert_eq!(
            denial("Bash", &line, false).flags,
            [
                "--allow 'Bash(git push:*)'",
                "--allow 'Bash(./deploy.sh:*)'"
            ]
        );
        assert_eq!(
            denial("mcp__mail__send", &json!({"to": "a"}), false).flags,
            ["--allow mcp__mail__send"]
        );
    }

    #[test]
    fn a_folder_outside_is_spelt_as_rules_take_it() {
        let path = if cfg!(windows) {
            r"C:\my notes\a.md"
        } else {
            "/c/my notes/a.md"
        };
        let flags = denial("Write", &json!({"file_path": path}), true).flags;
        assert_eq!(flags, ["--allow 'Edit(//c/my notes/**)'"]);
    }

    #[test]
    fn a_compound_check_is_allowed_part_by_part() {
        assert_eq!(
            check_lines("npm test && make lint"),
            ["npm test && make lint", "npm test", "make lint"]
        );
        assert_eq!(check_lines("grep 'a|b' x"), ["grep 'a|b' x"]);
    }
}
