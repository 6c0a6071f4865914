//! What people and scripts read about the workers of a loop with `--jobs`.

use serde_json::{Value, json};

use crate::engine::jobs::wording;
use crate::engine::state::jobs::{Job, Jobs, Shift};
use crate::engine::{Loop, WaitReason, Worktree};
use crate::loops::StoredLoop;
use crate::sys::clock::now;
use crate::text::{shell, words};

/// A label and a text for each worker and for the queue, while any story is under way.
pub fn lines(state: &Loop) -> Vec<(String, String)> {
    match &state.runtime.jobs {
        Some(jobs) if !jobs.under_way.is_empty() && state.status.can_resume() => {
            wording::lines(jobs, state.has_runner(), now())
        }
        _ => Vec::new(),
    }
}

pub fn describe(jobs: &Jobs) -> Value {
    let worker = |(job, shift): (&Job, &Shift)| {
        json!({
            "worker": shift.worker,
            "story": job.key,
            "iteration": shift.turn,
            "waiting_for": shift.awaited.as_ref().map(WaitReason::name),
        })
    };
    json!({
        "count": jobs.workers,
        "workers": jobs.shifts().map(worker).collect::<Value>(),
        "queue": jobs.queue().map(|job| &*job.key).collect::<Value>(),
    })
}

/// Rows that say where the work is that has not landed, for a loop that no runner has.
pub fn unlanded(stored: &StoredLoop, home: &Worktree) -> Vec<(&'static str, String)> {
    let state = &stored.state;
    let jobs = state.runtime.jobs.iter().filter(|_| !state.has_runner());
    let row = |job: &Job| {
        let place = match (&job.shift, &job.work) {
            (Some(shift), _) => {
                let worktree = Worktree::of_worker(&home.root, &home.path, &state.id, shift.worker);
                let root = worktree.root;
                root.is_dir().then(|| format!("is in {}", root.display()))?
            }
            (None, work) => format!(
                "is saved: git show {}",
                shell::quote(&work.as_ref()?.saved_as)
            ),
        };
        Some((
            "Not landed",
            format!("{} {place}", words::one_line(&job.key, 80)),
        ))
    };
    jobs.flat_map(|jobs| &jobs.under_way)
        .filter_map(row)
        .collect()
}
