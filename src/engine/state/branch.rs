//! What Ralph notes about a loop's git branch and work tree.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;

use serde::{Deserialize, Serialize};

use crate::engine::Time;
use crate::engine::state::records::Size;

/// Paths are from the top of the work tree, and a stamp is what `sys::file::stamp` gives.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BranchNotes {
    /// The branch that the loop commits on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The branch that was checked out before the loop switched to its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left: Option<String>,
    /// The loop makes a commit for each story or box, and takes failed work out of the tree.
    #[serde(skip_serializing_if = "Not::not")]
    pub commits_stories: bool,
    /// The branch's commit when the turn began. The commits after it are the agent's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn_head: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub piece: Option<Piece>,
    /// Set from the moment that no agent is at work until Ralph has looked at what changed since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rest: Option<Rest>,
    /// The paths that are never restored, because a person may have edited them or a failed story
    /// left them behind. Each also stays out of commits for as long as it has this stamp.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub kept_apart: BTreeMap<String, Option<String>>,
    /// The paths that had changes before the loop, and that a person has committed since.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub released: BTreeSet<String>,
    /// The subjects of the commits that failed, in a loop that has no stories or boxes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unmade: Vec<String>,
    /// How the files differed from the start's when the loop last came to rest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<Size>,
    /// The first few paths of the loop's work that were not committed at that time.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uncommitted: Vec<String>,
    /// The same for a person's changes and for what failed stories left. The checks saw those files
    /// too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub beside_commits: Vec<String>,
    /// The paths whose uncommitted changes from before the loop were gone at that time.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub vanished: Vec<String>,
}

/// The story or box whose work is in the tree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Piece {
    pub key: String,
    /// The files before the story's first turn: the last good state.
    pub checkpoint: Option<String>,
    /// The branch's commit at that time.
    pub head: Option<String>,
}

/// A time in which no agent works, and a person may change the files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rest {
    pub since: Time,
    /// `None` where the turn was cut short, so that Ralph had no chance to look.
    pub tree: Option<TreeAtRest>,
    /// A person has paused the loop, and its agent is still finishing its turn.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_shared: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TreeAtRest {
    pub head: Option<String>,
    /// The paths that had uncommitted changes, each with its stamp.
    pub dirty: BTreeMap<String, String>,
}

impl BranchNotes {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Notes that no agent has been at work since this moment.
    pub fn begin_rest(&mut self, since: Time) {
        if self.commits_stories {
            self.rest.get_or_insert(Rest {
                since,
                ..Rest::default()
            });
        }
    }
}
