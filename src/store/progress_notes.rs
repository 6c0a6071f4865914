//! Bringing what was added to a copy of progress.txt into the file itself.

use std::collections::HashSet;
use std::path::Path;

use crate::error::{Error, Result};
use crate::store::progress::{FIRST_LINES, ends_patterns, is_patterns_heading};
use crate::sys::file::Survives;
use crate::sys::{file, text};

/// The text of a progress.txt, in its two parts.
struct Parts<'a> {
    patterns: Vec<&'a str>,
    /// Where a further pattern goes. `None` where the text has no such section.
    patterns_end: Option<usize>,
    others: Vec<&'a str>,
}

impl<'a> Parts<'a> {
    fn of(text: &'a str) -> Self {
        let mut parts = Self {
            patterns: Vec::new(),
            patterns_end: None,
            others: Vec::new(),
        };
        let (mut end, mut is_in_patterns) = (0, false);
        for whole in text.split_inclusive('\n') {
            let line = whole.trim_end();
            end += whole.len();
            is_in_patterns &= !ends_patterns(line);
            if parts.patterns_end.is_none() && is_patterns_heading(line) {
                is_in_patterns = true;
                parts.patterns_end = Some(end);
            } else if !is_in_patterns {
                parts.others.push(line);
            } else if !line.is_empty() {
                parts.patterns.push(line);
                parts.patterns_end = Some(end);
            }
        }
        parts
    }

    /// The lines outside the patterns that an `earlier` version lacks, without rules at their ends.
    fn added_since(&self, earlier: &Self) -> String {
        let pairs = self.others.iter().zip(&earlier.others);
        let same = pairs.take_while(|(now, then)| now == then).count();
        // An agent may have written in the middle, or rewritten the whole file.
        let mut known = earlier.others[same..].iter().peekable();
        let is_new = |line: &&str| known.next_if(|old| *old == line).is_none();
        let lines: Vec<&str> = self.others[same..].iter().copied().filter(is_new).collect();
        let is_content = |line: &&str| !["", "---"].contains(line);
        match (
            lines.iter().position(is_content),
            lines.iter().rposition(is_content),
        ) {
            (Some(first), Some(last)) => lines[first..=last].join("\n"),
            _ => String::new(),
        }
    }
}

/// Adds to the file at `path` what a copy has gained between the versions `given` and `returned`.
/// Nothing is taken out of the file, and a second call adds nothing.
pub fn take_in(path: &Path, given: &[u8], returned: &[u8]) -> Result<()> {
    if given == returned {
        return Ok(());
    }
    let old = file::if_present(fs_err::read(path))?.unwrap_or_default();
    let new =
        with_additions(&old, given, returned).map_err(|cause| Error::unreadable(path, cause))?;
    if new != old {
        fs_err::create_dir_all(path.parent().unwrap_or(path))?;
        file::write(path, &new, Survives::Crash)?;
    }
    Ok(())
}

/// Adds to the file at `path` each pattern and each whole entry of a `copy` that the file lacks.
/// This is for a copy whose starting point is not known.
pub fn take_in_entries(path: &Path, copy: &[u8]) -> Result<()> {
    let old = file::if_present(fs_err::read(path))?.unwrap_or_default();
    take_in(path, b"", missing_entries(&old, copy).as_bytes())
}

fn missing_entries(old: &[u8], copy: &[u8]) -> String {
    let entries = |bytes: &[u8]| -> Vec<String> {
        let text = text::decode_appended(bytes);
        let lines: Vec<&str> = text.lines().map(str::trim_end).collect();
        let between_rules = lines.split(|line| *line == "---");
        between_rules
            .map(|entry| entry.join("\n").trim().to_owned())
            .collect()
    };
    let known: HashSet<String> = entries(old).into_iter().collect();
    let mut missing = entries(copy);
    missing.retain(|entry| !entry.is_empty() && !known.contains(entry));
    missing.join("\n\n---\n\n")
}

fn with_additions(
    old: &[u8],
    given: &[u8],
    returned: &[u8],
) -> std::result::Result<Vec<u8>, String> {
    let [present, given, returned] = [old, given, returned].map(text::decode_appended);
    let (given, returned) = (Parts::of(&given), Parts::of(&returned));
    let mut known: HashSet<&str> = Parts::of(&present).patterns.into_iter().collect();
    known.extend(&given.patterns);
    let is_new = |line: &&&str| !known.contains(**line);
    let patterns: Vec<&str> = returned.patterns.iter().filter(is_new).copied().collect();
    let entries = returned.added_since(&given);
    text::edit(old, |text| {
        let line_end = |at: usize| {
            if at == 0 || text[..at].ends_with('\n') {
                ""
            } else {
                "\n"
            }
        };
        let mut edits = Vec::new();
        let lines = patterns.join("\n");
        match Parts::of(text).patterns_end {
            _ if patterns.is_empty() => {}
            Some(at) => edits.push((at..at, format!("{}{lines}\n", line_end(at)))),
            None => edits.push((0..0, format!("{FIRST_LINES}{lines}\n\n"))),
        }
        if !entries.is_empty() && !format!("\n{present}\n").contains(&format!("\n{entries}\n")) {
            let end = text.len();
            let lead = match (end, patterns.is_empty()) {
                (0, true) => format!("{FIRST_LINES}---\n\n"),
                (0, false) => "---\n\n".to_owned(),
                _ => format!("{}\n---\n\n", line_end(end)),
            };
            edits.push((end..end, format!("{lead}{entries}\n")));
        }
        Ok(edits)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_copies_add_their_patterns_and_their_entries_once() {
        let base = "## Codebase Patterns\n- old\n\n---\n\n## First\nsame\n";
        let copy = |name: &str| {
            base.replace("- old\n", &format!("- old\n- {name}\n- both\n"))
                + &format!("\n---\n\n## {name}\nsame\n")
        };
        let mut file = base.as_bytes().to_vec();
        for name in ["a", "é", "a"] {
            file = with_additions(&file, base.as_bytes(), copy(name).as_bytes()).unwrap();
        }
        assert_eq!(
            String::from_utf8(file).unwrap(),
            "## Codebase Patterns\n- old\n- a\n- both\n- é\n\n---\n\n## First\nsame\n\n---\n\n## a\nsame\n\n---\n\n## é\nsame\n"
        );
    }

    #[test]
    fn two_entries_of_the_same_minute_both_keep_their_heading() {
        let with = |name: &str| {
            format!("## Patterns\n- {name}\n\n---\n\n## Old\n\n---\n\n## 06:31\n{name}\n")
        };
        let mut file = with("a").into_bytes();
        for _ in 0..2 {
            let missing = missing_entries(&file, with("b").as_bytes());
            file = with_additions(&file, b"", missing.as_bytes()).unwrap();
        }
        assert_eq!(
            String::from_utf8(file).unwrap(),
            "## Patterns\n- a\n- b\n\n---\n\n## Old\n\n---\n\n## 06:31\na\n\n---\n\n## 06:31\nb\n"
        );
    }

    #[test]
    fn nothing_is_lost_to_a_copy_that_was_rewritten_or_is_the_first() {
        let merged = |old: &str, returned: &str| {
            let bytes = with_additions(old.as_bytes(), old.as_bytes(), returned.as_bytes());
            String::from_utf8(bytes.unwrap()).unwrap()
        };
        assert_eq!(merged("mine", "theirs\n"), "mine\n\n---\n\ntheirs\n");
        assert_eq!(merged("a\nb\n", "top\na\nb\n"), "a\nb\n\n---\n\ntop\n");
        assert_eq!(merged("mine\n", ""), "mine\n");
        assert_eq!(
            merged("", "# Patterns\n- new\n## Entry\n"),
            "## Codebase Patterns Discovered\n\n- new\n\n---\n\n## Entry\n"
        );
    }
}
