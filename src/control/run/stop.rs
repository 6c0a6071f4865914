//! `.ralph/STOP`, which ends a run after its current iteration.

use std::path::PathBuf;

use crate::control::held::Held;
use crate::control::survey::Survey;
use crate::store::Place;
use crate::sys::file;

/// A run in a worktree heeds the main checkout's too.
fn files(place: &Place) -> [PathBuf; 2] {
    [place.stop_file(), place.working_in(None).stop_file()]
}

pub(super) fn stamps(place: &Place) -> Vec<String> {
    files(place).iter().map(|path| file::stamp_of(path)).filter(|stamp| !stamp.is_empty()).collect()
}

/// Whether there is a STOP that is not among the `old` stamps.
pub(super) fn is_asked(place: &Place, old: &[String]) -> bool {
    stamps(place).iter().any(|stamp| !old.contains(stamp))
}

/// Removes the files that no other runner is still to see.
pub(super) fn tidy(place: &Place, except: &str) {
    for path in files(place).iter().filter(|path| path.exists()) {
        let heeds = |other: &Held| {
            other.state.id != except && other.has_runner() && files(&other.place).contains(path)
        };
        if !Survey::of(place).loops.iter().any(heeds) {
            // One that stays is known by its stamp.
            let _ = std::fs::remove_file(path);
        }
    }
}

impl Held {
    pub fn is_asked_to_stop(&self) -> bool {
        self.state.own.run.as_ref().is_some_and(|run| is_asked(&self.place, &run.old_stops))
    }

    /// A STOP from before the run is not meant for it.
    pub(super) fn disregard_stops(&mut self) {
        let old = stamps(&self.place);
        self.state.own.run.iter_mut().for_each(|run| run.old_stops.clone_from(&old));
    }

    /// The watcher sees to its own.
    pub(super) fn tidy_stops(&self) {
        if !self.state.is_watched() {
            tidy(&self.place, &self.state.id);
        }
    }
}
