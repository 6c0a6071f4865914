//! What a loop has found out about each story. The report is written from these records alone, so
//! it stays true after the PRD and the files have moved on.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use crate::engine::Usage;
use crate::engine::state::opinion::Opinion;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Passed,
    #[default]
    Open,
    SetAside,
    Blocked,
    Skipped,
}

/// What a story's pass rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    /// The story's check failed before the work, and passed after.
    Proven,
    /// The check passes, but was not seen to fail, or ran no test.
    Checked,
    /// The agent's word alone.
    Claimed,
}

/// How much a piece of work changed. Lines are counted in text files only.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Size {
    pub files: u64,
    pub added: u64,
    pub removed: u64,
}

/// One story or box, over all the turns of a loop.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StoryRecord {
    /// The story's place in its file, from 0.
    pub position: usize,
    pub title: String,
    pub standing: Standing,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grade: Option<Grade>,
    /// Whether the story's check passed before its first turn. `None` where it was not run then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub was_green_before: Option<bool>,
    #[serde(skip_serializing_if = "Not::not")]
    pub ran_no_test: bool,
    /// Why the story was last sent back, without the check's output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    /// The loop's checks that the story's work has broken at some time.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub broke: Vec<String>,
    /// What the agent last said that it was blocked on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    /// A person's note or answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The story's commits, oldest first. A story that was reopened has several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<String>,
    /// The checkpoint of the files with which the story passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<Size>,
    /// The files that the story changed, and that its commit had to leave out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    /// The files in the story's commit that a person or a failed story may have changed too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shared: Vec<String>,
    /// The story whose turn it was when the agent marked this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_turn_of: Option<String>,
    /// The commit by which a person has dropped the story.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reverted_by: Option<String>,
    /// The ref that holds the story's last failed attempt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt_ref: Option<String>,
    /// The changes of that attempt that are still in the files.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_behind: Vec<String>,
    /// The shortcuts and the review of the story's last claim.
    #[serde(skip_serializing_if = "Opinion::is_empty")]
    pub opinion: Opinion,
    #[serde(skip_serializing_if = "Spent::is_nothing")]
    pub spent: Spent,
}

/// What the turns on one story have used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spent {
    pub turns: u32,
    pub worked_ms: u64,
    pub tokens: u64,
    pub cost_usd: f64,
}

impl Spent {
    pub fn add(&mut self, usage: Usage) {
        self.tokens = self.tokens.saturating_add(usage.tokens);
        self.cost_usd = usage.added_to(self.cost_usd);
    }

    fn is_nothing(&self) -> bool {
        *self == Self::default()
    }
}

impl StoryRecord {
    /// Whether the record says no more than that the story is open.
    pub fn is_blank(&self) -> bool {
        let blank = Self {
            position: self.position,
            title: self.title.clone(),
            ..Self::default()
        };
        *self == blank
    }
}

impl Standing {
    pub fn label(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Open => "open",
            Self::SetAside => "set aside",
            Self::Blocked => "blocked",
            Self::Skipped => "skipped",
        }
    }
}

impl Grade {
    pub const ALL: [Self; 3] = [Self::Proven, Self::Checked, Self::Claimed];

    pub fn label(self) -> &'static str {
        match self {
            Self::Proven => "proven",
            Self::Checked => "checked",
            Self::Claimed => "claimed",
        }
    }
}

impl std::fmt::Display for Size {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let plural = if self.files == 1 { "" } else { "s" };
        write!(
            out,
            "{} file{plural} +{} -{}",
            self.files, self.added, self.removed
        )
    }
}
