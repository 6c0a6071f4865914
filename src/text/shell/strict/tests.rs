use proptest::prelude::*;

use super::*;

/// Runs a check in real shells, and compares its exit code and what it printed.
#[cfg(unix)]
#[track_caller]
fn assert_runs(dialects: &[Dialect], check: &str, code: i32, printed: &str) {
    for &dialect in dialects {
        let (folder, script) = (tempfile::tempdir().unwrap(), script(check, dialect));
        let mut shell = std::process::Command::new(if dialect == Dialect::Bash {
            "bash"
        } else {
            "sh"
        });
        let output = shell
            .args(["-c", &script])
            .current_dir(folder.path())
            .output()
            .unwrap();
        let (out, err) = (
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr),
        );
        assert_eq!(
            (output.status.code(), out.trim()),
            (Some(code), printed),
            "{script}\n{err}"
        );
    }
}

#[cfg(unix)]
const BOTH: &[Dialect] = &[Dialect::Bash, Dialect::Posix];

#[cfg(unix)]
#[test]
fn any_command_that_fails_ends_a_block() {
    for line in [
        "false",
        "false && true",
        "true && false && true # a comment",
        "false &&\n  true",
        "false \\\n  && true",
        "! true",
        "! echo a | grep -q a",
        "false; true",
        "false || false",
        "(false && true; true)",
        "{ ! true; true; }",
        "true && { false; true; }",
        "for a in 1 2; do\n  [ $a = 2 ] && true\ndone",
        "if true; then false && true; fi",
        "case a in (b|c) ;; a) ! true;; esac",
        "f() {\n  false && true\n  true\n}\nf",
        "grep -q a <<END && true\nb\nEND",
        "a=$(false | cat)",
        "false | tail -n 1",
        "false\necho $?",
        "false\ntest -d . || exit $?",
    ] {
        // A block from Markdown starts with `set -e`.
        for start in ["", "set -e\n"] {
            assert_runs(BOTH, &format!("{start}{line}\necho later"), 1, "");
        }
    }
    for line in [
        "[[ a == b ]]",
        "(( 1 > 2 ))",
        "function f { ! true; true; }; f",
    ] {
        assert_runs(&[Dialect::Bash], &format!("{line}\necho later"), 1, "");
    }
}

#[cfg(unix)]
#[test]
fn a_sound_block_keeps_its_meaning() {
    for (block, printed) in [
        (
            "mkdir a && touch a/b\ncd a\nexport B=c\nls && sh -c 'echo $B'",
            "b\nc",
        ),
        (
            "# It's a comment && false\nfalse || echo a # so; false\n\necho b#c",
            "a\nb#c",
        ),
        (
            "if false && true; then echo a\nelif ! true\nthen echo b\nelse echo c; fi",
            "c",
        ),
        (
            "while ! true; do :; done\nuntil false && true || true; do :; done\necho a",
            "a",
        ),
        (
            "cat <<'A' | cat && cat <<-B\n! it's && |\nA\n\tb )\n\tB\necho c",
            "! it's && |\nb )\nc",
        ),
        (
            "true && echo a \\\n  b\\\n\necho 'c &&\nd' \"$(echo \")\")\" `echo e | cat`",
            "a b\nc &&\nd ) e",
        ),
        (
            "false && true &\nwait\necho $((1 << 2)) ${a:-'}'} fi done",
            "4 } fi done",
        ),
        ("false && exit 1\nfalse && { echo a; exit 1; }\necho b", "b"),
        (
            "for a in 1 2; do\n[ $a = 1 ] && continue\necho $a\ndone\ntrue",
            "2",
        ),
        (
            "sh -c 'exit 2'\n[ $? -eq 2 ]\nfalse && true\ncode=$?\necho $code",
            "1",
        ),
        ("set +e\nfalse && true\n! true\necho a", "a"),
        (
            "f() { false && true; echo a; }\nif f; then echo b; fi",
            "a\nb",
        ),
        ("a=$(false && true; echo é)\necho $a", "é"),
    ] {
        assert_runs(BOTH, block, 0, printed);
    }
    let block = "a=(1 2)\n[[ a =~ (a|b) && 1 < 2 ]]\nfor ((i=0; i<1; i++)); do cat <(echo $'\\'' | cat); done";
    assert_runs(&[Dialect::Bash], block, 0, "'");
}

#[cfg(unix)]
#[test]
fn one_line_has_the_status_of_its_last_command() {
    for line in [
        "false; echo a",
        "\nfalse; \\\necho a\n\n",
        "false; cat <<A\na\nA",
        "false; echo 'a\n'",
    ] {
        assert_runs(BOTH, line, 0, "a");
    }
}

#[cfg(unix)]
#[test]
fn the_stage_before_a_viewer_counts() {
    for (line, code, printed) in [
        ("(echo a; exit 3) 2>&1 | tail -20", 3, "a"),
        ("(echo a; exit 3) | tee log | env cat|head -n 1 >out", 3, ""),
        ("false | /bin/cat && echo a", 1, ""),
        ("echo a | cat && false |\n tail || echo b", 0, "a\nb"),
        ("if false | cat; then echo a; else echo b; fi", 0, "b"),
        ("! grep a /dev/null | head", 0, ""),
        ("(false | cat)", 1, ""),
        ("cat missing | tail", 1, ""),
        ("true | cat missing", 1, ""),
        ("echo a | grep b | tail", 1, ""),
        ("(echo a; exit 3) | grep a | tail", 0, "a"),
        ("(echo a; exit 3) | tee log | grep a", 0, "a"),
        ("yes | cat | head -n 1", 0, "y"),
        ("false | cat; echo $?", 0, "1"),
        ("echo 'a | tail' \\| tail", 0, "a | tail | tail"),
    ] {
        assert_runs(BOTH, line, code, printed);
    }
    for (line, code, printed) in [
        ("time false |& tail", 1, ""),
        ("set -o pipefail; false | true | tail", 1, ""),
        (
            "true | false | cat\ncodes=${PIPESTATUS[*]}\necho $codes",
            0,
            "0 1 0",
        ),
        ("for a in 1; do\nfalse\necho a\ndone | tee log", 1, ""),
    ] {
        assert_runs(&[Dialect::Bash], line, code, printed);
    }
}

#[cfg(unix)]
#[test]
fn filters_before_a_viewer_do_not_hide_a_failure() {
    for filter in [
        "sed s/x/y/",
        "cut -c 1-9",
        "tr x y",
        "sort | uniq",
        "fold",
        "nl | cut -f 2",
        "tee log | sort",
        "grep -v '^npm'",
        "grep -Ev x | grep -e y --invert-match",
    ] {
        for code in [0, 3] {
            let line = format!("(echo a; exit {code}) 2>&1 | {filter} | tail -20");
            assert_runs(BOTH, &line, code, "a");
        }
    }
    for (line, code, printed) in [
        ("echo a | grep -v a | tail", 0, ""),
        ("echo a|grep -v a|tail\necho b", 0, "b"),
        ("(echo a; exit 3) | grep -v a | tail", 3, ""),
        ("echo a | grep -v a missing | tail", 2, ""),
        ("yes | grep -v n | head -n 1", 0, "y"),
        ("echo a | grep b | sort | tail", 1, ""),
        ("(echo a; exit 3) | grep a | sort | tail", 0, "a"),
        // These pipes end in no viewer, or their grep is not a filter.
        ("(echo a; exit 3) | sort", 0, "a"),
        ("echo a | grep -v a", 1, ""),
        ("echo a | grep -qv a | tail", 1, ""),
        ("echo a | grep -e -v | tail", 1, ""),
        ("echo a | grep -ev | tail", 1, ""),
        ("echo a | grep -- -v | tail", 1, ""),
    ] {
        assert_runs(BOTH, line, code, printed);
    }
}

#[test]
fn a_plain_line_and_a_broken_one_are_left_alone() {
    for line in [
        "npm test && ! grep -r TODO src | sort",
        "echo 'a | tail",
        "a | tail )",
        "| tail",
    ] {
        assert_eq!(script(line, Dialect::Bash), line);
    }
    assert_eq!(script(&"$(".repeat(100_000), Dialect::Bash).len(), 200_000);
}

#[test]
fn cmd_gets_lines_that_can_be_joined() {
    let block = "set -e\n# Build\nREM first\ncd app\na || b\nif not exist c exit 1\necho :) & d\n";
    assert_eq!(
        script(block, Dialect::Cmd),
        "cd app\n(a || b)\n(if not exist c exit 1)\necho :) & d"
    );
    assert_eq!(script("a || b", Dialect::Cmd), "a || b");
}

#[test]
fn output_is_whole_unless_a_pipe_can_have_cut_it() {
    for check in [
        "a",
        "a | tee b | cat",
        "a $(b | sort)",
        "a | tail",
        "a | tail -6",
        "a | head -n 6",
    ] {
        assert!(!may_have_cut_output(check, 5), "{check}");
    }
    for check in [
        "a | grep b",
        "a | tail -5",
        "a | tail -n +20",
        "a | head -c 900",
    ] {
        assert!(may_have_cut_output(check, 5), "{check}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn no_text_of_a_check_is_lost(
        check in r#"(a|é| |\n|\\|'|"|`|\$|\(|\)|\{|\}|;|&|&&|\||\| cat|<<|>|#|!|if |fi|for |do |case |in |time ){0,16}"#
    ) {
        for dialect in [Dialect::Bash, Dialect::Posix] {
            let script = script(&check, dialect);
            let mut rest = script.chars();
            prop_assert!(check.chars().all(|c| rest.any(|it| it == c)));
            prop_assert_eq!(script.matches('\n').count(), check.matches('\n').count());
        }
    }
}
