//! Commands that a person typed while the loop ran, and that the host is holding back.

use crate::error::Result;
use crate::evidence::queue;
use crate::loops::{Driver, Session};
use crate::store::sessions;
use crate::store::sessions::SessionNote;

/// Takes what has been queued since the last look. A session with no loop has nothing to take.
pub fn take(driver: &Driver) -> Result<Vec<String>> {
    /// Searching this much of the transcript again is cheaper than writing a new cursor.
    const SLACK: u64 = 64 * 1024;
    let Some(session) = driver.session() else {
        return Ok(Vec::new());
    };
    let note = sessions::read(&session.id);
    let Some(transcript) = note.open_binding().and_then(|_| session.transcript()) else {
        return Ok(Vec::new());
    };
    if note.answered.is_empty()
        && let Some(old) = &note.queue
    {
        let (typed, new) = queue::waiting(&transcript, Some(old));
        if typed.is_empty()
            && new
                .offset
                .checked_sub(old.offset)
                .is_some_and(|read| read < SLACK)
        {
            return Ok(Vec::new());
        }
    }
    sessions::update(&session.id, |note| {
        forget_taken_back(session, note);
        let (typed, cursor) = queue::waiting(&transcript, note.queue.as_ref());
        note.queue = Some(cursor);
        typed
    })
}

/// Notes that a command was carried out early. The host will still deliver it later.
pub fn remember(driver: &Driver, command: &str, answer: &str) -> Result<()> {
    sessions::update(driver.id(), |note| {
        note.answered.push((command.to_owned(), answer.to_owned()));
    })
}

/// The answer, if this command was carried out early.
pub fn recall(driver: &Driver, command: &str) -> Result<Option<String>> {
    let Some(session) = driver.session() else {
        return Ok(None);
    };
    if sessions::read(&session.id).answered.is_empty() {
        return Ok(None);
    }
    sessions::update(&session.id, |note| {
        forget_taken_back(session, note);
        let at = note
            .answered
            .iter()
            .position(|(earlier, _)| earlier == command)?;
        Some(note.answered.remove(at).1)
    })
}

/// The host never delivers a command that the person has pulled back out of the queue. If the
/// same command comes later, it is a new command.
fn forget_taken_back(session: &Session, note: &mut SessionNote) {
    if !note.answered.is_empty()
        && session
            .transcript()
            .is_some_and(|it| queue::was_emptied(&it, note.queue.as_ref()))
    {
        note.answered.clear();
    }
}
