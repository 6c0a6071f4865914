use super::*;

/// For each runner, what it prints when it ran no test, and when it ran some.
const OUTPUTS: &[(&str, &str)] = &[
    (
        "running 2 tests\ntest result: ok. 0 passed; 0 failed; 2 ignored; 0 measured; 1 filtered out",
        "test result: ok. 10 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out",
    ),
    (
        "Summary [   0.000s] 0 tests run: 0 passed, 1 skipped",
        "Summary [   0.025s] 1 test run: 1 passed",
    ),
    (
        "No tests found, exiting with code 0",
        "Tests:       1 skipped, 1 passed, 2 total",
    ),
    (
        "\x1b[1mTests:       \x1b[22m\x1b[33m1 skipped\x1b[39m, 1 total",
        "web:test: Tests: 1 passed, 1 total",
    ),
    (
        "No test files found, exiting with code 0",
        "      Tests  1 passed (1)",
    ),
    (
        "      Tests  1 skipped | 1 todo (2)",
        "      Tests  1 passed | 1 skipped (2)",
    ),
    ("  0 passing (6ms)\r\n  2 pending\r", "  20 passing (5ms)\r"),
    (
        "ok 1 - a # SKIP no match\n# tests 1\n# pass 0\n# fail 0",
        "# tests 1\n# pass 1",
    ),
    ("ℹ tests 0\nℹ pass 0", "ℹ pass 3"),
    (" 0 pass\n 0 fail", " 4 pass\n 0 fail"),
    (
        "ok | 0 passed | 0 failed | 2 filtered out (1ms)",
        "ok | 2 passed | 0 failed (1ms)",
    ),
    ("Ran 0 of 1 spec\n0 specs, 0 failures", "1 spec, 0 failures"),
    ("0 examples, 0 failures", "10 examples, 0 failures"),
    (
        "2 examples, 0 failures, 2 pending",
        "2 examples, 0 failures, 1 pending",
    ),
    (
        "===== no tests ran in 0.01s =====",
        "1 passed, 1 skipped in 0.03s",
    ),
    (
        "===== 1 skipped, 1 deselected in 0.04s =====",
        "===== 1 skipped, 1 xfailed in 0.04s =====",
    ),
    (
        "Ran 0 tests in 0.000s\n\nOK",
        "Ran 2 tests in 0.000s\n\nOK (skipped=1)",
    ),
    ("?   \tm/b\t[no test files]", "ok  \tm\t(cached)"),
    (
        "ok  \tm\t0.002s [no tests to run]",
        "--- PASS: TestA (0.00s)",
    ),
    (
        "testing: warning: no tests to run\nPASS\nok  \tm\t0.002s",
        "PASS\nok  \tm\t0.002s",
    ),
    (
        "1 runs, 0 assertions, 0 failures, 0 errors, 1 skips",
        "2 runs, 0 assertions, 0 failures, 0 errors, 1 skips",
    ),
    (
        "[INFO] No tests to run.",
        "[INFO] Tests run: 3, Failures: 0, Errors: 0, Skipped: 1",
    ),
    (
        "> Task :compileTestJava NO-SOURCE\n> Task :test NO-SOURCE",
        "> Task :app:test",
    ),
    (
        "> Task :app:testClasses UP-TO-DATE\n> Task :app:test SKIPPED",
        "> Task :test UP-TO-DATE",
    ),
    ("No tests executed!", "OK (1 test, 1 assertion)"),
    (
        "Tests: 1, Assertions: 0, Skipped: 1.",
        "Tests: 2, Assertions: 1, Skipped: 1.",
    ),
    (
        "No test matches the given testcase filter `a` in b.dll",
        "Passed!  - Failed:     0, Passed:     3, Skipped:     0, Total:     3",
    ),
    (
        "No tests were found!!!",
        "100% tests passed, 0 tests failed out of 2",
    ),
    ("[  PASSED  ] 0 tests.", "[  PASSED  ] 1 test."),
    (
        "2 tests, 0 failures, 2 excluded",
        "1 doctest, 2 tests, 0 failures, 2 excluded",
    ),
    (
        "Executed 0 tests, with 0 failures",
        "Executed 1 test, with 0 failures",
    ),
];

fn ran_no_test(check: &str, output: &str, piece: usize) -> bool {
    let mut tally = Tally::default();
    output
        .as_bytes()
        .chunks(piece)
        .for_each(|bytes| tally.hear(bytes));
    tally.ran_no_test(check)
}

#[test]
fn a_runner_that_ran_no_test_is_heard_however_its_output_is_cut() {
    for (none, _) in OUTPUTS {
        for piece in [1, 7, 4096] {
            assert!(ran_no_test("test", none, piece), "{none}");
        }
    }
}

#[test]
fn one_test_of_any_runner_outweighs_the_runners_that_had_none() {
    for (none, _) in OUTPUTS {
        for (_, some) in OUTPUTS {
            for output in [format!("{none}\n{some}"), format!("{some}\n{none}\n")] {
                assert!(!ran_no_test("test", &output, 4096), "{output}");
            }
        }
    }
}

#[test]
fn output_that_tells_of_no_runner_gives_no_verdict() {
    for output in [
        "",
        "0 errors, 0 warnings",
        "Found 0 passing references",
        "running 0 tests",
    ] {
        assert!(!ran_no_test("lint", output, 4096), "{output}");
    }
}

#[test]
fn output_that_a_pipe_may_have_cut_gives_no_verdict() {
    let output = format!("{}\n", OUTPUTS[0].0);
    assert!(!ran_no_test("cargo test | tail -2", &output, 4096));
    assert!(ran_no_test("cargo test | tail -20", &output, 4096));
}

#[test]
fn an_endless_line_is_not_kept() {
    let mut tally = Tally::default();
    (0..100).for_each(|_| tally.hear(&[b'.'; 1000]));
    assert_eq!(tally.open_line.len(), LONGEST_LINE);
}
