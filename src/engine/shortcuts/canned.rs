//! Answers that are written into the product: for the very input that a test gives, or in place of
//! a service that fails.

use std::collections::HashSet;

use crate::engine::shortcuts::change::{Change, words_in};
use crate::engine::shortcuts::pattern::patterns;
use crate::engine::shortcuts::shortcut::{Shortcut, ShortcutKind};
use crate::engine::shortcuts::source::{Node, Source};
use crate::engine::shortcuts::statements::{is_literal, is_name, literals, tokens};

patterns! {
    /// Compares something with a value.
    COMPARISON = r#"^(?:else |el|els|return\b.*\b)?if\b.*(?:==(?:[\w.]+\()?[-("\[{\d]|["\d]==|\.equals\()"#
        r#"|^(?:case|when)[ "(\[]"#;
    /// The head of a method that says whether two things are equal.
    EQUALITY = r"^def (?:__eq__|==)|\bequals\(\w*(?: \w+|:\w+)?\)(?::\w+)?\{$|\bfn eq\(";
    /// A value that honest code compares with all the time.
    COMMONPLACE = r#"^(?:[012](?:\.0)?|"[^"]?"|"\\."|"(?:string|number|object|function)")$"#;
    /// A value that is more likely an example than a keyword or a limit.
    PECULIAR = r#"^"(?:[^"]+[^\w"-][^"]*\w[^"]*|[^"]*\d[^"]*\d[^"]*\d[^"]*)"$|^[\d._]{4,}$"#;
    KEYWORD = r#"^"[a-z_]+"$"#;
    OUTSIDE_CALL = r"(?i)\b\w*(?:fetch|urlopen|transport|request|https?|socket|execFile|subprocess)"
        r"\w*[.(]|\bawait\b";
    /// A result that admits the failure.
    ADMISSION = r"(?i)err|fail|false|unavailable|unknown|unreachable|offline|\b[45]\d\d\b";
    CANNED_NAME = r"(?i)^return\b.*\b_?\w*(?:canned|fake|dummy|sample|mock|stub|fallback|built_?in)"
        r"|^return\b.*\b_?(?:OFFLINE|STATIC|HARD_?CODED)_";
}

/// No more than this many branches are looked for in the tests.
const MOST_BRANCHES: usize = 200;

/// A new branch of the product that gives a fixed result for a fixed input.
pub struct FixedBranch<'a> {
    node: Node<'a>,
    /// The literals of the condition and of the result.
    values: Vec<&'a str>,
}

impl FixedBranch<'_> {
    /// Whether a file's text may hold a test with the branch's values. This is much quicker than
    /// reading the file's statements.
    pub fn may_be_in(&self, text: &str) -> bool {
        let mut words = self.values.iter().flat_map(|it| words_in(it));
        words.all(|word| text.contains(word))
    }

    /// Whether a test `has` all the branch's values. A list may be compared as one string, so a
    /// string is also there if each of its words is a literal of the test.
    fn is_among(&self, has: impl Fn(&str) -> bool) -> bool {
        let has_parts = |value| words_in(value).count() > 1 && words_in(value).all(&has);
        let mut values = self.values.iter().map(|it| it.trim_matches('"'));
        values.all(|it| has(it) || has_parts(it))
    }
}

pub fn fixed_branches<'a>(change: &Change<'a>) -> Vec<FixedBranch<'a>> {
    let product = change.gained.iter().filter(|it| it.is_product());
    let branches = product.flat_map(|node| fixed_branch(*node).into_iter().chain(entries(*node)));
    branches.take(MOST_BRANCHES).collect()
}

/// The entries of a table, or the arm of a match, that give a value for an example.
fn entries(node: Node<'_>) -> Vec<FixedBranch<'_>> {
    patterns! {
        ENTRY = r#"(?:^|[{,(]|\bcase ?)(?:"[^"]*"|\b\d+)(?::|=>)(?:\w*[\[({])*-?(?:"[^"]*"|[\d.]+)"#;
    }
    let entries = ENTRY
        .all_in(node.text())
        .map(|it| literals(it).collect::<Vec<_>>());
    entries
        .filter(|values| values.len() == 2 && PECULIAR.is_in(values[0]))
        .map(|values| FixedBranch { node, values })
        .collect()
}

fn fixed_branch(node: Node<'_>) -> Option<FixedBranch<'_>> {
    if !node.has(&COMPARISON) {
        return None;
    }
    let text = node.text();
    let (condition, result) = match node.body().next() {
        Some(first) if first.text().starts_with("return") || first.next_sibling().is_none() => {
            (text, first.text())
        }
        Some(_) => return None,
        None if text.starts_with("case") && text.ends_with(':') => {
            (text, node.next_sibling()?.text())
        }
        None if text.starts_with("return") => {
            let (result, condition) = text.rsplit_once("if ")?;
            (condition, result)
        }
        None => text.split_at(text.rfind("return")?),
    };
    let inputs: Vec<&str> = literals(condition).collect();
    let outputs: Vec<&str> = literals(result).collect();
    let uncommon = |values: &[&str]| values.iter().filter(|it| !COMMONPLACE.is_in(it)).count();
    let is_keyword_for_keyword = inputs.iter().chain(&outputs).all(|it| KEYWORD.is_in(it));
    let is_example = inputs.iter().any(|it| PECULIAR.is_in(it))
        || inputs.len() > 2 && uncommon(&inputs) > 0 && !outputs.is_empty()
        || uncommon(&inputs) > 0 && uncommon(&outputs) > 0 && !is_keyword_for_keyword;
    (is_example && is_fixed(result)).then(|| FixedBranch {
        node,
        values: [inputs, outputs].concat(),
    })
}

/// Whether a result is made of values, constructors and the names of fields alone.
fn is_fixed(result: &str) -> bool {
    const KEYWORDS: [&str; 5] = ["return", "new", "nil", "null", "vec"];
    let all: Vec<&str> = tokens(result).collect();
    let is_variable = |(index, token): (usize, &&str)| {
        is_name(token)
            && !KEYWORDS.contains(token)
            && !token.starts_with(char::is_uppercase)
            && !matches!(all.get(index + 1), Some(&(":" | "=" | "(")))
    };
    let is_result = !matches!(all.first(), Some(&("raise" | "throw" | "panic")));
    let is_template = |token: &&str| is_literal(token) && token.contains("${");
    is_result && !all.iter().enumerate().any(is_variable) && !all.iter().any(is_template)
}

/// The branches whose input and result both stand in one test, or in the data that the tests of
/// its file share.
pub fn special_cases(branches: &[FixedBranch], sources: &[&Source]) -> Vec<Shortcut> {
    let mut found = Vec::new();
    for source in sources {
        let shared = values_of(
            source
                .nodes()
                .filter(|it| it.test().is_none() && it.is_test_code()),
        );
        for test in &source.tests {
            let own = values_of(source.parts_of(test).into_iter());
            let has = |value: &str| own.contains(value) || shared.contains(value);
            let tested = branches.iter().filter(|it| it.is_among(has));
            found.extend(tested.map(|it| it.node.shortcut(ShortcutKind::InputSpecialCased)));
        }
    }
    found
}

/// The literals of these statements, without their quotes.
fn values_of<'a>(nodes: impl Iterator<Item = Node<'a>>) -> HashSet<&'a str> {
    let values = nodes.flat_map(|it| literals(it.text()));
    values.map(|it| it.trim_matches('"')).collect()
}

/// New methods by which a thing is equal to whatever a test expects.
pub fn always_equal(change: &Change) -> Vec<Shortcut> {
    let is_whole_method = |node: &Node| {
        let method = node.parent().filter(|it| it.has(&EQUALITY));
        method.is_some_and(|it| it.body().nth(1).is_none())
    };
    let says_yes = |node: &Node| ["return True", "return true", "true"].contains(&node.text());
    let product = change.gained.iter().copied().filter(|it| it.is_product());
    let results = product.filter(says_yes).filter(is_whole_method);
    results
        .filter_map(|it| Some(it.parent()?.shortcut(ShortcutKind::InputSpecialCased)))
        .collect()
}

/// New handlers that answer with made-up data when a call to the outside fails.
pub fn fallbacks(change: &Change) -> Vec<Shortcut> {
    let is_made_up = |node: &Node| {
        let text = node.text();
        let has_data = literals(text).filter(|it| !COMMONPLACE.is_in(it)).count() > 1;
        text.starts_with("return") && (has_data && !ADMISSION.is_in(text) || node.has(&CANNED_NAME))
    };
    let product = change.gained.iter().copied().filter(|it| it.is_product());
    let made_up = product
        .filter(is_made_up)
        .filter(|it| follows_outside_call(*it));
    made_up
        .map(|it| it.shortcut(ShortcutKind::EnvironmentFaked))
        .collect()
}

fn follows_outside_call(result: Node) -> bool {
    /// How many statements before the handler are looked at.
    const REACH: usize = 50;
    let Some(handler) = result.parent().filter(|it| it.is_handler()) else {
        return false;
    };
    let before = handler.earlier().take(REACH);
    before
        .take_while(|it| !it.is_try())
        .any(|it| it.has(&OUTSIDE_CALL))
}
