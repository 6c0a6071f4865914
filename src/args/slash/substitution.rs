//! Catches a task such as `"$(cat PROMPT.md)"`, which was typed as if a shell would read the file.

use crate::args::slash::scan::{Scanner, unquote};
use crate::error::{Error, Result};
use crate::text::words;

const READERS: [&str; 4] = ["cat", "/bin/cat", "/usr/bin/cat", "Get-Content"];

/// Refuses a task that is nothing but such a substitution. `arguments` are what `split` gave.
pub fn ensure_none(command: &str, arguments: &[String]) -> Result<()> {
    let [flags @ .., divider, task] = arguments else {
        return Ok(());
    };
    if divider != "--" {
        return Ok(());
    }
    let Some(file) = file_read_by(task.trim()) else {
        return Ok(());
    };
    let mut line = vec![
        command.to_owned(),
        "--prompt-file".to_owned(),
        quoted(&file),
    ];
    for flag in flags {
        match flag.split_once('=') {
            Some((name, value)) => line.extend([name.to_owned(), quoted(value)]),
            None => line.push(flag.clone()),
        }
    }
    Err(Error::usage(
        format!(
            "no shell reads this line, so the task would be the very text {}",
            words::one_line(task, 200)
        ),
        format!("Type: {}", line.join(" ")),
    ))
}

/// The file that a shell would read. Where the command does more than read one file, "FILE" stands
/// in.
fn file_read_by(task: &str) -> Option<String> {
    let in_brackets = task
        .strip_prefix("$(")
        .and_then(|rest| rest.strip_suffix(')'));
    let command = in_brackets
        .or_else(|| task.strip_prefix('`')?.strip_suffix('`'))?
        .trim();
    // A here-document contains the task itself, and a second substitution means that there is prose
    // between the two.
    if command.contains("<<") || command.contains("$(") || command.contains(['`', '\n']) {
        return None;
    }
    let operands = match command.split_once(char::is_whitespace) {
        _ if command.starts_with('<') => command,
        Some((program, operands)) if READERS.contains(&program) => operands.trim_start(),
        _ => return None,
    };
    let operands = operands
        .trim_start_matches("-- ")
        .trim_start_matches('<')
        .trim_start();
    let first = Scanner::new(operands).next_from(0)?;
    if first.span.end == operands.len() {
        return Some(if first.quoted {
            unquote(operands)
        } else {
            operands.to_owned()
        });
    }
    // Several words in backticks are more likely prose, as is text that goes on after the closing
    // bracket.
    (in_brackets.is_some() && !operands.contains(')')).then(|| "FILE".to_owned())
}

/// Quotes a value so that the slash parser reads it back unchanged.
fn quoted(value: &str) -> String {
    if !value.is_empty()
        && value
            .chars()
            .all(|c| c.is_alphanumeric() || "._-/\\~:@".contains(c))
    {
        value.to_owned()
    } else {
        format!("\"{}\"", value.replace('"', "\\\""))
    }
}
