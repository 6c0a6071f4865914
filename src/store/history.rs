//! history.json: a loop's latest iterations.

use super::Slot;
use crate::engine::{Event, Loop};
use crate::error::{Error, Result};
use crate::sys::file::{self, Survives};

const KEPT: usize = 50;

pub fn read(slot: &Slot, loop_id: &str) -> Result<Vec<Event>> {
    let mut events: Vec<Event> = file::read_json(&slot.history())?.unwrap_or_default();
    events.retain(|event| event.loop_id == loop_id);
    Ok(events)
}

/// The same, with the state's own last record where a crash kept that from the file.
pub fn up_to_date(slot: &Slot, state: &Loop) -> Result<Vec<Event>> {
    let mut events = read(slot, &state.id)?;
    let newest = events.last().map(|event| event.iteration);
    events.extend(state.own.last_record.clone().filter(|last| Some(last.iteration) > newest));
    Ok(events)
}

/// Whether the file ends with this event as `write` left it. That is so at almost every step, and is quicker
/// to see than to parse it all.
pub(super) fn ends_with(slot: &Slot, event: &Event) -> bool {
    let Ok(alone) = serde_json::to_string_pretty(&[event]) else { return false };
    let text = file::read_text(&slot.history(), file::DOCUMENT_LIMIT).ok().flatten();
    text.is_some_and(|text| text.trim_end().ends_with(&alone[1..]))
}

/// Reads under the folder's lock. A damaged file is set aside: the audit log has the same events.
pub(super) fn recover(slot: &Slot, loop_id: &str) -> Result<Vec<Event>> {
    match read(slot, loop_id) {
        Err(Error::Unreadable { path, .. }) => Ok(file::set_aside(&path).map(|()| Vec::new())?),
        other => other,
    }
}

pub(super) fn write(slot: &Slot, mut past: Vec<Event>, latest: &Event) -> Result<()> {
    past.push(latest.clone());
    Ok(file::write_json(&slot.history(), &past[past.len().saturating_sub(KEPT)..], Survives::Crash)?)
}
