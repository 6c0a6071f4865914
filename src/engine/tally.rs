//! Reads the output of a check as it streams by, to tell whether a test runner said that it ran no
//! test.

use std::sync::LazyLock;

use Says::{Count, GoPackage, GoWarning, NoTest, SomeTest};
use regex::bytes::{Regex, RegexBuilder};

use crate::text::shell;

/// How much is kept of a line that has not ended yet.
const LONGEST_LINE: usize = 4096;
/// After this many lines that tell of no test, the rest of the output is not read, and there is no
/// verdict.
const MOST_SUMMARIES: usize = 20_000;

/// What a line says.
#[derive(Clone, Copy, PartialEq)]
enum Says {
    NoTest,
    SomeTest,
    /// The pattern's first group counts tests. Its other groups count the tests among them that
    /// were skipped.
    Count,
    /// The next `GoPackage` ran no test.
    GoWarning,
    GoPackage,
}

/// The first pattern that matches a line decides. Few are anchored, as tools for monorepos prefix
/// each line.
const LINES: &[(Says, &str)] = &[
    // cargo test prints a line for each binary. nextest prints one in all.
    (
        Count,
        r"test result: ok\. (\d+) passed; 0 failed; \d+ ignored; 0 measured",
    ),
    (SomeTest, r"test result: "),
    (Count, r"Summary \[.*\] +(\d+) tests? run"),
    // Jest and Vitest.
    (
        NoTest,
        r"No tests found(?:, exiting| related to)|No test files found, exiting",
    ),
    (
        NoTest,
        r"Tests:? +(?:\d+ (?:skipped|todo)[,| ]+)+(?:\d+ total|\(\d+\))|Tests: +0 total|Tests +no tests",
    ),
    // Mocha, node --test, Bun and Deno.
    (Count, r"(\d+) passing(?: \(\d+\w+\))? *$"),
    (Count, r"(?:#|ℹ) pass +(\d+)$"),
    (Count, r"^ (\d+) pass$"),
    (Count, r"ok \| (\d+) passed"),
    // Jasmine and RSpec.
    (
        Count,
        r"(\d+) (?:spec|example)s?, \d+ failures?(?:, (\d+) pending)?",
    ),
    // pytest and unittest.
    (NoTest, r"no tests ran in \d"),
    (
        NoTest,
        r"(?:^|= )\d+ (?:skipped|deselected)(?:, \d+ (?:deselected|warnings?))* in \d",
    ),
    (Count, r"Ran (\d+) tests? in \d"),
    // go test.
    (GoWarning, r"testing: warning: no tests to run"),
    (GoPackage, r"ok +\t\S+\t"),
    (NoTest, r"\t\[no test files\]"),
    // Minitest.
    (
        Count,
        r"(\d+) (?:runs|tests), \d+ assertions, \d+ failures, \d+ errors, (\d+) skips",
    ),
    // Maven and Gradle.
    (
        Count,
        r"Tests run: (\d+), Failures: \d+, Errors: \d+, Skipped: (\d+)",
    ),
    (NoTest, r"\] (?:No tests to run|Tests are skipped)\."),
    (NoTest, r"> Task \S*:test (?:NO-SOURCE|SKIPPED)"),
    (
        SomeTest,
        r"> Task \S*(?::test|:\w+Test|:test\w+UnitTest)(?: UP-TO-DATE| FROM-CACHE)?$",
    ),
    // PHPUnit.
    (NoTest, r"No tests executed!"),
    (Count, r"OK \((\d+) tests?, "),
    (Count, r"Tests: (\d+), Assertions: \d+(?:.*Skipped: (\d+))?"),
    // dotnet test.
    (
        NoTest,
        r"No test is available in |No test matches the given testcase filter",
    ),
    (Count, r"Failed: +0, Passed: +(\d+), Skipped:"),
    (
        Count,
        r"Test summary: total: \d+, failed: 0, succeeded: (\d+)",
    ),
    // CTest and GoogleTest.
    (NoTest, r"No tests were found!!!"),
    (
        Count,
        r"% tests passed(?:, \d+ tests? failed)? out of (\d+)",
    ),
    (Count, r"\[  PASSED  \] (\d+) tests?"),
    // ExUnit and XCTest.
    (NoTest, r"There are no tests to run"),
    (SomeTest, r"[1-9]\d* (?:doctests?|propert(?:y|ies)), "),
    (
        Count,
        r"(\d+) tests?, \d+ failures?(?:, (\d+) excluded)?(?:, (\d+) skipped)?",
    ),
    (Count, r"Executed (\d+) tests?, with"),
    // Whatever suggests, in the words of any runner, that a test ran.
    (NoTest, r"^ *ok \d+ .*# (?:SKIP|skip)"),
    (
        SomeTest,
        r"[1-9]\d* (?:(?:test|spec|example|scenario|check)s? \(?)?(?:pass|fail|xpass|xfail|succe)",
    ),
    (
        SomeTest,
        r"(?:[Pp]assed|[Ff]ailed): +[1-9]|[Aa]ll tests passed|^ *(?:not )?ok \d|\.\.\. ok$",
    ),
    (SomeTest, r#"PASS[: ]|PASSED|"Action":"pass".*"Test":|✓|✔"#),
];

fn compile(pattern: &str) -> Regex {
    let mut builder = RegexBuilder::new(pattern);
    builder
        .unicode(false)
        .multi_line(true)
        .crlf(true)
        .build()
        .expect("the patterns are valid")
}

/// Finds the few lines that are worth a closer look.
static ANY_LINE: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        &LINES
            .iter()
            .map(|(_, pattern)| *pattern)
            .collect::<Vec<_>>()
            .join("|"),
    )
});
static EACH_LINE: LazyLock<Vec<(Says, Regex)>> = LazyLock::new(|| {
    LINES
        .iter()
        .map(|(says, pattern)| (*says, compile(pattern)))
        .collect()
});

/// What the output has said so far. Its size does not grow with the output.
#[derive(Default)]
pub struct Tally {
    open_line: Vec<u8>,
    lines: usize,
    /// How many lines have told of no test.
    empty_summaries: usize,
    said_some_test: bool,
    go_has_warned: bool,
}

impl Tally {
    /// Takes the next bytes of the output, which may be cut anywhere.
    pub fn hear(&mut self, bytes: &[u8]) {
        if self.is_over() {
            return;
        }
        self.lines += memchr::memchr_iter(b'\n', bytes).count();
        let (ended, open) =
            bytes.split_at(memchr::memrchr2(b'\n', b'\r', bytes).map_or(0, |at| at + 1));
        if !ended.is_empty() {
            let lines = [&std::mem::take(&mut self.open_line), ended].concat();
            self.read(&lines);
        }
        self.open_line.extend_from_slice(open);
        self.open_line
            .drain(..self.open_line.len().saturating_sub(LONGEST_LINE));
    }

    /// Once the output of `check` has ended: whether a runner said that it ran no test, and nothing
    /// says otherwise.
    pub fn ran_no_test(mut self, check: &str) -> bool {
        let last_line = std::mem::take(&mut self.open_line);
        if !last_line.is_empty() {
            self.read(&last_line);
        }
        // The end of `cargo test`, for one, often tells only of zero doc-tests.
        self.empty_summaries > 0
            && !self.is_over()
            && !shell::may_have_cut_output(check, self.lines)
    }

    fn is_over(&self) -> bool {
        self.said_some_test || self.empty_summaries >= MOST_SUMMARIES
    }

    fn read(&mut self, lines: &[u8]) {
        let uncoloured =
            memchr::memchr(0x1b, lines).map(|_| anstream::adapter::strip_bytes(lines).into_vec());
        let mut rest = uncoloured.as_deref().unwrap_or(lines);
        while !self.is_over()
            && let Some(found) = ANY_LINE.find(rest)
        {
            let start =
                memchr::memrchr2(b'\n', b'\r', &rest[..found.start()]).map_or(0, |at| at + 1);
            let end = memchr::memchr2(b'\n', b'\r', &rest[found.end()..])
                .map_or(rest.len(), |at| found.end() + at);
            match self.tells_of_a_test(&rest[start..end]) {
                Some(true) => self.said_some_test = true,
                Some(false) => self.empty_summaries += 1,
                None => {}
            }
            rest = &rest[end..];
        }
    }

    fn tells_of_a_test(&mut self, line: &[u8]) -> Option<bool> {
        let (says, groups) = EACH_LINE
            .iter()
            .find_map(|(says, pattern)| Some((says, pattern.captures(line)?)))?;
        Some(match says {
            NoTest => false,
            SomeTest => true,
            Count => {
                let digits = groups
                    .iter()
                    .skip(1)
                    .flatten()
                    .map(|it| String::from_utf8_lossy(it.as_bytes()));
                let mut counts = digits.map(|digits| digits.parse().unwrap_or(u64::MAX));
                counts.next()? > counts.fold(0, u64::saturating_add)
            }
            GoWarning => {
                self.go_has_warned = true;
                false
            }
            GoPackage => {
                !std::mem::take(&mut self.go_has_warned) && !line.ends_with(b"[no tests to run]")
            }
        })
    }
}

#[cfg(test)]
mod tests;
