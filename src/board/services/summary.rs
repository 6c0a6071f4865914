//! The part of a loop that cards and lists need.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use crate::control::stop_file;
use crate::engine::{Status, Time, Worktree};
use crate::loops::StoredLoop;
use crate::report::overview;
use crate::store::LoopDir;
use crate::store::runs::RunFolder;
use crate::sys::file;
use crate::text::words;

/// The fields of `overview::describe` that a card or a list shows. Only the panel gets the others.
const SUMMARY: [&str; 15] = [
    "id",
    "status",
    "reason",
    "current_iteration",
    "max_iterations",
    "playbook",
    "run",
    "stories",
    "struggle",
    "waiting_for",
    "requests",
    "cost_usd",
    "started_at",
    "ended_at",
    "session_id",
];

/// What the board needs to list a loop and to find its files, as of the moment it was read. A
/// summary holds no prompt, so that a long archive takes little memory.
pub struct LoopSummary {
    pub id: String,
    pub status: Status,
    /// Whether a runner drives the loop, as opposed to a Claude Code session.
    pub is_run: bool,
    pub worktree: Option<Worktree>,
    /// What a card or a list shows: the `SUMMARY` fields, and a few that the board adds.
    pub json: Arc<Value>,
    /// The file that the loop's live output comes from.
    pub output: Option<PathBuf>,
    /// The loop's PRD or plan.
    pub work: Option<PathBuf>,
    /// `output` and `work`, each with its `file::stamp_of`. An archived loop has no stamps.
    pub stamps: Vec<(PathBuf, String)>,
    pub is_archived: bool,
    /// The id of the process that drives the loop, while the loop is unfinished.
    pub driver: Option<u32>,
    pub began: Option<Time>,
    pub dir: LoopDir,
}

impl LoopSummary {
    pub fn of(stored: &StoredLoop, is_archived: bool) -> Self {
        let state = &stored.state;
        let mut whole = overview::describe(stored);
        let events = state
            .runtime
            .run
            .as_ref()
            .map(|_| RunFolder::of(&stored.project, &state.id).events());
        let output = events
            .clone()
            .or_else(|| state.runtime.transcript_path.clone());
        let work = stored.work_file();
        let mut summary: Value = SUMMARY
            .into_iter()
            .map(|key| (key, whole[key].take()))
            .collect();
        summary["title"] = state.title().into();
        summary["archived"] = is_archived.into();
        summary["stopping"] = (stored.state.has_runner() && stop_file::is_asked_of(stored)).into();
        let mut stamps = Vec::new();
        if !is_archived {
            stamps.extend(
                output
                    .iter()
                    .chain(&work)
                    .map(|path| (path.clone(), file::stamp_of(path))),
            );
            let own = [stored.dir.state(), stored.dir.context()].map(|path| file::stamp_of(&path));
            summary["revision"] = words::digest(format!("{own:?} {stamps:?}").as_bytes()).into();
        }
        let driver = if state.status.is_finished() {
            None
        } else {
            state.runtime.process.as_ref().map(|process| process.pid)
        };
        Self {
            id: state.id.clone(),
            status: state.status,
            is_run: events.is_some(),
            worktree: state.worktree().cloned(),
            json: Arc::new(summary),
            output,
            work,
            stamps,
            is_archived,
            driver,
            began: state.runtime.began,
            dir: stored.dir.clone(),
        }
    }
}
