//! Whether a resting loop can go on. The facts for that are remembered for as long as the vault
//! does not change, so that waiting beside a large vault costs next to nothing.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::control::gather;
use crate::engine::waiting::Readiness;
use crate::engine::{
    APPROVED, Facts, Loop, PENDING_APPROVAL, REJECTED, Status, Strategy, Time, waiting,
};
use crate::error::Result;
use crate::evidence::vault::stamps::Stamps;
use crate::evidence::vault::{task_name, tree};
use crate::evidence::{requests, vault};
use crate::loops::StoredLoop;
use crate::store::links;
use crate::sys::clock::now;
use crate::sys::{file, signal};

thread_local! {
    /// A waiter, a runner or a watcher serves one vault. The watcher's loops share the stamps.
    // The lint misreads the macro's expansion for Windows.
    #[cfg_attr(windows, allow(clippy::missing_const_for_thread_local))]
    static MEMORY: RefCell<Option<Memory>> = const { RefCell::new(None) };
}

struct Memory {
    ralph_dir: PathBuf,
    stamps: Stamps,
    /// The folders of tasks that the stamps cover.
    sources: HashSet<PathBuf>,
    next_expiry: Option<Time>,
    /// By the loop's id: its state, and the facts that were found for that state.
    loops: HashMap<String, (Loop, Facts)>,
}

/// How often a resting loop's stamps are compared.
pub const TICK: Duration = Duration::from_millis(100);
/// How often a resting loop is looked at although no stamp has changed. An expiry, an edit and a
/// move between subfolders change none of the stamps that are compared at each tick.
pub const LOOK_EVERY: Duration = Duration::from_millis(300);

/// Whether the loop has nothing left to wait for. No verdict rests on the answer.
pub fn of(stored: &StoredLoop) -> Result<Readiness> {
    if stored.state.status != Status::Waiting {
        return Ok(waiting::readiness(&stored.state, &Facts::default()));
    }
    let kept = MEMORY.take().filter(|memory| {
        memory.ralph_dir == stored.project.ralph_dir
            && memory.next_expiry.is_none_or(|at| now() < at)
            && memory.stamps.still_hold()
    });
    let mut memory = kept.map_or_else(|| Memory::of_vault(stored), Ok)?;
    let (state, mut facts) = match memory.loops.remove(&stored.state.id) {
        Some((state, facts)) if state == stored.state => (state, facts),
        _ => (stored.state.clone(), memory.look(stored)?),
    };
    facts.now = now();
    let readiness = waiting::readiness(&state, &facts);
    memory.loops.insert(state.id.clone(), (state, facts));
    MEMORY.set(Some(memory));
    Ok(readiness)
}

/// The stamps of the files whose change can end a loop's wait. They are polled, which works on
/// synced and network folders too.
pub struct WatchedFiles(Vec<(PathBuf, String)>);

impl WatchedFiles {
    pub fn of(stored: &StoredLoop) -> Self {
        let vault = stored.project.approvals();
        let folders = [PENDING_APPROVAL, APPROVED, REJECTED].map(|name| vault.join(name));
        let paths = folders
            .into_iter()
            .chain([stored.dir.state(), stored.folders().source]);
        Self(
            paths
                .map(|path| (path.clone(), file::stamp_of(&path)))
                .collect(),
        )
    }

    /// Sleeps for at least one tick, and then until a stamp changes or `limit` has passed.
    pub fn until_changed(&self, limit: Duration) {
        let start = Instant::now();
        std::thread::sleep(TICK);
        while start.elapsed() < limit
            && !signal::asked_to_end()
            && self
                .0
                .iter()
                .all(|(path, stamp)| file::stamp_of(path) == *stamp)
        {
            std::thread::sleep(TICK);
        }
    }
}

impl Memory {
    fn of_vault(stored: &StoredLoop) -> Result<Self> {
        let (mut stamps, began, now) = (Stamps::begin(), Instant::now(), now());
        let (vault, links_file) = (stored.project.approvals(), links::path(&stored.project));
        let pending = requests::pending(&vault)?;
        // A request can be edited in place, or copied over an older decision, and neither changes a
        // folder.
        let names: HashSet<&str> = pending
            .iter()
            .map(|request| task_name(&request.name))
            .collect();
        for folder in [PENDING_APPROVAL, APPROVED, REJECTED].map(|name| vault.join(name)) {
            let entries = tree::entries(&folder, tree::MOST_LEVELS, &|name| names.contains(name));
            for entry in entries.unwrap_or_default() {
                stamps.add(entry.path);
            }
            stamps.add(folder);
        }
        stamps.add(links_file);
        let next_expiry = pending
            .iter()
            .filter_map(|request| request.expiry(now))
            .filter(|at| *at > now)
            .min();
        stamps.cost = began.elapsed();
        let ralph_dir = stored.project.ralph_dir.clone();
        Ok(Self {
            ralph_dir,
            stamps,
            sources: HashSet::new(),
            next_expiry,
            loops: HashMap::new(),
        })
    }

    fn look(&mut self, stored: &StoredLoop) -> Result<Facts> {
        let (began, folders) = (Instant::now(), stored.folders());
        if stored.state.strategy() == Strategy::FileMovement
            && self.sources.insert(folders.source.clone())
        {
            for folder in folders
                .inbox()
                .map_or(vec![folders.source], |inbox| inbox.folders)
            {
                self.stamps.add(folder);
            }
        }
        // A task that was named can be in a folder whose other notes are no tasks.
        for task in vault::named_tasks(&stored.state) {
            self.stamps.add(stored.folders().source.join(task));
        }
        let facts = gather::for_waiting(stored)?;
        self.stamps.cost += began.elapsed();
        Ok(facts)
    }
}
