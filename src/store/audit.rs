//! `Logs/ralph_YYYY-MM-DD.json`: a JSON array with one event a line, which grows by one write over its
//! closing bracket.

use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

use serde_json::Value;

use crate::engine::Event;
use crate::error::Result;
use crate::sys::file::{self, Survives};
use crate::sys::{lock, text};

/// How far back to look for the end of the array, and for an event written just before a crash.
const RECENT: u64 = 32 * 1024;

pub fn append(logs: &Path, event: &Event) -> Result<()> {
    fs_err::create_dir_all(logs)?;
    let path = logs.join(format!("ralph_{}.json", event.timestamp.date_naive()));
    let line = serde_json::to_string(event).map_err(std::io::Error::from)?;
    let mut log =
        fs_err::OpenOptions::new().read(true).write(true).create(true).truncate(false).open(&path)?;
    // Several Ralph folders can share a vault, and so its log.
    lock::wait_for(&log)?;
    let length = log.metadata()?.len();
    let start = length.saturating_sub(RECENT);
    let tail = file::read_at(&mut log, start, length - start)?;
    let (at, opening) = match end_of_last_event(&tail) {
        _ if length == 0 => (0, "[\n"),
        Some(_) if memchr::memmem::find(&tail, line.as_bytes()).is_some() => return Ok(()),
        Some(end) if file::read_at(&mut log, 0, 1)? == b"[" => (start + end as u64, ",\n"),
        _ => {
            let bytes = file::read_at(&mut log, 0, length)?;
            drop(log);
            return rebuild(&path, &bytes, line);
        }
    };
    let addition = format!("{opening}{line}\n]\n");
    log.seek(SeekFrom::Start(at))?;
    if let Err(failure) = log.write_all(addition.as_bytes()) {
        // On a full disk the old ending still fits, which keeps the array valid.
        let old = &tail[tail.len() - usize::try_from(length - at).unwrap_or(0)..];
        let _ =
            log.set_len(length).and_then(|()| log.seek(SeekFrom::Start(at))).and_then(|_| log.write_all(old));
        return Err(failure.into());
    }
    Ok(log.set_len(at + addition.len() as u64)?)
}

/// Only a bracket that starts a line closes the array: a torn event can end in one of its own.
fn end_of_last_event(tail: &[u8]) -> Option<usize> {
    let events = tail.trim_ascii_end().strip_suffix(b"\n]")?.trim_ascii_end();
    events.ends_with(b"}").then_some(events.len())
}

/// Rewrites a log that is torn, or that another program saved in its own way.
fn rebuild(path: &Path, bytes: &[u8], line: String) -> Result<()> {
    let text = text::decode(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into_owned());
    let mut events: Vec<String> = if let Ok(whole) = serde_json::from_str::<Vec<Value>>(&text) {
        whole.iter().map(Value::to_string).collect()
    } else {
        let punctuation = [',', ' ', '\n', '[', ']'];
        let lines = text.lines().map(|line| line.trim_matches(punctuation)).filter(|line| !line.is_empty());
        let (sound, broken): (Vec<&str>, Vec<&str>) =
            lines.partition(|line| serde_json::from_str::<Value>(line).is_ok_and(|value| value.is_object()));
        let only_torn = matches!(broken.as_slice(), [last] if text.starts_with("[\n") && text.trim_end_matches(punctuation).ends_with(last));
        if !broken.is_empty() && !only_torn {
            file::set_aside(path)?;
        }
        sound.into_iter().map(str::to_owned).collect()
    };
    if !events.contains(&line) {
        events.push(line);
    }
    Ok(file::write(path, format!("[\n{}\n]\n", events.join(",\n")).as_bytes(), Survives::PowerLoss)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOG: &str = "ralph_1970-01-01.json";

    fn event(iteration: u32) -> Event {
        Event { iteration, reason: "é ]".into(), ..Event::default() }
    }

    fn iterations(logs: &Path) -> Vec<u64> {
        let events: Vec<Value> = serde_json::from_slice(&std::fs::read(logs.join(LOG)).unwrap()).unwrap();
        events.iter().map(|event| event["iteration"].as_u64().unwrap()).collect()
    }

    #[test]
    fn a_write_torn_at_any_byte_is_repaired_by_the_next() {
        let logs = tempfile::tempdir().unwrap();
        let path = logs.path().join(LOG);
        append(logs.path(), &event(1)).unwrap();
        let before = std::fs::read(&path).unwrap();
        append(logs.path(), &event(2)).unwrap();
        let after = std::fs::read(&path).unwrap();
        for cut in before.len() - 3..=after.len() {
            std::fs::write(&path, [&after[..cut], before.get(cut..).unwrap_or_default()].concat()).unwrap();
            append(logs.path(), &event(2)).unwrap();
            append(logs.path(), &event(3)).unwrap();
            assert_eq!(iterations(logs.path()), [1, 2, 3], "cut at {cut}");
        }
    }

    #[test]
    fn another_programs_array_keeps_its_events() {
        let pretty = "[\r\n  {\r\n    \"iteration\": 7\r\n  }\r\n]";
        let utf16 = text::encode_like(b"\xff\xfe", &format!("\u{feff}{pretty}"));
        for saved in [pretty.as_bytes(), br#"[{"iteration":7}]"#, b"{\"iteration\":7}\n", &utf16] {
            let logs = tempfile::tempdir().unwrap();
            std::fs::write(logs.path().join(LOG), saved).unwrap();
            append(logs.path(), &event(1)).unwrap();
            assert_eq!(iterations(logs.path()), [7, 1]);
        }
    }

    #[test]
    fn a_file_that_is_no_log_is_kept_beside_the_new_one() {
        let logs = tempfile::tempdir().unwrap();
        std::fs::write(logs.path().join(LOG), "my notes").unwrap();
        append(logs.path(), &event(1)).unwrap();
        assert_eq!(iterations(logs.path()), [1]);
        assert_eq!(std::fs::read_to_string(logs.path().join(format!("{LOG}.damaged"))).unwrap(), "my notes");
    }
}
