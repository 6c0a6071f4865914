//! What the board remembers of the archived loops. A project can have thousands, so each is read
//! once, and only a few fields of it are kept.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::board::services::summary::LoopSummary;
use crate::engine::{Loop, Time};
use crate::evidence::vault::stamps::Stamps;
use crate::loops::StoredLoop;
use crate::store::{LoopDir, Project};
use crate::sys::file;
use crate::text::words;

/// Counting a listing as at least this slow keeps an idle board from listing a large archive again
/// more often than every five minutes.
const LEAST_COST: Duration = Duration::from_secs(1);

/// Enough of a loop to sort it, to tie it to a task, and to find its state.
pub struct Listed {
    pub id: String,
    pub dir: LoopDir,
    pub began: Option<Time>,
    pub ended: Option<Time>,
    /// The loop was complete or cancelled, and so needs nobody.
    pub is_settled: bool,
    /// The name of the loop's worktree.
    pub worktree: Option<String>,
    /// A digest of what the loop works on. A later loop with the same digest takes the work over.
    pub work: String,
}

impl Listed {
    pub fn of(dir: &LoopDir, state: &Loop) -> Self {
        let worktree = state.worktree().map(|it| it.name.clone());
        let work = match &worktree {
            Some(name) if state.runtime.jobs.is_none() => name.clone(),
            _ => format!(
                "{} {:?} {}",
                state.task(),
                state.story,
                state.runtime.stories.feature
            ),
        };
        Self {
            id: state.id.clone(),
            dir: dir.clone(),
            began: state.runtime.began,
            ended: state.runtime.ended,
            is_settled: !state.status.can_resume(),
            worktree,
            work: words::digest(work.as_bytes()),
        }
    }
}

/// The archive at one moment.
#[derive(Default)]
pub struct Listing {
    /// The newest first.
    pub loops: Vec<Arc<Listed>>,
    /// The newest loop in each worktree, by the worktree's name.
    pub latest: HashMap<String, Arc<Listed>>,
}

#[derive(Default)]
pub struct Archive {
    listing: Arc<Listing>,
    stamps: Option<Stamps>,
    /// The summaries that cards and tiles show, by state file, each with that file's stamp.
    summaries: HashMap<PathBuf, (String, Arc<LoopSummary>)>,
}

impl Archive {
    /// Lists the archive, unless its folder is as it was at the last listing.
    pub fn list(&mut self, project: &Project) -> Arc<Listing> {
        if !self.stamps.as_ref().is_some_and(Stamps::still_hold) {
            self.list_again(project);
        }
        Arc::clone(&self.listing)
    }

    fn list_again(&mut self, project: &Project) {
        let (mut stamps, began) = (Stamps::begin(), Instant::now());
        let known = self.listing.loops.iter();
        let known: HashMap<_, _> = known.map(|it| (it.dir.path(), it)).collect();
        let mut loops = Vec::new();
        for dir in project.archived_dirs() {
            if let Some(listed) = known.get(dir.path()) {
                loops.push(Arc::clone(listed));
            } else if let Ok(Some(state)) = dir.read() {
                loops.push(Arc::new(Listed::of(&dir, &state)));
            } else {
                // The state moves last, so it may be on its way.
                stamps.add(dir.state());
            }
        }
        loops.sort_by_key(|listed| std::cmp::Reverse(listed.began));
        let in_worktrees = loops.iter().rev();
        let latest = in_worktrees
            .filter_map(|listed| Some((listed.worktree.clone()?, Arc::clone(listed))))
            .collect();
        stamps.add(project.archive());
        stamps.cost = began.elapsed().max(LEAST_COST);
        self.listing = Arc::new(Listing { loops, latest });
        self.stamps = Some(stamps);
    }

    /// Summarises an archived loop, and keeps the summary for as long as the state is unchanged.
    pub fn summary(&mut self, project: &Project, listed: &Listed) -> Option<Arc<LoopSummary>> {
        let path = listed.dir.state();
        let stamp = file::stamp_of(&path);
        if let Some((_, summary)) = self.summaries.get(&path).filter(|(old, _)| *old == stamp) {
            return Some(Arc::clone(summary));
        }
        self.summaries.remove(&path);
        let summary = Arc::new(LoopSummary::of_archived(&read(project, listed)?));
        self.summaries.insert(path, (stamp, Arc::clone(&summary)));
        Some(summary)
    }
}

/// Reads a listed loop, unless it has left its folder since.
pub fn read(project: &Project, listed: &Listed) -> Option<StoredLoop> {
    let stored = StoredLoop::read(project, &listed.dir).ok()??;
    (stored.state.id == listed.id).then_some(stored)
}
