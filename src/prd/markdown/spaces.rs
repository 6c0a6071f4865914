//! No-break spaces, which text pasted from a web page or a word processor has in place of plain
//! spaces.

use std::borrow::Cow;

const NO_BREAK: [char; 3] = ['\u{a0}', '\u{2007}', '\u{202f}'];
const ENTITY: &str = "&nbsp;";

/// A line of prose with plain spaces only.
pub fn plain(text: &str) -> String {
    if text.is_ascii() {
        text.to_owned()
    } else {
        text.replace(NO_BREAK, " ")
    }
}

/// The document with plain spaces around the marks that open a heading, an item or a box. Markdown
/// knows those marks only by a plain space. Every line keeps its number.
pub fn mended(text: &str) -> Cow<'_, str> {
    if (text.is_ascii() || !text.contains(NO_BREAK)) && !text.contains(ENTITY) {
        return text.into();
    }
    text.split_inclusive('\n')
        .map(mended_line)
        .collect::<String>()
        .into()
}

fn mended_line(line: &str) -> String {
    let is_mark = |c: char| c.is_ascii_digit() || "#>-*+.)[]xX".contains(c);
    let (mut opening, mut rest) = (String::new(), line);
    loop {
        if let Some(after) = rest
            .strip_prefix(NO_BREAK)
            .or_else(|| rest.strip_prefix(ENTITY))
        {
            opening.push(' ');
            rest = after;
        } else if rest.starts_with(|c| is_mark(c) || c == ' ' || c == '\t') {
            opening.push_str(&rest[..1]);
            rest = &rest[1..];
        } else {
            break;
        }
    }
    // Markdown would read a paragraph that is indented with plain spaces as code.
    let has_mark = ["# ", "- ", "* ", "+ ", ". ", ") ", "] "]
        .iter()
        .any(|mark| opening.contains(mark));
    if has_mark {
        opening + rest
    } else {
        line.to_owned()
    }
}
