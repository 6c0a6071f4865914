//! Whether a record is already in a file that only grows, as when a crash came just after it was
//! written.

use std::io;
use std::io::{Read, Seek};

use memchr::memmem;

use crate::sys::file;

const CHUNK: u64 = 16 * 1024;

/// Searches for `record` from the end of the file back to the same loop's last record, which is
/// recognised by `mark`. Other loops may have written any amount since.
pub fn is_in(
    file: &mut (impl Read + Seek),
    length: u64,
    record: &[u8],
    mark: &[u8],
) -> io::Result<bool> {
    let mut end = length;
    while end > 0 {
        let start = end.saturating_sub(CHUNK);
        // The record can start before the chunk in which it ends.
        let lead = start.min(record.len() as u64);
        let bytes = file::read_at(file, start - lead, end - start + lead)?;
        if memmem::find(&bytes, record).is_some() {
            return Ok(true);
        }
        if memmem::rfind(&bytes, mark).is_some_and(|at| at as u64 >= lead) {
            break;
        }
        end = start;
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(text: &str) -> bool {
        is_in(
            &mut io::Cursor::new(text),
            text.len() as u64,
            b"2 of loop a: done",
            b"loop a",
        )
        .unwrap()
    }

    #[test]
    fn a_record_is_found_wherever_a_chunk_cuts_it() {
        for others in (16 * 1024 - 20..=16 * 1024 + 1).chain([0, 100_000]) {
            let others = "x".repeat(others);
            assert!(holds(&format!("1 of loop a: no 2 of loop a: done{others}")));
            assert!(!holds(&format!("1 of loop a: no{others}")));
        }
    }
}
