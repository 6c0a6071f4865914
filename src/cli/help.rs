//! `ralph --help`: the commands in groups, by what a person wants to do, with examples.
//!
//! A command's description stays with its definition in `cli/mod.rs`.

use std::fmt::Write;

use clap::Command;
use clap::builder::StyledStr;

/// The one entry that is typed in Claude Code, and not in a terminal.
pub const SLASH_COMMAND: &str = "/ralph-loop";
const SLASH_COMMAND_ABOUT: &str = "Type this in Claude Code, to keep that session at one task";

const TEMPLATE: &str =
    "{about-with-newline}\n{usage-heading} {usage}\n\n{before-help}Options:\n{options}{after-help}";

const CHOICE: &str = "\
Which way to start a loop?
- To stay in a Claude Code session and watch it work, type /ralph-loop there.
- To walk away from one task or from a PRD, use `ralph run`.
- If you have a goal but no list of steps yet, use `ralph plan` and then `ralph build`.
- If tasks keep arriving as files in a folder, use `ralph watch`.";

const CLOSING: &str = "\
`ralph help COMMAND` or `ralph COMMAND --help` shows a command's flags and more examples.
If you are new here, try `ralph demo`.";

pub struct Entry {
    pub name: &'static str,
    /// The command's own help shows all of these.
    pub examples: &'static [&'static str],
    /// Whether the overview shows the first example.
    is_featured: bool,
}

const fn featured(name: &'static str, examples: &'static [&'static str]) -> Entry {
    Entry {
        name,
        examples,
        is_featured: true,
    }
}

const fn plain(name: &'static str, examples: &'static [&'static str]) -> Entry {
    Entry {
        name,
        examples,
        is_featured: false,
    }
}

const GROUPS: [(&str, &[Entry]); 6] = [
    ("Start a loop", STARTING),
    ("Prepare the work", PREPARING),
    ("See how it is going", LOOKING),
    ("Steer a loop", STEERING),
    ("Check and merge the result", FINISHING),
    ("Set Ralph up", SETTING_UP),
];

const STARTING: &[Entry] = &[
    featured(
        SLASH_COMMAND,
        &[r#"/ralph-loop "Handle empty input" --verify "npm test""#],
    ),
    featured(
        "run",
        &[
            r#"ralph run "Fix the build" --verify "npm test""#,
            r#"ralph run --commit --review --verify "npm test""#,
            r#"ralph run --jobs 4 --verify "npm test" --setup "npm ci""#,
            "ralph run --resume",
        ],
    ),
    featured("build", &[r#"ralph build --commit --verify "npm test""#]),
    featured(
        "watch",
        &[
            "ralph watch --needs-approval mcp__gmail__send_email",
            "ralph watch --once",
        ],
    ),
    plain(
        "start",
        &[r#"ralph start "Handle empty input" --verify "npm test""#],
    ),
];

const PREPARING: &[Entry] = &[
    featured(
        "prd",
        &["ralph prd convert docs/prd-export.md", "ralph prd show"],
    ),
    featured("plan", &[r#"ralph plan --goal "Export orders as CSV""#]),
    plain("init", &["ralph init --vault"]),
    plain("trust", &[]),
];

const LOOKING: &[Entry] = &[
    featured("status", &["ralph status", "ralph status --json"]),
    plain("follow", &[]),
    plain("history", &[]),
    plain("serve", &[]),
];

const STEERING: &[Entry] = &[
    plain("pause", &[]),
    featured("resume", &["ralph resume --max-iterations 20"]),
    plain("cancel", &["ralph cancel --all"]),
    featured(
        "context",
        &[r#"ralph context "Use the existing CSV writer""#],
    ),
    featured(
        "story",
        &[
            r#"ralph story redo US-003 "Prices are in euros""#,
            "ralph story skip US-004",
        ],
    ),
    plain("approve", &["ralph approve SEND_invoice.md"]),
    plain(
        "reject",
        &[r#"ralph reject SEND_invoice.md --note "The sum is wrong""#],
    ),
];

const FINISHING: &[Entry] = &[
    featured("report", &["ralph report", "ralph report --json"]),
    featured("shortcuts", &["ralph shortcuts main"]),
    plain("pr", &[]),
    plain(
        "land",
        &[r#"ralph land origin/us-001 origin/us-002 --verify "npm test""#],
    ),
    plain("collect", &[]),
    plain("clean", &[]),
];

const SETTING_UP: &[Entry] = &[
    plain("demo", &["ralph demo", "ralph demo --vault"]),
    plain("install", &[]),
    plain("link", &["ralph link", "ralph link ~/bin"]),
    plain("doctor", &[]),
    plain("completions", &[]),
    plain("uninstall", &[]),
    plain("hook", &[]),
];

pub fn entries() -> impl Iterator<Item = &'static Entry> {
    GROUPS.iter().flat_map(|(_, entries)| *entries)
}

/// Replaces the list of commands with the groups, and adds the examples to each command's help.
pub fn arrange(ralph: Command) -> Command {
    let overview = overview(&ralph);
    ralph
        .help_template(TEMPLATE)
        .before_help(overview)
        .after_help(CLOSING)
        .mut_subcommands(with_examples)
}

fn overview(ralph: &Command) -> StyledStr {
    let styles = ralph.get_styles();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let width = entries().map(|it| it.name.len()).max().unwrap_or_default();
    let mut text = format!("{CHOICE}\n");
    for (heading, entries) in GROUPS {
        let _ = writeln!(text, "\n{header}{heading}:{header:#}");
        for entry in entries {
            let about = match ralph.find_subcommand(entry.name) {
                Some(command) => command.get_about().cloned().unwrap_or_default(),
                None if entry.name == SLASH_COMMAND => SLASH_COMMAND_ABOUT.into(),
                // This build was made without the command's feature.
                None => continue,
            };
            let _ = writeln!(text, "  {literal}{:width$}{literal:#}  {about}", entry.name);
            if entry.is_featured {
                let _ = writeln!(text, "  {:width$}    Example: {}", "", entry.examples[0]);
            }
        }
    }
    text.trim_end().to_owned().into()
}

fn with_examples(command: Command) -> Command {
    let entry = entries().find(|entry| entry.name == command.get_name());
    let Some(entry) = entry.filter(|entry| !entry.examples.is_empty()) else {
        return command;
    };
    let header = command.get_styles().get_header();
    let mut text = format!(
        "{header}Examples:{header:#}\n  {}",
        entry.examples.join("\n  ")
    );
    if let Some(notes) = command.get_after_help() {
        text = format!("{text}\n\n{notes}");
    }
    command.after_help(text)
}
