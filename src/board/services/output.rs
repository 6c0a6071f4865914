//! A loop's live output. A run has a file of events, and a session's events are made from its
//! transcript.

use std::path::Path;

use serde_json::{Value, json};

use crate::board::services::{Board, ServiceResult, loops};
use crate::engine::{Loop, Time};
use crate::evidence::activity::Entry;
use crate::evidence::{activity, transcript};
use crate::sys::file::MIB;
use crate::sys::{file, text};
use crate::text::words;

/// A reader that is more bytes or more events behind than these limits skips ahead.
const MOST_BYTES: u64 = 2 * MIB;
const MOST_EVENTS: usize = 500;
const LONGEST_TEXT: usize = 20_000;

/// The whole lines of a file from an offset on.
#[derive(Default)]
struct Lines {
    bytes: Vec<u8>,
    next: u64,
    /// Whether the lines start somewhere other than the offset that was asked for.
    skipped: bool,
}

fn lines_after(path: &Path, offset: u64) -> std::io::Result<Lines> {
    let Some(length) = path
        .metadata()
        .ok()
        .filter(std::fs::Metadata::is_file)
        .map(|it| it.len())
    else {
        return Ok(Lines::default());
    };
    let start = if offset > length { 0 } else { offset }.max(length.saturating_sub(MOST_BYTES));
    let mut bytes = file::read_at(&mut fs_err::File::open(path)?, start, length - start)?;
    bytes.truncate(memchr::memrchr(b'\n', &bytes).map_or(0, |at| at + 1));
    Ok(Lines {
        next: start + bytes.len() as u64,
        bytes,
        skipped: start != offset,
    })
}

/// Returns the loop's events after `offset`, which is 0 or the `next` of an earlier answer.
pub fn read(board: &Board, id: &str, offset: u64) -> ServiceResult<Value> {
    let (summary, stored) = loops::load(board, id)?;
    let found = summary
        .output
        .as_deref()
        .map(|path| lines_after(path, offset))
        .transpose()?
        .unwrap_or_default();
    let lines = found.bytes.split(|&byte| byte == b'\n');
    let mut events: Vec<Value> = if summary.is_run {
        lines
            .flat_map(serde_json::from_slice::<Value>)
            .filter(|event| event["text"].is_string())
            .collect()
    } else {
        lines
            .flat_map(|line| from_transcript(line, &stored.state))
            .collect()
    };
    let excess = events.len().saturating_sub(MOST_EVENTS);
    events.drain(..excess);
    for event in &mut events {
        let whole = text::plain(event["text"].as_str().unwrap_or_default());
        let end = words::tail(&whole, LONGEST_TEXT);
        event["text"] = format!("{}{end}", if end.len() < whole.len() { "…" } else { "" }).into();
    }
    // `source` changes when a session moves to another transcript, and the page then reads from
    // offset 0 again.
    let source = words::digest(
        summary
            .output
            .as_deref()
            .unwrap_or(Path::new(""))
            .as_os_str()
            .as_encoded_bytes(),
    );
    Ok(
        json!({"events": events, "next": found.next, "skipped": found.skipped || excess > 0, "source": source}),
    )
}

/// Turns a transcript line into events. Lines from before the loop began or after it ended give
/// none.
fn from_transcript(line: &[u8], state: &Loop) -> Vec<Value> {
    let Some(entry) = transcript::parse::<Entry>(line, &["\"assistant\"", "\"is_error\""]) else {
        return Vec::new();
    };
    let at = entry
        .timestamp
        .as_str()
        .and_then(|at| Time::parse_from_rfc3339(at).ok());
    if at.is_some()
        && (at < state.runtime.began || (state.runtime.ended.is_some() && at > state.runtime.ended))
    {
        return Vec::new();
    }
    let event = |kind: &str, text: String| json!({"event": kind, "timestamp": at, "text": text});
    if entry.is_from("user") {
        return entry
            .blocks("tool_result")
            .filter_map(activity::error_in)
            .map(|it| event("tool_error", it))
            .collect();
    }
    if !entry.is_from("assistant") {
        return Vec::new();
    }
    let texts = entry
        .texts()
        .into_iter()
        .filter(|text| !text.trim().is_empty())
        .map(|it| event("text", it));
    let tools = entry.blocks("tool_use").map(|call| {
        let mut event = event(
            "tool",
            words::tool_call(call["name"].as_str().unwrap_or_default(), &call["input"]),
        );
        event["name"] = call["name"].clone();
        event
    });
    texts.chain(tools).collect()
}
