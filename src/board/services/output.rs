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

/// The most that one read takes from the file, and the most events in one answer.
const MOST_BYTES: u64 = 2 * MIB;
const MOST_EVENTS: usize = 500;
/// A reader that follows the output gets only the end of a longer text.
const LONGEST_TEXT: usize = 20_000;

/// Which part of the output to read, by an offset in its file.
#[derive(Clone, Copy)]
pub enum Span {
    /// What has come since. A reader that is far behind skips ahead.
    After(u64),
    /// The last events before the offset.
    Before(u64),
}

/// The events of some whole lines of the file.
#[derive(Default)]
struct Part {
    events: Vec<Value>,
    /// Where those lines begin, or 0 if the loop has no earlier output.
    first: u64,
    /// Where they end.
    next: u64,
}

/// Reads a file's lines as one loop's events.
struct Reader<'a> {
    file: fs_err::File,
    state: &'a Loop,
}

impl Reader<'_> {
    /// The last events between two offsets. `start` is the start of a line.
    fn last_between(&mut self, start: u64, end: u64) -> std::io::Result<Part> {
        let from = start.max(end.saturating_sub(MOST_BYTES));
        let bytes = file::read_at(&mut self.file, from, end - from)?;
        let whole = memchr::memrchr(b'\n', &bytes).map_or(0, |at| at + 1);
        let next = from + whole as u64;
        let (mut lines, mut first, mut count) = (Vec::new(), next, 0);
        for line in bytes[..whole].split_inclusive(|&byte| byte == b'\n').rev() {
            // A line that this read has cut is left for the next read, unless no read can hold it.
            let is_cut = from > start && first - line.len() as u64 == from && first < next;
            if is_cut || count >= MOST_EVENTS {
                break;
            }
            first -= line.len() as u64;
            let Some(events) = self.events_in(line) else {
                first = 0;
                break;
            };
            count += events.len();
            lines.push(events);
        }
        let events = lines.into_iter().rev().flatten().collect();
        Ok(Part {
            events,
            first,
            next,
        })
    }

    /// Like `last_between`, but goes further back until it has found an event. A session's
    /// transcript can hold much else after a loop.
    fn last_before(&mut self, end: u64) -> std::io::Result<Part> {
        let mut part = self.last_between(0, end)?;
        while part.events.is_empty() && part.first > 0 {
            let earlier = self.last_between(0, part.first)?;
            part = Part {
                next: part.next,
                ..earlier
            };
        }
        Ok(part)
    }

    /// `None` for a line from before the loop began.
    fn events_in(&self, line: &[u8]) -> Option<Vec<Value>> {
        if self.state.runtime.run.is_none() {
            return from_transcript(line, self.state);
        }
        let event = serde_json::from_slice::<Value>(line).ok();
        Some(Vec::from_iter(
            event.filter(|event| event["text"].is_string()),
        ))
    }
}

pub fn read(board: &Board, id: &str, span: Span) -> ServiceResult<Value> {
    let (summary, stored) = loops::load(board, id)?;
    let path = summary.output.as_deref().unwrap_or(Path::new(""));
    let length = path
        .metadata()
        .ok()
        .filter(std::fs::Metadata::is_file)
        .map(|it| it.len());
    let mut part = Part::default();
    if let Some(length) = length {
        let (file, state) = (fs_err::File::open(path)?, &stored.state);
        let mut reader = Reader { file, state };
        part = match span {
            Span::After(offset) if offset > length => reader.last_between(0, length)?,
            Span::After(offset) => reader.last_between(offset, length)?,
            Span::Before(offset) => reader.last_before(offset.min(length))?,
        };
    }
    let (longest, skipped) = match span {
        Span::After(offset) => (
            LONGEST_TEXT,
            part.first > offset || length.is_some_and(|it| offset > it),
        ),
        Span::Before(_) => (usize::MAX, false),
    };
    for event in &mut part.events {
        let whole = text::plain(event["text"].as_str().unwrap_or_default());
        let end = words::tail(&whole, longest);
        event["text"] = format!("{}{end}", if end.len() < whole.len() { "…" } else { "" }).into();
    }
    // `source` changes when a session moves to another transcript, and the page then reads anew.
    let source = words::digest(path.as_os_str().as_encoded_bytes());
    Ok(json!({
        "events": part.events,
        "first": part.first,
        "next": part.next,
        "skipped": skipped,
        "source": source,
        "is_gone": length.is_none() && stored.state.status.is_finished(),
    }))
}

/// Turns a transcript line into events. A line from after the loop ended gives none, and a line
/// from before the loop began gives `None`.
fn from_transcript(line: &[u8], state: &Loop) -> Option<Vec<Value>> {
    let Some(entry) = transcript::parse::<Entry>(line, &["\"assistant\"", "\"is_error\""]) else {
        return Some(Vec::new());
    };
    let at = entry
        .timestamp
        .as_str()
        .and_then(|at| Time::parse_from_rfc3339(at).ok());
    if at.is_some() && at < state.runtime.began {
        return None;
    }
    let is_later = state.runtime.ended.is_some() && at > state.runtime.ended;
    Some(if is_later {
        Vec::new()
    } else {
        events_of(&entry, at)
    })
}

fn events_of(entry: &Entry, at: Option<Time>) -> Vec<Value> {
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
