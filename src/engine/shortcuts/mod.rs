//! Finds the changes that can make checks pass without the work being done.

mod shortcut;

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::bytes::Regex;

pub use self::shortcut::{Shortcut, ShortcutKind};
use crate::engine::patch::FileVersions;

/// What a new line means.
const NEW_LINES: [(ShortcutKind, &str); 3] = [
    (
        ShortcutKind::TestSkipped,
        r"^\s*(?:(?:it|test|describe)\.(?:skip|only)\(|@pytest\.mark\.skip\b|#\[ignore)",
    ),
    (ShortcutKind::CheckChanged, r#"^\s*"test": *"(?:echo|true)"#),
    (
        ShortcutKind::StubLeft,
        r"^\s*(?:todo!\(|raise NotImplementedError)",
    ),
];

/// Whether a change to this file can hold a shortcut. `checks` are the loop's check commands.
pub fn is_read(path: &str, checks: &[&str]) -> bool {
    let ending = path.rsplit('.').next().unwrap_or_default();
    ["py", "js", "ts", "rs", "json"].contains(&ending) || is_check(path, checks)
}

fn is_check(path: &str, checks: &[&str]) -> bool {
    let runs = |check: &&str| check.trim_start_matches("sh ").trim_start_matches("./") == path;
    checks.iter().any(runs)
}

pub fn find(files: &[FileVersions], checks: &[&str]) -> Vec<Shortcut> {
    static RULES: LazyLock<[(ShortcutKind, Regex); 3]> = LazyLock::new(|| {
        let compile = |it| Regex::new(&format!("(?-u){it}")).expect("the patterns are valid");
        NEW_LINES.map(|(kind, pattern)| (kind, compile(pattern)))
    });
    let mut found = Vec::new();
    for file in files {
        let old: HashSet<&str> = file.old.lines().map(str::trim).collect();
        let is_changed_check = is_check(&file.old_path, checks) && !old.is_empty();
        for (number, line) in (1..).zip(file.new.lines()) {
            let rule = RULES.iter().find(|it| it.1.is_match(line.as_bytes()));
            let kind = rule.map(|it| it.0);
            if let Some(kind) = kind.or(is_changed_check.then_some(ShortcutKind::CheckChanged))
                && !old.contains(line.trim())
            {
                found.push(Shortcut::new(kind, &file.path, number, line));
            }
        }
    }
    found
}
