//! Finding a session's loop. Nothing here writes.

use std::time::SystemTime;

use crate::engine::ownership;
use crate::git;
use crate::loops::{Caller, Driver, Loops, Session, StoredLoop};
use crate::store::sessions;
use crate::store::sessions::SessionNote;
use crate::sys::platform;

/// The caller's own unfinished loop.
pub fn own_loop(caller: &Caller) -> Option<StoredLoop> {
    caller.driver.as_ref()?;
    let mut loops = Loops::of(&caller.project(None)).loops.into_iter();
    loops.find(|stored| caller.owns(&stored.state) && !stored.state.status.is_finished())
}

/// The loop that the driver has, or would claim if it stopped now. Failing that, the driver's last
/// loop, which has ended.
pub fn involved(caller: &Caller, driver: &Driver) -> Option<StoredLoop> {
    let note = sessions::read(driver.id());
    let bound = StoredLoop::bound(driver.id(), &note);
    if bound
        .as_ref()
        .is_some_and(|stored| !stored.state.status.is_finished())
    {
        return bound;
    }
    let is_next = |stored: &StoredLoop| match stored.state.session_id {
        Some(_) => stored.state.belongs_to(driver.id()) && !stored.state.status.is_finished(),
        None => is_on_offer(stored, &note) && reason_to_ask(stored, driver).is_none(),
    };
    Loops::of(&caller.find_project(None))
        .loops
        .into_iter()
        .find(is_next)
        .or(bound)
}

/// Whether the loop has no owner, and the session with this note has not been offered it before.
pub fn is_on_offer(stored: &StoredLoop, note: &SessionNote) -> bool {
    ownership::is_unclaimed(&stored.state)
        && !note.offered.contains(&ownership::offer_key(&stored.state))
}

/// Why the session should be asked before this loop takes the session over.
pub fn reason_to_ask(stored: &StoredLoop, driver: &Driver) -> Option<&'static str> {
    let opened = |session: &Session| match session.pid.and_then(platform::birth) {
        Some(birth) => Some(birth.at),
        None => session.transcript.as_ref()?.metadata().ok()?.created().ok(),
    };
    let attended = driver.session().filter(|session| session.attended);
    let was_open_earlier = attended
        .and_then(opened)
        .is_some_and(|at| at < written_at(stored));
    ownership::reason_to_ask(&stored.state, was_open_earlier, || {
        git::is_as_committed(&stored.dir.state())
    })
}

/// When the loop's state was last written.
pub fn written_at(stored: &StoredLoop) -> SystemTime {
    let modified = stored
        .dir
        .state()
        .metadata()
        .and_then(|metadata| metadata.modified());
    modified.unwrap_or_else(|_| SystemTime::now())
}
