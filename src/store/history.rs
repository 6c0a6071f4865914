//! history.json: a loop's latest iterations.

use crate::engine::{Event, Loop};
use crate::error::{Error, Result};
use crate::store::LoopDir;
use crate::sys::file;
use crate::sys::file::Survives;

const KEPT: usize = 50;

pub fn read(dir: &LoopDir, loop_id: &str) -> Result<Vec<Event>> {
    let mut events: Vec<Event> = file::read_json(&dir.history())?.unwrap_or_default();
    events.retain(|event| event.loop_id == loop_id);
    Ok(events)
}

/// Like `read`, but adds the state's last record if a crash kept that record from reaching the
/// file.
pub fn up_to_date(dir: &LoopDir, state: &Loop) -> Result<Vec<Event>> {
    let mut events = read(dir, &state.id)?;
    let newest = events.last().map(|event| event.iteration);
    events.extend(
        state
            .runtime
            .last_record
            .clone()
            .filter(|last| Some(last.iteration) > newest),
    );
    Ok(events)
}

/// Whether the file ends with this event, exactly as `write` leaves the event. That is true at
/// almost every step, and comparing the text is quicker than parsing the file.
pub fn ends_with(dir: &LoopDir, event: &Event) -> bool {
    let Ok(alone) = serde_json::to_string_pretty(&[event]) else {
        return false;
    };
    let text = file::read_text(&dir.history(), file::DOCUMENT_LIMIT)
        .ok()
        .flatten();
    text.is_some_and(|text| text.trim_end().ends_with(&alone[1..]))
}

/// Like `read`, for a caller that holds the folder's lock. A damaged file is set aside, because the
/// audit log has the same events.
pub fn recover(dir: &LoopDir, loop_id: &str) -> Result<Vec<Event>> {
    match read(dir, loop_id) {
        Err(Error::Unreadable { path, .. }) => Ok(file::set_aside(&path).map(|()| Vec::new())?),
        other => other,
    }
}

pub fn write(dir: &LoopDir, mut past: Vec<Event>, latest: &Event) -> Result<()> {
    past.push(latest.clone());
    Ok(file::write_json(
        &dir.history(),
        &past[past.len().saturating_sub(KEPT)..],
        Survives::Crash,
    )?)
}
