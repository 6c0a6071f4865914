//! Keeping two loops off the same work, and noting the tasks that a loop begins with.

use std::time::SystemTime;

use crate::engine::tasks::{history, old_copies};
use crate::engine::{Loop, Status, Strategy, conflict};
use crate::error::{Error, Result};
use crate::loops::{Caller, StoredLoop, holding};
use crate::report::advice;

/// Notes the tasks that wait, and the files of the same name that were there by `since`.
pub fn note_tasks(stored: &mut StoredLoop, since: SystemTime) -> Result<()> {
    if stored.state.strategy() == Strategy::FileMovement {
        let folders = stored.folders();
        let notes = folders.note_old_copies(&stored.state, since)?;
        old_copies::store(&mut stored.state, notes);
        let tasks = folders.survey(&stored.state)?;
        history::note_whereabouts(&mut stored.state, &tasks);
    }
    Ok(())
}

/// Refuses a loop whose work one of the `others` already holds.
pub fn ensure_free<'a>(
    stored: &StoredLoop,
    caller: &Caller,
    others: impl IntoIterator<Item = &'a StoredLoop>,
) -> Result<()> {
    let wanted = std::cell::LazyCell::new(|| holding::of(stored));
    for other in others {
        let Loop { id, status, .. } = &other.state;
        if *id != stored.state.id
            && !status.is_finished()
            && let Some(work) = conflict::shared_work(&wanted, &holding::of(other))
        {
            let message = format!("loop {id} ({}) already holds {work}", status.label());
            let cancel = format!("{} {id} ends it.", caller.command("cancel"));
            let hint = match status {
                Status::Paused => format!(
                    "{} {id} goes on with it; {cancel}",
                    advice::resume_command(caller, &other.state)
                ),
                _ => cancel,
            };
            return Err(Error::refused(message, hint));
        }
    }
    Ok(())
}
