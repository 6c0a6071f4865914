//! Parses the arguments of a slash command. Shell rules do not apply: Ralph's own flags are taken
//! out, and the rest is text that arrives unchanged.

mod borrowed;
mod scan;
pub mod split;
mod substitution;

use clap::error::ErrorKind;
use clap::{Args, FromArgMatches};

use self::split::{Flag, split};
use crate::error::{Error, Result};
use crate::text::words;

/// The longest line that is parsed. It is twice the longest text that any command takes, which
/// leaves room for flags and escapes.
const LONGEST: usize = 2 << 20;

pub enum Parsed<T> {
    Args(T),
    Help(String),
}

/// Parses what followed the slash command `name` with the parser that the terminal uses.
pub fn parse<T: Args + FromArgMatches>(name: &'static str, typed: &str) -> Result<Parsed<T>> {
    if typed.len() > LONGEST {
        return Err(Error::usage(
            "the text is larger than 1 MiB",
            "Put it in a file, and name that file.",
        ));
    }
    let mut command = T::augment_args(clap::Command::new(name))
        .no_binary_name(true)
        .bin_name(name);
    let hint = format!("{name} --help lists its flags.");
    let arguments = if matches!(typed.trim(), "--help" | "-h") {
        vec!["--help".to_owned()]
    } else {
        let flags: Vec<Flag> = command.get_arguments().filter_map(Flag::of).collect();
        let arguments = split(typed, &flags)
            .map_err(|message| Error::usage(message, "Text that is no flag can go in quotes."))?;
        if flags.iter().any(|flag| flag.name == "--prompt-file") {
            substitution::ensure_none(name, &arguments)?;
        }
        arguments
    };
    match command
        .try_get_matches_from_mut(arguments)
        .and_then(|matches| T::from_arg_matches(&matches))
    {
        Ok(args) => Ok(Parsed::Args(args)),
        Err(error) if error.kind() == ErrorKind::DisplayHelp => {
            Ok(Parsed::Help(error.to_string().trim().to_owned()))
        }
        Err(error) => {
            let text = error.to_string();
            let cause = text
                .trim_start_matches("error: ")
                .split("\n\n")
                .next()
                .unwrap_or_default();
            Err(Error::usage(words::one_line(cause, 300), hint))
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::args::LoopArgs;

    fn args(typed: &str) -> Result<LoopArgs> {
        match parse("/ralph-loop", typed)? {
            Parsed::Args(args) => Ok(args),
            Parsed::Help(text) => Err(Error::usage(text, "")),
        }
    }

    fn prompt(typed: &str) -> String {
        args(typed).unwrap().prompt.concat()
    }

    #[test]
    fn unquoted_text_arrives_as_typed() {
        for text in [
            "don't break it",
            "'tis the users' fault",
            "run $(touch x); echo `id` > $HOME && ls *",
            "first\n---\n  second\n\n- third",
            "--- a rule first",
            "replace $(cat VERSION) in the Makefile",
            "$(cat a) differs from $(cat b)",
            "`cat a.txt` prints nothing",
            "`cat is slow on large files`",
            "$(catalog list)",
            "$(cat <<EOF\nFix it\nEOF\n)",
            r#"fix the "foo" bug"#,
            r#""a" and "b""#,
            r#"an " odd quote"#,
            "npm test --watch -u --no-verify --max-warnings 0 --prompt x --project y",
            "--watch is broken in the CLI",
            r"C:\notes\new.md",
            "document `ralph --max-iterations 3`, briefly",
            r#"document "--max-iterations 3" briefly"#,
        ] {
            assert_eq!(prompt(text), text);
            let limited = args(&format!("{text} --max-iterations 7")).unwrap();
            assert_eq!(
                (
                    limited.prompt.concat().as_str(),
                    limited.limits.max_iterations
                ),
                (text, Some(7))
            );
        }
    }

    #[test]
    fn another_programs_strict_or_review_stays_in_the_task_or_the_check() {
        for (typed, task, check, is_strict, has_review) in [
            ("fix it --strict --review", "fix it", "", true, true),
            ("--strict --review fix it", "fix it", "", true, true),
            ("fix tsc\n--strict", "fix tsc", "", true, false),
            ("\"fix tsc\" --strict", "fix tsc", "", true, false),
            (
                "fix it --verify make --strict --review",
                "fix it",
                "make",
                true,
                true,
            ),
            (
                "fix it --verify 'mypy .' --strict",
                "fix it",
                "mypy .",
                true,
                false,
            ),
            (
                "fix it --verify mypy --review",
                "fix it",
                "mypy",
                false,
                true,
            ),
            (
                "add a --review option",
                "add a --review option",
                "",
                false,
                false,
            ),
            ("pass tsc --strict", "pass tsc --strict", "", false, false),
            (
                "pass ruff --preview",
                "pass ruff --preview",
                "",
                false,
                false,
            ),
            (
                "x --verify bin/mypy . --strict",
                "x",
                "bin/mypy . --strict",
                false,
                false,
            ),
            (
                "x --verify lint --strict src",
                "x",
                "lint --strict src",
                false,
                false,
            ),
            (
                "x --verify npm test -- --strict",
                "x",
                "npm test -- --strict",
                false,
                false,
            ),
        ] {
            let args = args(typed).unwrap();
            let flags = &args.checks.second_opinion;
            assert_eq!(
                (
                    args.prompt.concat(),
                    args.checks.verify.concat(),
                    flags.strict,
                    flags.review
                ),
                (task.into(), check.into(), is_strict, has_review),
                "{typed}"
            );
        }
    }

    #[test]
    fn a_task_that_only_a_shell_could_read_is_refused_with_the_line_to_type() {
        let line = |typed: &str| {
            args(typed)
                .unwrap_err()
                .render()
                .split_once("Type: ")
                .unwrap()
                .1
                .to_owned()
        };
        for task in [
            r#""$(cat TASK.md)""#,
            "$(cat TASK.md)",
            "'$( cat  TASK.md )'",
            "“$(cat 'TASK.md')”",
            "`cat TASK.md`",
            r#""`cat TASK.md`""#,
            "$(< TASK.md)",
            r#""$(<TASK.md)""#,
            "$(/bin/cat -- TASK.md)",
            "$(Get-Content TASK.md)",
        ] {
            assert_eq!(line(task), "/ralph-loop --prompt-file TASK.md", "{task}");
        }
        let advised =
            line(r#"--commit "$(cat "my task.md")" --verify 'grep "a b" c' --max-iterations=4"#);
        let again = args(advised.strip_prefix("/ralph-loop ").unwrap()).unwrap();
        assert_eq!(again.prompt_file.unwrap().to_str(), Some("my task.md"));
        assert_eq!(again.checks.verify, [r#"grep "a b" c"#]);
        assert!(again.commit && again.prompt.is_empty() && again.limits.max_iterations == Some(4));
        assert_eq!(line("$(cat a.md b.md)"), "/ralph-loop --prompt-file FILE");
    }

    #[test]
    fn quotes_around_the_whole_prompt_come_off() {
        assert_eq!(
            prompt(r#""don't use --max-iterations 3""#),
            "don't use --max-iterations 3"
        );
        assert_eq!(
            prompt("'don't break it' --max-iterations 3"),
            "don't break it"
        );
        assert_eq!(prompt("“two\nlines”"), "two\nlines");
        assert_eq!(
            prompt(r#""say "hi" twice" --max-iterations 3"#),
            r#"say "hi" twice"#
        );
        assert_eq!(prompt(r#""say \"hi\" twice""#), r#"say "hi" twice"#);
        assert_eq!(prompt(r#""empty C:\notes\""#), r"empty C:\notes\");
    }

    #[test]
    fn flags_stand_anywhere_and_lines_join() {
        assert_eq!(
            prompt("--max-iterations 3 fix --task-file a.md it"),
            "fix it"
        );
        let joined =
            args("\"fix it\" \\\r\n  --max-iterations=08 \\\n  --task-file=\"a b.md\"").unwrap();
        assert_eq!(
            (
                joined.prompt.concat().as_str(),
                joined.limits.max_iterations
            ),
            ("fix it", Some(8))
        );
        assert_eq!(joined.task_file.unwrap().to_str(), Some("a b.md"));
    }

    #[test]
    fn a_promise_of_several_words_is_the_whole_phrase() {
        for typed in [
            r#"fix it --completion-promise "ALL TESTS PASS""#,
            "--completion-promise='ALL TESTS PASS' fix it",
            "fix it --completion-promise ALL TESTS PASS --max-iterations 2",
            r#"fix it --completion-promise "<promise>ALL TESTS PASS</promise>""#,
        ] {
            let args = args(typed).unwrap();
            assert_eq!(
                args.completion_promise.as_deref(),
                Some("ALL TESTS PASS"),
                "{typed}"
            );
            assert_eq!(args.prompt, ["fix it"]);
        }
        assert_eq!(prompt("--completion-promise DONE fix it"), "fix it");
    }

    #[test]
    fn a_check_arrives_whole_however_it_is_quoted() {
        let typed = "fix it --verify npm test --watch=false --verify `make lint` --verify \"a && b 'c'\" --protect tests/**";
        let args = args(typed).unwrap();
        assert_eq!(
            args.checks.verify,
            ["npm test --watch=false", "make lint", "a && b 'c'"]
        );
        assert_eq!(
            (args.prompt.concat(), args.checks.protect.concat()),
            ("fix it".into(), "tests/**".into())
        );
        let first = self::args("--verify=sh check.sh 'fix it'").unwrap();
        assert_eq!(
            (first.checks.verify.concat(), first.prompt.concat()),
            ("sh check.sh".into(), "fix it".into())
        );
    }

    #[test]
    fn a_misspelt_flag_gets_the_right_one() {
        for wrong in [
            "--max-iteration",
            "--max-iters",
            "--max_iterations",
            "--maxIterations",
            "-max-iterations",
            "—max-iterations",
            "--max-itreations",
            "--max-iterations5",
        ] {
            let error = args(&format!("fix it {wrong} 3")).unwrap_err().to_string();
            assert_eq!(
                error,
                format!("there is no flag {wrong} (did you mean --max-iterations?)")
            );
        }
    }

    #[test]
    fn a_wrong_value_or_a_stray_flag_is_an_error() {
        for (typed, cause) in [
            ("x --max-iterations", "--max-iterations needs a value"),
            ("x --max-iterations= 3", "--max-iterations needs a value"),
            (
                "x --completion-promise --max-iterations 3",
                "--completion-promise needs a value",
            ),
            ("x --max-iterations ten", "expected a whole number"),
            ("x --max-iterations -1", "expected a whole number"),
            ("x --max-iterations 99999999999", "expected a whole number"),
            ("x --max-iterations 1 --max-iterations 0", "multiple times"),
            ("x --completion-promise \"\"", "the phrase is empty"),
            ("x --completion-strategy files", "is not a strategy"),
            ("\"x\" --turns 3", "there is no flag --turns"),
            ("--turns 3", "there is no flag --turns"),
        ] {
            let error = args(typed).unwrap_err().to_string();
            assert!(error.contains(cause), "{typed}: {error}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_line_is_parsed_or_refused_without_a_panic(
            typed in "(--max-iterations|--completion-promise|--all|[ \n=\"'“”`\\\\é3—-]){0,24}",
        ) {
            if let Err(error) = args(&typed) {
                prop_assert_eq!(error.exit_code(), 2);
            }
        }

        #[test]
        fn text_after_a_first_word_is_never_changed(text in "a[a-c \n\"'`$;*é(){}]{0,40}z") {
            prop_assert_eq!(prompt(&text), text);
        }
    }
}
