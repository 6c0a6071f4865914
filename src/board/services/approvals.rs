//! The requests that wait for a person.

use serde_json::{Value, json};

use crate::args::RequestArgs;
use crate::board::services::wording::without_speaker;
use crate::board::services::{Board, ServiceError, ServiceResult};
use crate::control;
use crate::engine::PENDING_APPROVAL;
use crate::error::Error;
use crate::evidence::requests;
use crate::evidence::requests::Pending;
use crate::store::links;
use crate::sys::clock::now;
use crate::sys::file;
use crate::sys::file::MIB;
use crate::text::words;

#[derive(Clone, Copy)]
pub enum Decision {
    Approve,
    Reject,
}

/// Returns a request's text or the error in reading it, and a revision that changes when the file
/// does.
fn read(request: &Pending) -> (Result<String, Error>, String) {
    let text = file::read_text(&request.path, MIB)
        .map(Option::unwrap_or_default)
        .and_then(|text| {
            if text.contains('\0') {
                Err(Error::unreadable(&request.path, "it is not text"))
            } else {
                Ok(text)
            }
        });
    let revision = words::digest(
        [&request.stamp, text.as_deref().unwrap_or_default()]
            .concat()
            .as_bytes(),
    );
    (text, revision)
}

/// Lists the pending requests, oldest first, so that a new request does not move the others on the
/// page.
pub fn list(board: &Board) -> ServiceResult<Vec<Value>> {
    let mut pending = requests::pending(&board.project.approvals())?;
    pending.sort_by_key(|request| request.modified);
    let links = links::read(&board.project).unwrap_or_default();
    let owners: std::collections::HashMap<_, _> =
        links.iter().map(|it| (&it.request, &it.loop_id)).collect();
    let describe = |request: &Pending| {
        let (text, revision) = read(request);
        json!({
            "name": request.name,
            "file": board.project.show(&request.path),
            "text": text.as_ref().ok(),
            "problem": text.as_ref().err().map(Error::to_string),
            "revision": revision,
            "modified_at": chrono::DateTime::<chrono::Utc>::from(request.modified),
            "expired": request.has_expired(now()),
            "loop_id": owners.get(&request.name),
        })
    };
    Ok(pending.iter().map(describe).collect())
}

/// Approves or rejects a request. If `revision` is given and the request has been rewritten since
/// that revision, the decision is refused.
pub fn decide(
    board: &Board,
    name: &str,
    decision: Decision,
    revision: Option<&str>,
    note: Option<String>,
) -> ServiceResult<String> {
    let pending = requests::pending(&board.project.approvals())?;
    let request = pending
        .iter()
        .find(|it| it.name == name)
        .ok_or_else(|| ServiceError::unknown("request", name))?;
    if revision.is_some_and(|revision| revision != read(request).1) {
        return Err(Error::refused(
            "the request has changed since you read it",
            "Read it again.",
        )
        .into());
    }
    // With its folder in front, the name cannot match as a prefix of another request's name.
    let args = RequestArgs {
        request: Some(format!("{PENDING_APPROVAL}/{name}")),
        note: note.filter(|note| !note.trim().is_empty()),
        folder: board.folder(),
    };
    Ok(without_speaker(&match decision {
        Decision::Approve => control::approve(&board.caller, &args)?,
        Decision::Reject => control::reject(&board.caller, &args)?,
    }))
}
