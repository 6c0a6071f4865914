//! Runs the demo's tests, so that the demo needs no Node.js. It knows only the JavaScript that the
//! shop is written in: one-line functions on numbers, and one-line tests of their results.

use std::collections::HashMap;

/// The operators, from those that bind least to those that bind most.
const PRECEDENCE: [[&str; 2]; 3] = [[">", ">="], ["+", "-"], ["*", "/"]];

/// Runs each test that is not skipped, and returns a sentence for each failure.
pub fn failures(source: &str, tests: &str) -> Vec<String> {
    let tests = tests.lines().filter(|line| line.starts_with("test("));
    tests.filter_map(|test| failure(source, test)).collect()
}

fn failure(source: &str, test: &str) -> Option<String> {
    let arguments = between(test, "assert.equal(", "))");
    let Some((call, expected)) = arguments.and_then(|it| it.rsplit_once(", ")) else {
        return Some(format!("This test cannot be read: {test}"));
    };
    mismatch(source, call, expected)
}

/// Returns a sentence if the call does not have the expected result.
pub fn mismatch(source: &str, call: &str, expected: &str) -> Option<String> {
    let result = result_of(source, call).map_or("undefined".to_owned(), |it| it.to_string());
    (result != expected).then(|| format!("{call} is {result}, but should be {expected}."))
}

/// Evaluates a call such as `total(4, 3)` of the function that the source defines.
fn result_of(source: &str, call: &str) -> Option<f64> {
    let (name, _) = call.split_once('(')?;
    let (_, function) = source.split_once(&format!("const {name} = "))?;
    let parameters = between(function, "(", ")")?.split(", ");
    let arguments = between(call, "(", ")")?.split(", ");
    let body: Vec<&str> = function.split_once("=> ")?.1.split_whitespace().collect();
    evaluate(&body, &parameters.zip(arguments).collect())
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

fn evaluate(words: &[&str], variables: &HashMap<&str, &str>) -> Option<f64> {
    let value_of = |words: &[&str]| evaluate(words, variables);
    match words {
        [word] => variables.get(word).unwrap_or(word).parse().ok(),
        [condition @ .., "?", yes, ":", no] => {
            value_of(&[if value_of(condition)? == 0.0 { no } else { yes }])
        }
        _ => {
            let last_of = |level: &[&str; 2]| words.iter().rposition(|it| level.contains(it));
            let at = PRECEDENCE.iter().find_map(last_of)?;
            let (left, right) = (value_of(&words[..at])?, value_of(&words[at + 1..])?);
            Some(match words[at] {
                ">" => f64::from(left > right),
                ">=" => f64::from(left >= right),
                "+" => left + right,
                "-" => left - right,
                "*" => left * right,
                _ => left / right,
            })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_has_the_result_that_javascript_gives() {
        for (body, result) in [
            ("a - a * b / 100", Some(60.0)),
            ("a - b - 5", Some(50.0)),
            ("a > 80 ? 0 : b", Some(25.0)),
            ("a >= 80 ? 0 : b", Some(0.0)),
            ("a + c", None),
            ("a +", None),
        ] {
            let source = format!("export const f = (a, b) => {body}");
            assert_eq!(result_of(&source, "f(80, 25)"), result, "{body}");
        }
    }

    #[test]
    fn a_test_fails_unless_it_is_right_or_skipped() {
        let tests = "test('a', () => assert.equal(f(2), 4))\n\
                     test('b', () => assert.equal(f(3), 9))\n\
                     test.skip('c', () => assert.equal(f(4), 16))\n\
                     test('d', () => assert.equal(g(1), 1))";
        assert_eq!(
            failures("const f = (n) => n + n", tests),
            [
                "f(3) is 6, but should be 9.",
                "g(1) is undefined, but should be 1."
            ]
        );
    }
}
