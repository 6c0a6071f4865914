//! What differs from one run of the tests to the next, and what stands for it in a snapshot.

use regex::bytes::{Regex, RegexBuilder};
use regex::escape;

use crate::driver::{Project, RALPH};

/// Patterns and their replacements, applied in this order.
const VARYING: &[(&str, &str)] = &[
    (
        r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)",
        "[timestamp]",
    ),
    (r"\d{4}-\d\d-\d\d \d\d:\d\d", "[date and time]"),
    // The limits in the scenarios are 10 minutes or more, and stay as they are.
    (r"\b(\d+ min )?\d+ s\b|\b\d min\b", "[duration]"),
    // The history aligns its durations to the right.
    (r"(?m)^( +\d+) +\[duration\]", "$1   [duration]"),
    (
        r#"("(?:duration_ms|worked_ms|worked_seconds|pid)": ?)\d+"#,
        "$1[number]",
    ),
    (
        r#"("(?:birth|namespace)": )("[^"]*"|null)"#,
        "$1[of the process]",
    ),
    (r"\bprocess \d+", "process [pid]"),
    (r"\brun-\d+-[0-9a-f]+", "[run]"),
    (r"\b([0-9a-f]{64}|[0-9a-f]{16})\b", "[digest]"),
    (r"(/worktrees/my-café)-[0-9a-f]{6}", "$1-[digest]"),
    (r"Committed [0-9a-f]{7,}", "Committed [commit]"),
    (r"\b[0-9a-f]{40}\b", "[commit]"),
    (r"x{1000,}", "[a long row of x]"),
];

/// A transcript of the project, without what varies.
pub fn apply(project: &Project, transcript: &str) -> String {
    let mut text = transcript.as_bytes().to_vec();
    let mut replace = |pattern: &str, replacement: &str| {
        text = compile(pattern)
            .replace_all(&text, replacement.as_bytes())
            .into_owned();
    };
    // The binary's path is quoted only where the path needs quotes.
    for path in [dunce::canonicalize(RALPH).unwrap().to_str().unwrap(), RALPH] {
        replace(&format!("'{0}'|{0}", escape(path)), "[ralph]");
    }
    replace(
        &escape(project.root.parent().unwrap().to_str().unwrap()),
        "[scratch]",
    );
    for (pattern, replacement) in VARYING {
        replace(pattern, replacement);
    }
    for (number, id) in (1..).zip(loop_ids(transcript)) {
        replace(&format!(r"\b{id}\b"), &format!("[id {number}]"));
    }
    String::from_utf8(text).unwrap()
}

/// Insta's own filters would turn on the Unicode tables of `regex`, which the released binary lacks.
fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().unwrap()
}

/// The loops in the order of their first mention, so that a snapshot still tells one loop from another.
fn loop_ids(transcript: &str) -> Vec<&str> {
    let mention = compile(r#"(?:[Ll]oop |resume |id": ?")([0-9a-f]{6})\b"#);
    let mut ids = Vec::new();
    for id in mention
        .captures_iter(transcript.as_bytes())
        .map(|found| &transcript[found.get(1).unwrap().range()])
    {
        if !ids.contains(&id) {
            ids.push(id);
        }
    }
    ids
}
