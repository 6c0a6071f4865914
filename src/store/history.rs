//! history.json: a loop's latest iterations.

use crate::engine::{Event, Loop};
use crate::error::{Error, Result};
use crate::store::LoopDir;
use crate::sys::file;
use crate::sys::file::{Draft, Survives};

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

/// Whether the file ends with this event, exactly as `draft` writes the event. That is true at
/// almost every step, and comparing the text is quicker than parsing the file.
fn ends_with(dir: &LoopDir, event: &Event) -> bool {
    let compare = || {
        let alone = serde_json::to_string_pretty(&[event]).ok()? + "\n";
        let ending = &alone.as_bytes()[1..];
        let (path, length) = (dir.history(), ending.len() as u64);
        // Opening a pipe would hang.
        let metadata = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
        let start = metadata.len().checked_sub(length)?;
        let mut file = std::fs::File::open(path).ok()?;
        Some(file::read_at(&mut file, start, length).ok()? == ending)
    };
    compare().unwrap_or(false)
}

/// Like `read`, for a caller that holds the folder's lock. A damaged file is set aside, because the
/// audit log has the same events.
pub fn recover(dir: &LoopDir, loop_id: &str) -> Result<Vec<Event>> {
    match read(dir, loop_id) {
        Err(Error::Unreadable { path, .. }) => Ok(file::set_aside(&path).map(|()| Vec::new())?),
        other => other,
    }
}

/// The history with this event at its end, or `None` where the file has the event already. The
/// caller must hold the folder's lock.
pub fn draft(dir: &LoopDir, latest: &Event) -> Result<Option<Draft>> {
    if ends_with(dir, latest) {
        return Ok(None);
    }
    let mut events = recover(dir, &latest.loop_id)?;
    if events.last() == Some(latest) {
        return Ok(None);
    }
    events.push(latest.clone());
    let kept = &events[events.len().saturating_sub(KEPT)..];
    Ok(Some(Draft::of_json(&dir.history(), kept, Survives::Crash)?))
}
