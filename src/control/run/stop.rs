//! `.ralph/STOP`, which ends a run after its current iteration.

use std::path::PathBuf;

use crate::loops::{Loops, StoredLoop};
use crate::store::Project;
use crate::sys::file;

/// A run in a worktree heeds the main checkout's too.
fn files(project: &Project) -> [PathBuf; 2] {
    [project.stop_file(), project.working_in(None).stop_file()]
}

pub fn stamps(project: &Project) -> Vec<String> {
    files(project)
        .iter()
        .map(|path| file::stamp_of(path))
        .filter(|stamp| !stamp.is_empty())
        .collect()
}

/// Whether there is a STOP that is not among the `old` stamps.
pub fn is_asked(project: &Project, old: &[String]) -> bool {
    stamps(project).iter().any(|stamp| !old.contains(stamp))
}

/// Removes the files that no other runner is still to see.
pub fn tidy(project: &Project, except: &str) {
    for path in files(project).iter().filter(|path| path.exists()) {
        let heeds = |other: &StoredLoop| {
            other.state.id != except && other.has_runner() && files(&other.project).contains(path)
        };
        if !Loops::of(project).loops.iter().any(heeds) {
            // One that stays is known by its stamp.
            let _ = std::fs::remove_file(path);
        }
    }
}

pub fn is_asked_to_stop(stored: &StoredLoop) -> bool {
    stored
        .state
        .runtime
        .run
        .as_ref()
        .is_some_and(|run| is_asked(&stored.project, &run.old_stops))
}

/// A STOP from before the run is not meant for it.
pub fn disregard_stops(stored: &mut StoredLoop) {
    let old = stamps(&stored.project);
    stored
        .state
        .runtime
        .run
        .iter_mut()
        .for_each(|run| run.old_stops.clone_from(&old));
}

/// The watcher sees to its own.
pub fn tidy_stops(stored: &StoredLoop) {
    if !stored.state.started_by_watch() {
        tidy(&stored.project, &stored.state.id);
    }
}
