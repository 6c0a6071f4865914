//! Separates Ralph's flags from the text of a typed line.

use crate::args::slash::borrowed;
use crate::args::slash::scan::{Scanner, Token, unquote};
use crate::text::words;

pub struct Flag {
    pub name: String,
    takes: Takes,
}

/// How much of the line a flag takes as its value.
#[derive(PartialEq)]
enum Takes {
    Nothing,
    Word,
    /// A phrase. After the prompt, an unquoted value runs on to the next flag or the end of the
    /// line.
    Words,
    /// A shell command. An unquoted value runs on like a phrase, and does so before the prompt too,
    /// up to a quote. Half a command could pass where the whole command would fail.
    Command,
    /// A person's note. An unquoted value runs on like a phrase, wherever the flag stands.
    Note,
    /// A rule for tools. An unquoted value runs on until its brackets are closed.
    Tool,
}

impl Flag {
    pub fn of(argument: &clap::Arg) -> Option<Self> {
        let takes = match argument.get_value_names() {
            _ if !argument.get_action().takes_values() => Takes::Nothing,
            Some([name]) if name == "TEXT" => Takes::Words,
            Some([name]) if name == "CMD" => Takes::Command,
            Some([name]) if name == "NOTE" => Takes::Note,
            Some([name]) if name == "TOOL" => Takes::Tool,
            _ => Takes::Word,
        };
        Some(Self {
            name: format!("--{}", argument.get_long()?),
            takes,
        })
    }
}

/// Returns the arguments for clap: `--flag=value` for each flag, then `--` and the remaining text.
pub fn split(typed: &str, flags: &[Flag]) -> std::result::Result<Vec<String>, String> {
    let text = typed.replace("\r\n", "\n").replace("\\\n", "");
    let mut scanner = Scanner::new(&text);
    let mut arguments = Vec::new();
    // The text that is not a flag, and its tokens.
    let mut rest = String::new();
    let mut kept: Vec<Token> = Vec::new();
    let mut at = 0;
    while let Some(token) = scanner.next_from(at) {
        let before = kept
            .last()
            .filter(|last| !last.quoted && last.span.end == at);
        let is_text = before.is_some_and(|before| {
            let next = scanner.next_from(token.span.end);
            borrowed::is_in_text(&text, before, &token, next.as_ref())
        });
        let flag = if is_text {
            None
        } else {
            flag_at(&text, &token, flags)?
        };
        let Some(flag) = flag else {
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
        if !quoted && flag.takes == Takes::Tool {
            span.end = end_of_rule(&text, &span);
        }
        if !quoted
            && (matches!(flag.takes, Takes::Command | Takes::Note)
                || (flag.takes == Takes::Words && !joined && !kept.is_empty()))
        {
            while let Some(next) = scanner.next_from(span.end)
                && !(next.quoted && kept.is_empty() && flag.takes != Takes::Note)
                && !text[span.end..next.span.start].contains('\n')
                && (flag_at(&text, &next, flags)?.is_none()
                    || (flag.takes == Takes::Command
                        && borrowed::is_in_command(
                            &text,
                            &text[span.clone()],
                            &next,
                            scanner.next_from(next.span.end).as_ref(),
                        )))
            {
                span.end = next.span.end;
            }
        }
        at = span.end;
        let value = match &text[span] {
            // Remove the backticks, which would make a shell run the check's output as a command.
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

/// Where a rule such as `Bash(git push:*)` ends, given its first word.
fn end_of_rule(text: &str, first: &std::ops::Range<usize>) -> usize {
    let word = &text[first.clone()];
    let line = text[first.end..].lines().next().unwrap_or_default();
    match line.find(')') {
        Some(at) if word.contains('(') && !word.contains(')') => first.end + at + 1,
        _ => first.end,
    }
}

fn looks_like_flag(word: &str) -> bool {
    word.strip_prefix("--")
        .is_some_and(|name| name.starts_with(|c: char| c.is_ascii_alphabetic()))
}

/// Returns the flag that a token names, if any. A near miss is an error, so that a misspelt flag is
/// never taken for prompt text.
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
    // Each of these is one letter from a flag of Ralph's, and many programs have it.
    let is_common = ["--project", "--preview", "--no-preview"].contains(&word);
    if token.quoted || !word.starts_with(dashes) || word.len() > 40 || is_common {
        return Ok(None);
    }
    let flags = flags
        .iter()
        .filter(|flag| flag.takes != Takes::Tool || borrowed::has_tool(text, token));
    if let Some(flag) = flags.clone().find(|flag| flag.name == word) {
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
    match flags.filter(is_near).min_by_key(distance) {
        Some(flag) => Err(format!(
            "there is no flag {word} (did you mean {}?)",
            flag.name
        )),
        None => Ok(None),
    }
}
