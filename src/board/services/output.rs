//! A loop's live output: a run's events, or the same made from a session's transcript.

use std::path::Path;

use serde_json::{Value, json};

use crate::board::services::{Answer, Board};
use crate::engine::{Loop, Time};
use crate::evidence::activity::Entry;
use crate::evidence::{activity, transcript};
use crate::sys::file::MIB;
use crate::sys::{file, text};
use crate::text::words;

/// A reader that is further behind than either of these skips ahead.
const REACH: u64 = 2 * MIB;
const MOST_EVENTS: usize = 500;
const LONGEST_TEXT: usize = 20_000;

/// The whole lines of a file from an offset on.
#[derive(Default)]
struct Lines {
    bytes: Vec<u8>,
    next: u64,
    /// They do not follow on from the offset.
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
    let start = if offset > length { 0 } else { offset }.max(length.saturating_sub(REACH));
    let mut bytes = file::read_at(&mut fs_err::File::open(path)?, start, length - start)?;
    bytes.truncate(memchr::memrchr(b'\n', &bytes).map_or(0, |at| at + 1));
    Ok(Lines {
        next: start + bytes.len() as u64,
        bytes,
        skipped: start != offset,
    })
}

impl Board {
    /// The events after `offset`, which is 0 or an earlier answer's `next`.
    pub fn output(&self, id: &str, offset: u64) -> Answer<Value> {
        let (seen, stored) = self.stored(id)?;
        let found = seen
            .output
            .as_deref()
            .map(|path| lines_after(path, offset))
            .transpose()?
            .unwrap_or_default();
        let lines = found.bytes.split(|&byte| byte == b'\n');
        let mut events: Vec<Value> = if seen.is_run {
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
            event["text"] =
                format!("{}{end}", if end.len() < whole.len() { "…" } else { "" }).into();
        }
        // A session that has moved to another transcript starts again from 0.
        let source = words::digest(
            seen.output
                .as_deref()
                .unwrap_or(Path::new(""))
                .as_os_str()
                .as_encoded_bytes(),
        );
        Ok(
            json!({"events": events, "next": found.next, "skipped": found.skipped || excess > 0, "source": source}),
        )
    }
}

/// The session's talk from before the loop, and from after it, is not the loop's.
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
    texts
        .chain(tools)
        .filter(|_| entry.is_from("assistant"))
        .collect()
}
