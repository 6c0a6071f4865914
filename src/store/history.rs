//! history.json: a loop's latest iterations.

use super::Slot;
use crate::engine::Event;
use crate::error::{Error, Result};
use crate::sys::file::{self, Survives};

const KEPT: usize = 50;

/// Reads under the folder's lock. A damaged file is set aside: the audit log has the same events.
pub fn read(slot: &Slot, loop_id: &str) -> Result<Vec<Event>> {
    let mut events: Vec<Event> = match file::read_json(&slot.history()) {
        Err(Error::Unreadable { path, .. }) => file::set_aside(&path).map(|()| Vec::new())?,
        other => other?.unwrap_or_default(),
    };
    events.retain(|event| event.loop_id == loop_id);
    Ok(events)
}

pub fn write(slot: &Slot, mut past: Vec<Event>, latest: &Event) -> Result<()> {
    past.push(latest.clone());
    Ok(file::write_json(&slot.history(), &past[past.len().saturating_sub(KEPT)..], Survives::Crash)?)
}
