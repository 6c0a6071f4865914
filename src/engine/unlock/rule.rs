//! The rules of `--needs-approval`, which are written as Claude Code's permission rules are.

use serde_json::Value;

use crate::engine::unlock::shell_line;
use crate::text::{shell, words};

/// The tools whose input is a command line.
pub const SHELL_TOOLS: [&str; 2] = ["Bash", "PowerShell"];
/// Claude Code's other tools that a rule can name. Any other name is more likely a mistake, and a
/// mistaken rule would guard nothing.
const BUILT_IN: [&str; 6] = [
    "WebFetch",
    "WebSearch",
    "Read",
    "Write",
    "Edit",
    "NotebookEdit",
];
pub const MCP: &str = "mcp__";

enum Rule {
    /// Every call of the tools whose names fit this pattern.
    Tool(String),
    /// Every line that holds a command which starts with these words.
    Command(Vec<String>),
}

/// Checks one value of the flag or the setting, and gives the rules in that value.
pub fn split(value: &str) -> Result<Vec<String>, String> {
    let mut depth = 0;
    let parts = value.split(|c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth <= 0 && (c == ',' || c.is_whitespace())
    });
    let rules: Vec<String> = parts
        .filter(|part| !part.is_empty())
        .map(str::to_owned)
        .collect();
    if rules.is_empty() {
        return Err("it names no tool".to_owned());
    }
    rules.iter().try_for_each(|rule| parse(rule).map(drop))?;
    Ok(rules)
}

/// Adds the rules of these values that `rules` lacks. A value that is no rule is passed over.
pub fn extend<'a>(rules: &mut Vec<String>, values: impl IntoIterator<Item = &'a String>) {
    for rule in values.into_iter().flat_map(|it| split(it)).flatten() {
        if !rules.contains(&rule) {
            rules.push(rule);
        }
    }
}

fn parse(rule: &str) -> Result<Rule, String> {
    let shown = words::one_line(rule, 80);
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-*".contains(c);
    let Some((tool, rest)) = rule.split_once('(') else {
        let is_mcp = rule
            .strip_prefix(MCP)
            .is_some_and(|name| !name.is_empty() && name.chars().all(is_plain));
        if is_mcp || SHELL_TOOLS.contains(&rule) || BUILT_IN.contains(&rule) {
            return Ok(Rule::Tool(rule.to_owned()));
        }
        return Err(format!(
            "\"{shown}\" is no tool; write an MCP tool as mcp__SERVER__TOOL, and a command as Bash(git push:*)"
        ));
    };
    let Some(pattern) = rest.strip_suffix(')') else {
        return Err(format!("\"{shown}\" does not end with its closing bracket"));
    };
    if !SHELL_TOOLS.contains(&tool) {
        return Err(format!(
            "in \"{shown}\", only Bash and PowerShell can have brackets; name any other tool alone"
        ));
    }
    let start = pattern.trim().trim_end_matches('*');
    match &shell::read(start.trim_end_matches(':'))[..] {
        [] if pattern.contains('*') => Ok(Rule::Tool(tool.to_owned())),
        [only] if !only.words.is_empty() => {
            let mut words = only.words.clone();
            // In `deploy*` the star belongs to the word.
            if !start.ends_with([':', ' ']) && pattern.trim().ends_with('*') {
                words.last_mut().into_iter().for_each(|it| it.push('*'));
            }
            Ok(Rule::Command(words))
        }
        _ => Err(format!(
            "\"{shown}\" must name one command; give each command a rule of its own"
        )),
    }
}

/// Whether the call needs an approval. A rule that cannot be read covers every call.
pub fn covers(rules: &[String], tool: &str, input: &Value) -> bool {
    rules.iter().any(|rule| match parse(rule) {
        Ok(Rule::Tool(pattern)) => {
            let (pattern, tool) = (pattern.to_lowercase(), tool.to_lowercase());
            let is_server = pattern
                .strip_prefix(MCP)
                .is_some_and(|name| !name.contains("__"));
            shell_line::fits(&pattern, &tool)
                || (is_server && shell_line::fits(&format!("{pattern}__*"), &tool))
        }
        // Other tools than Bash take a command too, such as Monitor or an MCP server's shell.
        Ok(Rule::Command(start)) => input["command"]
            .as_str()
            .is_some_and(|line| shell_line::holds(line, &start)),
        Err(_) => true,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_rule_names_a_tool_a_server_or_a_pattern() {
        for (rule, tool, is_covered) in [
            ("mcp__mail__send", "mcp__mail__send", true),
            ("mcp__mail__send", "mcp__mail__send_draft", false),
            ("mcp__Mail", "mcp__mail__send", true),
            ("mcp__mail", "mcp__mailbox__send", false),
            ("mcp__mail__*", "mcp__mail__list", true),
            ("mcp__*__send*", "mcp__slack__send_message", true),
            ("Bash(*)", "Bash", true),
            ("WebFetch", "WebSearch", false),
            ("no rule", "Read", true),
        ] {
            let covered = covers(&[rule.to_owned()], tool, &json!({}));
            assert_eq!(covered, is_covered, "{rule}: {tool}");
        }
    }

    #[test]
    fn a_command_is_written_in_any_of_the_forms_that_allow_takes() {
        for (rule, line, is_covered) in [
            ("Bash(git push:*)", "git push origin", true),
            ("Bash(git push *)", "git push", true),
            ("Bash(git push)", "git push -f", true),
            ("Bash(git push:*)", "git pushy", false),
            ("Bash(make deploy*)", "make deploy-eu", true),
            (
                "Bash(curl *stripe.com*)",
                "curl -d a https://api.stripe.com/v1",
                true,
            ),
            ("Bash(curl *stripe.com*)", "curl localhost", false),
        ] {
            let covered = covers(&[rule.to_owned()], "Bash", &json!({"command": line}));
            assert_eq!(covered, is_covered, "{rule}: {line}");
        }
    }

    #[test]
    fn a_value_that_would_guard_nothing_is_refused() {
        assert_eq!(
            split("mcp__a, Bash(git push:*) WebFetch").unwrap(),
            ["mcp__a", "Bash(git push:*)", "WebFetch"]
        );
        for (value, cause) in [
            (" ", "names no tool"),
            ("send_email", "is no tool"),
            ("git push", "is no tool"),
            ("mcp__", "is no tool"),
            ("Bash(git push", "closing bracket"),
            ("Bash()", "one command"),
            ("Bash(a && b)", "one command"),
            ("WebFetch(domain:a.com)", "only Bash"),
        ] {
            assert!(split(value).unwrap_err().contains(cause), "{value}");
        }
    }
}
