//! Stories and checklists: reading them as people write them, and judging them. Nothing here does
//! I/O.

mod bounds;
pub mod checklist;
pub mod document;
mod fence;
pub mod json;
mod lint;
pub mod lookalike;
pub mod markdown;
pub mod parsed;
mod position;
pub mod skip;
pub mod together;

use serde::{Deserialize, Serialize};

pub use self::parsed::Prd;

pub const MOST_STORIES: usize = 10_000;
/// An id is copied for each story that depends on the id, so a longer word is not read as an id.
const LONGEST_ID: usize = 200;
/// Each problem repeats its story's key, so a story gets at most this many problems of one kind.
const MOST_ALIKE: usize = 20;

/// One piece of work in a PRD, in the same form whichever format the file has.
///
/// Stories are stored in contracts and in state.json, so the field names are part of those formats.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Story {
    /// Empty if the file gives no id.
    pub id: String,
    pub title: String,
    pub description: String,
    pub criteria: Vec<Criterion>,
    /// A lower priority comes first. Stories without a priority come last.
    pub priority: Option<f64>,
    pub passes: bool,
    pub notes: String,
    /// The keys of other stories.
    pub depends_on: Vec<String>,
    /// Names for what only one story at a time may work on, such as a lockfile or a database.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exclusive: Vec<String>,
    pub verify: Vec<String>,
    pub line: usize,
    /// The text that marks the story as passed in its file, such as `"passes": true`.
    pub mark: String,
    /// The word, such as "cancelled", by which its file says that the story is not to be built.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub test_strategy: String,
    /// How to build the story, and its subtasks. Like the notes, the details change as the work
    /// goes on, so they are not stored.
    #[serde(skip)]
    pub details: String,
    /// The story's Task Master tag, if the file has tasks under other tags too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Criterion {
    pub text: String,
    pub line: usize,
}

impl Story {
    /// Identifies the story while the file is edited: the id, or else the title.
    pub fn key(&self) -> &str {
        if self.id.is_empty() {
            &self.title
        } else {
            &self.id
        }
    }

    /// Whether the story is still to be built.
    pub fn is_open(&self) -> bool {
        !self.passes && self.skipped.is_none()
    }

    fn rank(&self) -> f64 {
        self.priority.unwrap_or(f64::INFINITY)
    }

    /// "US-001: Title".
    pub fn heading(&self) -> String {
        if self.id.is_empty() || self.title.is_empty() {
            self.key().to_owned()
        } else {
            format!("{}: {}", self.id, self.title)
        }
    }
}

/// An error or a warning about a PRD, with its position in the file.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Problem {
    pub severity: Severity,
    pub line: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub story: Option<String>,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// No loop can run on the file.
    Error,
    Warning,
}

impl Problem {
    pub fn error(line: usize, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            line,
            column: None,
            story: None,
            message: message.into(),
        }
    }

    fn warning(line: usize, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Warning,
            ..Self::error(line, message)
        }
    }

    fn about(self, story: &Story) -> Self {
        Self {
            story: Some(story.key().to_owned()),
            ..self
        }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let column = self
            .column
            .map(|column| format!(", column {column}"))
            .unwrap_or_default();
        write!(out, "line {}{column}: {}", self.line, self.message)
    }
}

/// The story to work on next: the `open` story with the best priority that has no `unmet`
/// dependency.
pub fn next<'a>(
    open: impl IntoIterator<Item = &'a Story>,
    unmet: impl Fn(&str) -> bool,
) -> Option<&'a Story> {
    let ready = open
        .into_iter()
        .filter(|story| !story.depends_on.iter().any(|key| unmet(key)));
    ready.min_by(|a, b| a.rank().total_cmp(&b.rank()))
}

/// A priority as a number, from `2`, `P1-High` or `must`.
fn rank(text: &str) -> Option<f64> {
    const WORDS: [(&[&str], f64); 4] = [
        (&["critical", "urgent", "blocker", "highest"], 0.0),
        (&["high", "must"], 1.0),
        (&["med", "normal", "should"], 2.0),
        (&["low", "could", "nice"], 3.0),
    ];
    let text = text.trim().to_lowercase();
    let number = text
        .trim_start_matches('p')
        .split(|c: char| !c.is_ascii_digit())
        .next()?;
    let word = || {
        WORDS
            .iter()
            .find(|(words, _)| words.iter().any(|word| text.starts_with(word)))
            .map(|(_, rank)| *rank)
    };
    text.parse()
        .or_else(|_| number.parse())
        .ok()
        .filter(|rank: &f64| rank.is_finite())
        .or_else(word)
}

/// Whether a status says that the work is done.
fn is_done(status: &str) -> bool {
    ["done", "complete", "completed", "passed", "true"]
        .contains(&status.trim().to_lowercase().as_str())
}

/// Whether an id names a spec-kit task, such as `T001` or `T012a`. A range such as `T001-T005` does
/// not.
fn is_task_id(id: &str) -> bool {
    let number = id
        .strip_prefix('T')
        .unwrap_or_default()
        .trim_start_matches('-');
    number.bytes().take_while(u8::is_ascii_digit).count() >= 3 && !number.contains("-T")
}
