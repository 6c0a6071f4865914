//! How far a loop's stories or boxes are.

use crate::control::source;
use crate::engine::{Facts, stories};
use crate::loops::StoredLoop;

#[derive(Clone, Copy)]
pub struct Progress {
    pub done: usize,
    pub total: usize,
    pub noun: &'static str,
    /// How many of the total are not to be done.
    pub skipped: usize,
}

impl std::fmt::Display for Progress {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} of {} {}", self.done, self.total, self.noun)?;
        if self.skipped > 0 {
            write!(out, ", {} skipped", self.skipped)?;
        }
        Ok(())
    }
}

pub fn how_far(stored: &StoredLoop) -> Option<Progress> {
    stored.work_file()?;
    let mut facts = Facts::default();
    source::read_source(stored, &mut facts);
    if let Some(progress) = stories::progress_at_rest(&stored.state, &facts) {
        return Some(Progress {
            done: progress.keys(stories::Entry::passes).len(),
            total: progress.entries.len(),
            noun: "stories",
            skipped: progress.skipped().count(),
        });
    }
    let boxes = facts
        .boxes?
        .ok()
        .filter(|plan| !plan.boxes.is_empty())?
        .boxes;
    Some(Progress {
        done: boxes.iter().filter(|it| it.done).count(),
        total: boxes.len(),
        noun: "boxes",
        skipped: 0,
    })
}
