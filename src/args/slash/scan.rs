//! Finds the words and quoted stretches of a typed line, without changing any of it.

use std::ops::Range;

/// A word, or a quoted stretch with its quotes.
pub struct Token {
    pub span: Range<usize>,
    pub quoted: bool,
}

/// The opening and closing quotation marks. Backticks also hide flags, but they stay in the text.
const QUOTES: [(char, char); 5] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’'), ('`', '`')];

pub struct Scanner<'a> {
    text: &'a str,
    /// For each kind of quote, whether the careful search and the simple search have reached the
    /// end without a match. A failed search is not repeated, so a line full of stray quotes takes
    /// linear time.
    exhausted: [[bool; 2]; QUOTES.len()],
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            exhausted: Default::default(),
        }
    }

    pub fn next_from(&mut self, from: usize) -> Option<Token> {
        let start = from + self.text[from..].find(|c: char| !c.is_whitespace())?;
        let quoted = self.quote_end(start);
        let word_end = || {
            self.text[start..]
                .find(char::is_whitespace)
                .map_or(self.text.len(), |at| start + at)
        };
        Some(Token {
            span: start..quoted.unwrap_or_else(word_end),
            quoted: quoted.is_some(),
        })
    }

    /// Where the quote that opens at `start` closes. A mark that never closes is just text.
    fn quote_end(&mut self, start: usize) -> Option<usize> {
        let kind = QUOTES
            .iter()
            .position(|(open, _)| self.text[start..].starts_with(*open))?;
        [true, false]
            .into_iter()
            .enumerate()
            .find_map(|(attempt, careful)| {
                let exhausted = &mut self.exhausted[kind][attempt];
                let end = if *exhausted {
                    None
                } else {
                    closing(&self.text[start..], QUOTES[kind], careful)
                };
                *exhausted = end.is_none();
                end.map(|end| start + end)
            })
    }
}

/// Finds the end of the quote that `text` opens with. A careful search steps over inner pairs and
/// escaped marks.
fn closing(text: &str, (open, close): (char, char), careful: bool) -> Option<usize> {
    let (mut inner, mut previous) = (0_usize, open);
    for (at, c) in text.char_indices().skip(1) {
        let end = at + c.len_utf8();
        let next = text[end..].chars().next();
        let ends_word = next.is_none_or(char::is_whitespace);
        let starts_word = previous.is_whitespace() || matches!(previous, '(' | '[' | '{' | '=');
        if careful && previous == '\\' {
            // The mark is escaped. If that leaves the quote open, as in "C:\notes\", the simple
            // search closes it.
        } else if careful && c == open && starts_word && !ends_word {
            inner += 1;
        } else if c == close && inner > 0 && !next.is_some_and(char::is_alphanumeric) {
            inner -= 1;
        } else if c == close && (ends_word || open == '`') {
            return Some(end);
        }
        previous = c;
    }
    None
}

/// A token's text without its quotes.
pub fn unquote(token: &str) -> String {
    let mut inside = token.chars();
    match (inside.next(), inside.next_back()) {
        (Some('`'), _) => token.to_owned(),
        (Some('"'), _) => inside.as_str().replace("\\\"", "\""),
        _ => inside.as_str().to_owned(),
    }
}
