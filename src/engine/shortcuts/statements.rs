//! Cuts source code into statements, in a plain form that formatting does not change.
//!
//! The plain form has no comments, no `;`, no comma before a closing bracket, and a space only
//! between two words. Every string is in double quotes, and holds none. So
//! `it.skip( 'adds', () => {` becomes `it.skip("adds",()=>{`.
//!
//! This is no parser. It takes any text, and code that it misreads only gives odd statements.

use crate::engine::shortcuts::languages::{Language, Nesting, Quoting};
use crate::engine::shortcuts::pattern::patterns;

patterns! {
    /// After this, a brace opens a value or a list of names, and no block.
    BEFORE_VALUE = r"(?:[=,:(\[?&]|\b(?:return|import|export|const|let|var|type|default))$";
    /// Inside brackets, only after this does a brace open a block.
    BEFORE_BODY = r"(?:[)|]|[=-]>)$";
    /// After this, a slash opens a regular expression.
    BEFORE_REGEX = r"(?:^|[=,:(\[!&|?{~]|=>|\b(?:return|when|match|\w+_match))$";
    /// A line that ends so goes on in the next.
    OPEN_END = r"(?:[=+.\\]|&&|=>)$";
    HERE_DOCUMENT = r#"^<<[~-]?['"]?[A-Z][A-Z_]+['"]?"#;
    RUST_CHARACTER = r"^'(?:\\.[^']{0,8}|[^'\\\x80-\xff]|[\x80-\xff]{2,4})'";
}

/// How much of a statement's start or end is looked at to decide how it goes on.
const GLANCE: usize = 40;

pub struct Statement {
    /// Where the statement begins, counted from 1.
    pub line: usize,
    /// Greater for a statement that is inside another.
    pub depth: usize,
    pub text: String,
}

pub fn read(source: &str, language: &Language) -> Vec<Statement> {
    let mut reader = Reader {
        language,
        rest: source,
        line: 1,
        indent: indent_of(source),
        open: Vec::new(),
        blocks: 0,
        is_after_space: false,
        here_document: None,
        current: None,
        done: Vec::new(),
    };
    while let Some(next) = reader.rest.chars().next() {
        reader.step(next);
    }
    reader.finish();
    reader.done
}

/// The strings, numbers, words and single signs of a statement's text.
pub fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let first = rest.chars().next()?;
        let length = match first {
            '"' => rest[1..].find('"').map(|at| at + 2),
            '0'..='9' => rest.find(|c| !is_word(c) && c != '.'),
            _ if is_word(first) => rest.find(|c| !is_word(c)),
            _ => Some(first.len_utf8()),
        };
        let token;
        (token, rest) = rest.split_at(length.unwrap_or(rest.len()));
        Some(token)
    })
}

/// Whether the token is a string or a number.
pub fn is_literal(token: &str) -> bool {
    token.starts_with(|c: char| c == '"' || c.is_ascii_digit())
}

pub fn is_truth_value(token: &str) -> bool {
    ["true", "false", "True", "False"].contains(&token)
}

pub fn is_name(token: &str) -> bool {
    token.starts_with(is_word) && !is_literal(token) && !is_truth_value(token)
}

pub fn literals(text: &str) -> impl Iterator<Item = &str> {
    tokens(text).filter(|token| is_literal(token))
}

pub fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

fn start_of(text: &str) -> &str {
    let end = text.char_indices().nth(GLANCE);
    end.map_or(text, |(at, _)| &text[..at])
}

#[derive(Clone, Copy, PartialEq)]
enum Open {
    Block,
    Bracket,
}

struct Reader<'a> {
    language: &'a Language,
    rest: &'a str,
    line: usize,
    /// The indentation of the line that is being read.
    indent: usize,
    open: Vec<Open>,
    /// How many of `open` are blocks.
    blocks: usize,
    is_after_space: bool,
    /// The word that ends a here-document, which begins on the next line.
    here_document: Option<&'a str>,
    current: Option<Statement>,
    done: Vec<Statement>,
}

impl<'a> Reader<'a> {
    fn step(&mut self, next: char) {
        if self.skip_comment() || self.read_string(next) {
            return;
        }
        self.take(next.len_utf8());
        match next {
            '\n' => self.end_line(),
            ';' if !self.is_in_brackets() => self.finish(),
            '{' if self.opens_block() => {
                self.push('{');
                self.finish();
                self.open.push(Open::Block);
                self.blocks += 1;
            }
            '(' | '[' | '{' => {
                self.push(next);
                self.open.push(Open::Bracket);
            }
            ')' | ']' | '}' => self.close(next),
            _ if next.is_whitespace() || next == ';' => self.is_after_space = true,
            _ => self.push(next),
        }
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length.min(self.rest.len()));
        self.line += memchr::memchr_iter(b'\n', taken.as_bytes()).count();
        taken
    }

    fn text(&self) -> &str {
        self.current.as_ref().map_or("", |it| &it.text)
    }

    fn ending(&self) -> &str {
        crate::text::words::tail(self.text(), GLANCE)
    }

    fn push(&mut self, next: char) {
        let depth = match self.language.nesting {
            Nesting::Braces => self.blocks,
            Nesting::Indentation => self.indent,
        };
        let statement = self.current.get_or_insert_with(|| Statement {
            line: self.line,
            depth,
            text: String::new(),
        });
        if self.is_after_space && is_word(next) && statement.text.ends_with(is_word) {
            statement.text.push(' ');
        }
        statement.text.push(next);
        self.is_after_space = false;
    }

    fn finish(&mut self) {
        let is_filler = |text: &str| text.chars().all(|c| ")],".contains(c)) || text == "end";
        self.done
            .extend(self.current.take().filter(|it| !is_filler(&it.text)));
    }

    fn is_in_brackets(&self) -> bool {
        self.open.last() == Some(&Open::Bracket)
    }

    fn opens_block(&self) -> bool {
        if self.language.nesting == Nesting::Indentation {
            false
        } else if self.is_in_brackets() {
            // A function that is passed to an assertion stays a part of the assertion.
            let start = start_of(self.text());
            let is_assertion =
                self.language.assertion.is_in_code(start) && !self.language.test.is_in(start);
            BEFORE_BODY.is_in(self.ending()) && !is_assertion
        } else {
            !BEFORE_VALUE.is_in(self.ending())
        }
    }

    fn close(&mut self, bracket: char) {
        if self.is_in_brackets() {
            self.open.pop();
            if let Some(statement) = &mut self.current
                && statement.text.ends_with(',')
            {
                statement.text.pop();
            }
            self.push(bracket);
        } else if bracket == '}' && self.open.pop().is_some() {
            self.finish();
            self.blocks -= 1;
        }
    }

    fn end_line(&mut self) {
        self.is_after_space = true;
        if let Some(end) = self.here_document.take() {
            let lines = self.rest.split_inclusive('\n');
            let length = lines.take_while(|it| it.trim() != end).map(str::len).sum();
            self.push_string(0, length, 0);
            self.take(self.rest.find('\n').unwrap_or(usize::MAX));
            return;
        }
        self.indent = indent_of(self.rest);
        let next = &self.rest[self.indent..];
        let Some(statement) = &mut self.current else {
            return;
        };
        if next.starts_with('\n') || next.starts_with(self.language.comment) {
            return;
        }
        if statement.text.ends_with('\\') {
            statement.text.pop();
            return;
        }
        let is_by_indentation = self.language.nesting == Nesting::Indentation;
        let is_outdented = is_by_indentation && self.indent <= statement.depth;
        if is_outdented && !next.starts_with([')', ']', '}', '.']) {
            // Whatever bracket is still open was misread, and must not swallow the file.
            self.open.clear();
            return self.finish();
        }
        let goes_on = self.is_in_brackets()
            || next.starts_with(['.', '?']) && !next.starts_with("...")
            || next.starts_with('{') && !is_by_indentation && self.ending().ends_with(')')
            || ["&&", "||", "throws "]
                .iter()
                .any(|it| next.starts_with(it))
            || is_by_indentation && self.ending().ends_with(',')
            || OPEN_END.is_in(self.ending());
        if !goes_on {
            self.finish();
        }
    }

    fn skip_comment(&mut self) -> bool {
        let length = if self.rest.starts_with(self.language.comment) {
            self.rest.find('\n')
        } else if self.language.comment == "//" && self.rest.starts_with("/*") {
            self.rest.find("*/").map(|at| at + 2)
        } else {
            return false;
        };
        self.take(length.unwrap_or(usize::MAX));
        self.is_after_space = true;
        true
    }

    /// Reads the string that begins here, if one does.
    fn read_string(&mut self, next: char) -> bool {
        let (rest, has) = (self.rest, |it| self.language.quoting.contains(&it));
        let (quote, has_escapes, has_lines) = match next {
            '"' | '\''
                if has(Quoting::Triple) && rest[1..].starts_with(&format!("{next}{next}")) =>
            {
                (&rest[..3], true, true)
            }
            '\'' if has(Quoting::Rust) && !RUST_CHARACTER.is_in(start_of(rest)) => return false,
            '"' | '\'' => (&rest[..1], true, has(Quoting::Rust)),
            '`' if has(Quoting::Template) => ("`", true, true),
            '`' if has(Quoting::RawBackticks) => ("`", false, true),
            '/' if has(Quoting::Slashes) && BEFORE_REGEX.is_in(self.ending()) => ("/", true, false),
            'r' if has(Quoting::Rust) => return self.read_raw_string(),
            '<' if has(Quoting::HereDocument) => return self.note_here_document(),
            _ => return false,
        };
        let body = &rest[quote.len()..];
        let mut characters = body.char_indices();
        let (length, closing) = loop {
            match characters.next() {
                None => break (body.len(), 0),
                Some((at, '\n')) if !has_lines => break (at, 0),
                Some((_, '\\')) if has_escapes => _ = characters.next(),
                Some((at, _)) if body[at..].starts_with(quote) => break (at, quote.len()),
                Some(_) => {}
            }
        };
        self.push_string(quote.len(), length, closing);
        true
    }

    fn read_raw_string(&mut self) -> bool {
        let after_hashes = self.rest[1..].trim_start_matches('#');
        let is_in_word =
            !self.is_after_space && self.text().trim_end_matches('b').ends_with(is_word);
        let Some(body) = after_hashes.strip_prefix('"').filter(|_| !is_in_word) else {
            return false;
        };
        let opening = self.rest.len() - body.len();
        let closing = format!("\"{}", "#".repeat(opening - 2));
        let length = body.find(&closing).unwrap_or(body.len());
        self.push_string(opening, length, closing.len());
        true
    }

    fn note_here_document(&mut self) -> bool {
        let Some(marker) = HERE_DOCUMENT.all_in(start_of(self.rest)).next() else {
            return false;
        };
        self.here_document = Some(marker.trim_matches(|c| !is_word(c)));
        self.take(marker.len());
        true
    }

    /// Takes a string whose opening, content and closing have these lengths.
    fn push_string(&mut self, opening: usize, length: usize, closing: usize) {
        self.push('"');
        self.take(opening);
        let content = self.take(length).replace('"', "'").replace("\\'", "'");
        self.take(closing);
        if let Some(statement) = &mut self.current {
            statement.text.push_str(&content);
            statement.text.push('"');
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::shortcuts::languages;

    #[test]
    fn statements_have_their_line_their_depth_and_a_plain_form() {
        for (path, source, expected) in [
            (
                "a.js",
                "it( 'a \"b\"', () => { // c\n  expect(f({\n a: /[(']/,\n }))\n  .toBe(1); g() })",
                r#"1 0 it("a 'b'",()=>{ | 2 1 expect(f({a:"[(']"})).toBe(1) | 5 1 g()"#,
            ),
            (
                "a.py",
                "def f(\n    a,\n):\n    '''b\n# c'''\n\n    assert a \\\n  in b  # d\nx = (\ny = 1",
                "1 0 def f(a): | 4 4 \"b\n# c\" | 7 4 assert a in b | 9 0 x=( | 10 0 y=1",
            ),
            (
                "a.rs",
                "fn f<'a>() {\n  /* } */ g('{', r#\"\"}\"#);\n}\nh()",
                r#"1 0 fn f<'a>(){ | 2 1 g("{","'}") | 4 0 h()"#,
            ),
            (
                "a.rb",
                "it 'a' do\n  b = <<~TEXT\nit's\n  TEXT\n  c\nend",
                "1 0 it\"a\"do | 2 2 b=\"it's\n\" | 5 2 c",
            ),
            ("a.go", "a := `\\`\nb()", r#"1 0 a:="\" | 2 0 b()"#),
        ] {
            let statements = read(source, languages::of(path).unwrap());
            let shown = |it: &Statement| format!("{} {} {}", it.line, it.depth, it.text);
            let shown: Vec<String> = statements.iter().map(shown).collect();
            assert_eq!(shown.join(" | "), expected);
        }
    }
}
