//! What a second look at claimed work has found: its shortcuts, and the reviewer's verdict.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use crate::engine::lenient::is_zero;
use crate::engine::shortcuts::Shortcut;

/// The last look at one story, at a group of boxes, or at the loop's work as a whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Opinion {
    /// The checkpoint from which a story's change is read until the story passes. A story that is
    /// sent back would otherwise get a newer checkpoint, with its first attempt already in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    /// `None` where the change has not been read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shortcuts: Option<Vec<Shortcut>>,
    /// Why the change could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unread: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<Review>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReviewVerdict {
    Accepted,
    #[default]
    Refused,
    /// The reviewer needs a person's answer.
    Question,
}

/// The reviewer's last valid answer, and Ralph's verdict on that answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Review {
    pub verdict: ReviewVerdict,
    /// How many answers the reviewer has given on this work.
    pub rounds: u32,
    /// The criteria that the reviewer answered, in order.
    pub criteria: Vec<CriterionAnswer>,
    /// The findings that are open. Those that block come first.
    pub findings: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    pub files: ReviewedFiles,
    /// A digest of all else that the verdict depends on: the criteria, a person's notes, and the
    /// reviewer.
    pub terms: String,
    /// What all the rounds have used.
    pub tokens: u64,
    pub cost_usd: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CriterionAnswer {
    /// From 1.
    pub number: usize,
    pub text: String,
    pub met: bool,
    pub evidence: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Finding {
    pub number: usize,
    pub blocking: bool,
    pub text: String,
    pub file: Option<String>,
    pub line: Option<u64>,
}

/// The files as a reviewer saw them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReviewedFiles {
    /// The id of a git tree. `None` where git could not give one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tree: Option<String>,
    /// A digest of the files that no tree holds. `None` where those could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outside_git: Option<String>,
}

/// What Ralph notes about the second look at a loop as a whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReviewNotes {
    /// Who reviews, for people to read. The contract decides what is run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviewer: Option<String>,
    #[serde(skip_serializing_if = "Not::not")]
    pub is_strict: bool,
    #[serde(skip_serializing_if = "Opinion::is_empty")]
    pub opinion: Opinion,
    /// The commit from which the loop's change is read, in a worktree that the session entered
    /// after the start. That worktree never had the files of the start's checkpoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entered_at: Option<String>,
    /// How often the reviewer has refused the loop's claim since a person last resumed the loop.
    #[serde(skip_serializing_if = "is_zero")]
    pub refusals: u32,
    /// How often in a row the reviewer's API has failed.
    #[serde(skip_serializing_if = "is_zero")]
    pub api_failures: u32,
    /// The claim that the last turn made, while that claim waits for its review.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_claim: Option<String>,
    /// The last verdict paused the loop, because the reviewer gave no valid answer on a story.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_at_fault: bool,
    /// The latest context that a person has added, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub context: Vec<String>,
    /// The files with which the reviewer last accepted a story or a box.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_accepted: Option<ReviewedFiles>,
}

impl Opinion {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn is_accepted(&self) -> bool {
        self.review
            .as_ref()
            .is_some_and(|review| review.verdict == ReviewVerdict::Accepted)
    }
}

impl Review {
    pub fn unmet(&self) -> impl Iterator<Item = &CriterionAnswer> {
        self.criteria.iter().filter(|criterion| !criterion.met)
    }

    pub fn blocking(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.blocking)
    }

    /// The findings that do not block.
    pub fn remarks(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| !finding.blocking)
    }
}

impl ReviewNotes {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
