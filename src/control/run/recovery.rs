//! Putting back what a run's agent has removed from the Ralph folder.

use std::cell::{Cell, RefCell};

use crate::control::held::Held;
use crate::control::{clone, wait};
use crate::error::Result;
use crate::store::backup::Backup;

/// Guards a loop's files for the length of one turn.
#[derive(Default)]
pub(super) struct Recovery {
    backup: RefCell<Backup>,
    has_restored: Cell<bool>,
}

impl Recovery {
    pub fn begin_turn(&self, held: &Held) {
        let others = held.work_file().into_iter().chain([held.progress()]).collect();
        self.backup.replace(Backup::of(&held.place, &held.slot, others));
    }

    /// Mends the loop's files, if they need it. `held` is the loop as the runner last saw it.
    pub fn mend(&self, held: &Held) {
        // Where this fails, the run ends as one whose state was deleted or replaced.
        let _ = self.restore_folder(held).and_then(|()| restore_notes(held));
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
    fn restore_folder(&self, held: &Held) -> Result<()> {
        if held.slot.state().exists() {
            return Ok(());
        }
        // The clean-up may still be under way.
        std::thread::sleep(wait::SETTLING);
        if held.place.lock_file().exists() || !held.place.checkout().is_dir() {
            return Ok(());
        }
        self.backup.borrow().restore(&clone::lock(&held.place)?)?;
        self.has_restored.set(true);
        Ok(())
    }
}

/// Gives a state that was rewritten without Ralph's own notes those notes again.
fn restore_notes(held: &Held) -> Result<()> {
    let lacks_notes = |now: &Held| now.state.own.began.is_none() && !now.state.status.is_finished();
    if held.reread()?.as_ref().is_some_and(lacks_notes) {
        held.change(None, |now, _| {
            let is_due = lacks_notes(now);
            now.state.own.clone_from(&held.state.own);
            now.state.session_id.clone_from(&held.state.session_id);
            Ok(is_due)
        })?;
    }
    Ok(())
}
