//! The project's loops, those in the archive too, and which task each belongs to.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::args::Target;
use crate::board::services::tasks::worktree_of;
use crate::board::services::{Answer, Board, Fault, lock_mutex, work};
use crate::control::run::stop;
use crate::engine::{Status, Time, Worktree, struggle};
use crate::error::Error;
use crate::loops::StoredLoop;
use crate::report;
use crate::report::Overview;
use crate::store::runs::RunFolder;
use crate::store::{LoopDir, history};
use crate::sys::file;
use crate::text::words;

/// What a card or a list shows of a loop. The panel gets the rest.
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

/// A loop at a glance. It holds no prompt, so that a long archive takes little memory.
pub struct Seen {
    pub id: String,
    pub status: Status,
    /// The runner drives it, and not a session.
    pub is_run: bool,
    pub worktree: Option<Worktree>,
    pub summary: Arc<Value>,
    /// The file that its live output comes from.
    pub output: Option<PathBuf>,
    /// Its PRD or plan.
    pub work: Option<PathBuf>,
    /// Those two files, each with its stamp.
    pub stamps: Vec<(PathBuf, String)>,
    pub is_archived: bool,
    /// The id of the process that drives it.
    pub driver: Option<u32>,
    began: Option<Time>,
    dir: LoopDir,
}

impl Seen {
    fn of(stored: &StoredLoop, is_archived: bool) -> Self {
        let (state, mut whole) = (&stored.state, report::describe(stored));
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
        summary["stopping"] = (stored.has_runner() && stop::is_asked_to_stop(stored)).into();
        let followed = output.iter().chain(&work).filter(|_| !is_archived);
        let stamps: Vec<_> = followed
            .map(|path| (path.clone(), file::stamp_of(path)))
            .collect();
        if !is_archived {
            let own = [stored.dir.state(), stored.dir.context()].map(|path| file::stamp_of(&path));
            summary["revision"] = words::digest(format!("{own:?} {stamps:?}").as_bytes()).into();
        }
        Self {
            id: state.id.clone(),
            status: state.status,
            is_run: events.is_some(),
            worktree: state.worktree().cloned(),
            summary: Arc::new(summary),
            output,
            work,
            stamps,
            is_archived,
            driver: state
                .runtime
                .process
                .as_ref()
                .filter(|_| !state.status.is_finished())
                .map(|it| it.pid),
            began: state.runtime.began,
            dir: stored.dir.clone(),
        }
    }
}

/// The archived loops by state file. They no longer change, so each is read once.
#[derive(Default)]
pub struct Archive(HashMap<PathBuf, Arc<Seen>>);

#[derive(Default)]
pub struct Loops {
    /// The unfinished ones first, and then the newest.
    pub all: Vec<Arc<Seen>>,
    pub problems: Vec<String>,
    /// The first of them in each worktree.
    latest: HashMap<String, usize>,
}

impl Loops {
    pub fn latest_of(&self, task: &str) -> Option<&Seen> {
        self.latest
            .get(&worktree_of(task))
            .map(|&at| &*self.all[at])
    }

    /// Those that `ralph status` shows.
    pub fn current(&self) -> impl Iterator<Item = &Seen> {
        self.all
            .iter()
            .map(|seen| &**seen)
            .filter(|seen| !seen.is_archived)
    }

    pub fn find(&self, id: &str) -> Answer<Arc<Seen>> {
        self.all
            .iter()
            .find(|seen| seen.id == id)
            .cloned()
            .ok_or_else(|| Fault::unknown("loop", id))
    }
}

impl Board {
    pub fn loops(&self) -> Answer<Loops> {
        let current = Overview::read(
            &self.caller,
            &Target {
                id: None,
                folder: self.folder(),
            },
        )?
        .all;
        let mut all: Vec<_> = current
            .loops
            .iter()
            .map(|stored| Arc::new(Seen::of(stored, false)))
            .collect();
        // Read second, so that a loop which is being moved there is not missed.
        all.extend(self.archived());
        all.sort_by_key(|seen| {
            (
                seen.status.is_finished(),
                std::cmp::Reverse(seen.began),
                seen.is_archived,
            )
        });
        all.dedup_by(|later, first| later.id == first.id);
        let in_worktrees = all.iter().enumerate().rev();
        let latest = in_worktrees
            .filter_map(|(at, seen)| Some((seen.worktree.as_ref()?.name.clone(), at)))
            .collect();
        Ok(Loops {
            all,
            latest,
            problems: current.problems.iter().map(Error::render).collect(),
        })
    }

    fn archived(&self) -> Vec<Arc<Seen>> {
        let Archive(known) = &mut *lock_mutex(&self.archive);
        let mut old = std::mem::take(known);
        for dir in self.project.archived_dirs() {
            let read = || {
                Some(Arc::new(Seen::of(
                    &StoredLoop::read(&self.project, &dir).ok()??,
                    true,
                )))
            };
            known.extend(
                old.remove(&dir.state())
                    .or_else(read)
                    .map(|seen| (dir.state(), seen)),
            );
        }
        known.values().cloned().collect()
    }

    /// A loop with its whole state.
    pub fn stored(&self, id: &str) -> Answer<(Arc<Seen>, StoredLoop)> {
        // A second look finds one that was archived during the first.
        for _ in 0..2 {
            let seen = self.loops()?.find(id)?;
            if let Some(stored) =
                StoredLoop::read(&self.project, &seen.dir)?.filter(|stored| stored.state.id == id)
            {
                return Ok((seen, stored));
            }
        }
        Err(Fault::unknown("loop", id))
    }

    pub fn summaries(&self, archived: bool) -> Answer<Vec<Value>> {
        let loops = self
            .loops()?
            .all
            .into_iter()
            .filter(|seen| seen.is_archived == archived);
        Ok(loops.map(|seen| Value::clone(&seen.summary)).collect())
    }

    /// All that the panel shows of a loop, but for its output and its changes.
    pub fn detail(&self, id: &str) -> Answer<Value> {
        let (seen, stored) = self.stored(id)?;
        let mut detail = report::describe(&stored);
        for (key, value) in seen.summary.as_object().into_iter().flatten() {
            detail[key] = value.clone();
        }
        let (events, problem) = match history::up_to_date(&stored.dir, &stored.state) {
            Ok(events) => (events, None),
            Err(problem) => (Vec::new(), Some(problem.render())),
        };
        detail["history"] = json!(events);
        detail["history_problem"] = problem.into();
        detail["struggle_sign"] = struggle::struggle_sign(&stored.state).into();
        detail["work"] = work::describe(&stored, seen.work.as_deref());
        let is_adrift = !seen.is_run
            && !seen.status.is_finished()
            && (!stored.has_session() || stored.lacks_waiter());
        detail["hint"] = is_adrift
            .then(|| report::revive(&self.caller, &stored))
            .into();
        Ok(detail)
    }
}
