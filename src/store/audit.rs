//! The audit log, `Logs/ralph_YYYY-MM-DD.json`: a JSON array with one event on each line. An event
//! is added by a single write over the closing bracket.

use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

use serde_json::Value;

use crate::engine::{Event, EventKind, Time};
use crate::error::Result;
use crate::store::repeat;
use crate::sys::file::Survives;
use crate::sys::{file, lock, text};

/// How far back to look for the end of the array.
const ENDING: u64 = 256;

pub fn append(logs: &Path, event: &Event) -> Result<()> {
    fs_err::create_dir_all(logs)?;
    let path = logs.join(format!("ralph_{}.json", event.timestamp.date_naive()));
    let line = serde_json::to_string(event).map_err(std::io::Error::from)?;
    let mut log = fs_err::OpenOptions::new()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(&path)?;
    // Several Ralph folders can share a vault, and so its log.
    lock::wait_for(&log)?;
    let length = log.metadata()?.len();
    let start = length.saturating_sub(ENDING);
    let tail = file::read_at(&mut log, start, length - start)?;
    let (at, opening) = match end_of_last_event(&tail) {
        _ if length == 0 => (0, "[\n"),
        Some(end) if file::read_at(&mut log, 0, 1)? == b"[" => (start + end as u64, ",\n"),
        _ => return rebuild(&mut log, length, line),
    };
    // Only an iteration's record is written again after a crash.
    let mark = format!(r#""loop_id":"{}","event":"iteration""#, event.loop_id);
    if event.kind == EventKind::Iteration
        && repeat::is_in(&mut log, length, line.as_bytes(), mark.as_bytes())?
    {
        return Ok(());
    }
    let addition = format!("{opening}{line}\n]\n");
    log.seek(SeekFrom::Start(at))?;
    if let Err(failure) = log.write_all(addition.as_bytes()) {
        // On a full disk the old ending still fits, which keeps the array valid.
        let old = &tail[tail.len() - usize::try_from(length - at).unwrap_or(0)..];
        let _ = log
            .set_len(length)
            .and_then(|()| log.seek(SeekFrom::Start(at)))
            .and_then(|_| log.write_all(old));
        return Err(failure.into());
    }
    Ok(log.set_len(at + addition.len() as u64)?)
}

/// The records of a loop's iterations between two moments, as far as the logs still have them.
pub fn iterations(logs: &Path, loop_id: &str, from: Time, to: Time) -> Vec<Event> {
    let days = from
        .date_naive()
        .iter_days()
        .take_while(|day| *day <= to.date_naive());
    let texts = days.filter_map(|day| std::fs::read(logs.join(format!("ralph_{day}.json"))).ok());
    let lines = texts.flat_map(|bytes| salvage(&text::decode_appended(&bytes)).0);
    let events = lines.filter_map(|line| serde_json::from_str::<Event>(&line).ok());
    events
        .filter(|it| {
            it.loop_id == loop_id && it.kind == EventKind::Iteration && it.timestamp >= from
        })
        .collect()
}

/// Only a bracket that starts a line closes the array, because a half-written event can also end in
/// a bracket.
fn end_of_last_event(tail: &[u8]) -> Option<usize> {
    let events = tail.trim_ascii_end().strip_suffix(b"\n]")?.trim_ascii_end();
    events.ends_with(b"}").then_some(events.len())
}

/// Rewrites a log that is half-written, or that another program saved in its own layout. The file
/// is rewritten in place, because other writers are waiting for the lock on this same file.
fn rebuild(log: &mut fs_err::File, length: u64, line: String) -> Result<()> {
    let old = file::read_at(log, 0, length)?;
    let (mut events, found) = salvage(&text::decode_appended(&old));
    if !events.contains(&line) {
        events.push(line);
    }
    let new = format!("[\n{}\n]\n", events.join(",\n"));
    let copy = file::unused(&log.path().with_extension("json.damaged"));
    if found != Found::Torn {
        file::write(&copy, &old, Survives::PowerLoss)?;
    }
    log.rewind()?;
    log.write_all(new.as_bytes())?;
    log.set_len(new.len() as u64)?;
    log.sync_data()?;
    if found == Found::Foreign {
        fs_err::remove_file(copy)?;
    }
    Ok(())
}

#[derive(PartialEq)]
enum Found {
    /// Ralph's own log, with a half-written end.
    Torn,
    /// Nothing but events, in another layout.
    Foreign,
    Damaged,
}

/// The events that can be read, each as one line.
fn salvage(text: &str) -> (Vec<String>, Found) {
    if let Ok(whole) = serde_json::from_str::<Vec<Value>>(text) {
        return (whole.iter().map(Value::to_string).collect(), Found::Foreign);
    }
    let punctuation = [',', ' ', '\n', '[', ']'];
    let lines = text
        .lines()
        .map(|line| line.trim_matches(punctuation))
        .filter(|line| !line.is_empty());
    let (sound, broken): (Vec<&str>, Vec<&str>) = lines
        .partition(|line| serde_json::from_str::<Value>(line).is_ok_and(|value| value.is_object()));
    let found = match (text.starts_with("[\n"), broken.as_slice()) {
        (true, []) => Found::Torn,
        (true, [last]) if text.trim_end_matches(punctuation).ends_with(last) => Found::Torn,
        (_, []) => Found::Foreign,
        _ => Found::Damaged,
    };
    (sound.into_iter().map(str::to_owned).collect(), found)
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOG: &str = "ralph_1970-01-01.json";

    fn event(iteration: u32) -> Event {
        Event {
            iteration,
            reason: "é ]".into(),
            ..Event::default()
        }
    }

    fn iterations(logs: &Path) -> Vec<u64> {
        let events: Vec<Value> =
            serde_json::from_slice(&std::fs::read(logs.join(LOG)).unwrap()).unwrap();
        events
            .iter()
            .map(|event| event["iteration"].as_u64().unwrap())
            .collect()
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
            std::fs::write(
                &path,
                [&after[..cut], before.get(cut..).unwrap_or_default()].concat(),
            )
            .unwrap();
            append(logs.path(), &event(2)).unwrap();
            append(logs.path(), &event(3)).unwrap();
            assert_eq!(iterations(logs.path()), [1, 2, 3], "cut at {cut}");
        }
    }

    #[test]
    fn a_record_is_not_repeated_however_much_other_loops_have_logged_since() {
        let logs = tempfile::tempdir().unwrap();
        append(logs.path(), &event(1)).unwrap();
        for iteration in 2..=100 {
            let other = Event {
                loop_id: "other".into(),
                task: "x".repeat(1000),
                ..event(iteration)
            };
            append(logs.path(), &other).unwrap();
        }
        append(logs.path(), &event(1)).unwrap();
        assert_eq!(iterations(logs.path()), (1..=100).collect::<Vec<_>>());
    }

    #[test]
    fn writers_that_find_a_torn_log_at_once_lose_no_event() {
        let logs = tempfile::tempdir().unwrap();
        std::fs::write(logs.path().join(LOG), "[\n{\"iteration\":0},\n{\"itera").unwrap();
        let (path, barrier) = (logs.path(), &std::sync::Barrier::new(8));
        std::thread::scope(|scope| {
            for iteration in 1..=8 {
                scope.spawn(move || {
                    barrier.wait();
                    append(path, &event(iteration)).unwrap();
                });
            }
        });
        let mut logged = iterations(path);
        logged.sort_unstable();
        assert_eq!(logged, (0..=8).collect::<Vec<_>>());
    }

    #[test]
    fn another_programs_array_keeps_its_events() {
        let pretty = "[\r\n  {\r\n    \"iteration\": 7\r\n  }\r\n]";
        let utf16 = text::encode_like(b"\xff\xfe", &format!("\u{feff}{pretty}"));
        for saved in [
            pretty.as_bytes(),
            br#"[{"iteration":7}]"#,
            b"{\"iteration\":7}\n",
            &utf16,
        ] {
            let logs = tempfile::tempdir().unwrap();
            std::fs::write(logs.path().join(LOG), saved).unwrap();
            append(logs.path(), &event(1)).unwrap();
            assert_eq!(iterations(logs.path()), [7, 1]);
            assert_eq!(std::fs::read_dir(logs.path()).unwrap().count(), 1);
        }
    }

    #[test]
    fn a_file_that_is_no_log_is_kept_beside_the_new_one() {
        let logs = tempfile::tempdir().unwrap();
        std::fs::write(logs.path().join(LOG), "my notes").unwrap();
        append(logs.path(), &event(1)).unwrap();
        assert_eq!(iterations(logs.path()), [1]);
        assert_eq!(
            std::fs::read_to_string(logs.path().join(format!("{LOG}.damaged"))).unwrap(),
            "my notes"
        );
    }
}
