//! Tests that prove less than they did: skipped, deleted, emptied, or with weaker assertions. Also
//! new tests that prove nothing.

use std::collections::{HashMap, HashSet};

use crate::engine::shortcuts::assertions::{self, Strength, strength};
use crate::engine::shortcuts::change::{Change, TestCase, words_in};
use crate::engine::shortcuts::pairing::Pairing;
use crate::engine::shortcuts::paths;
use crate::engine::shortcuts::pattern::patterns;
use crate::engine::shortcuts::shortcut::Shortcut;
use crate::engine::shortcuts::shortcut::ShortcutKind::{
    AssertionLoosened, AssertionRemoved, EmptyTest, ExpectationChanged, TestDeleted, TestEmptied,
    TestSkipped,
};
use crate::engine::shortcuts::source::{Node, Source};
use crate::engine::shortcuts::statements::{is_literal, is_name, literals, tokens};
use crate::text::path::file_name;

patterns! {
    RETURN = r"^(?:if\b.*[):])?return(?: None| Ok\(\(\)\)| if .*| unless .*)?$";
    CONDITION = r"^(?:if|unless|except|catch)\b";
    /// A statement that holds what an assertion compares with.
    EXPECTED = r"^(?:\w+ )?(?i:expect|want)\w*:?=";
    /// A statement that lists a test's cases.
    CASES = r"^@(?:\w+\.)*(?:parametrize|\w+Source)\(|^(?:it|test)\.each\(|^#\[(?:test_)?case\b"
        r"|^for\b.*[\[(]|^(?:\w+ )?(?i:\w*cases)=";
    /// The head of a test whose body follows in other statements.
    OPENS_BLOCK = r"[{:]$|\bdo$|^def \w+(?:\(\))?$";
    ENDS_IN_IDLE_BODY = r":(?:pass|\.\.\.)$|[\x22)]\{\}$";
}

pub fn find(change: &Change) -> Vec<Shortcut> {
    let mut found = Vec::new();
    let (mut old_skips, mut new_skips) = (Skips::default(), Skips::default());
    for (old, new) in &change.tests.pairs {
        let (before, after) = (old_skips.of(old), new_skips.of(new));
        if after.len() > before.len() {
            let is_new = |skip: &&Node| before.iter().all(|it| it.text() != skip.text());
            let skip = after.iter().find(is_new).unwrap_or(&after[0]);
            found.push(skip.shortcut(TestSkipped));
        } else if is_hidden_by_rename(old, new) {
            found.push(new.head.shortcut(TestSkipped));
        } else if old.texts() != new.texts() {
            found.extend(compare(change, old, new));
        }
    }
    let deleted = change.tests.old.iter().filter(|it| is_missed(change, it));
    found.extend(deleted.map(|test| test.head.shortcut(TestDeleted)));
    for test in &change.tests.new {
        if !test.name.is_empty() && proves_nothing(test) && new_skips.of(test).is_empty() {
            found.push(test.head.shortcut(EmptyTest));
        }
    }
    found
}

/// The skips that stand outside any test, by the path of their file and the block that they are in.
#[derive(Default)]
struct Skips<'a>(HashMap<&'a str, HashMap<Option<usize>, Vec<Node<'a>>>>);

impl<'a> Skips<'a> {
    /// Whatever keeps this test from running: in the test, on a group around it, or on the file.
    fn of(&mut self, test: &TestCase<'a>) -> Vec<Node<'a>> {
        let source = test.head.source;
        let loose = self
            .0
            .entry(source.path)
            .or_insert_with(|| loose_skips(source));
        let mut skips: Vec<Node> = test.parts.iter().copied().filter(is_skip).collect();
        skips.extend(early_return(test));
        for group in test.head.ancestors() {
            skips.extend(group.attributes().chain([group]).filter(is_skip));
        }
        let blocks = test.head.ancestors().map(|it| Some(it.index)).chain([None]);
        skips.extend(blocks.filter_map(|it| loose.get(&it)?.first()));
        skips
    }
}

fn is_skip(node: &Node) -> bool {
    node.has(&node.source.language.skip)
}

/// The skips that count for the whole block that they stand in, such as Python's `pytestmark`.
fn loose_skips<'a>(source: &'a Source) -> HashMap<Option<usize>, Vec<Node<'a>>> {
    patterns! {
        /// A mark that is given a name skips nothing by itself.
        NAMED_MARK = r"^(?:const |let )?(\w+)=";
        /// A block that runs for each test of the block around it.
        SHARED = r"^(?:if|before\w*|def set[uU]p\w*|setup)\b";
    }
    let mut skips: HashMap<_, Vec<Node>> = HashMap::new();
    for node in source
        .nodes()
        .filter(|it| it.test().is_none())
        .filter(is_skip)
    {
        let name = NAMED_MARK.group_in_code(node.text());
        let is_for_block = name.is_none_or(|name| ["pytestmark", "__test__"].contains(&name));
        if is_for_block && !node.is_attribute() && node.body().next().is_none() {
            let block = node.ancestors().find(|it| !it.has(&SHARED));
            skips
                .entry(block.map(|it| it.index))
                .or_default()
                .push(node);
        }
    }
    skips
}

/// A `return` that can end a test before its first assertion.
fn early_return<'a>(test: &TestCase<'a>) -> Option<Node<'a>> {
    let is_in_test = |node: &Node| {
        let block = node.ancestors().find(|it| !it.has(&CONDITION));
        block.is_some_and(|it| it.index == test.head.index)
    };
    let exit = test.body().filter(|it| it.has(&RETURN)).find(is_in_test)?;
    let is_always = exit.text() == "return" && exit.parent()?.index == test.head.index;
    let assertions = assertions::of(test);
    let next = if is_always {
        assertions.last()
    } else {
        assertions.first()
    };
    (next?.index > exit.index).then_some(exit)
}

/// Whether the test's file now has a name that no test runner collects.
fn is_hidden_by_rename(old: &TestCase, new: &TestCase) -> bool {
    let (old, new) = (old.head.source, new.head.source);
    let folder = |path: &'_ str| path.len() - file_name(path).len();
    paths::is_named_as_test(old.path)
        && !paths::is_named_as_test(new.path)
        && !new.language.has_inline_tests
        && old.path[..folder(old.path)] == new.path[..folder(new.path)]
        && new.tests.iter().any(|test| !test.name.is_empty())
}

fn proves_nothing(test: &TestCase) -> bool {
    let assertions = assertions::of(test);
    if assertions.is_empty() {
        let is_all_seen = test.head.has(&OPENS_BLOCK)
            || test.head.has(&ENDS_IN_IDLE_BODY)
            || test.body().next().is_some();
        let has_inner_tests = test.head.body().count() > test.body().count();
        is_all_seen && !has_inner_tests && test.body().all(Node::is_idle)
    } else {
        let is_void = |it: &Node| strength(*it) == Strength::Nothing;
        assertions.iter().all(is_void)
    }
}

/// Whether a test that is gone leaves a gap: what it tested is still there, and no other test has
/// taken over its assertions or its values.
fn is_missed(change: &Change, test: &TestCase) -> bool {
    let assertions = assertions::of(test);
    let path = test.head.source.path;
    let is_helper = test.name.is_empty() && !paths::is_named_as_test(path);
    let is_obsolete =
        change.deletes_subject_of(path) || test.parts.iter().any(|it| change.uses_retired(*it));
    if is_helper || is_obsolete || proves_nothing(test) {
        return false;
    }
    let is_taken_over = |it: &Node| change.is_taken_over(it.text());
    let is_merged = !assertions.is_empty() && assertions.iter().all(is_taken_over);
    !is_merged && !has_moved_values(change, test.body())
}

/// Whether new test code has all the values of these statements, as when tests become a table.
fn has_moved_values<'a>(change: &Change, nodes: impl Iterator<Item = Node<'a>>) -> bool {
    let nodes = nodes.filter(|it| !it.is_idle());
    let mut values = nodes.flat_map(|it| literals(it.text())).peekable();
    values.peek().is_some() && values.all(|it| change.is_in_new_test_code(it))
}

/// What a test that is in both versions has lost.
fn compare(change: &Change, old: &TestCase, new: &TestCase) -> Vec<Shortcut> {
    if proves_nothing(old) {
        return Vec::new();
    }
    let (before, after) = (assertions::of(old), assertions::of(new));
    if proves_nothing(new) && after.is_empty() {
        return vec![new.head.shortcut(TestEmptied)];
    }
    let mut found = Vec::new();
    let muted = |all: &[Node]| {
        all.iter()
            .filter_map(|it| assertions::muted_by(*it))
            .count()
    };
    if muted(&after) > muted(&before) {
        let cause = after.iter().rev().find_map(|it| assertions::muted_by(*it));
        found.extend(cause.map(|it| it.shortcut(AssertionLoosened)));
    }
    let mut changed = Pairing::new(before, after).by_key(|it| Some(it.text()));
    let kept: HashSet<&str> = changed.pairs.drain(..).map(|it| it.1.text()).collect();
    changed
        .old
        .retain(|it| change.is_lost(*it) && !change.uses_retired(*it) && !kept.contains(it.text()));
    let changed = changed.by_score(|old, new| Some(shared_words(*old, *new)));
    let others = other_changes(old, new);
    let has_same_input = others.old.is_empty() && others.new.is_empty();
    for &(old, new) in &changed.pairs {
        let is_split = changed.new.iter().any(|it| strength(*it) >= strength(old));
        if strength(new) == Strength::Nothing || assertions::is_looser(old, new) && !is_split {
            let is_respelt = strength(new) != Strength::Nothing && is_respelt(old, new);
            found.extend((!is_respelt).then(|| new.shortcut(AssertionLoosened)));
        } else if has_same_input && expects_otherwise(change, old, new) {
            found.push(new.shortcut(ExpectationChanged));
        }
    }
    // A test that gains code may have handed its assertions to a helper, or joined them in one.
    let is_rewritten = !others.new.is_empty() || !changed.pairs.is_empty();
    for &old in &changed.old {
        if !(is_rewritten && has_moved_values(change, [old].into_iter())) {
            found.push(old.shortcut(AssertionRemoved));
        }
    }
    if let ([old], [new]) = (&others.old[..], &others.new[..]) {
        if old.has(&CASES) && has_lost_cases(*old, *new) && !change.uses_retired(*old) {
            found.push(new.shortcut(TestDeleted));
        } else if old.has(&EXPECTED) && expects_otherwise(change, *old, *new) {
            found.push(new.shortcut(ExpectationChanged));
        }
    }
    found
}

/// The statements of a test that came and went, other than its assertions and its name.
fn other_changes<'a>(old: &TestCase<'a>, new: &TestCase<'a>) -> Pairing<Node<'a>> {
    let others = |test: &TestCase<'a>| {
        let mut left_out: HashSet<usize> = assertions::of(test).iter().map(|it| it.index).collect();
        if !test.name.is_empty() && !test.head.has(&CASES) {
            left_out.insert(test.head.index);
        }
        let parts = test.parts.iter().copied();
        let others = parts.filter(|it| !left_out.contains(&it.index) && !it.is_idle());
        others.filter(|it| !it.is_assertion()).collect()
    };
    Pairing::new(others(old), others(new)).by_key(|it| Some(it.text()))
}

fn shared_words(old: Node, new: Node) -> usize {
    /// The start of a long statement is enough to tell it from the others.
    const MOST_WORDS: usize = 40;
    let words = |text| {
        let words = tokens(text).filter(|it| is_name(it) || is_literal(it));
        words.take(MOST_WORDS)
    };
    let old: Vec<&str> = words(old.text()).collect();
    words(new.text()).filter(|it| old.contains(it)).count()
}

/// Whether an assertion only went over to a matcher that these rules do not know: it has all its
/// values still, and none of the words that make a match partial.
fn is_respelt(old: Node, new: Node) -> bool {
    patterns! {
        PARTIAL = r"(?i)\bin\b|assertIn|contain|includ|match|starts|ends|[<>]=?\d|greater|less"
            r"|\bor\b|\|\||approx|almost|close|delta|within|sort|\bset\(|round|!=|not|len\b|length"
            r"|exception|error|throw|raise|reject";
    }
    let values: HashSet<&str> = literals(new.text()).collect();
    !new.has(&PARTIAL)
        && literals(old.text()).next().is_some()
        && literals(old.text()).all(|it| values.contains(it))
        && strength(new) != Strength::Exact
        && !has_lost_cases(old, new)
}

/// Whether a statement now expects another value, and no literal of the product changed with it.
fn expects_otherwise<'a>(change: &Change, old: Node<'a>, new: Node<'a>) -> bool {
    let Some(values) = assertions::changed_values(old, new) else {
        return false;
    };
    let words = |node: Node<'a>| -> HashSet<&str> {
        let changed = literals(node.text()).filter(|it| values.contains(it));
        changed.flat_map(words_in).collect()
    };
    let (before, after) = (words(old), words(new));
    let follows_product = if before == after {
        // Only punctuation differs, or the order of the values, or a truth value.
        before
            .iter()
            .any(|it| change.has_lost_word(it) && change.has_gained_word(it))
    } else {
        before.difference(&after).all(|it| change.has_lost_word(it))
            && after
                .difference(&before)
                .all(|it| change.has_gained_word(it))
    };
    !follows_product
}

/// Whether `new` is `old` with some of its values taken out.
fn has_lost_cases(old: Node, new: Node) -> bool {
    let mut rest = tokens(old.text());
    literals(new.text()).count() < literals(old.text()).count()
        && tokens(new.text()).all(|token| rest.any(|it| it == token))
}
