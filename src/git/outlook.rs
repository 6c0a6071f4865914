//! What a merge would bring and meet, found out without touching a file or a branch.

use crate::git::command::GitError;
use crate::git::path::{GitPath, fields};
use crate::git::repo::{Repo, checked_id};

pub struct CommitLine {
    pub id: String,
    pub subject: String,
}

pub enum TrialMerge {
    /// The id of the merged tree.
    Clean(String),
    Conflicts(Vec<GitPath>),
    /// Git before 2.38 cannot try a merge in memory.
    Unknown,
}

/// The commits that `head` has and `other` lacks, oldest first.
pub fn commits_beyond(repo: Repo, other: &str, head: &str) -> Result<Vec<CommitLine>, GitError> {
    let range = format!("{}..{}", checked_id(other)?, checked_id(head)?);
    let answer = repo.ask(&[
        "log",
        "--no-show-signature",
        "--encoding=UTF-8",
        "--reverse",
        "--format=%H %s",
        &range,
        "--",
    ])?;
    let read = |line: &str| {
        let (id, subject) = line.split_once(' ').unwrap_or((line, ""));
        CommitLine {
            id: id.to_owned(),
            subject: subject.to_owned(),
        }
    };
    Ok(answer.lines().map(read).collect())
}

pub fn try_merge(repo: Repo, ours: &str, theirs: &str) -> Result<TrialMerge, GitError> {
    let arguments = [
        "merge-tree",
        "--write-tree",
        "--name-only",
        "--no-messages",
        "-z",
        checked_id(ours)?,
        checked_id(theirs)?,
    ];
    // The answer is the tree's id, and then each path that conflicts.
    Ok(match repo.run(&arguments, &[], None) {
        Ok(answer) => {
            let tree = fields(&answer).next().unwrap_or_default();
            TrialMerge::Clean(String::from_utf8_lossy(tree).into_owned())
        }
        Err(GitError::Failed { stdout, .. }) if fields(&stdout).count() > 1 => {
            let names = fields(&stdout).skip(1);
            TrialMerge::Conflicts(names.map(|name| GitPath(name.to_vec())).collect())
        }
        Err(_) => TrialMerge::Unknown,
    })
}
