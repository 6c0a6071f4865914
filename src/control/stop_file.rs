//! `.ralph/STOP`, which ends a run after its current iteration.

use std::path::PathBuf;

use crate::git;
use crate::loops::{Loops, StoredLoop};
use crate::store::Project;
use crate::sys::file;

/// A run in a worktree heeds the main checkout's STOP file too.
fn files(project: &Project) -> [PathBuf; 2] {
    [project.stop_file(), project.working_in(None).stop_file()]
}

/// Has git ignore the file in every work tree. A STOP that was committed would end the runs in any
/// checkout that it is merged into.
pub fn keep_out_of_git(project: &Project) {
    if let Some(root) = git::root(&project.root) {
        // A repository whose folder cannot be written to takes no commit either.
        let _ = git::ignored::exclude(root, "**/.ralph/STOP");
    }
}

/// Asks the runs in the project to end after their iterations.
#[cfg(feature = "board")]
pub fn ask(project: &Project) -> crate::error::Result<()> {
    keep_out_of_git(project);
    if !project.playbook().exists() {
        crate::store::runs::make_unlisted(&project.playbook())?;
    }
    file::write(&project.stop_file(), b"", file::Survives::Crash)?;
    Ok(())
}

/// The stamps of the STOP files that exist now. A run ignores the files that it began with.
pub fn stamps(project: &Project) -> Vec<String> {
    files(project)
        .iter()
        .map(|path| file::stamp_of(path))
        .filter(|stamp| !stamp.is_empty())
        .collect()
}

/// Whether there is a STOP file whose stamp is not among the `old` stamps.
pub fn is_asked(project: &Project, old: &[String]) -> bool {
    stamps(project).iter().any(|stamp| !old.contains(stamp))
}

/// Whether a STOP file asks this loop's run to end.
pub fn is_asked_of(stored: &StoredLoop) -> bool {
    // The whole loop heeds the file, and then gives its workers no further turn.
    let run = stored.state.runtime.run.as_ref();
    run.is_some_and(|run| {
        stored.project.worker.is_none() && is_asked(&stored.project, &run.old_stops)
    })
}

/// Removes each STOP file, unless the runner of a loop other than `except` has yet to see the file.
pub fn tidy(project: &Project, except: &str) {
    for path in files(project).iter().filter(|path| path.exists()) {
        let heeds = |other: &StoredLoop| {
            other.state.id != except
                && other.state.has_runner()
                && files(&other.project).contains(path)
        };
        if !Loops::of(project).loops.iter().any(heeds) {
            // A file that cannot be removed does no harm, because the next run knows its stamp.
            let _ = std::fs::remove_file(path);
        }
    }
}
