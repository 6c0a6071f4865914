//! progress.txt: the memory that people and agents read. Ralph only ever adds to its end.

use std::io::Write;
use std::path::Path;

use crate::engine::{Event, Status};
use crate::error::Result;
use crate::store::repeat;
use crate::sys::{file, text};

/// How a new file begins.
pub const FIRST_LINES: &str = "## Codebase Patterns Discovered\n\n";

pub fn is_patterns_heading(line: &str) -> bool {
    line.starts_with('#') && line.to_lowercase().contains("patterns")
}

pub fn ends_patterns(line: &str) -> bool {
    line.starts_with("## ") || line.starts_with("---")
}

/// The "patterns" section, in which agents keep what they learn about the whole project. The
/// section is at the top, so only the start of the file is read.
pub fn patterns(path: &Path) -> String {
    const LONGEST: usize = 4000;
    let head = open(path)
        .and_then(|mut it| file::read_at(&mut it, 0, 64 * 1024).ok())
        .unwrap_or_default();
    let text = text::decode_appended(&head);
    let section = text
        .lines()
        .skip_while(|line| !is_patterns_heading(line))
        .skip(1);
    let lines: Vec<&str> = section.take_while(|line| !ends_patterns(line)).collect();
    lines.join("\n").trim().chars().take(LONGEST).collect()
}

fn open(path: &Path) -> Option<std::fs::File> {
    path.is_file()
        .then(|| std::fs::File::open(path).ok())
        .flatten()
}

/// The last few entries, oldest first, whoever wrote them.
pub fn latest(path: &Path) -> Vec<String> {
    const ENTRIES: usize = 3;
    const REACH: u64 = 8 * 1024;
    const LONGEST: usize = 1500;
    let read = |mut file: std::fs::File| {
        // An even offset cannot split a code unit of UTF-16.
        let start = file.metadata().ok()?.len().saturating_sub(REACH) & !1;
        let head = file::read_at(&mut file, 0, 4).ok()?;
        let tail = file::read_at(&mut file, start, 2 * REACH).ok()?;
        let newline = text::encode_like(&head, "\n");
        let whole = if start == 0 {
            0
        } else {
            memchr::memmem::find(&tail, &newline)?
        };
        Some(text::decode_appended(&tail[whole..]))
    };
    let text = format!("\n{}", open(path).and_then(read).unwrap_or_default());
    let is_entry = |section: &&str| {
        !section
            .lines()
            .next()
            .unwrap_or_default()
            .to_lowercase()
            .contains("patterns")
    };
    let shorten = |section: &str| {
        format!("## {}", section.trim_end_matches(['\n', '-']))
            .chars()
            .take(LONGEST)
            .collect()
    };
    let mut entries: Vec<String> = text
        .split("\n## ")
        .skip(1)
        .filter(is_entry)
        .map(shorten)
        .collect();
    entries.split_off(entries.len().saturating_sub(ENTRIES))
}

pub fn append(path: &Path, event: &Event) -> Result<()> {
    let mut file = fs_err::OpenOptions::new()
        .read(true)
        .append(true)
        .create(true)
        .open(path)?;
    let length = file.metadata()?.len();
    let head = file::read_at(&mut file, 0, 4)?;
    let written = entry(event);
    let mut entry = text::encode_like(&head, &written);
    let mark = text::encode_like(&head, &format!("(loop {})\n", event.loop_id));
    if repeat::is_in(&mut file, length, &entry, &mark)? {
        return Ok(());
    }
    // The search above was in UTF-8, because release 0.1.0 appended UTF-8 even to a Windows-1252
    // file.
    if let Some(encoded) = as_windows_1252(&mut file, length, &written)? {
        if repeat::is_in(&mut file, length, &encoded, &mark)? {
            return Ok(());
        }
        entry = encoded;
    }
    let tail = file::read_at(&mut file, length.saturating_sub(2), 2)?;
    let lead = match length {
        0 => &format!("{FIRST_LINES}---\n\n"),
        _ if tail.ends_with(&text::encode_like(&head, "\n")) => "\n---\n\n",
        _ => "\n\n---\n\n",
    };
    Ok(file.write_all(&[text::encode_like(&head, lead), entry].concat())?)
}

/// The entry in Windows-1252, if the file is in that encoding and the entry is not plain ASCII.
fn as_windows_1252(file: &mut fs_err::File, length: u64, entry: &str) -> Result<Option<Vec<u8>>> {
    /// How much of the start of the file is read to tell its encoding.
    const REACH: u64 = 256 * 1024;
    if entry.is_ascii() {
        return Ok(None);
    }
    let mut start = file::read_at(file, 0, length.min(REACH))?;
    if length > REACH {
        // Half a character of UTF-8 would look like Windows-1252.
        start.truncate(start.iter().rposition(u8::is_ascii).unwrap_or(0));
    }
    Ok(text::encode_if_windows_1252(&start, entry))
}

fn entry(event: &Event) -> String {
    let action = event.action.as_deref().filter(|action| !action.is_empty());
    let outcome = if event.status == Status::Running {
        "incomplete"
    } else {
        event.status.label()
    };
    let mut lines = vec![
        format!(
            "## {} - Iteration {}",
            event.timestamp.format("%Y-%m-%d %H:%M"),
            event.iteration
        ),
        format!("**Task:** {} (loop {})", event.task, event.loop_id),
        format!(
            "**Action:** {}",
            action.unwrap_or("The agent gave no final message.")
        ),
        format!("**Result:** {} ({outcome})", event.reason),
    ];
    lines.extend(
        event
            .learning
            .iter()
            .map(|learning| format!("**Learning:** {learning}")),
    );
    lines.join("\n") + "\n"
}
