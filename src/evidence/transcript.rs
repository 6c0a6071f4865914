//! Reads Claude Code's transcript line by line.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use crate::engine::Cursor;
use crate::sys::file::MIB;
use crate::sys::{file, text};
use crate::text::words;

const CHUNK: u64 = 64 * 1024;
/// Longer lines are skipped when reading forwards. Such lines are tool results and images.
const LONGEST_LINE: u64 = 2 * MIB;
/// A cursor holds a digest of this many bytes before its offset, which ties the cursor to its file.
const SEAL: u64 = 512;

/// An open transcript, with its length at the time of opening.
///
/// A transcript can be of any size, so reading starts from a cursor or from the end. A transcript
/// can also be late, missing or damaged. That is never an error, and only yields fewer lines.
pub struct Transcript {
    file: File,
    length: u64,
}

impl Transcript {
    pub fn open(path: Option<&Path>) -> Option<Self> {
        let path = path?;
        let metadata = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
        Some(Self {
            file: File::open(path).ok()?,
            length: metadata.len(),
        })
    }

    pub fn end(&self) -> Cursor {
        self.cursor_at(self.length)
    }

    fn cursor_at(&self, offset: u64) -> Cursor {
        let start = offset.saturating_sub(SEAL);
        let bytes = file::read_at(&mut &self.file, start, offset - start).unwrap_or_default();
        Cursor {
            offset,
            seal: words::digest(&bytes),
        }
    }

    /// The cursor's offset, if the cursor belongs to this file.
    fn offset(&self, cursor: Option<&Cursor>) -> Option<u64> {
        cursor
            .filter(|it| {
                it.offset == 0 || (it.offset <= self.length && self.cursor_at(it.offset) == **it)
            })
            .map(|it| it.offset)
    }

    /// Visits each whole line after the cursor. Without a valid cursor, visits the last few lines.
    pub fn forwards(&self, cursor: Option<&Cursor>, mut visit: impl FnMut(&[u8])) -> Cursor {
        let mut done = self
            .offset(cursor)
            .unwrap_or(self.length.saturating_sub(CHUNK));
        let mut reader = BufReader::with_capacity(1 << 16, &self.file);
        let (mut at, mut line) = (done, Vec::new());
        if reader.seek(SeekFrom::Start(at)).is_ok() {
            while let Ok(read @ 1..) = reader
                .by_ref()
                .take(LONGEST_LINE)
                .read_until(b'\n', &mut line)
            {
                let from_its_start = at == done;
                at += read as u64;
                if line.ends_with(b"\n") {
                    done = at;
                    if from_its_start {
                        visit(&line);
                    }
                }
                line.clear();
            }
        }
        self.cursor_at(done)
    }

    /// Visits lines from the last back to the cursor, over at most `reach` bytes, while `visit`
    /// says to go on.
    pub fn backwards(
        &self,
        cursor: Option<&Cursor>,
        reach: u64,
        mut visit: impl FnMut(&[u8]) -> bool,
    ) {
        let floor = self
            .offset(cursor)
            .unwrap_or(0)
            .max(self.length.saturating_sub(reach));
        let (mut start, mut unread) = (self.length, Vec::new());
        while start > floor {
            // The step grows with a long line, which keeps the copying linear.
            let step = (CHUNK / 4).max(unread.len() as u64).min(start - floor);
            start -= step;
            let Ok(mut bytes) = file::read_at(&mut &self.file, start, step) else {
                return;
            };
            bytes.append(&mut unread);
            while let Some(newline) = memchr::memrchr(b'\n', &bytes) {
                if !visit(&bytes[newline + 1..]) {
                    return;
                }
                bytes.truncate(newline);
            }
            unread = bytes;
        }
        visit(&unread);
    }
}

/// Whether a line after the cursor contains any of `texts`.
pub fn mentions(transcript: &Transcript, since: Option<&Cursor>, texts: &[String]) -> bool {
    let mut found = false;
    transcript.forwards(since, |line| found |= has_any(line, texts));
    found
}

fn has_any(line: &[u8], texts: &[impl AsRef<str>]) -> bool {
    texts
        .iter()
        .any(|text| memchr::memmem::find(line, text.as_ref().as_bytes()).is_some())
}

/// Parses a line that contains any of `markers`. Most lines contain none, and cost only a search.
pub fn parse<T: serde::de::DeserializeOwned>(line: &[u8], markers: &[&str]) -> Option<T> {
    has_any(line, markers).then(|| text::parse_js_json(line).ok())?
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn holding(text: &str) -> Transcript {
        let mut file = tempfile::tempfile().unwrap();
        std::io::Write::write_all(&mut file, text.as_bytes()).unwrap();
        Transcript {
            file,
            length: text.len() as u64,
        }
    }

    fn after(text: &str, cursor: &Cursor) -> (Vec<String>, u64) {
        let mut lines = Vec::new();
        let end = holding(text).forwards(Some(cursor), |line| {
            lines.push(String::from_utf8_lossy(line).into_owned());
        });
        (lines, end.offset)
    }

    #[test]
    fn only_whole_new_lines_are_read() {
        assert_eq!(
            after("a\nb\nhal", &holding("a\n").end()),
            (vec!["b\n".into()], 4)
        );
    }

    #[test]
    fn a_cursor_from_another_file_is_not_trusted() {
        assert_eq!(after("x\ny\n", &holding("a\n").end()).0, ["x\n", "y\n"]);
    }

    #[test]
    fn a_huge_line_is_passed_over_going_forwards_and_read_whole_going_backwards() {
        let text = format!("a\n{}\nb\n", "x".repeat(5 << 20));
        assert_eq!(after(&text, &holding("").end()).0, ["a\n", "b\n"]);
        let mut lengths = Vec::new();
        holding(&text).backwards(None, u64::MAX, |line| {
            lengths.push(line.len());
            true
        });
        assert_eq!(lengths, [0, 1, 5 << 20, 1]);
    }
}
