//! The lines of scripts and settings, which are read line by line and not as statements.

use crate::engine::shortcuts::paths;
use crate::engine::shortcuts::pattern::patterns;
use crate::text::path::file_name;

patterns! {
    /// The head of a table in TOML or INI.
    TABLE = r"^\[.*\]$";
    TARGET = r"^[\w./ -]+:(?:[^=]|$)";
}

#[derive(Clone)]
pub struct Line {
    /// Counted from 1.
    pub number: usize,
    pub indent: usize,
    /// The table of a settings file, the target of a Makefile, or the name of a package's script.
    pub section: String,
    /// Trimmed, and with the lines that a backslash joins to it.
    pub text: String,
}

/// The lines that are neither blank nor a comment.
pub fn read(path: &str, text: &str) -> Vec<Line> {
    let has_targets = has_targets(path);
    let mut lines: Vec<Line> = Vec::new();
    let mut section = "";
    for (number, raw) in (1..).zip(text.lines()) {
        let text = raw.trim();
        if text.is_empty() || text.starts_with('#') || text.starts_with("//") {
            continue;
        }
        if let Some(last) = lines.last_mut().filter(|it| it.text.ends_with('\\')) {
            last.text.pop();
            last.text.push_str(text);
            continue;
        }
        if has_targets && TARGET.is_in(raw) {
            section = raw.split([':', ' ']).next().unwrap_or_default();
        } else if !paths::is_script(path) && TABLE.is_in(raw) {
            section = text;
        }
        lines.push(Line {
            number,
            indent: raw.len() - raw.trim_start().len(),
            section: section.chars().take(80).collect(),
            text: text.to_owned(),
        });
    }
    lines
}

/// Whether the file is read by make or just.
pub fn has_targets(path: &str) -> bool {
    let name = file_name(path).to_lowercase();
    name.ends_with("makefile") || name == "justfile"
}

/// The scripts of a package.json, each as a line that holds only its command.
pub fn package_scripts(text: &str) -> Vec<Line> {
    /// No more scripts than this are read.
    const MOST_SCRIPTS: usize = 500;
    let package: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
    let start = text.find("\"scripts\"").unwrap_or(0);
    let script = |(name, command): (&String, &serde_json::Value)| {
        let at = start + text[start..].find(&format!("\"{name}\"")).unwrap_or(0);
        Some(Line {
            number: 1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..at]).count(),
            indent: 0,
            section: name.clone(),
            text: command.as_str()?.trim().to_owned(),
        })
    };
    let scripts = package["scripts"].as_object().into_iter().flatten();
    scripts.take(MOST_SCRIPTS).filter_map(script).collect()
}

/// The commands in a file: a package's scripts, or else all its lines.
pub fn commands(path: &str, text: &str) -> Vec<Line> {
    if file_name(path) == "package.json" {
        package_scripts(text)
    } else {
        read(path, text)
    }
}

/// A line that `commands` gave, as its file has it.
pub fn shown(path: &str, line: &Line) -> String {
    if file_name(path) == "package.json" {
        format!("\"{}\": \"{}\"", line.section, line.text)
    } else {
        line.text.clone()
    }
}
