//! The arguments of a slash command, as typed. This is no shell: Ralph's own flags are lifted out, and
//! all the rest is text that arrives unchanged.

mod scan;
mod substitution;

use clap::error::ErrorKind;
use clap::{Args, FromArgMatches};

use self::scan::{Scanner, Token, unquote};
use crate::error::{Error, Result};
use crate::text::words;

/// Twice what any command takes, which leaves room for flags and escapes. More is refused before it is split.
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

struct Flag {
    name: String,
    takes: Takes,
}

#[derive(PartialEq)]
enum Takes {
    Nothing,
    Word,
    /// After the prompt, an unquoted value runs on to the next flag or the end of the line.
    Words,
    /// Before the prompt too, up to a quote. Half a command could pass where the whole would fail.
    Command,
}

impl Flag {
    fn of(argument: &clap::Arg) -> Option<Self> {
        let takes = match argument.get_value_names() {
            _ if !argument.get_action().takes_values() => Takes::Nothing,
            Some([name]) if name == "TEXT" => Takes::Words,
            Some([name]) if name == "CMD" => Takes::Command,
            _ => Takes::Word,
        };
        Some(Self {
            name: format!("--{}", argument.get_long()?),
            takes,
        })
    }
}

/// Gives `--flag=value` for each flag, then `--` and the remaining text.
fn split(typed: &str, flags: &[Flag]) -> std::result::Result<Vec<String>, String> {
    let text = typed.replace("\r\n", "\n").replace("\\\n", "");
    let mut scanner = Scanner::new(&text);
    let (mut arguments, mut rest, mut kept, mut at) = (Vec::new(), String::new(), Vec::new(), 0);
    while let Some(token) = scanner.next_from(at) {
        let Some(flag) = flag_at(&text, &token, flags)? else {
            rest.push_str(&text[at..token.span.end]);
            at = token.span.end;
            kept.push(token);
            continue;
        };
        at = token.span.start + flag.name.len();
        let joined = text[at..].starts_with('=');
        if flag.takes == Takes::Nothing && !joined {
            arguments.push(flag.name.clone());
            continue;
        }
        at += usize::from(joined);
        let value = scanner
            .next_from(at)
            .filter(|value| !joined || value.span.start == at);
        let value = value.filter(|value| !text[value.span.clone()].starts_with("--"));
        let Token { mut span, quoted } =
            value.ok_or_else(|| format!("{} needs a value", flag.name))?;
        if !quoted
            && (flag.takes == Takes::Command
                || (flag.takes == Takes::Words && !joined && !kept.is_empty()))
        {
            while let Some(next) = scanner.next_from(span.end)
                && !(next.quoted && kept.is_empty())
                && !text[span.end..next.span.start].contains('\n')
                && flag_at(&text, &next, flags)?.is_none()
            {
                span.end = next.span.end;
            }
        }
        at = span.end;
        let value = match &text[span] {
            // Kept, they would make a shell run the check's output.
            value if quoted && value.starts_with('`') => value.trim_matches('`').to_owned(),
            value if quoted => unquote(value),
            value => value.to_owned(),
        };
        arguments.push(format!("{}={value}", flag.name));
    }
    // With nothing else outside the quotes, a word with dashes can only have been meant as a flag.
    let mut bare = kept
        .iter()
        .filter(|token| !token.quoted)
        .map(|token| &text[token.span.clone()]);
    if let Some(word) = bare.next().filter(|word| looks_like_flag(word))
        && (kept[0].quoted || bare.nth(1).is_none())
    {
        return Err(format!("there is no flag {}", words::one_line(word, 60)));
    }
    match kept.as_slice() {
        [] => {}
        [only] if only.quoted => arguments.extend(["--".to_owned(), unquote(rest.trim())]),
        _ => arguments.extend(["--".to_owned(), rest.trim().to_owned()]),
    }
    Ok(arguments)
}

fn looks_like_flag(word: &str) -> bool {
    word.strip_prefix("--")
        .is_some_and(|name| name.starts_with(|c: char| c.is_ascii_alphabetic()))
}

/// The flag that a token is. A near miss is an error, so that a mistake is never taken for prompt text.
fn flag_at<'a>(
    text: &str,
    token: &Token,
    flags: &'a [Flag],
) -> std::result::Result<Option<&'a Flag>, String> {
    let word = text[token.span.clone()]
        .split('=')
        .next()
        .unwrap_or_default();
    let dashes = ['-', '–', '—'];
    // `--project` is one letter from `--protect`, and many programs have it.
    if token.quoted || !word.starts_with(dashes) || word.len() > 40 || word == "--project" {
        return Ok(None);
    }
    if let Some(flag) = flags.iter().find(|flag| flag.name == word) {
        return Ok(Some(flag));
    }
    let spelt = word
        .trim_start_matches(dashes)
        .to_lowercase()
        .replace('_', "-");
    let distance = |flag: &&Flag| strsim::damerau_levenshtein(&spelt, &flag.name[2..]);
    let is_near = |flag: &&Flag| {
        let name = &flag.name[2..];
        let stem = spelt.trim_end_matches('s');
        let shortened = stem.len() >= 8 && stem.contains('-') && name.starts_with(stem);
        let ran_on = name.len() >= 8
            && spelt
                .strip_prefix(name)
                .is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit() || c == ':'));
        // A short name is one letter away from too many other programs' flags.
        distance(flag) <= (name.len() / 5).min(2) || shortened || ran_on
    };
    match flags.iter().filter(is_near).min_by_key(distance) {
        Some(flag) => Err(format!(
            "there is no flag {word} (did you mean {}?)",
            flag.name
        )),
        None => Ok(None),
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
