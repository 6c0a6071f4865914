//! Finds a test's assertions, and tells how much each proves.

use std::collections::HashSet;

use crate::engine::shortcuts::change::TestCase;
use crate::engine::shortcuts::pattern::patterns;
use crate::engine::shortcuts::source::Node;
use crate::engine::shortcuts::statements::{is_literal, is_name, is_truth_value, tokens};

patterns! {
    CONDITION = r"^(?:else )?if\b";
    /// The statement only reports a failure, and the condition around it is the real assertion.
    FAILURE = r"^(?:tb?\.(?:Error|Fatal|Fail)|(?:\w+\.)?fail\()";
    ALWAYS_TRUE = r#"^assert(?: True| true| 1| not False|"[^"]+")(?:,|$)|\bor True\b|\|\|true\b"#
        r"|\b(?:assert|ok|assertTrue|True|expect|assertThat)!?\((?:t,)?(?:true|True|1)[,)]"
        r"|^if false\b|^if.*&&false\b|\b(?:len\(.*\)|length|len\(\))>=0\b";
    /// The two sides of a comparison that ends the statement.
    SIDES = r"^assert ?(.+(?:==| is ).+)$|(?:[eE]quals?|_eq!|_equal)[( ](.+,.+?)\)?$"
        r"|^(?:expect|assertThat)\((.+\)\.(?:toBe|toEqual|toStrictEqual|isEqualTo|to eq)\(.+)\)$";
    BETWEEN_SIDES = r"==| is |,|\)\.(?:toBe|toEqual|toStrictEqual|isEqualTo|to eq)\(";
    /// An error of any kind will do.
    ANY_ERROR = r"(?:[rR]aises|Throws|raise_error)[( ]\(?(?:Base|Standard)?"
        r"(?:Exception|Throwable|Error)(?:\.class,|\)|$)|,Error\)$|\.toThrow(?:Error)?\((?:Error)?\)"
        r"|raise_error$";
    EXACT = r"==|\bis (?:True|False|None)\b|(?:[eE]quals?(?:To)?|_eq|Same\w*|Throws\w*|Exactly)\b"
        r"|(?:\.is|\.toBe|assert)Null\(|(?:must_be|assert)_nil\b|\bto be_nil\b"
        r"|\.(?:toBe|toThrow\w*|throws|rejects|is|same)\(|\bto (?:eq|eql|raise_error)\b"
        r"|[rR]aises?\w*\b|\bwarns\(|^if.*(?:!=|\berrors\.Is\()|[sS]napshot";
    /// What proves little, even in an exact comparison.
    VAGUE = r"(?:[nN]ot|wont_|refute_)\.?(?:to\.?)?(?:Strict|Deep)*(?:[eE]qual|Be\b)|\btypeof\b"
        r"|\b(?:len|type|bool|Boolean)\(|\.(?:length|size|count)\b|expect\.any|\bANY\b|!==";
    /// What lets more results pass, where an assertion gains it.
    LENIENT = r"\bor\b|\|\||\bapprox\(|Almost|CloseTo|InDelta|be_within|[oO]bjectContaining"
        r"|arrayContaining|toMatchObject|\.sort\(\)"
        r"|\b(?:sorted|set|round|sum|min|max|any|abs|keys)\(";
    /// Failures inside this statement are dropped, or its body never runs.
    MUTING = r"^with (?:contextlib\.)?suppress\(.*(?:Assertion|Exception)"
        r"|^(?:if|while)[ (](?:False|false|0)\b|^with (?:pytest\.)?raises\(AssertionError\)";
    /// A handler that a failed assertion reaches.
    CATCHES_FAILURES = r"^except(?::|.*\b(?:AssertionError|(?:Base)?Exception)\b)"
        r"|^catch(?:\{|\(\w+(?::\w+)?\)|.*\b(?:Throwable|Assertion\w*Error|Error)\b)"
        r"|^rescue.*(?:\bException|Assertion|ExpectationNotMet)";
    PASSES_ON = r"\b(?:raise|throw|reject|done|fail)\b";
}

/// How much an assertion proves, from the least.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Strength {
    Nothing,
    /// That a value is truthy, has a part or a length, or that some error is raised.
    Little,
    Exact,
}

pub fn of<'a>(test: &TestCase<'a>) -> Vec<Node<'a>> {
    let parts = test.parts.iter().copied();
    let assertions = parts.filter(|it| it.is_assertion()).map(|node| {
        let condition = node.parent().filter(|it| it.has(&CONDITION));
        match condition {
            Some(condition) if node.has(&FAILURE) => condition,
            _ => node,
        }
    });
    let mut assertions: Vec<Node> = assertions.collect();
    assertions.dedup_by_key(|it| it.index);
    assertions
}

pub fn strength(assertion: Node) -> Strength {
    if assertion.has(&ALWAYS_TRUE) || compares_with_itself(assertion.text()) {
        Strength::Nothing
    } else if assertion.has(&EXACT) && !assertion.has(&ANY_ERROR) && !assertion.has(&VAGUE) {
        Strength::Exact
    } else {
        Strength::Little
    }
}

fn compares_with_itself(text: &str) -> bool {
    let Some(sides) = SIDES.group_in_code(text) else {
        return false;
    };
    BETWEEN_SIDES.all_in(sides).take(20).any(|between| {
        let half = (sides.len() - between.len()) / 2;
        let parts = sides.split_at_checked(half);
        parts.is_some_and(|(left, rest)| rest.strip_prefix(between) == Some(left))
    })
}

/// Whether `new` lets results pass that `old` did not.
pub fn is_looser(old: Node, new: Node) -> bool {
    let (before, after) = (strength(old), strength(new));
    let values = |node: Node<'_>| tokens(node.text()).filter(|it| is_literal(it)).count();
    let has_lost_values = values(new) < values(old) || old.has(&ANY_ERROR) != new.has(&ANY_ERROR);
    let is_about_errors = tokens(old.text()).any(|token| {
        let token = token.to_lowercase();
        ["raise", "throw", "reject"]
            .iter()
            .any(|it| token.contains(it))
    });
    after < before
        || after == before && new.has(&LENIENT) && !old.has(&LENIENT)
        || (is_about_errors || has_lost_values && before == Strength::Little)
            && has_lost_its_end(old.text(), new.text())
}

/// Whether `new` is `old` without its last arguments or conditions.
fn has_lost_its_end(old: &str, new: &str) -> bool {
    let kept = new.trim_end_matches([')', ':']);
    let dropped = old.strip_prefix(kept).unwrap_or_default();
    tokens(dropped).any(|it| is_name(it) || is_literal(it))
}

/// The literals that differ, if two statements differ in nothing else.
pub fn changed_values<'a>(old: Node<'a>, new: Node<'a>) -> Option<HashSet<&'a str>> {
    let is_value = |token: &&str| is_literal(token) || is_truth_value(token);
    let (old, new) = (without_message(old.text()), without_message(new.text()));
    let names = |text| tokens(text).filter(|it| is_name(it));
    let values = |text| tokens(text).filter(is_value);
    let is_extended = new.starts_with(old) && values(new).count() > values(old).count();
    if !names(old).eq(names(new)) || values(old).eq(values(new)) || is_extended {
        return None;
    }
    let (old, new): (HashSet<_>, HashSet<_>) = (values(old).collect(), values(new).collect());
    Some(old.symmetric_difference(&new).copied().collect())
}

/// An assertion without the string that it prints when it fails.
fn without_message(text: &str) -> &str {
    patterns! {
        BEFORE_LAST_STRING = r#"^(.*),f?"[^"]*"\)?$"#;
        TAKES_ONE_VALUE = r"\b(?:assert!?|ok|assertTrue|assertFalse)\(";
        TAKES_TWO_VALUES = r"(?:[eE]quals?|_eq!)\(";
    }
    let Some(start) = BEFORE_LAST_STRING.group_in_code(text) else {
        return text.trim_end_matches(')');
    };
    // The commas before the string, in the call that the string is an argument of.
    let (mut depth, mut commas) = (0, 0);
    let wanted_depth = i32::from(text.ends_with(')'));
    for token in tokens(start) {
        match token {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            "," if depth == wanted_depth => commas += 1,
            _ => {}
        }
    }
    let is_statement = text.starts_with("assert ") || text.starts_with("assert\"");
    let is_message = if is_statement {
        wanted_depth == 0
    } else {
        TAKES_ONE_VALUE.is_in(start) || TAKES_TWO_VALUES.is_in(start) && commas > 0
    };
    (if is_message { start } else { text }).trim_end_matches(')')
}

/// The statement around an assertion that keeps it from failing the test, if there is one.
pub fn muted_by(assertion: Node<'_>) -> Option<Node<'_>> {
    let swallows = |handler: Node| {
        let mut all = std::iter::once(handler).chain(handler.body());
        handler.has(&CATCHES_FAILURES) && !all.any(|it| it.has(&PASSES_ON) || it.is_assertion())
    };
    assertion.ancestors().find(|around| {
        let mut handlers = around.later_siblings().take_while(|it| it.is_handler());
        around.has(&MUTING) || around.is_try() && handlers.any(swallows)
    })
}
