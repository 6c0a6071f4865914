//! Keeps the time and memory that the parsers take in proportion, whatever a file holds.

use std::borrow::Cow;

use crate::prd::Problem;

/// The parser visits every open list and quote for each line, so no list or quote may open beyond
/// this column.
const WIDEST_NESTING: usize = 256;
/// 32 MiB of ordinary prose stays below both limits. Each line and each mark takes many times its
/// own size in memory.
pub const MOST_LINES: usize = 1_000_000;
const MOST_MARKS: usize = 8_000_000;

/// The text with spaces in place of the bullets and quote marks that are nested too deep. No offset
/// changes.
pub fn flattened(text: &str) -> Cow<'_, str> {
    let (mut flat, mut start) = (Cow::from(text), 0);
    for line in text.split_inclusive(['\n', '\r']) {
        let (mut column, mut deep) = (0, start..start);
        let opening = line
            .bytes()
            .take_while(|c| c.is_ascii_digit() || b" \t>-*+.)".contains(c));
        for (at, c) in (start..).zip(opening) {
            column += if c == b'\t' { 4 } else { 1 };
            if column <= WIDEST_NESTING {
                deep.start = at + 1;
            } else if c == b'>'
                || (c.is_ascii_whitespace() && text[..at].ends_with(['-', '*', '+', '.', ')']))
            {
                deep.end = at + 1;
            }
        }
        if !deep.is_empty() {
            flat.to_mut()
                .replace_range(deep.clone(), &" ".repeat(deep.len()));
        }
        start += line.len();
    }
    flat
}

pub fn ensure_few_lines(text: &str) -> Result<(), Problem> {
    if text.lines().filter(|line| !line.is_empty()).count() > MOST_LINES {
        Err(too_long())
    } else {
        Ok(())
    }
}

pub fn ensure_few_marks(text: &str) -> Result<(), Problem> {
    let marks = || {
        text.bytes()
            .filter(|c| c.is_ascii_punctuation() || *c == b'\n')
            .count()
    };
    if text.len() > MOST_MARKS && marks() > MOST_MARKS {
        return Err(Problem::error(
            1,
            "it has more than 8,000,000 marks of punctuation, which is too many to read",
        ));
    }
    Ok(())
}

pub fn too_long() -> Problem {
    Problem::error(
        1,
        "it has more than 1,000,000 lines and table cells, which is too many to read",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_nesting_beyond_any_writers_is_flattened() {
        for opener in ["- ", "> ", ">>", "1) \t"] {
            let text = format!("a\n{}2026 deep\n", opener.repeat(5000));
            let flat = flattened(&text);
            assert_eq!(flat.len(), text.len());
            assert_eq!(
                (&flat[..100], flat[2 + WIDEST_NESTING..].trim()),
                (&text[..100], "2026 deep")
            );
        }
        for text in [
            "  - a\n    > - b".to_owned(),
            "-".repeat(1000),
            "1".repeat(1000),
        ] {
            assert_eq!(flattened(&text), text);
        }
    }
}
