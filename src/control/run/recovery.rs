//! Putting back what a run's agent has removed from the Ralph folder.

use std::cell::{Cell, RefCell};

use crate::control::wait;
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

    /// A person ends a loop by deleting state.json alone. A clean-up takes the folder's lock file too.
    fn restore_folder(&self, stored: &StoredLoop) -> Result<()> {
        if stored.dir.state().exists() {
            return Ok(());
        }
        // The clean-up may still be under way.
        std::thread::sleep(wait::SETTLING);
        if stored.project.lock_file().exists() || !stored.project.checkout().is_dir() {
            return Ok(());
        }
        self.backup
            .borrow()
            .restore(&clone_guard::lock(&stored.project)?)?;
        self.has_restored.set(true);
        Ok(())
    }
}

/// Gives a state that was rewritten without Ralph's own notes those notes again.
fn restore_notes(stored: &StoredLoop) -> Result<()> {
    let lacks_notes =
        |now: &StoredLoop| now.state.runtime.began.is_none() && !now.state.status.is_finished();
    if stored.reread()?.as_ref().is_some_and(lacks_notes) {
        stored.update(None, |now, _| {
            let is_due = lacks_notes(now);
            now.state.runtime.clone_from(&stored.state.runtime);
            now.state.session_id.clone_from(&stored.state.session_id);
            Ok(is_due)
        })?;
    }
    Ok(())
}
