//! The part of a loop that cards and lists need.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::board::services::stories;
use crate::control::stop_file;
use crate::engine::situation::{Sighting, Situation};
use crate::engine::{Loop, Status, Time, WaitReason, Worktree, limits, report, review};
use crate::loops::{StoredLoop, work_list};
use crate::report::overview;
use crate::store::LoopDir;
use crate::store::runs::RunFolder;
use crate::sys::clock::now;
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
/// summary holds no prompt, so that many summaries take little memory.
pub struct LoopSummary {
    pub id: String,
    pub status: Status,
    pub situation: Situation,
    /// Whether a runner drives the loop, as opposed to a Claude Code session.
    pub is_run: bool,
    pub worktree: Option<Worktree>,
    /// What a card or a list shows: the `SUMMARY` fields, and those that the board adds.
    pub json: Arc<Value>,
    /// The file that the loop's live output comes from.
    pub output: Option<PathBuf>,
    /// `output` and the PRD or plan, each with its `file::stamp_of`. An archived loop has no stamps.
    pub stamps: Vec<(PathBuf, String)>,
    pub is_archived: bool,
    /// The id of the process that drives the loop, while the loop is unfinished.
    pub driver: Option<u32>,
    pub began: Option<Time>,
    pub dir: LoopDir,
}

impl LoopSummary {
    /// `pending` has the names of the requests in Pending_Approval.
    pub fn of_current(stored: &StoredLoop, pending: &HashSet<String>) -> Self {
        let mut summary = Self::of(stored, pending);
        let watched = summary.output.clone().into_iter().chain(stored.work_file());
        summary.stamps = watched
            .map(|path| (path.clone(), file::stamp_of(&path)))
            .collect();
        let own = [stored.dir.state(), stored.dir.context()].map(|path| file::stamp_of(&path));
        Arc::make_mut(&mut summary.json)["revision"] =
            words::digest(format!("{own:?} {:?}", summary.stamps).as_bytes()).into();
        summary
    }

    pub fn of_archived(stored: &StoredLoop) -> Self {
        let mut summary = Self::of(stored, &HashSet::new());
        summary.is_archived = true;
        let json = Arc::make_mut(&mut summary.json);
        json["archived"] = true.into();
        if stored.state.runtime.stories.total == 0 && !work_list::is_as_left(stored) {
            // Release 0.1.0 kept no record of the stories, and the PRD is now another loop's.
            json["stories"] = Value::Null;
        }
        summary
    }

    fn of(stored: &StoredLoop, pending: &HashSet<String>) -> Self {
        let state = &stored.state;
        let mut whole = overview::describe(stored);
        let awaits = |name: &String| pending.contains(name);
        let seen = Sighting {
            has_driver: has_driver(stored),
            has_pending_request: matches!(&state.runtime.awaited,
                Some(WaitReason::Approval { requests, .. }) if requests.iter().any(awaits)),
            asks_permission: whole["waiting_for"] == "permission",
        };
        let situation = Situation::of(state, seen);
        let mut summary: Value = SUMMARY
            .into_iter()
            .map(|key| (key, whole[key].take()))
            .collect();
        let can_resume = can_resume(stored, situation);
        summary["title"] = state.headline().into();
        summary["archived"] = false.into();
        summary["stopping"] = (state.has_runner() && stop_file::is_asked_of(stored)).into();
        summary["situation"] = json!(situation);
        summary["needs_person"] = situation.needs_person().into();
        summary["state_revision"] = state_revision(state).into();
        summary["resume"] = json!(can_resume.then(|| limits::raised(state, now())));
        summary["tally"] = report::tally(state).into();
        summary["shortcuts"] = review::report::standing(state)
            .map_or(0, |it| it.len())
            .into();
        summary["parked"] = stories::parked(state).into();
        let is_run = state.runtime.run.is_some();
        let events = is_run.then(|| RunFolder::of(&stored.project, &state.id).events());
        let process = state.runtime.process.as_ref();
        Self {
            id: state.id.clone(),
            status: state.status,
            situation,
            is_run,
            worktree: state.worktree().cloned(),
            json: Arc::new(summary),
            output: events.or_else(|| state.runtime.transcript_path.clone()),
            stamps: Vec::new(),
            is_archived: false,
            driver: process
                .filter(|_| !state.status.is_finished())
                .map(|it| it.pid),
            began: state.runtime.began,
            dir: stored.dir.clone(),
        }
    }
}

/// Whether a runner, a watcher or a session will give the loop its next turn.
pub fn has_driver(stored: &StoredLoop) -> bool {
    let state = &stored.state;
    match state.runtime.run {
        _ if state.status.is_finished() => false,
        Some(_) => state.has_runner() || stored.has_watcher(),
        // The host itself wakes a session for its background tasks.
        None if matches!(state.runtime.awaited, Some(WaitReason::Background { .. })) => {
            state.has_session()
        }
        None => state.has_session() && !stored.lacks_waiter(),
    }
}

/// Whether Resume on the board would change anything.
fn can_resume(stored: &StoredLoop, situation: Situation) -> bool {
    let state = &stored.state;
    let is_stopped = match situation {
        Situation::Undriven => state.runtime.run.is_some(),
        Situation::TurnEnded => false,
        _ => state.status.can_resume() && !state.status.is_going(),
    };
    is_stopped && stored.project.root.is_dir()
}

/// Changes whenever Pause, Resume or Cancel would mean something else than before.
pub fn state_revision(state: &Loop) -> String {
    let stopped_at = (!state.status.is_going()).then(|| (state.status, state.iteration()));
    let marks = format!(
        "{stopped_at:?} {:?} {}",
        state.runtime.ended,
        limits::describe(state)
    );
    words::digest(marks.as_bytes())
}
