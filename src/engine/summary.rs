//! summary.md: what a person reads on coming back.

use std::collections::BTreeSet;

use crate::engine::limits::spent;
use crate::engine::{Event, Loop, Time};
use crate::text::words::{count, one_line, span};

/// How every summary begins.
pub const HEADING: &str = "# Ralph loop";

pub fn markdown(state: &Loop, history: &[Event], now: Time) -> String {
    let files: BTreeSet<&String> = history.iter().flat_map(|event| &event.files).collect();
    let mut lines = vec![
        format!("{HEADING} {}: {}", state.id, state.status.label()),
        String::new(),
        format!("- **Task:** {}", literal(&one_line(&state.task(), 400))),
        format!("- **Outcome:** {}", literal(&state.reason)),
        format!("- **Reached:** {}", state.position()),
        format!("- **Spent:** {}", spent(state, now)),
        format!("- **As of:** {}", now.format("%Y-%m-%d %H:%M")),
    ];
    let mut section = |heading: &str, body: Vec<String>| {
        if !body.is_empty() {
            lines.extend([String::new(), format!("## {heading}"), String::new()]);
            lines.extend(body);
        }
    };
    let mut table: Vec<String> = history
        .iter()
        .map(|event| format!("| {} |", row(event).map(|cell| literal(&cell)).join(" | ")))
        .collect();
    if !table.is_empty() {
        table.splice(
            ..0,
            [
                format!("| {} |", COLUMNS.join(" | ")),
                "|---".repeat(COLUMNS.len()) + "|",
            ],
        );
    }
    let bullet = |text: &String| format!("- {}", literal(text));
    section("Iterations", table);
    section("Files changed", files.into_iter().map(bullet).collect());
    section(
        "Learnings",
        history
            .iter()
            .flat_map(|event| &event.learning)
            .map(bullet)
            .collect(),
    );
    section(
        "Errors in the last iteration",
        history
            .last()
            .iter()
            .flat_map(|it| &it.errors)
            .map(bullet)
            .collect(),
    );
    lines.join("\n") + "\n"
}

pub const COLUMNS: [&str; 6] = ["Iteration", "Time", "Files", "Tokens", "Verdict", "Why"];

/// An iteration's cells. A dash is a figure that is not known.
pub fn row(event: &Event) -> [String; COLUMNS.len()] {
    let or_dash = |figure: Option<String>| figure.unwrap_or_else(|| "-".to_owned());
    [
        event.iteration.to_string(),
        or_dash(event.duration_ms.map(|ms| span(ms / 1000))),
        or_dash(event.files_changed.map(|files| files.to_string())),
        or_dash(event.tokens.map(count)),
        or_dash(
            event
                .verdict
                .as_deref()
                .map(|verdict| one_line(verdict, 20)),
        ),
        one_line(&event.reason, 400) + if event.struggle { " (struggling)" } else { "" },
    ]
}

/// Someone else's text, so that Markdown shows it and does not obey it.
fn literal(text: &str) -> String {
    let escape = |c: char| {
        "\\`*[]<>|"
            .contains(c)
            .then_some('\\')
            .into_iter()
            .chain([c])
    };
    one_line(text, 1000).chars().flat_map(escape).collect()
}
