//! What a change did to the source files: which statements came and went, and what became of each
//! test. Whatever only moved, within a file or between files, neither came nor went.

use std::collections::HashSet;

use crate::engine::shortcuts::pairing::Pairing;
use crate::engine::shortcuts::paths;
use crate::engine::shortcuts::pattern::patterns;
use crate::engine::shortcuts::source::{Node, Source};
use crate::engine::shortcuts::statements::{is_literal, is_name, is_word, literals, tokens};

patterns! {
    IMPORT = r"^(?:from|import)\b|=require\(";
    DEFINITION = r"^(?:(?:pub(?:\(\w+\))?|export|public|abstract|final) ?)*"
        r"(?:class|struct|enum|trait|interface|type|module) (\w+)";
}

/// How alike two tests must be for one to be the other under a new name, in percent.
const LEAST_LIKENESS: usize = 50;

/// A source file before and after. A side in no known language is absent.
pub struct Sources<'a> {
    pub old: Option<Source<'a>>,
    pub new: Option<Source<'a>>,
}

/// A test in one version of a file.
pub struct TestCase<'a> {
    /// Which of the changed files has the test.
    file: usize,
    pub name: &'a str,
    pub head: Node<'a>,
    /// The test's attributes, its head and its body.
    pub parts: Vec<Node<'a>>,
    /// The names and literals of the parts.
    words: HashSet<&'a str>,
    name_words: HashSet<&'a str>,
}

impl<'a> TestCase<'a> {
    pub fn body(&self) -> impl Iterator<Item = Node<'a>> {
        let is_whole_file = self.name.is_empty();
        let parts = self.parts.iter().copied();
        parts.filter(move |it| is_whole_file || it.index > self.head.index)
    }

    pub fn texts(&self) -> Vec<&'a str> {
        self.parts.iter().map(|it| it.text()).collect()
    }

    /// How alike two tests are, in percent, by their words or by their names.
    fn likeness(&self, other: &Self) -> usize {
        let by_words = overlap(&self.words, &other.words);
        let by_name = overlap(&self.name_words, &other.name_words);
        // Tests that stand side by side often have like names, so a name counts for less.
        by_words.max(usize::midpoint(by_words, by_name))
    }
}

fn overlap(one: &HashSet<&str>, other: &HashSet<&str>) -> usize {
    200 * one.intersection(other).count() / (one.len() + other.len()).max(1)
}

pub struct Change<'a> {
    /// The statements that are new, in the order of the files.
    pub gained: Vec<Node<'a>>,
    /// The tests that are in both versions, those that are gone, and those that are new.
    pub tests: Pairing<TestCase<'a>>,
    lost: HashSet<(&'a str, usize)>,
    /// The tests that are new, by their file's path and their head.
    new_tests: HashSet<(&'a str, usize)>,
    /// The names that the product no longer defines, and the strings that it no longer has.
    retired: HashSet<&'a str>,
    /// The words of the product's literals that went, and of those that came.
    lost_words: HashSet<&'a str>,
    gained_words: HashSet<&'a str>,
    /// The names of the functions whose heads went or changed.
    lost_functions: HashSet<&'a str>,
    /// The names that each file of tests used to import, by the file's new path.
    imported: HashSet<(&'a str, &'a str)>,
    /// What `paths::subject` gives for each of the product's files that is gone.
    deleted_subjects: HashSet<&'a str>,
    /// The names and literals of the test code that is new.
    new_test_words: HashSet<&'a str>,
    /// The statements that a test has now, and did not have before.
    taken_over: HashSet<&'a str>,
}

impl<'a> Change<'a> {
    pub fn of(files: &'a [Sources<'a>]) -> Self {
        let side = |pick: fn(&'a Sources) -> Option<&'a Source<'a>>| {
            let numbered = files.iter().enumerate();
            numbered.filter_map(move |(file, sources)| Some((file, pick(sources)?)))
        };
        let (old, new) = (side(|it| it.old.as_ref()), side(|it| it.new.as_ref()));
        let statements = pair_statements(old.clone(), new.clone());
        let tests = pair_tests(old, new.clone());
        let lost: Vec<Node> = statements.old.into_iter().map(|it| it.1).collect();
        let gained: Vec<Node> = statements.new.into_iter().map(|it| it.1).collect();
        let new_test_code = gained.iter().filter(|it| it.is_test_code());
        Self {
            retired: retired(&lost, new.flat_map(|(_, source)| source.nodes())),
            lost_words: product_words(&lost),
            gained_words: product_words(&gained),
            lost_functions: lost.iter().filter_map(|it| it.function_name()).collect(),
            imported: files.iter().flat_map(imported).collect(),
            deleted_subjects: files.iter().filter_map(deleted_subject).collect(),
            new_test_words: new_test_code.flat_map(|it| tokens(it.text())).collect(),
            taken_over: taken_over(&tests),
            lost: lost.into_iter().map(address).collect(),
            new_tests: tests.new.iter().map(|it| address(it.head)).collect(),
            gained,
            tests,
        }
    }

    /// Whether a statement of an old file is nowhere in the new files.
    pub fn is_lost(&self, node: Node) -> bool {
        self.lost.contains(&address(node))
    }

    /// Whether a statement of a new file is part of a test that was not there before.
    pub fn is_in_new_test(&self, node: Node) -> bool {
        let source = node.source;
        let head = node.test().map(|test| source.head_of(&source.tests[test]));
        head.is_some_and(|head| self.new_tests.contains(&address(head)))
    }

    /// Whether a statement uses something that the change took out of the product.
    pub fn uses_retired(&self, node: Node) -> bool {
        tokens(node.text()).any(|token| self.retired.contains(token))
    }

    /// Whether the change deletes the product's file that a file of tests is named after.
    pub fn deletes_subject_of(&self, path: &str) -> bool {
        self.deleted_subjects.contains(paths::subject(path))
    }

    /// Whether a literal that went from the product had this word.
    pub fn has_lost_word(&self, word: &str) -> bool {
        self.lost_words.contains(word)
    }

    /// Whether a literal that came into the product has this word.
    pub fn has_gained_word(&self, word: &str) -> bool {
        self.gained_words.contains(word)
    }

    /// Whether the file of tests that now has this path used to import the name.
    pub fn was_imported(&self, path: &str, name: &str) -> bool {
        self.imported.contains(&(path, name))
    }

    /// Whether the head of a function with this name went or changed.
    pub fn has_lost_function(&self, name: &str) -> bool {
        self.lost_functions.contains(name)
    }

    /// Whether some test has a statement with this text now, and did not have it before.
    pub fn is_taken_over(&self, text: &str) -> bool {
        self.taken_over.contains(text)
    }

    pub fn is_in_new_test_code(&self, token: &str) -> bool {
        self.new_test_words.contains(token)
    }
}

/// The words of a string, or the digits of a number.
pub fn words_in(literal: &str) -> impl Iterator<Item = &str> {
    literal.split(|c| !is_word(c)).filter(|it| !it.is_empty())
}

fn product_words<'a>(nodes: &[Node<'a>]) -> HashSet<&'a str> {
    let product = nodes.iter().filter(|it| !it.is_test_code());
    product
        .flat_map(|it| literals(it.text()))
        .flat_map(words_in)
        .collect()
}

fn imported<'a>(file: &'a Sources<'a>) -> Vec<(&'a str, &'a str)> {
    let (Some(old), Some(new)) = (&file.old, &file.new) else {
        return Vec::new();
    };
    let imports = old
        .nodes()
        .filter(|it| it.is_test_code() && it.has(&IMPORT));
    let names = imports.flat_map(|it| tokens(it.text()));
    names.map(|name| (new.path, name)).collect()
}

fn deleted_subject<'a>(file: &Sources<'a>) -> Option<&'a str> {
    let path = file.old.as_ref()?.path;
    let is_deleted = file.new.as_ref()?.nodes().next().is_none();
    (is_deleted && !paths::is_test_code(path)).then(|| paths::subject(path))
}

fn address(node: Node<'_>) -> (&str, usize) {
    (node.source.path, node.index)
}

fn pair_statements<'a>(
    old: impl Iterator<Item = (usize, &'a Source<'a>)>,
    new: impl Iterator<Item = (usize, &'a Source<'a>)>,
) -> Pairing<(usize, Node<'a>)> {
    let nodes = |(file, source): (usize, &'a Source)| source.nodes().map(move |it| (file, it));
    Pairing::new(old.flat_map(nodes).collect(), new.flat_map(nodes).collect())
        .by_key(|&(file, node)| Some((file, node.parent().map(Node::opening), node.text())))
        .by_key(|&(_, node)| Some(node.text()))
}

fn pair_tests<'a>(
    old: impl Iterator<Item = (usize, &'a Source<'a>)>,
    new: impl Iterator<Item = (usize, &'a Source<'a>)>,
) -> Pairing<TestCase<'a>> {
    let named = |test: &TestCase<'a>| Some(test.name).filter(|name| !name.is_empty());
    let body = |test: &TestCase<'a>| test.body().map(Node::text).collect::<Vec<_>>();
    let group = |test: &TestCase<'a>| test.head.parent().map(Node::opening);
    Pairing::new(old.flat_map(cases).collect(), new.flat_map(cases).collect())
        .by_key(|test| Some((test.file, test.name, body(test))))
        .by_key(|test| Some((test.file, test.name, group(test))))
        .by_key(|test| Some((test.name, body(test))))
        .by_key(|test| Some((test.file, test.name)))
        .by_key(named)
        .by_key(|test| Some(body(test)).filter(|body| !body.is_empty()))
        .by_score(|old, new| Some(old.likeness(new)).filter(|it| *it >= LEAST_LIKENESS))
}

fn cases<'a>((file, source): (usize, &'a Source<'a>)) -> impl Iterator<Item = TestCase<'a>> {
    source.tests.iter().map(move |test| {
        let parts = source.parts_of(test);
        let words = parts.iter().flat_map(|it| tokens(it.text()));
        TestCase {
            file,
            name: &test.name,
            name_words: test.name.split(['_', ' ']).collect(),
            head: source.head_of(test),
            words: words.filter(|it| is_name(it) || is_literal(it)).collect(),
            parts,
        }
    })
}

fn taken_over<'a>(tests: &Pairing<TestCase<'a>>) -> HashSet<&'a str> {
    let named = tests.new.iter().filter(|test| !test.name.is_empty());
    let mut taken: HashSet<&str> = named.flat_map(TestCase::texts).collect();
    for (old, new) in &tests.pairs {
        let before: HashSet<&str> = old.texts().into_iter().collect();
        taken.extend(new.texts().into_iter().filter(|it| !before.contains(it)));
    }
    taken
}

fn retired<'a>(lost: &[Node<'a>], now: impl Iterator<Item = Node<'a>>) -> HashSet<&'a str> {
    /// A shorter string, with its quotes, may well be in a test by chance.
    const SHORTEST_STRING: usize = 8;
    let mut retired = HashSet::new();
    for node in lost.iter().filter(|it| !it.is_test_code()) {
        retired.extend(node.function_name());
        retired.extend(DEFINITION.group_in_code(node.text()));
        let strings = tokens(node.text()).filter(|it| it.starts_with('"'));
        retired.extend(strings.filter(|it| it.len() >= SHORTEST_STRING));
    }
    for node in now.filter(|it| !it.is_test_code()) {
        for token in tokens(node.text()) {
            retired.remove(token);
        }
    }
    retired
}
