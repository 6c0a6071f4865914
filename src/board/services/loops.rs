//! Reads the project's loops, archived or not, and finds the latest loop of each task.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::args::Target;
use crate::board::services::board::lock_mutex;
use crate::board::services::names::worktree_of;
use crate::board::services::summary::LoopSummary;
use crate::board::services::{Board, ServiceError, ServiceResult, work};
use crate::engine::struggle;
use crate::error::Error;
use crate::loops::StoredLoop;
use crate::report::{Overview, advice, overview};
use crate::store::history;

/// The summaries of all the project's loops at one moment, with the archived loops included. A loop
/// that cannot be read is reported in `problems`, unless it is archived.
#[derive(Default)]
pub struct LoopIndex {
    /// Unfinished loops come before finished loops, and each group is sorted newest first.
    pub all: Vec<Arc<LoopSummary>>,
    pub problems: Vec<String>,
    /// For each worktree's name, the index in `all` of the first loop in that worktree.
    latest: HashMap<String, usize>,
}

impl LoopIndex {
    pub fn latest_of(&self, task: &str) -> Option<&LoopSummary> {
        self.latest
            .get(&worktree_of(task))
            .map(|&at| &*self.all[at])
    }

    /// The loops that are not archived, which are the loops that `ralph status` shows.
    pub fn current(&self) -> impl Iterator<Item = &LoopSummary> {
        self.all
            .iter()
            .map(|summary| &**summary)
            .filter(|summary| !summary.is_archived)
    }

    pub fn find(&self, id: &str) -> ServiceResult<Arc<LoopSummary>> {
        self.all
            .iter()
            .find(|summary| summary.id == id)
            .cloned()
            .ok_or_else(|| ServiceError::unknown("loop", id))
    }
}

pub fn index(board: &Board) -> ServiceResult<LoopIndex> {
    let current = Overview::read(
        &board.caller,
        &Target {
            id: None,
            folder: board.folder(),
        },
    )?
    .all;
    let mut all: Vec<_> = current
        .loops
        .iter()
        .map(|stored| Arc::new(LoopSummary::of(stored, false)))
        .collect();
    // The archive is read second, so that a loop that is being moved into it is not missed.
    all.extend(archived(board));
    all.sort_by_key(|summary| {
        (
            summary.status.is_finished(),
            std::cmp::Reverse(summary.began),
            summary.is_archived,
        )
    });
    all.dedup_by(|later, first| later.id == first.id);
    let in_worktrees = all.iter().enumerate().rev();
    let latest = in_worktrees
        .filter_map(|(at, summary)| Some((summary.worktree.as_ref()?.name.clone(), at)))
        .collect();
    Ok(LoopIndex {
        all,
        latest,
        problems: current.problems.iter().map(Error::render).collect(),
    })
}

fn archived(board: &Board) -> Vec<Arc<LoopSummary>> {
    let known = &mut *lock_mutex(&board.archive);
    let mut old = std::mem::take(known);
    for dir in board.project.archived_dirs() {
        let read = || {
            Some(Arc::new(LoopSummary::of(
                &StoredLoop::read(&board.project, &dir).ok()??,
                true,
            )))
        };
        known.extend(
            old.remove(&dir.state())
                .or_else(read)
                .map(|summary| (dir.state(), summary)),
        );
    }
    known.values().cloned().collect()
}

/// Reads a loop's summary and its whole state.
pub fn load(board: &Board, id: &str) -> ServiceResult<(Arc<LoopSummary>, StoredLoop)> {
    // The second attempt finds a loop that was archived during the first.
    for _ in 0..2 {
        let summary = index(board)?.find(id)?;
        if let Some(stored) =
            StoredLoop::read(&board.project, &summary.dir)?.filter(|stored| stored.state.id == id)
        {
            return Ok((summary, stored));
        }
    }
    Err(ServiceError::unknown("loop", id))
}

pub fn summaries(board: &Board, archived: bool) -> ServiceResult<Vec<Value>> {
    let loops = index(board)?
        .all
        .into_iter()
        .filter(|summary| summary.is_archived == archived);
    Ok(loops.map(|summary| Value::clone(&summary.json)).collect())
}

/// Returns everything that the panel shows of a loop, except its output and its changes.
pub fn detail(board: &Board, id: &str) -> ServiceResult<Value> {
    let (summary, stored) = load(board, id)?;
    let mut detail = overview::describe(&stored);
    for (key, value) in summary.json.as_object().into_iter().flatten() {
        detail[key] = value.clone();
    }
    let (events, problem) = match history::up_to_date(&stored.dir, &stored.state) {
        Ok(events) => (events, None),
        Err(problem) => (Vec::new(), Some(problem.render())),
    };
    detail["history"] = json!(events);
    detail["history_problem"] = problem.into();
    detail["struggle_sign"] = struggle::struggle_sign(&stored.state).into();
    detail["work"] = work::describe(&stored, summary.work.as_deref());
    let has_no_driver = !summary.is_run
        && !summary.status.is_finished()
        && (!stored.state.has_session() || stored.lacks_waiter());
    detail["hint"] = has_no_driver
        .then(|| advice::revive(&board.caller, &stored.state))
        .into();
    Ok(detail)
}
