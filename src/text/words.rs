//! Small pieces of Ralph's sentences.

use std::borrow::Cow;
use std::hash::Hasher;

use chrono::{DateTime, FixedOffset};
use unicode_normalization::UnicodeNormalization;

/// Puts foreign text on one line of at most `limit` characters, without control characters.
pub fn one_line(text: &str, limit: usize) -> String {
    let words = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty());
    let mut characters = words
        .flat_map(|word| std::iter::once(' ').chain(word.chars()))
        .skip(1);
    let mut line: String = characters.by_ref().take(limit).collect();
    if characters.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

/// Foreign text whole and on one line, with its line ends and invisible characters spelt out, so
/// that nothing in a command can hide from the person who agrees to it.
pub fn verbatim(text: &str) -> String {
    let spell = |c: char| match c {
        '\\' | '"' | '\'' => c.to_string(),
        _ => c.escape_debug().to_string(),
    };
    text.chars().map(spell).collect()
}

/// A sentence after a space that quotes the end of a program's output, or nothing.
pub fn ending_of(output: &str) -> String {
    match one_line(tail(output.trim_end(), 240), 240) {
        end if end.is_empty() => end,
        end => format!(" Its output ends: \"{end}\"."),
    }
}

/// The text with a full stop, unless it ends a sentence already. Any sentence that ends in the words
/// of an agent, a person or another program gets its full stop here.
pub fn sentence(text: &str) -> String {
    let text = text.trim_end();
    let stop = if text.ends_with(['.', '?', '!', '…', '。', '？', '！', '؟']) {
        ""
    } else {
        "."
    };
    format!("{text}{stop}")
}

/// "a, b, c and 4 more".
pub fn list<S: AsRef<str>>(names: &[S]) -> String {
    const SHOWN: usize = 3;
    let mut parts: Vec<String> = names
        .iter()
        .take(SHOWN)
        .map(|name| one_line(name.as_ref(), 120))
        .collect();
    if names.len() > SHOWN {
        parts.push(format!("{} more", names.len() - SHOWN));
    }
    match parts.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => parts.concat(),
    }
}

/// "a is" or "a and b are".
pub fn list_is<S: AsRef<str>>(names: &[S]) -> String {
    format!(
        "{} {}",
        list(names),
        if names.len() == 1 { "is" } else { "are" }
    )
}

/// "1 file" or "2 files".
pub fn counted<N: Copy + std::fmt::Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    format!(
        "{count} {noun}{}",
        if count == N::from(1) { "" } else { "s" }
    )
}

/// "`a` and `b`".
pub fn commands<S: AsRef<str>>(commands: &[S]) -> String {
    commands
        .iter()
        .map(|it| format!("`{}`", one_line(it.as_ref(), 200)))
        .collect::<Vec<_>>()
        .join(" and ")
}

/// A tool call in a line, such as `Bash: npm test`.
pub fn tool_call(tool: &str, input: &serde_json::Value) -> String {
    const TELLING: [&str; 9] = [
        "command",
        "file_path",
        "filePath",
        "path",
        "pattern",
        "url",
        "query",
        "skill",
        "description",
    ];
    let subject = TELLING.iter().find_map(|field| input[field].as_str());
    one_line(
        &subject.map_or_else(|| tool.to_owned(), |subject| format!("{tool}: {subject}")),
        200,
    )
}

/// A code block that nothing in `text` can close.
pub fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_matches('\n').trim_end())
}

/// The last `limit` characters.
pub fn tail(text: &str, limit: usize) -> &str {
    text.char_indices()
        .nth_back(limit)
        .map_or(text, |(at, c)| &text[at + c.len_utf8()..])
}

/// "45 s", "3 min 5 s" or "2 h 10 min".
pub fn span(seconds: u64) -> String {
    let (large, small) = match seconds {
        0..60 => return format!("{seconds} s"),
        60..3600 => ((seconds / 60, "min"), (seconds % 60, "s")),
        _ => ((seconds / 3600, "h"), (seconds / 60 % 60, "min")),
    };
    let parts = [large, small].into_iter().filter(|(figure, _)| *figure > 0);
    parts
        .map(|(figure, unit)| format!("{figure} {unit}"))
        .collect::<Vec<_>>()
        .join(" ")
}

/// "12,500".
pub fn count(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", count(number / 1000), number % 1000)
    }
}

/// "$12.50". A small sum gets a third decimal, so that the sum does not read as zero.
pub fn dollars(sum: f64) -> String {
    if sum > 0.0 && sum < 0.1 {
        format!("${sum:.3}")
    } else {
        format!("${sum:.2}")
    }
}

/// A time on the reader's clock, with its date unless that is today.
pub fn moment(at: DateTime<FixedOffset>, now: DateTime<FixedOffset>) -> String {
    let at = at.with_timezone(now.offset());
    at.format(if at.date_naive() == now.date_naive() {
        "%H:%M:%S"
    } else {
        "%Y-%m-%d %H:%M"
    })
    .to_string()
}

/// Two hexadecimal digits for each byte.
pub fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().map(|byte| format!("{byte:02x}"));
    digits.collect::<Vec<_>>().concat()
}

/// A digest that stays the same from release to release. The digest detects changes, but is not
/// cryptographic.
pub fn digest(bytes: &[u8]) -> String {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(bytes);
    format!("{:016x}", hasher.finish())
}

/// The last six digits of the `digest`, for a name that people see.
pub fn short_digest(bytes: &[u8]) -> String {
    digest(bytes)[10..].to_owned()
}

/// The text in Unicode's composed form (NFC). macOS and synced folders can store a file's name in
/// another form than the name was typed in.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        text.into()
    } else {
        text.nfc().collect()
    }
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = candidates
        .into_iter()
        .map(|it| (strsim::normalized_damerau_levenshtein(word, it), it));
    scored
        .filter(|(score, _)| *score >= 0.6)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, it)| it)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_holds_no_newline_or_escape_and_shows_where_it_was_cut() {
        assert_eq!(one_line(" a\n## b\x1b[2J ", 80), "a ## b [2J");
        assert_eq!(one_line("ééééé", 5), "ééééé");
        assert_eq!(one_line("éééééé", 5), "éééé…");
    }

    #[test]
    fn a_sentence_ends_once() {
        for ended in ["Round?", "No!", "Gone.", "Cut…", "どちら？"] {
            assert_eq!(sentence(&format!("{ended}\n")), ended);
        }
        assert_eq!(sentence("No key (yet)"), "No key (yet).");
    }

    #[test]
    fn figures_read_at_a_glance() {
        assert_eq!(
            [0, 59, 600, 185, 7800].map(span),
            ["0 s", "59 s", "10 min", "3 min 5 s", "2 h 10 min"]
        );
        assert_eq!(
            [999, 1005, 2_000_000].map(count),
            ["999", "1,005", "2,000,000"]
        );
    }

    #[test]
    fn output_cannot_close_its_fence() {
        assert_eq!(fenced("a\n```\nb\n"), "````\na\n```\nb\n````");
    }

    #[test]
    fn a_long_list_is_counted() {
        assert_eq!(list_is(&["a"]), "a is");
        assert_eq!(list_is(&["a", "b"]), "a and b are");
        assert_eq!(list(&["a", "b", "c", "d", "e"]), "a, b, c and 2 more");
    }
}
