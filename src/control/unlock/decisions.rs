//! What a person's decision on a request carries: a note, and for a held call the right to make it.

use std::path::Path;

use crate::engine::request::Note;
use crate::engine::unlock::call::{Grant, HeldCall};
use crate::engine::unlock::document;
use crate::engine::{Event, EventKind, Loop, Request, RequestStatus, Time, record};
use crate::error::Result;
use crate::evidence::requests;
use crate::evidence::vault::stamps::{identity, size_and_date};
use crate::loops::StoredLoop;
use crate::store::held_calls::{LockedRecords, Records};
use crate::store::{Project, audit, held_calls};
use crate::sys::clock::now;
use crate::sys::file;
use crate::sys::file::DOCUMENT_LIMIT;
use crate::text::words;

/// Fills in the notes and the grants of a loop's requests.
pub fn add_to(project: &Project, requests: &mut [Request]) {
    if requests
        .iter()
        .any(|it| it.status != RequestStatus::Pending)
    {
        // With no records nothing is granted, and the guard names the cause at the next call.
        let records = held_calls::read(project).unwrap_or_default();
        add_from(project, &records, requests);
    }
}

pub fn add_from(project: &Project, records: &Records, requests: &mut [Request]) {
    for request in requests {
        let path = project.root.join(&request.path);
        let held = records.calls.iter().find(|it| it.request == request.name);
        request.grant = held.map(|held| grant(held, &path));
        // A later request can have the same name. An edit keeps a file's identity, and a sync its
        // size and date.
        let is_its_note = |note: &&Note| {
            (&note.request, note.decision) == (&request.name, request.status) && {
                let stamp = file::stamp_of(&path);
                identity(&note.stamp) == identity(&stamp)
                    || size_and_date(&note.stamp) == size_and_date(&stamp)
            }
        };
        let note = records.notes.iter().find(is_its_note);
        request.note = note.map(|it| it.text.clone());
    }
}

/// What the request's file at `path` allows.
pub fn grant(held: &HeldCall, path: &Path) -> Grant {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let text = match file::read_text(path, DOCUMENT_LIMIT) {
        _ if held.used.is_some() => String::new(),
        _ if !name.starts_with(held.request.trim_end_matches(".md")) => {
            return Grant::Void("it was renamed".to_owned());
        }
        Ok(text) => text.unwrap_or_default(),
        Err(error) => return Grant::Void(error.to_string()),
    };
    let modified = path.metadata().and_then(|it| it.modified());
    let expiry = modified
        .ok()
        .and_then(|modified| requests::expiry(document::head(&text), modified, now()));
    document::grant(held, &text, expiry, now())
}

/// Logs the decisions on held calls that a new turn is about to hear of.
pub fn log_new(stored: &StoredLoop, requests: &[Request]) -> Result<()> {
    if !requests.iter().any(|it| it.grant.is_some() && it.is_news()) {
        return Ok(());
    }
    log_all(stored, &mut LockedRecords::open(&stored.project)?, requests)
}

/// Logs a decision that a person has just given with a command, if it is on a held call.
pub fn log_given(stored: &StoredLoop, given: &Note) -> Result<()> {
    if !document::mentions_file_name(&given.request) {
        return Ok(());
    }
    let request = Request {
        name: given.request.clone(),
        status: given.decision,
        note: Some(given.text.clone()).filter(|it| !it.is_empty()),
        ..Request::default()
    };
    log_all(
        stored,
        &mut LockedRecords::open(&stored.project)?,
        &[request],
    )
}

/// Logs each decision on a held call once, however the person made it.
pub fn log_all(
    stored: &StoredLoop,
    locked: &mut LockedRecords,
    requests: &[Request],
) -> Result<()> {
    let now = now();
    for request in requests {
        let mut calls = locked.records.calls.iter_mut();
        let Some(held) = calls.find(|it| it.request == request.name) else {
            continue;
        };
        let (seen, kind) = match request.status {
            RequestStatus::Approved => (&mut held.approved, EventKind::Approved),
            RequestStatus::Rejected => (&mut held.rejected, EventKind::Rejected),
            _ => continue,
        };
        let is_new = seen.is_none();
        // A rejection is fresh for as long as no agent has heard of it.
        if is_new || !request.told {
            *seen = Some(now);
        }
        if is_new {
            let mut reason = request.headline();
            if let Some(note) = &request.note {
                reason = format!("{reason} The note: {}", words::one_line(note, 1000));
            }
            let event = event(kind, &stored.state, held, reason, now);
            audit::append(&stored.project.logs(), &event)?;
        }
    }
    locked.save(now)
}

pub fn event(kind: EventKind, state: &Loop, held: &HeldCall, reason: String, now: Time) -> Event {
    Event {
        reason,
        request: Some(held.request.clone()),
        tool: Some(held.tool.clone()),
        story: state.runtime.stories.current.clone().map(|(key, _)| key),
        ..record::event(kind, state, now)
    }
}

/// Keeps the note for a request that is about to be moved, in place of any earlier note on a
/// request of that name.
pub fn keep_note(project: &Project, note: Note) -> Result<()> {
    let is_earlier = |it: &Note| it.request == note.request;
    let has_earlier = || held_calls::read(project).is_ok_and(|it| it.notes.iter().any(is_earlier));
    if note.text.is_empty() && !has_earlier() {
        return Ok(());
    }
    let mut locked = LockedRecords::open(project)?;
    locked.records.notes.retain(|it| !is_earlier(it));
    if !note.text.is_empty() {
        locked.records.notes.push(note);
    }
    locked.save(now())
}
