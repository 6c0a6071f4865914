//! summary.md: what a person reads on coming back.

use std::collections::BTreeSet;

use crate::engine::limits::spent;
use crate::engine::report::{Point, Report};
use crate::engine::{Event, Loop, Time, report};
use crate::text::words::{count, one_line, span};

/// How every summary begins.
pub const HEADING: &str = "# Ralph loop";

/// The loop's outcome and its report, which open summary.md and are a pull request's body.
fn report(state: &Loop, now: Time) -> String {
    let report = Report::of(state);
    let mut lines = vec![
        format!("{HEADING} {}: {}", state.id, state.status.label()),
        String::new(),
        format!("- **Task:** {}", literal(&one_line(&state.task(), 400))),
        format!("- **Outcome:** {}", literal(&state.reason)),
    ];
    if !report.tally.is_empty() {
        lines.push(format!("- **Evidence:** {}", report.tally));
    }
    lines.extend(
        state
            .runtime
            .branch
            .size
            .map(|size| format!("- **Changed:** {size}")),
    );
    lines.extend([
        format!("- **Reached:** {}", state.position()),
        format!("- **Spent:** {}", spent(state, now)),
        format!("- **As of:** {}", now.format("%Y-%m-%d %H:%M")),
    ]);
    let point = |point: &Point| {
        let commands = point
            .commands
            .iter()
            .map(|command| format!("\n  - {}", code(command)));
        format!("- {}{}", literal(&point.text), commands.collect::<String>())
    };
    let rows = report
        .stories
        .iter()
        .map(|(key, record)| report::row(key, record));
    lines.extend(section(
        "Needs you",
        report.needs_person.iter().map(point).collect(),
    ));
    lines.extend(section(
        "Doubtful",
        report.doubts.iter().map(point).collect(),
    ));
    lines.extend(section(
        "The reviewer's notes",
        report.remarks.iter().map(point).collect(),
    ));
    lines.extend(section("Stories", table(report::COLUMNS, rows)));
    lines.join("\n") + "\n"
}

/// The report as a pull request's body. GitHub takes at most 65,536 characters. It would also
/// notify whoever a title calls @name, and close an issue for "fixes #1", so an invisible joiner
/// follows those signs.
pub fn for_pull_request(state: &Loop, now: Time) -> String {
    const LONGEST: usize = 60_000;
    let mut body = String::new();
    for line in report(state, now).lines() {
        if body.len() + line.len() > LONGEST {
            return body + "\nThe rest is too long to show here. `ralph report` has all of it.\n";
        }
        // Headings and commands are Ralph's own.
        if line.starts_with('#') || line.starts_with("  - `") {
            body += line;
        } else {
            body += &line.replace('@', "@\u{2060}").replace('#', "#\u{2060}");
        }
        body.push('\n');
    }
    body
}

fn section(heading: &str, body: Vec<String>) -> Vec<String> {
    if body.is_empty() {
        return body;
    }
    [
        vec![String::new(), format!("## {heading}"), String::new()],
        body,
    ]
    .concat()
}

fn table<const N: usize>(
    columns: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Vec<String> {
    let rows: Vec<String> = rows
        .map(|row| format!("| {} |", row.map(|cell| literal(&cell)).join(" | ")))
        .collect();
    if rows.is_empty() {
        return rows;
    }
    [
        vec![
            format!("| {} |", columns.join(" | ")),
            "|---".repeat(N) + "|",
        ],
        rows,
    ]
    .concat()
}

pub fn markdown(state: &Loop, history: &[Event], now: Time) -> String {
    let files: BTreeSet<&String> = history.iter().flat_map(|event| &event.files).collect();
    let bullet = |text: &String| format!("- {}", literal(text));
    let learnings = history.iter().flat_map(|event| &event.learning);
    let errors = history.last().into_iter().flat_map(|event| &event.errors);
    let has_own_branch = state.worktree().is_some() || state.runtime.branch.left.is_some();
    let merging =
        has_own_branch.then(|| format!("`ralph report {}` gives the commands.", state.id));
    let sections = [
        section("Merging", Vec::from_iter(merging)),
        section("Iterations", table(COLUMNS, history.iter().map(row))),
        section("Files changed", files.into_iter().map(bullet).collect()),
        section("Learnings", learnings.map(bullet).collect()),
        section("Errors in the last iteration", errors.map(bullet).collect()),
    ];
    let lines = sections
        .into_iter()
        .flatten()
        .flat_map(|line| [line, "\n".to_owned()]);
    report(state, now) + &lines.collect::<String>()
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
    let characters: Vec<char> = one_line(text, 1000).chars().collect();
    let mut escaped = String::new();
    for (at, &character) in characters.iter().enumerate() {
        let before = &characters[..at];
        let is_markup = match character {
            '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '|' | '~' => true,
            '&' => characters.get(at + 1).is_some_and(|next| *next != ' '),
            // An underscore inside a word starts no emphasis.
            '_' => !before.last().is_some_and(|it| it.is_alphanumeric()),
            // At the start of a list item, these would open a heading or another list.
            '#' | '-' | '+' => at == 0 && characters.len() > 1,
            '.' | ')' => at > 0 && before.iter().all(char::is_ascii_digit),
            _ => false,
        };
        if is_markup {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// A code span that nothing in `text` can close.
fn code(text: &str) -> String {
    let text = one_line(text, 1000);
    match text.split(|c| c != '`').map(str::len).max().unwrap_or(0) {
        0 => format!("`{text}`"),
        longest => format!("{0} {text} {0}", "`".repeat(longest + 1)),
    }
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;

    #[test]
    fn foreign_text_reads_back_as_itself() {
        for text in [
            "# a",
            "- b",
            "1. c",
            "_d_ e_f_g *h*",
            "<img src=x> &amp; ~~i~~",
            "[j](k) `l` | \\",
            "$(m)",
        ] {
            for markdown in [literal(text), code(text)] {
                let mut shown = String::new();
                for event in
                    Parser::new_ext(&format!("- {markdown}"), Options::ENABLE_STRIKETHROUGH).skip(2)
                {
                    match event {
                        Event::Text(part) | Event::Code(part) => shown += &part,
                        Event::End(_) | Event::Start(Tag::Paragraph) => {}
                        other => panic!("{markdown} has {other:?}"),
                    }
                }
                assert_eq!(shown, text);
            }
        }
    }
}
