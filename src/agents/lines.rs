//! Keeping lines and the end of a stream, in bounded memory.

use crate::agents::{Activity, Observer};
use crate::sys::text;

pub const LONGEST_SHOWN: usize = 2000;

/// Splits a stream into lines, however the stream is cut into chunks.
pub struct Lines {
    longest: usize,
    partial: Vec<u8>,
}

impl Lines {
    pub fn new(longest: usize) -> Self {
        Self {
            longest,
            partial: Vec::new(),
        }
    }

    /// Visits each line that the chunk completes. A line is cut off after `longest` bytes.
    pub fn feed(&mut self, chunk: &[u8], mut visit: impl FnMut(&[u8])) {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', chunk) {
            if self.partial.is_empty() {
                visit(&chunk[start..end.min(start + self.longest)]);
            } else {
                self.keep(&chunk[start..end]);
                visit(&self.partial);
                self.partial.clear();
            }
            start = end + 1;
        }
        self.keep(&chunk[start..]);
    }

    /// Takes the last line, if no newline ended that line.
    pub fn rest(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.partial)
    }

    fn keep(&mut self, bytes: &[u8]) {
        self.partial
            .extend_from_slice(&bytes[..bytes.len().min(self.longest - self.partial.len())]);
    }
}

/// Shows each line of a plain stream to an observer.
pub struct ShownLines {
    lines: Lines,
    as_activity: fn(&str) -> Activity,
}

impl ShownLines {
    pub fn new(as_activity: fn(&str) -> Activity) -> Self {
        Self {
            lines: Lines::new(LONGEST_SHOWN),
            as_activity,
        }
    }

    pub fn feed(&mut self, chunk: &[u8], observer: &dyn Observer) {
        if observer.wants_lines() {
            self.lines.feed(chunk, |line| {
                observer.observe((self.as_activity)(&String::from_utf8_lossy(line)));
            });
        }
    }

    /// Shows the last line, if no newline ended that line.
    pub fn finish(&mut self, observer: &dyn Observer) {
        let rest = self.lines.rest();
        if !rest.is_empty() {
            observer.observe((self.as_activity)(&String::from_utf8_lossy(&rest)));
        }
    }
}

/// The last bytes of a stream.
pub struct Tail {
    kept: usize,
    bytes: Vec<u8>,
}

impl Tail {
    pub fn new(kept: usize) -> Self {
        Self {
            kept,
            bytes: Vec::new(),
        }
    }

    pub fn feed(&mut self, chunk: &[u8]) {
        let chunk = &chunk[chunk.len().saturating_sub(self.kept)..];
        if self.bytes.len() > 2 * self.kept {
            self.bytes.drain(..self.bytes.len() - self.kept);
        }
        self.bytes.extend_from_slice(chunk);
    }

    /// Whether the start of the stream may be missing from `text`.
    pub fn is_cut(&self) -> bool {
        self.bytes.len() >= self.kept
    }

    /// The kept bytes as plain text.
    pub fn text(&self) -> String {
        self.last_text(self.kept)
    }

    /// At most the last `length` bytes, as plain text.
    pub fn last_text(&self, length: usize) -> String {
        let start = self.bytes.len().saturating_sub(length.min(self.kept));
        text::plain(&String::from_utf8_lossy(&self.bytes[start..]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_the_same_however_the_stream_is_cut() {
        let stream = b"one\n\na very long line\ntwo\nrest";
        for size in 1..stream.len() {
            let (mut lines, mut seen) = (Lines::new(6), Vec::new());
            stream
                .chunks(size)
                .for_each(|chunk| lines.feed(chunk, |line| seen.push(line.to_vec())));
            seen.push(lines.rest());
            assert_eq!(
                seen,
                [&b"one"[..], b"", b"a very", b"two", b"rest"],
                "in chunks of {size}"
            );
        }
    }
}
