//! Reading an `--allow` rule, which is written in Claude Code's syntax, for a CLI with another.

use std::path::PathBuf;

use crate::sys::platform;

/// What one `--allow` rule asks for.
#[derive(Debug, PartialEq)]
pub enum Grant<'a> {
    /// `Bash`.
    AnyCommand,
    /// `Bash(npm:*)` or `Bash(npm test)`. The text is the pattern in the brackets.
    Command(&'a str),
    /// `Edit(//srv/notes/**)`: everything in a folder outside the project.
    Folder(PathBuf),
    /// `Read`, `Edit` and the like, which a run allows in any case.
    ProjectFiles,
    WebFetch,
    WebSearch,
    /// `mcp__mail__send`, or `mcp__mail` for all of a server's tools.
    Mcp {
        server: &'a str,
        tool: Option<&'a str>,
    },
    /// Any other rule, which only the CLI itself may know.
    Other,
}

impl<'a> Grant<'a> {
    pub fn read(rule: &'a str) -> Self {
        if let Some((tool, pattern)) = rule.strip_suffix(')').and_then(|it| it.split_once('(')) {
            return match (tool, pattern.trim()) {
                ("Bash" | "PowerShell", "*") => Self::AnyCommand,
                ("Bash" | "PowerShell", "" | ":*") => Self::Other,
                ("Bash" | "PowerShell", pattern) => Self::Command(pattern),
                ("Edit" | "Write", path) => folder(path).map_or(Self::Other, Self::Folder),
                _ => Self::Other,
            };
        }
        if let Some(name) = rule.strip_prefix("mcp__") {
            let (server, tool) = name.split_once("__").unwrap_or((name, "*"));
            let tool = (tool != "*").then_some(tool);
            let is_plain = is_tool_name(server) && tool.is_none_or(is_tool_name);
            return if is_plain {
                Self::Mcp { server, tool }
            } else {
                Self::Other
            };
        }
        match rule {
            "Bash" | "PowerShell" => Self::AnyCommand,
            "Read" | "Grep" | "Glob" | "Edit" | "Write" => Self::ProjectFiles,
            "WebFetch" => Self::WebFetch,
            "WebSearch" => Self::WebSearch,
            _ => Self::Other,
        }
    }
}

pub fn is_tool_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    !name.is_empty() && name.chars().all(is_plain)
}

/// The folder that a pattern such as `//srv/notes/**` or `~/notes/**` covers in full.
fn folder(pattern: &str) -> Option<PathBuf> {
    let path = pattern.strip_suffix("/**")?;
    if path.contains(['*', '?', '[']) {
        return None;
    }
    if let Some(below_home) = path.strip_prefix("~/") {
        return Some(std::env::home_dir()?.join(below_home));
    }
    path.starts_with("//")
        .then(|| platform::path_from_bash(&path[1..]))
}

/// The folders that these rules open for writing.
pub fn folders(rules: &[String]) -> impl Iterator<Item = PathBuf> {
    rules.iter().filter_map(|rule| match Grant::read(rule) {
        Grant::Folder(folder) => Some(folder),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_is_read_only_where_its_meaning_is_certain() {
        let mcp = |tool| Grant::Mcp {
            server: "mail",
            tool,
        };
        for (rule, expected) in [
            ("Bash", Grant::AnyCommand),
            ("Bash(*)", Grant::AnyCommand),
            ("Bash(npm:*)", Grant::Command("npm:*")),
            ("Bash()", Grant::Other),
            ("Edit(//srv/notes/**)", Grant::Folder("/srv/notes".into())),
            ("Edit(//srv/*/a/**)", Grant::Other),
            ("Edit(src/**)", Grant::Other),
            ("Read(//srv/**)", Grant::Other),
            ("WebFetch(domain:example.com)", Grant::Other),
            ("mcp__mail", mcp(None)),
            ("mcp__mail__*", mcp(None)),
            ("mcp__mail__send", mcp(Some("send"))),
            ("mcp__mail.command=x", Grant::Other),
        ] {
            assert_eq!(Grant::read(rule), expected, "{rule}");
        }
    }
}
