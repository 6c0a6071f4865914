//! Putting back what a run's agent has removed from the Ralph folder.

use std::cell::{Cell, RefCell};

use crate::engine::waiting::SETTLING;
use crate::engine::{Loop, Status};
use crate::error::Result;
use crate::loops::{StoredLoop, clone_guard};
use crate::store::backup::Backup;

/// Guards a loop's files for the length of one turn.
#[derive(Default)]
pub struct Recovery {
    backup: RefCell<Backup>,
    has_restored: Cell<bool>,
}

impl Recovery {
    pub fn begin_turn(&self, stored: &StoredLoop) {
        let others = stored
            .work_file()
            .into_iter()
            .chain([stored.progress_file()])
            .collect();
        self.backup
            .replace(Backup::of(&stored.project, &stored.dir, others));
    }

    /// Mends the loop's files, if they need it. `stored` is the loop as the runner last saw it.
    pub fn mend(&self, stored: &StoredLoop) {
        // Where this fails, the run ends as one whose state was deleted or replaced.
        let _ = self
            .restore_folder(stored)
            .and_then(|()| restore_notes(stored));
    }

    /// Follows the changes that the turn makes to the files.
    pub fn keep_up(&self) {
        self.backup.borrow_mut().update();
    }

    /// Whether files have been restored since the last call.
    pub fn take_restored(&self) -> bool {
        self.has_restored.take()
    }

    /// A person ends a loop by deleting state.json alone. A clean-up takes the folder's lock file
    /// too.
    fn restore_folder(&self, stored: &StoredLoop) -> Result<()> {
        let project = &stored.project;
        let is_gone =
            |path: &std::path::PathBuf| path.starts_with(&project.ralph_dir) && !path.exists();
        if stored.dir.state().exists() {
            // `git clean -fd` spares the files that git ignores, and takes only a new PRD and the
            // settings.
            if stored.state.prd_file.is_none() || !stored.work_file().as_ref().is_some_and(is_gone)
            {
                return Ok(());
            }
        } else {
            // The clean-up may still be under way.
            std::thread::sleep(SETTLING);
            if project.lock_file().exists() || !project.checkout().is_dir() {
                return Ok(());
            }
        }
        self.backup.borrow().restore(&clone_guard::lock(project)?)?;
        self.has_restored.set(true);
        Ok(())
    }
}

/// Puts back a state that the agent has rewritten without Ralph's own notes. `known` is the loop as
/// the runner last saw it. A state with another id is left alone, unless it calls itself completed.
fn restore_notes(known: &StoredLoop) -> Result<()> {
    let is_rewritten = |state: &Loop| {
        let is_same_loop = state.id == known.state.id && !state.status.is_finished();
        state.runtime.began.is_none() && (is_same_loop || state.status == Status::Completed)
    };
    if let Some(found) =
        StoredLoop::read(&known.project, &known.dir)?.filter(|it| is_rewritten(&it.state))
    {
        found.update(None, |stored, _| {
            let is_due = is_rewritten(&stored.state);
            stored.clone_from(known);
            Ok(is_due)
        })?;
    }
    Ok(())
}
