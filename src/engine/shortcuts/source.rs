//! One version of a source file: its statements, how they nest, and its tests.

use std::ops::Range;

use crate::engine::shortcuts::languages::{self, Language};
use crate::engine::shortcuts::paths;
use crate::engine::shortcuts::pattern::{Pattern, patterns};
use crate::engine::shortcuts::shortcut::{Shortcut, ShortcutKind};
use crate::engine::shortcuts::statements::{self, Statement};

patterns! {
    ATTRIBUTE = r"^(?:@|#\[)";
    TRY = r"^(?:try\b|begin$)";
    HANDLER = r"^(?:except|catch|rescue)\b";
    /// Rust's mark on code that is built only for tests.
    ONLY_FOR_TESTS = r"^#\[cfg\((?:all\()?test\b";
    /// A statement that does nothing. A lone string is Python's documentation.
    IDLE = r#"^(?:pass|\.\.\.|return|done\(\)|Ok\(\(\)\)|t\.(?:Parallel\(\)|Logf?\(.*)|\w?"[^"]*")$"#;
}

/// No more than this many enclosing statements, or attributes, are looked at.
const MOST_AROUND: usize = 32;

pub struct Source<'a> {
    pub path: &'a str,
    pub language: &'static Language,
    pub tests: Vec<Test>,
    is_sample: bool,
    lines: Vec<&'a str>,
    statements: Vec<Statement>,
    places: Vec<Place>,
}

/// Where a statement stands among the others. The numbers are indexes of statements.
#[derive(Clone, Copy, Default)]
struct Place {
    parent: Option<usize>,
    /// The first statement after all that this statement encloses.
    end: usize,
    /// The index of the innermost test that has the statement.
    test: Option<usize>,
    is_test_code: bool,
}

pub struct Test {
    pub name: String,
    head: usize,
    /// The test's attributes, its head and its body, without the tests that are inside it.
    parts: Vec<usize>,
}

/// A statement, with the means to look around it.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub source: &'a Source<'a>,
    pub index: usize,
}

impl<'a> Source<'a> {
    /// `None` for a file in no known language.
    pub fn read(path: &'a str, text: &'a str) -> Option<Self> {
        let language = languages::of(path)?;
        let statements = statements::read(text, language);
        let mut source = Self {
            path,
            language,
            tests: Vec::new(),
            is_sample: paths::is_sample(path),
            lines: text.lines().collect(),
            places: nest(&statements),
            statements,
        };
        source.find_tests();
        Some(source)
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.range(0..self.statements.len())
    }

    fn range(&self, range: Range<usize>) -> impl Iterator<Item = Node<'_>> {
        range.map(|index| self.node(index))
    }

    fn node(&self, index: usize) -> Node<'_> {
        Node {
            source: self,
            index,
        }
    }

    pub fn head_of(&self, test: &Test) -> Node<'_> {
        self.node(test.head)
    }

    pub fn parts_of(&self, test: &Test) -> Vec<Node<'_>> {
        test.parts.iter().map(|&index| self.node(index)).collect()
    }

    fn find_tests(&mut self) {
        let is_test_file = paths::is_test_code(self.path);
        if !is_test_file && !self.language.has_inline_tests {
            return;
        }
        for index in 0..self.statements.len() {
            let node = self.node(index);
            let around = node.parent().map(Node::place).unwrap_or_default();
            let name = node.test_name().map(str::to_owned);
            let is_test_code = is_test_file
                || around.is_test_code
                || name.is_some()
                || node.attributes().any(|it| it.has(&ONLY_FOR_TESTS));
            let (mut first, mut test) = (index, around.test);
            if let Some(name) = name {
                first -= node.attributes().count();
                test = Some(self.tests.len());
                self.tests.push(Test {
                    name,
                    head: index,
                    parts: Vec::new(),
                });
            }
            for place in &mut self.places[first..=index] {
                place.test = test;
                place.is_test_code = is_test_code;
            }
        }
        for (index, place) in self.places.iter().enumerate() {
            if let Some(test) = place.test {
                self.tests[test].parts.push(index);
            }
        }
        if self.tests.is_empty() && is_test_file && !self.statements.is_empty() {
            // A script of bare assertions, or a file of helpers, is read as one test with no name.
            self.tests.push(Test {
                name: String::new(),
                head: 0,
                parts: (0..self.statements.len()).collect(),
            });
        }
    }
}

fn nest(statements: &[Statement]) -> Vec<Place> {
    let mut places: Vec<Place> = Vec::with_capacity(statements.len());
    let mut open: Vec<usize> = Vec::new();
    for (index, statement) in statements.iter().enumerate() {
        while let Some(closed) = open.pop_if(|it| statements[*it].depth >= statement.depth) {
            places[closed].end = index;
        }
        places.push(Place {
            parent: open.last().copied(),
            end: statements.len(),
            ..Place::default()
        });
        open.push(index);
    }
    places
}

impl<'a> Node<'a> {
    pub fn text(self) -> &'a str {
        &self.source.statements[self.index].text
    }

    /// The start of the text. It tells statements apart, and is quick to compare.
    pub fn opening(self) -> &'a [u8] {
        let text = self.text().as_bytes();
        &text[..text.len().min(200)]
    }

    pub fn has(self, pattern: &Pattern) -> bool {
        pattern.is_in_code(self.text())
    }

    fn line(self) -> usize {
        self.source.statements[self.index].line
    }

    fn place(self) -> Place {
        self.source.places[self.index]
    }

    pub fn is_test_code(self) -> bool {
        self.place().is_test_code
    }

    /// Whether the statement is neither test code nor part of a sample.
    pub fn is_product(self) -> bool {
        !self.is_test_code() && !self.source.is_sample
    }

    /// The index of the statement's test in `Source::tests`.
    pub fn test(self) -> Option<usize> {
        self.place().test
    }

    pub fn is_attribute(self) -> bool {
        // In Ruby, `@` begins a variable.
        self.has(&ATTRIBUTE) && !self.text().ends_with('{') && !self.source.path.ends_with("rb")
    }

    pub fn is_assertion(self) -> bool {
        self.has(&self.source.language.assertion)
    }

    /// Whether the statement opens a block whose errors a handler catches.
    pub fn is_try(self) -> bool {
        self.has(&TRY)
    }

    pub fn is_handler(self) -> bool {
        self.has(&HANDLER)
    }

    pub fn is_idle(self) -> bool {
        self.has(&IDLE)
    }

    pub fn parent(self) -> Option<Self> {
        Some(self.source.node(self.place().parent?))
    }

    /// The statements that enclose this one, from the innermost.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |it| it.parent()).take(MOST_AROUND)
    }

    /// All that this statement encloses.
    pub fn body(self) -> impl Iterator<Item = Self> {
        self.source.range(self.index + 1..self.place().end)
    }

    /// The statements that follow this one in the same block.
    pub fn later_siblings(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.next_sibling(), |it| it.next_sibling())
    }

    pub fn next_sibling(self) -> Option<Self> {
        let Place { end, parent, .. } = self.place();
        (self.source.places.get(end)?.parent == parent).then(|| self.source.node(end))
    }

    /// The decorators, annotations or attributes just before this statement.
    pub fn attributes(self) -> impl Iterator<Item = Self> {
        self.earlier()
            .take_while(|it| it.is_attribute())
            .take(MOST_AROUND)
    }

    /// The statements after this one.
    pub fn later(self) -> impl Iterator<Item = Self> {
        self.source
            .range(self.index + 1..self.source.statements.len())
    }

    /// The statements before this one, from the nearest.
    pub fn earlier(self) -> impl Iterator<Item = Self> {
        (0..self.index).rev().map(|index| self.source.node(index))
    }

    pub fn function_name(self) -> Option<&'a str> {
        const KEYWORDS: [&str; 6] = ["if", "for", "while", "switch", "catch", "synchronized"];
        let name = self.source.language.function.group_in_code(self.text());
        name.filter(|name| !KEYWORDS.contains(name))
    }

    fn test_name(self) -> Option<&'a str> {
        let language = self.source.language;
        let name = language.test.group_in_code(self.text())?;
        let is_marked = |mark| self.has(mark) || self.attributes().any(|it| it.has(mark));
        let is_test = language.test_attribute.as_ref().is_none_or(is_marked);
        // No runner collects a function that is defined inside another.
        let is_local = self.parent().is_some_and(|it| it.function_name().is_some())
            && self.function_name() == Some(name);
        (is_test && !is_local).then_some(name)
    }

    /// The lines of the file from this statement up to the next one that it does not enclose.
    pub fn raw_lines(self) -> &'a [&'a str] {
        let lines = &self.source.lines;
        let next = self.source.statements.get(self.place().end);
        let end = next.map_or(lines.len(), |it| it.line - 1);
        lines
            .get(self.line() - 1..end.max(self.line()))
            .unwrap_or_default()
    }

    /// The first line of the statement, as the file has it.
    fn raw_line(self) -> &'a str {
        self.raw_lines().first().unwrap_or(&"")
    }

    pub fn shortcut(self, kind: ShortcutKind) -> Shortcut {
        self.shortcut_with(kind, self.raw_line())
    }

    pub fn shortcut_with(self, kind: ShortcutKind, text: &str) -> Shortcut {
        Shortcut::new(kind, self.source.path, self.line(), text)
    }
}
