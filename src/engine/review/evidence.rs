//! What `control` finds out for a second opinion.

use crate::engine::patch::FilePatch;
use crate::engine::shortcuts::Shortcut;
use crate::engine::state::opinion::ReviewedFiles;
use crate::engine::{ApiError, Usage};

/// A change, as it was read. This answers `Need::Inspect`.
#[derive(Clone, Debug, Default)]
pub struct Inspection {
    /// Why git could not give the change. There are then no shortcuts and no patches.
    pub unread: Option<String>,
    pub shortcuts: Vec<Shortcut>,

    // The rest is filled in only where the loop has a reviewer.
    pub files: ReviewedFiles,
    pub patches: Vec<FilePatch>,
    /// The change from the tree that a reviewer has seen before. `None` where there is no such
    /// tree.
    pub since_reviewed: Option<Vec<FilePatch>>,
    /// The files that the loop has changed and that no patch shows, such as those outside git.
    pub unshown: Vec<String>,
    /// The name and the text of each task that the agent has filed as done.
    pub tasks: Vec<(String, String)>,
    /// Where the reviewer will find a request's attachments.
    pub attachment_folder: String,
    /// The project's folder as a path from the top of the work tree, where the two differ.
    pub subfolder: Option<String>,
}

impl Inspection {
    /// Whether the work is known to be as a reviewer saw it. The span must have named that tree.
    pub fn is_same_as(&self, seen: &ReviewedFiles) -> bool {
        let is_same_tree = match &self.since_reviewed {
            Some(patches) => patches.is_empty(),
            None => self.files.tree.is_none() && seen.tree.is_none(),
        };
        is_same_tree && seen.outside_git.is_some() && seen.outside_git == self.files.outside_git
    }
}

/// What came of one call of the reviewer. This answers `Need::Review`.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub reply: Reply,
    pub usage: Usage,
}

#[derive(Clone, Debug)]
pub enum Reply {
    /// What the reviewer answered, which may be anything.
    Text(String),
    /// How the reviewer crashed, or why it was cut off.
    Failed(String),
    ApiError(ApiError),
    /// The reviewer changed these files, so its answer is void.
    ChangedFiles(Vec<String>),
    /// The reviewer was ended, because the loop was.
    Abandoned,
}
