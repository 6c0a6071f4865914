//! What Gemini CLI may do in a run, as a file for its policy engine.
//!
//! The matching rule with the highest priority decides, so Ralph's grants have the lowest, below
//! the user's rules. A line must match a rule as a whole, and then each command in the line must
//! match one too. Gemini CLI does not look at a command's paths, so the patterns here do.
//!
//! The patterns are in RE2's syntax, and are matched against the call's arguments as JSON. There a
//! double quote is `\"`, a backslash is `\\`, and a bare `"` ends the line. Gemini CLI skips a
//! pattern that seems to repeat a repetition. So an optional group is written `(a|)`, a repeated
//! group has no quantifier in or before it, and brackets in a class are written by their codes.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::agents::grant::Grant;
use crate::agents::{LaunchSpec, grant, rules};
use crate::text::shell;

pub const SHELL: &str = "run_shell_command";
/// The message for a command that no rule allows.
pub const NOT_ALLOWED: &str = "This run does not allow a command in this line, or a path in it.";
/// The message for a line that only `--allow Bash` would allow.
pub const UNSAFE_PATH: &str =
    "This run allows no path that may lead out of the project, and no command on .git or .gemini.";

/// Leaving plan mode would switch a headless session to allowing everything.
const PLAN_MODE: [&str; 2] = ["enter_plan_mode", "exit_plan_mode"];
const EDIT_TOOLS: [&str; 2] = ["write_file", "replace"];
/// Commands whose arguments are free text, or paths that git keeps inside the repository.
const WITH_ANY_ARGUMENTS: [&str; 3] = ["git add", "git commit", "echo"];
/// `rg` can start any program, and `date` can set the clock.
const WITHHELD: [&str; 2] = ["rg", "date"];

const GRANT: u16 = 0;
const LIMIT: u16 = 1;
const ABOVE_LIMITS: u16 = 2;
const HIGHEST: u16 = 999;

const QUOTE: &str = r#"('|\\")"#;
const MAYBE_QUOTE: &str = r#"('|\\"|)"#;
/// For use in a class: the characters that a shell would expand, or that end a word or a command.
const SPECIAL: &str = r#"\x00-\x20'"\\$`;&|<\x28\x29\x7b\x7d"#;
/// How many bytes of a pattern the roots may take. A whole pattern may have 2,048.
const ROOM_FOR_ROOTS: usize = 1400;
/// A redirection that may lead out of the project. The one to `/dev/null` does not match.
const REDIRECTS_OUTSIDE: &str = concat!(
    r#"[^\x00]*>(\||&?[^\x00;&|]*(\.['"\\]*\.|[~$`{]|:[/\\])|"#,
    r#"&?([^\x00;&|]*( |\\t)|)['"\\]*/([^d]|d[^e]|de[^v]|dev[^/]|dev/[^n]))"#
);
/// Arguments with a `..` or a drive in a path, or with a path that is joined to a flag.
const LEADS_OUTSIDE: &str =
    r#"[^\x00;&|]*([ /='"]\.['"\\]*\.| ['"\\]*([A-Za-z]:/|-[^\x00 ]*(/|\.\.)))"#;
/// A path in git's or Gemini CLI's own folder, where a new file could make either run a command.
/// A wildcard in a hidden name may stand for those folders.
const OWN_FOLDERS: &str = r#"([^\x00]*[ /'">=\\]|)\.(?i:(git|gemini)[^\w.-]|[\w'"\\]*[*?\[])"#;

/// The commands that a run allows by default.
pub fn granted_commands() -> Vec<&'static str> {
    let all = rules::GRANTED.into_iter().chain(rules::HARMLESS);
    all.filter(|command| !WITHHELD.contains(command)).collect()
}

/// Whether an `--allow` rule can be the name of one of Gemini CLI's tools, such as `activate_skill`.
pub fn is_own_tool(rule: &str) -> bool {
    grant::is_tool_name(rule)
        && rule.starts_with(|c: char| c.is_ascii_lowercase())
        && !PLAN_MODE.contains(&rule)
}

/// Takes away every tool but those that read. A tool that is denied outright is not offered.
pub fn for_reviewer() -> String {
    let others = [
        SHELL,
        "web_fetch",
        "google_web_search",
        "invoke_agent",
        "activate_skill",
        "save_memory",
        "discovered_tool_*",
        "mcp_*",
    ];
    let tools = [&PLAN_MODE[..], &EDIT_TOOLS, &others].concat();
    as_toml(&[deny(HIGHEST, json!({"toolName": tools}))])
}

/// `further` holds the folders outside the project that the agent may work in.
pub fn for_builder(spec: &LaunchSpec, further: &[PathBuf]) -> String {
    let in_own_folders = |field: &str| format!(r#"\x00"{field}":"{OWN_FOLDERS}"#);
    let unsafe_call = |pattern: String| {
        let rule = json!({"toolName": SHELL, "argsPattern": pattern, "denyMessage": UNSAFE_PATH});
        deny(LIMIT, rule)
    };
    let mut all = vec![
        deny(HIGHEST, json!({"toolName": PLAN_MODE})),
        deny(
            LIMIT,
            json!({"toolName": EDIT_TOOLS, "argsPattern": in_own_folders("file_path")}),
        ),
        unsafe_call(format!(r#"\x00"command":"{REDIRECTS_OUTSIDE}"#)),
        unsafe_call(format!(
            r#"\x00"command":"(cd|{}){LEADS_OUTSIDE}"#,
            with_paths()
        )),
        unsafe_call(in_own_folders("dir_path")),
        // A commit's message may name those folders.
        unsafe_call(format!(
            r#"\x00"command":"((cd|cp|mv|mkdir|git mv) |[^\x00]*(>|--output)){OWN_FOLDERS}"#
        )),
    ];
    let roots: Vec<&Path> = [&spec.folder]
        .into_iter()
        .chain(further)
        .map(PathBuf::as_path)
        .collect();
    let defaults = default_patterns(&roots).into_iter();
    all.extend(defaults.map(|pattern| allow_command(GRANT, &pattern)));
    let checks = spec.checks.iter().flat_map(|check| check_patterns(check));
    all.extend(checks.map(|pattern| allow_in_full(&pattern)));
    all.extend(spec.agent.allow.iter().filter_map(|rule| translate(rule)));
    // Gemini CLI would deny the rest by itself, but in the same words as for a rule of the user's.
    all.push(deny(
        GRANT,
        json!({"toolName": SHELL, "commandRegex": ".", "denyMessage": NOT_ALLOWED}),
    ));
    as_toml(&all)
}

/// The granted commands that take paths, other than `cd`, as alternatives.
fn with_paths() -> String {
    let mut commands = granted_commands();
    commands.retain(|command| *command != "cd" && !WITH_ANY_ARGUMENTS.contains(command));
    commands.join("|")
}

fn default_patterns(roots: &[&Path]) -> [String; 4] {
    let rooted = rooted_start(roots);
    // Each word must start as a relative path or with a root. A quoted path with spaces counts as
    // several such words.
    let arguments = format!(
        r#"([^{SPECIAL}]|{QUOTE}|>&|> /dev/null| {MAYBE_QUOTE}[^{SPECIAL}/~]| {rooted})*"?\x00"#
    );
    [
        several_commands(),
        format!(r#"({})[ "]"#, WITH_ANY_ARGUMENTS.join("|")),
        // With no path, `cd` would go to the home folder.
        format!(
            r#"cd ({MAYBE_QUOTE}[^{SPECIAL}/~#>-]|{rooted})([^{SPECIAL}>]| [^{SPECIAL}>/~]|{QUOTE})*"?\x00"#
        ),
        format!(
            r#"({})("| {MAYBE_QUOTE}[^{SPECIAL}/~]| {rooted}){arguments}"#,
            with_paths()
        ),
    ]
}

/// Matches a line of several commands, which Gemini CLI then judges one by one. The first separator
/// must stand outside any quote or bracket, and may follow up to eight quoted words.
fn several_commands() -> String {
    let plain = r#"[^\x00'"\\$`;&|<\x28\x29\x7b\x7d\[#]*"#;
    let quoted = format!(r#"(>&|'[^\x00']*'|\\"[^\x00"\\$`]*\\"|){plain}"#).repeat(8);
    format!(r"{plain}{quoted}(&&|\|\||\||;|\\n) *[\w./]")
}

/// Matches the start of a word that is a path in one of the roots, or a root that ends the line.
fn rooted_start(roots: &[&Path]) -> String {
    let mut spelt: Vec<String> = Vec::new();
    for root in roots {
        let root = root.to_string_lossy();
        // Without its quote, a path with a space would be two paths.
        let quote = if root.contains(' ') {
            QUOTE
        } else {
            MAYBE_QUOTE
        };
        let pattern = format!("{quote}{}", literal(&root));
        // The roots stand twice in a pattern.
        if 2 * (spelt.join("|").len() + pattern.len()) <= ROOM_FOR_ROOTS {
            spelt.push(pattern);
        }
    }
    // No word starts with a NUL, so this alternative matches nothing if there is no other.
    spelt.push(r"\x00".to_owned());
    format!(r#"({})(/|{MAYBE_QUOTE}")"#, spelt.join("|"))
}

/// Patterns for a check, for each command in the check, and for the lines that it gives to a shell.
fn check_patterns(check: &str) -> Vec<String> {
    let mut patterns = vec![format!(r#"{}( 2>&1|)""#, literal(check.trim()))];
    for command in shell::read(check) {
        // The reader has dropped the quotes, which may also stand after the `=` in a word.
        let spelt = |word: &String| {
            let word = literal(word).replacen('=', &format!("={MAYBE_QUOTE}"), 1);
            format!("{MAYBE_QUOTE}{word}{MAYBE_QUOTE}")
        };
        let words: Vec<String> = command.words.iter().map(spelt).collect();
        if !words.is_empty() {
            patterns.push(format!(r#"{}( 2>&1|)""#, words.join(" +")));
        }
        if let [program, flag, line, ..] = command.call()
            && program.ends_with("sh")
            && flag.starts_with('-')
            && flag.ends_with('c')
        {
            patterns.extend(check_patterns(line));
        }
    }
    patterns
}

fn translate(rule: &str) -> Option<Value> {
    let tool = |fields: Value| Some(with(fields, "allow", GRANT));
    match Grant::read(rule) {
        Grant::AnyCommand => Some(allow_in_full(".")),
        Grant::Other if rule == SHELL => Some(allow_in_full(".")),
        Grant::Command(pattern) => {
            let prefix = pattern.strip_suffix(":*").or(pattern.strip_suffix(" *"));
            let (start, end) = prefix.map_or((pattern, r#"""#), |prefix| (prefix, r#"[ "]"#));
            let start = start
                .split('*')
                .map(literal)
                .collect::<Vec<_>>()
                .join(r"[^\x00]*");
            Some(allow_command(GRANT, &format!("{start}{end}")))
        }
        Grant::WebFetch => tool(json!({"toolName": "web_fetch"})),
        Grant::WebSearch => tool(json!({"toolName": "google_web_search"})),
        Grant::Mcp { server, tool: name } => {
            tool(json!({"mcpName": server, "toolName": name.unwrap_or("*")}))
        }
        Grant::Other if is_own_tool(rule) => tool(json!({"toolName": rule})),
        Grant::Other | Grant::Folder(_) | Grant::ProjectFiles => None,
    }
}

/// A pattern for exactly this text, as JSON spells the text.
fn literal(text: &str) -> String {
    let quoted = json!(text).to_string();
    let spelt = |c: char| match c {
        '(' | ')' | '*' | '+' | '?' | '{' => format!(r"\x{:x}", u32::from(c)),
        _ => regex::escape(c.encode_utf8(&mut [0; 4])),
    };
    quoted[1..quoted.len() - 1].chars().map(spelt).collect()
}

fn allow_command(priority: u16, pattern: &str) -> Value {
    let rule = json!({"toolName": SHELL, "commandRegex": pattern, "allowRedirection": true});
    with(rule, "allow", priority)
}

/// Allows a line wherever it redirects to. A command in a `$(…)` still needs a rule of its own.
fn allow_in_full(pattern: &str) -> Value {
    let mut rule = allow_command(ABOVE_LIMITS, pattern);
    rule["allowCommandSubstitution"] = true.into();
    rule
}

fn deny(priority: u16, rule: Value) -> Value {
    with(rule, "deny", priority)
}

fn with(mut rule: Value, decision: &str, priority: u16) -> Value {
    rule["decision"] = decision.into();
    rule["priority"] = priority.into();
    rule
}

/// TOML spells these values as JSON does, except that it has no bare DEL character.
fn as_toml(rules: &[Value]) -> String {
    let mut text = String::new();
    for rule in rules.iter().filter_map(Value::as_object) {
        text.push_str("[[rule]]\n");
        for (key, value) in rule {
            let _ = writeln!(text, "{key} = {value}");
        }
    }
    text.replace('\x7f', r"\u007F")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Agent;

    #[test]
    fn a_checks_text_cannot_add_a_rule_or_break_the_file() {
        let spec = |text: &str| LaunchSpec {
            checks: vec![format!("make '{text}'")],
            agent: Agent {
                allow: vec![format!("Bash(make {text}:*)")],
                ..Agent::default()
            },
            ..LaunchSpec::default()
        };
        let count = |text: &str| {
            let policy: toml::Table = toml::from_str(&for_builder(&spec(text), &[])).unwrap();
            policy["rule"].as_array().unwrap().len()
        };
        assert_eq!(count("\"\n[[rule]]\n\\ \x7f\0é"), count("all"));
    }
}
