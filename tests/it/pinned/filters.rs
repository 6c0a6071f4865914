//! What differs from one run of the tests to the next, and what stands for it in a snapshot.

use regex::{Regex, escape};

use crate::driver::{Project, RALPH};

/// Patterns and their replacements, applied in this order.
const VARYING: &[(&str, &str)] = &[
    (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", "[timestamp]"),
    (r"\d{4}-\d\d-\d\d \d\d:\d\d", "[date and time]"),
    // The limits in the scenarios are 10 minutes or more, and stay as they are.
    (r"\b(\d+ min )?\d+ s\b|\b\d min\b", "[duration]"),
    // The history aligns its durations to the right.
    (r"(?m)^( +\d+) +\[duration\]", "$1   [duration]"),
    (r#"("(?:duration_ms|worked_ms|worked_seconds|pid)": ?)\d+"#, "$1[number]"),
    (r#"("(?:birth|namespace)": )("[^"]*"|null)"#, "$1[of the process]"),
    (r"\bprocess \d+", "process [pid]"),
    (r"\brun-\d+-[0-9a-f]+", "[run]"),
    (r"\b([0-9a-f]{64}|[0-9a-f]{16})\b", "[digest]"),
    (r"(/worktrees/my-café)-[0-9a-f]{6}", "$1-[digest]"),
    (r"Committed [0-9a-f]{7,}", "Committed [commit]"),
    (r"\b[0-9a-f]{40}\b", "[commit]"),
    (r"x{1000,}", "[a long row of x]"),
];

/// The filters for a transcript of the project.
pub fn of(project: &Project, transcript: &str) -> insta::Settings {
    let mut settings = insta::Settings::new();
    // The binary's path is quoted only where the path needs quotes.
    for path in [dunce::canonicalize(RALPH).unwrap().to_str().unwrap(), RALPH] {
        settings.add_filter(&format!("'{0}'|{0}", escape(path)), "[ralph]");
    }
    settings.add_filter(&escape(project.root.parent().unwrap().to_str().unwrap()), "[scratch]");
    for (pattern, replacement) in VARYING {
        settings.add_filter(pattern, *replacement);
    }
    for (number, id) in (1..).zip(loop_ids(transcript)) {
        settings.add_filter(&format!(r"\b{id}\b"), format!("[id {number}]"));
    }
    settings
}

/// The loops in the order of their first mention, so that a snapshot still tells one loop from another.
fn loop_ids(transcript: &str) -> Vec<&str> {
    let mention = Regex::new(r#"(?:[Ll]oop |resume |id": ?")([0-9a-f]{6})\b"#).unwrap();
    let mut ids = Vec::new();
    for id in mention.captures_iter(transcript).map(|found| found.get(1).unwrap().as_str()) {
        if !ids.contains(&id) {
            ids.push(id);
        }
    }
    ids
}
