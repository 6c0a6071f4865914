//! The files as a loop's own checkpoints hold them, whatever has happened to the project since.

use std::path::PathBuf;

use crate::engine::branch::{loop_ref, short_id, story_ref};
use crate::engine::state::records::StoryRecord;
use crate::evidence::work_file;
use crate::git;
use crate::git::diff::Comparison;
use crate::git::{GitPath, Repo};
use crate::loops::{StoredLoop, work_list};
use crate::sys::{file, text};

/// The top of the work tree that the loop worked in, which may have been removed since.
pub fn top(stored: &StoredLoop) -> Option<PathBuf> {
    match stored.state.worktree() {
        Some(worktree) => Some(worktree.root.clone()),
        None => git::root(&stored.project.root).map(Into::into),
    }
}

/// From the loop's first checkpoint to its last.
pub fn whole(stored: &StoredLoop) -> Option<Comparison> {
    let state = &stored.state;
    let [start, end] = ["start", "end"].map(|name| loop_ref(&state.id, name));
    let start = state.runtime.review.entered_at.as_ref().unwrap_or(&start);
    let checkout = stored.project.checkout();
    // A loop that another program wrote has no checkpoint of its start.
    let by_date = || {
        let commit = git::commit_at(git::root(checkout)?, state.start_time())?;
        Comparison::between(checkout, Some(&commit), &end)
    };
    Comparison::between(checkout, Some(start), &end).or_else(by_date)
}

/// One diff of a story: a commit, the work between its two checkpoints, or a failed attempt.
pub struct StoryDiff {
    pub label: String,
    base: Option<String>,
    /// The commit or ref of the later state. A request names the diff by it.
    pub end: String,
}

impl StoryDiff {
    pub fn all(loop_id: &str, key: &str, record: &StoryRecord) -> Vec<Self> {
        let of = |label: String, base: Option<String>, end: &String| Self {
            label,
            base,
            end: end.clone(),
        };
        let commits = record.commits.iter();
        let mut diffs: Vec<Self> = commits
            .map(|id| of(format!("Commit {}", short_id(id)), None, id))
            .collect();
        // Of the stories that pass in one turn, only the first has a size, and the changes.
        if let (true, Some(_), Some(end)) = (diffs.is_empty(), record.size, &record.checkpoint) {
            diffs.push(of(
                "Its changes".into(),
                Some(story_ref(loop_id, key, "start")),
                end,
            ));
        }
        if let Some(attempt) = &record.attempt_ref {
            let label = if record.reverted_by.is_some() {
                "The dropped work"
            } else {
                "Its last failed attempt"
            };
            diffs.push(of(label.into(), None, attempt));
        }
        diffs
    }

    pub fn compare(&self, stored: &StoredLoop) -> Option<Comparison> {
        Comparison::between(stored.project.checkout(), self.base.as_deref(), &self.end)
    }
}

/// The text of an ended loop's PRD or plan, as the loop left it. A file that git ignores is in no
/// checkpoint, and is known only for as long as nobody writes it.
pub fn work_text(stored: &StoredLoop) -> Option<String> {
    let path = stored.work_file()?;
    let kept = || {
        // Under the name of a task's own plan, a checkpoint has the project's plan.
        if stored.has_plan_of_its_own() {
            return None;
        }
        let (end, name) = (
            loop_ref(&stored.state.id, "end"),
            file::shown(&path, &top(stored)?),
        );
        let repo = Repo::at(git::root(stored.project.checkout())?);
        text::decode(&git::bytes_at(repo, &end, &GitPath(name.into_bytes()))?).ok()
    };
    kept().or_else(|| work_list::is_as_left(stored).then(|| work_file::text(&path).ok())?)
}
