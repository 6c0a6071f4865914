//! The flags whose names Ralph shares with other programs. In unquoted text, `tsc --strict` must
//! stay as it was typed.

use crate::args::slash::scan::Token;
use crate::engine::unlock::rule;

const STRICT: [&str; 2] = ["--strict", "--no-strict"];
const REVIEW: [&str; 2] = ["--review", "--no-review"];
/// Programs that are run with a `--strict` of their own.
const HAVE_STRICT: [&str; 16] = [
    "ajv",
    "ansible-lint",
    "credo",
    "cucumber",
    "cucumber-js",
    "helm",
    "kubeconform",
    "mkdocs",
    "mypy",
    "pytest",
    "swiftlint",
    "tsc",
    "twine",
    "vue-tsc",
    "yamllint",
    "--",
];

/// Whether the `token` is a word of the task. `before` is the word of the task just before it.
pub fn is_in_text(text: &str, before: &Token, token: &Token, next: Option<&Token>) -> bool {
    let name = name_of(text, token);
    let is_on_same_line = !text[before.span.end..token.span.start].contains('\n');
    let is_borrowed = STRICT.contains(&name) || REVIEW.contains(&name);
    is_borrowed
        && is_on_same_line
        && (goes_on(text, token, next)
            || (STRICT.contains(&name) && has_strict(&text[before.span.clone()])))
}

/// Whether the `token` is a word of the unquoted `command` that it follows.
pub fn is_in_command(text: &str, command: &str, token: &Token, next: Option<&Token>) -> bool {
    STRICT.contains(&name_of(text, token))
        && (goes_on(text, token, next) || command.split_whitespace().any(has_strict))
}

/// Whether a flag that takes a tool is meant as that flag: something like a tool follows it, or the
/// task before it is in quotes. In "add a --needs-approval option" it is text.
pub fn has_tool(text: &str, flag: &Token) -> bool {
    let value = match text[flag.span.clone()].split_once('=') {
        Some((_, joined)) => joined,
        None => text[flag.span.end..]
            .split_whitespace()
            .next()
            .unwrap_or_default(),
    };
    let value = value.trim_start_matches(['"', '\'', '“', '‘', '`']);
    let name = value
        .split(['(', ',', '"', '\'', '”', '’', '`'])
        .next()
        .unwrap_or_default();
    let is_after_quoted_task = text.trim_start().starts_with(['"', '\'', '“'])
        && text[..flag.span.start]
            .trim_end()
            .ends_with(['"', '\'', '”']);
    is_after_quoted_task
        || name.to_lowercase().starts_with("mcp_")
        || (!name.is_empty() && value[name.len()..].starts_with('('))
        || rule::split(name).is_ok()
}

fn name_of<'a>(text: &'a str, token: &Token) -> &'a str {
    text[token.span.clone()]
        .split('=')
        .next()
        .unwrap_or_default()
}

fn has_strict(word: &str) -> bool {
    let program = word.rsplit(['/', '\\']).next().unwrap_or(word);
    HAVE_STRICT.contains(&program)
}

/// Whether the token has a value, or a plain word follows it on its line. Ralph's own flag has
/// neither.
fn goes_on(text: &str, token: &Token, next: Option<&Token>) -> bool {
    let is_plain_word = |next: &Token| {
        !next.quoted
            && !text[next.span.clone()].starts_with("--")
            && !text[token.span.end..next.span.start].contains('\n')
    };
    text[token.span.clone()].contains('=') || next.is_some_and(is_plain_word)
}
