//! Snapshots of a loop's project, which tell what has changed in it.

use crate::engine::Changes;
use crate::evidence::changes::{Scope, Snapshot};
use crate::loops::StoredLoop;

pub fn take(stored: &StoredLoop) -> Option<Snapshot> {
    look(stored, &|| {}, || None).map(|(snapshot, _)| snapshot)
}

/// Takes a snapshot of the project, and compares it with the `old` snapshot if there is one.
pub fn look(
    stored: &StoredLoop,
    while_git_runs: &dyn Fn(),
    old: impl FnOnce() -> Option<Snapshot>,
) -> Option<(Snapshot, Option<Changes>)> {
    let project = &stored.project;
    let vault = project.work_vault();
    let scope = Scope {
        project: &project.root,
        vault: &vault,
        is_own: &stored.own_files(),
    };
    // A loop that has not begun has no state that could be cancelled.
    scope.look_while(
        &|| stored.state.runtime.began.is_none() || stored.is_still_wanted(),
        while_git_runs,
        old,
    )
}
