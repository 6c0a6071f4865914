//! A waiting loop's facts, remembered for as long as its vault does not change.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::Instant;

use crate::control::gather;
use crate::engine::{APPROVED, Facts, Loop, PENDING_APPROVAL, REJECTED, Strategy, Time};
use crate::error::Result;
use crate::evidence::vault::stamps::Stamps;
use crate::evidence::vault::{task_name, tree};
use crate::evidence::{requests, vault};
use crate::loops::StoredLoop;
use crate::store::links;
use crate::sys::clock::now;

thread_local! {
    /// A waiter, a runner or a watcher serves one vault. The watcher's loops share the stamps.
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

/// Gives `judge` the facts that tell whether the loop's wait is over. No verdict rests on these facts.
pub fn with_facts<T>(stored: &StoredLoop, judge: impl FnOnce(&Facts) -> T) -> Result<T> {
    let kept = MEMORY.take().filter(|memory| {
        memory.ralph_dir == stored.project.ralph_dir
            && memory.next_expiry.is_none_or(|at| now() < at)
            && memory.stamps.still_hold()
    });
    let mut memory = kept.map_or_else(|| Memory::of_vault(stored), Ok)?;
    let mut known = match memory.loops.remove(&stored.state.id) {
        Some(known) if known.0 == stored.state => known,
        _ => (stored.state.clone(), memory.look(stored)?),
    };
    known.1.now = now();
    let judged = judge(&known.1);
    memory.loops.insert(stored.state.id.clone(), known);
    MEMORY.set(Some(memory));
    Ok(judged)
}

impl Memory {
    fn of_vault(stored: &StoredLoop) -> Result<Self> {
        let (mut stamps, began, now) = (Stamps::begin(), Instant::now(), now());
        let (vault, links_file) = (stored.project.vault(), links::path(&stored.project));
        let pending = requests::pending(&vault)?;
        // A request can be edited in place, or copied over an older decision, and neither changes a folder.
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
        let facts = gather::glance(stored, false)?.facts;
        self.stamps.cost += began.elapsed();
        Ok(facts)
    }
}
