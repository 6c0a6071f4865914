//! Reads the project's loops, archived or not, and finds the latest loop of each task.

use std::collections::HashSet;
use std::sync::Arc;

use chrono::TimeDelta;
use serde_json::Value;

use crate::args::Target;
use crate::board::services::archive::{Listed, Listing};
use crate::board::services::board::lock_mutex;
use crate::board::services::names::worktree_of;
use crate::board::services::summary::LoopSummary;
use crate::board::services::{Board, ServiceError, ServiceResult, archive};
use crate::engine::Status;
use crate::error::Error;
use crate::evidence::requests;
use crate::loops::StoredLoop;
use crate::report::Overview;
use crate::sys::clock::now;

/// How long an archived loop stays on the board: a night's work, and a week if it needs a person.
const SHOWN_FOR: TimeDelta = TimeDelta::hours(24);
const NEEDED_FOR: TimeDelta = TimeDelta::days(7);
/// How many of the archive's newest loops are looked at for that.
const MOST_RECENT: usize = 200;

/// The project's loops at one moment. A loop that cannot be read is reported in `problems`, unless
/// it is archived.
pub struct LoopIndex<'a> {
    board: &'a Board,
    /// The loops that `ralph status` shows. Unfinished loops come before finished loops, and each
    /// group is sorted newest first.
    current: Vec<(Arc<Listed>, Arc<LoopSummary>)>,
    archive: Arc<Listing>,
    pub problems: Vec<String>,
}

impl<'a> LoopIndex<'a> {
    pub fn empty(board: &'a Board) -> Self {
        Self {
            board,
            current: Vec::new(),
            archive: Arc::default(),
            problems: Vec::new(),
        }
    }

    pub fn latest_of(&self, task: &str) -> Option<Arc<LoopSummary>> {
        let name = worktree_of(task);
        let mut current = self.current.iter();
        match current.find(|(listed, _)| listed.worktree.as_ref() == Some(&name)) {
            Some((_, summary)) => Some(Arc::clone(summary)),
            None => self.summary_of(self.archive.latest.get(&name)?),
        }
    }

    /// The loops that are not archived.
    pub fn current(&self) -> impl Iterator<Item = &LoopSummary> {
        self.current.iter().map(|(_, summary)| &**summary)
    }

    /// The archived loops, newest first.
    pub fn archived(&self) -> impl Iterator<Item = &Arc<Listed>> {
        // A loop that was being moved may have been read in both places.
        let is_twice = |listed: &Listed| {
            let mut current = self.current.iter();
            current.any(|(other, _)| other.id == listed.id && other.began == listed.began)
        };
        (self.archive.loops.iter()).filter(move |listed| !is_twice(listed))
    }

    /// Every loop, newest first.
    pub fn all(&self) -> Vec<Arc<Listed>> {
        let current = self.current.iter().map(|(listed, _)| listed);
        let mut all: Vec<_> = current.chain(self.archived()).cloned().collect();
        all.sort_by_key(|listed| std::cmp::Reverse(listed.began));
        all
    }

    /// The archived loops that the board still shows. A new loop archives every loop that has
    /// ended, so by morning most of a night's loops are in the archive. A loop whose work a later
    /// loop has taken over needs no person, and is left out if it stopped short.
    pub fn recent(&self) -> Vec<Arc<LoopSummary>> {
        let mut taken: HashSet<&str> = (self.current.iter()).map(|(it, _)| &*it.work).collect();
        let mut recent = Vec::new();
        for listed in self.archived().take(MOST_RECENT) {
            let is_latest = taken.insert(&listed.work);
            let shown_for = if listed.is_settled {
                SHOWN_FOR
            } else {
                NEEDED_FOR
            };
            let Some(age) = listed
                .ended
                .map(|ended| now() - ended)
                .filter(|age| *age < shown_for)
            else {
                continue;
            };
            let is_shown = |summary: &Arc<LoopSummary>| {
                let is_wanted = is_latest || summary.status == Status::Completed;
                is_wanted && (age < SHOWN_FOR || summary.situation.needs_person())
            };
            recent.extend(self.summary_of(listed).filter(is_shown));
        }
        recent
    }

    fn summary_of(&self, listed: &Listed) -> Option<Arc<LoopSummary>> {
        lock_mutex(&self.board.archive).summary(&self.board.project, listed)
    }

    /// A loop's summary, which is not kept if the loop is archived.
    pub fn describe(&self, listed: &Arc<Listed>) -> Option<Arc<LoopSummary>> {
        if let Some((_, summary)) = self.current.iter().find(|(it, _)| Arc::ptr_eq(it, listed)) {
            return Some(Arc::clone(summary));
        }
        let stored = archive::read(&self.board.project, listed)?;
        Some(Arc::new(LoopSummary::of_archived(&stored)))
    }

    pub fn find(&self, id: &str) -> ServiceResult<Arc<LoopSummary>> {
        let mut all = (self.current.iter().map(|(it, _)| it)).chain(self.archived());
        all.find(|listed| listed.id == id)
            .and_then(|listed| self.describe(listed))
            .ok_or_else(|| ServiceError::unknown("loop", id))
    }
}

pub fn index(board: &Board) -> ServiceResult<LoopIndex<'_>> {
    let target = Target {
        id: None,
        folder: board.folder(),
    };
    let found = Overview::read(&board.caller, &target)?.all;
    let mut pending = HashSet::new();
    if found
        .loops
        .iter()
        .any(|it| it.state.status == Status::Waiting)
    {
        let requests = requests::pending(&board.project.approvals()).unwrap_or_default();
        pending.extend(requests.into_iter().map(|request| request.name));
    }
    let describe = |stored: &StoredLoop| {
        let listed = Listed::of(&stored.dir, &stored.state);
        (
            Arc::new(listed),
            Arc::new(LoopSummary::of_current(stored, &pending)),
        )
    };
    let mut current: Vec<_> = found.loops.iter().map(describe).collect();
    current.sort_by_key(|(_, it)| (it.status.is_finished(), std::cmp::Reverse(it.began)));
    Ok(LoopIndex {
        board,
        current,
        // The archive is read second, so that a loop that is being moved into it is not missed.
        archive: lock_mutex(&board.archive).list(&board.project),
        problems: found.problems.iter().map(Error::render).collect(),
    })
}

/// Reads a loop's summary and its whole state.
pub fn load(board: &Board, id: &str) -> ServiceResult<(Arc<LoopSummary>, StoredLoop)> {
    // The second attempt finds a loop that was archived during the first.
    for _ in 0..2 {
        let Ok(summary) = index(board)?.find(id) else {
            continue;
        };
        if let Some(mut stored) =
            StoredLoop::read(&board.project, &summary.dir)?.filter(|stored| stored.state.id == id)
        {
            stored.notice_interruption();
            return Ok((summary, stored));
        }
    }
    Err(ServiceError::unknown("loop", id))
}

pub fn summaries(board: &Board, archived: bool) -> ServiceResult<Vec<Value>> {
    let loops = index(board)?;
    if !archived {
        return Ok(loops.current().map(|it| Value::clone(&it.json)).collect());
    }
    let summaries = loops.archived().filter_map(|listed| loops.describe(listed));
    Ok(summaries.map(|it| Value::clone(&it.json)).collect())
}
