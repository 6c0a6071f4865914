//! The slow work that a verdict can wait for, and the answers that tell of it.

use std::collections::BTreeMap;

use crate::engine::commits::LeftOut;
use crate::engine::review::request::{ReviewRequest, Span};
use crate::engine::state::records::Size;

/// What `control` must do, and add to the facts, before the engine can decide.
#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    /// Find out which protected files have changed.
    ProtectedFiles,
    /// Run these commands, each of which is a story's check or one of the loop's.
    StoryChecks(Vec<String>),
    /// Run the loop's own checks, and compare its seal.
    Checks,
    /// Run a command that fails now on the files of an earlier checkpoint.
    WhenGood { command: String, checkpoint: String },
    /// Read this change, and find its shortcuts.
    Inspect(Span),
    /// Call the reviewer once.
    Review(ReviewRequest),
    /// Commit this finished work, where the loop commits, and take a checkpoint of it. The work is
    /// accepted only afterwards, so a kill or a failure can never leave a passed story uncommitted.
    Keep(Vec<Finished>),
    /// Save this story's unfinished work and, where the loop commits, take it out of the tree.
    Park(String),
}

/// The work for one commit.
#[derive(Clone, Debug, PartialEq)]
pub struct Finished {
    /// The story or the boxes. Other work has no keys.
    pub keys: Vec<String>,
    pub message: String,
    /// The stories whose marks are in the file, and must not be in this commit.
    pub other_marks: Vec<String>,
}

/// How a check that fails now does on the files with which it once passed.
#[derive(Clone, Debug, Default)]
pub struct WhenGood {
    /// False where that could not be found out.
    pub fails_too: bool,
    /// The commits that have come since, each as its short id and its subject.
    pub commits_since: Vec<String>,
}

/// What became of finished work.
#[derive(Clone, Debug, Default)]
pub struct Kept {
    /// One entry for each piece of work that was dealt with, with its commit if it got one.
    pub commits: Vec<Option<String>>,
    /// Why the next piece could not be committed.
    pub failure: Option<String>,
    pub checkpoint: Option<String>,
    pub size: Option<Size>,
    pub left_out: Vec<LeftOut>,
    /// The committed files that a person or a failed story may have changed too.
    pub shared: Vec<String>,
}

/// What became of a story's unfinished work.
#[derive(Clone, Debug, Default)]
pub struct Parked {
    /// `None` where the story had changed nothing.
    pub attempt_ref: Option<String>,
    pub has_restored: bool,
    /// The story's changes that are still in the files, each with its stamp.
    pub left_behind: BTreeMap<String, String>,
    /// Why the work could not be saved or taken out.
    pub failure: Option<String>,
}
