//! Makes the script that runs a check, in which neither a later line nor a pipe into `tail` hides a
//! failure. The person's text stays as it is, on its own lines. Only fixed text is put around its
//! statements.

use crate::text::shell;
use crate::text::shell::outline::{Form, Pipe, Stage, Statement, outline};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// From version 3.2, which macOS has.
    Bash,
    Posix,
    Cmd,
}

/// Programs that pass output on, and whose success says nothing about the work.
const VIEWERS: [&str; 4] = ["tail", "head", "tee", "cat"];
/// Programs that pass output on in another form. Before a viewer, they count as viewers too.
const FILTERS: [&str; 7] = ["sed", "cut", "tr", "sort", "uniq", "fold", "nl"];
/// Closes braces around `grep -v`. Exit code 1 only means that no line was left, and is not a
/// failure.
const ALLOW_NO_LINES: &str =
    r#" || { ralph_code=$?; [ "$ralph_code" = 1 ] || exit "$ralph_code"; }; }"#;
/// A simple command that repeats the status of the previous statement. `set -e` overlooks a failure
/// before `&&`, after `!` and, in bash 3.2, in brackets, but does act on this command. In a
/// condition, and after `set +e`, the command changes nothing.
const REPEAT_STATUS: &str = "; ralph_status=$(exit $?)";
/// Keeps the status of a statement, and hides that statement from `set -e`.
const TOLERATE: &str = " && :";
/// The body of a loop over exit codes. 141 is death by SIGPIPE, as when `head` has read enough.
const EXIT_AT_FAILURE: &str =
    r#"do [ "$ralph_code" = 0 ] || [ "$ralph_code" = 141 ] || exit "$ralph_code"; done"#;

pub fn script(check: &str, dialect: Dialect) -> String {
    if dialect == Dialect::Cmd {
        return for_cmd(check);
    }
    let Some(outline) = outline(check) else {
        // The shell reports the mistake, if there is one.
        return if check.trim().contains('\n') {
            format!("set -e; {check}")
        } else {
            check.to_owned()
        };
    };
    let mut insertions = Vec::new();
    for statement in outline
        .statements
        .iter()
        .filter(|statement| !statement.is_background)
    {
        let next = &check[statement.next..];
        // Anything that is put after a pipe would replace what the person's next command reads.
        if starts_by_judging(next, "PIPESTATUS") {
            continue;
        }
        insertions.extend(
            statement
                .pipes
                .iter()
                .flat_map(|pipe| around_pipe(check, pipe, dialect)),
        );
        if outline.is_block && !statement.is_substituted {
            insertions.extend(
                after_statement(statement, next).map(|text| (statement.end, text.to_owned())),
            );
        }
    }
    // The sort is stable, so at one place a pipe is closed before its statement ends.
    insertions.sort_by_key(|(at, _)| *at);
    let mut script = String::from(if outline.is_block { "set -e; " } else { "" });
    let mut copied = 0;
    for (at, text) in insertions {
        script.extend([&check[copied..at], &text]);
        copied = at;
    }
    script + &check[copied..]
}

/// Whether the first command of `text` tests or saves a status. To print the status is not to act
/// on it.
fn starts_by_judging(text: &str, status: &str) -> bool {
    const JUDGES: [&str; 9] = [
        "test", "[", "[[", "((", "if", "case", "exit", "return", "local",
    ];
    let command = text
        .split(['\n', ';', '&', '|', '#'])
        .next()
        .unwrap_or_default();
    let first = command.split_whitespace().next().unwrap_or_default();
    command.contains(status)
        && (JUDGES.contains(&first) || (first.contains('=') && first.contains(status)))
}

fn after_statement(statement: &Statement, next: &str) -> Option<&'static str> {
    if starts_by_judging(next, "$?") {
        return Some(TOLERATE);
    }
    let last = statement.pipes.last()?;
    let is_overlooked = match last.stages.last()?.form {
        // In `grep -q TODO src && exit 1`, the first command is a condition.
        Form::Jump => false,
        Form::Bracketed => true,
        Form::Simple | Form::Compound => statement.pipes.len() > 1 || last.is_negated,
    };
    is_overlooked.then_some(REPEAT_STATUS)
}

/// The insertions for a pipe that ends in a viewer. They make the pipe fail if the stage that makes
/// the output fails, or if any later stage fails.
fn around_pipe(check: &str, pipe: &Pipe, dialect: Dialect) -> Vec<(usize, String)> {
    let roles: Vec<Role> = pipe.stages[1..]
        .iter()
        .map(|stage| Role::of(&call(check, stage)))
        .collect();
    if roles.last() != Some(&Role::Viewer) {
        return Vec::new();
    }
    let first_counted = roles
        .iter()
        .rposition(|role| *role == Role::Work)
        .map_or(0, |at| at + 1);
    let mut insertions = count_stages(pipe, first_counted, dialect);
    for (Stage { span, .. }, role) in pipe.stages[1..].iter().zip(roles).skip(first_counted) {
        if role == Role::InvertedGrep {
            // These braces go inside whatever else is put around the stage.
            insertions.push((span.start, "{ ".to_owned()));
            insertions.insert(0, (span.end, ALLOW_NO_LINES.to_owned()));
        }
    }
    insertions
}

/// What a stage does with the output of the previous stage.
#[derive(PartialEq)]
enum Role {
    Viewer,
    Filter,
    /// `grep -v`, a filter that fails when no line is left.
    InvertedGrep,
    /// Any other stage. Its status says something about the work, as with `grep passed`.
    Work,
}

impl Role {
    fn of(call: &[String]) -> Self {
        match call {
            [name, ..] if VIEWERS.contains(&name.as_str()) => Self::Viewer,
            [name, ..] if FILTERS.contains(&name.as_str()) => Self::Filter,
            [name, arguments @ ..]
                if ["grep", "egrep", "fgrep"].contains(&name.as_str())
                    && only_drops_lines(arguments) =>
            {
                Self::InvertedGrep
            }
            _ => Self::Work,
        }
    }
}

/// Whether grep prints the lines that do not match. With `-q`, `-c` or `-l`, grep answers a
/// question instead.
fn only_drops_lines(arguments: &[String]) -> bool {
    const TAKE_A_VALUE: [char; 8] = ['e', 'f', 'm', 'A', 'B', 'C', 'd', 'D'];
    let mut letters = String::new();
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        match word.as_str() {
            "--" => break,
            "--regexp" | "--file" => _ = words.next(),
            "--invert-match" => letters.push('v'),
            "--quiet"
            | "--silent"
            | "--count"
            | "--files-with-matches"
            | "--files-without-match" => return false,
            word if word.starts_with('-') && !word.starts_with("--") => {
                let end = word.find(TAKE_A_VALUE).unwrap_or(word.len());
                letters.push_str(&word[..end]);
                if end + 1 == word.len() {
                    words.next();
                }
            }
            _ => {}
        }
    }
    letters.contains('v') && !letters.contains(['q', 'c', 'l', 'L'])
}

/// The insertions that make a pipe fail if the stage `first_counted` or any later stage fails.
fn count_stages(pipe: &Pipe, first_counted: usize, dialect: Dialect) -> Vec<(usize, String)> {
    let (start, end) = (
        pipe.stages[0].span.start,
        pipe.stages[pipe.stages.len() - 1].span.end,
    );
    if dialect == Dialect::Bash {
        let keep = format!(r#"ralph_codes=("${{PIPESTATUS[@]:{first_counted}}}" "$?")"#);
        let judge = format!(
            r#"ralph_status=$(for ralph_code in "${{ralph_codes[@]}}"; {EXIT_AT_FAILURE})"#
        );
        return vec![
            (start, "{ ".to_owned()),
            (end, format!("; {keep}; {judge}; }}")),
        ];
    }
    // `sh` has no PIPESTATUS. A stage that fails sends its code to descriptor 8, while 9 carries
    // the output.
    let mut insertions = vec![(start, "{ { ".to_owned())];
    for Stage { span, .. } in &pipe.stages[first_counted..] {
        insertions.push((span.start, "{ ( ".to_owned()));
        insertions.push((span.end, " ) 8>&- 9>&- || echo $? >&8; }".to_owned()));
    }
    let judge =
        format!("for ralph_code in $(while read -r line; do echo $line; done); {EXIT_AT_FAILURE}");
    insertions.push((end, format!("; }} 8>&1 >&9 | {judge}; }} 9>&1")));
    insertions
}

/// The name of a stage's program, without its folder, and the arguments.
fn call(check: &str, stage: &Stage) -> Vec<String> {
    if stage.form != Form::Simple {
        return Vec::new();
    }
    let commands = shell::read(&check[stage.span.clone()]);
    let mut call = commands
        .first()
        .map(|command| command.call().to_vec())
        .unwrap_or_default();
    if let Some(program) = call.first_mut() {
        program.drain(..program.rfind('/').map_or(0, |slash| slash + 1));
    }
    call
}

/// Whether a pipe of the check may have dropped some of the output, given how many lines came
/// through.
pub fn may_have_cut_output(check: &str, lines: usize) -> bool {
    let Some(outline) = outline(check) else {
        return check.contains('|');
    };
    let may_cut = |stage: &Stage| match call(check, stage).split_first() {
        Some((program, _)) if program == "tee" || program == "cat" => false,
        Some((program, options)) if program == "tail" || program == "head" => {
            let options = options.concat();
            let count = options.trim_start_matches(['-', 'n']);
            let most = if options.is_empty() {
                Some(10)
            } else {
                count.parse::<usize>().ok()
            };
            options.contains('+') || most.is_none_or(|most| lines >= most)
        }
        _ => true,
    };
    let printing = outline
        .statements
        .iter()
        .filter(|statement| !statement.is_substituted);
    printing
        .flat_map(|statement| &statement.pipes)
        .any(|pipe| pipe.stages[1..].iter().any(may_cut))
}

/// `cmd` gets the lines joined by `&&`. A comment, an `if` or an operator would take in the lines
/// after it.
fn for_cmd(check: &str) -> String {
    let first_word = |line: &str| line.split(' ').next().unwrap_or_default().to_lowercase();
    // A block that was converted from Markdown starts with `set -e`, which fails in `cmd`.
    let is_command = |line: &&str| {
        !["", "set -e"].contains(line) && !line.starts_with(['#', ':']) && first_word(line) != "rem"
    };
    let lines: Vec<&str> = check.lines().map(str::trim).filter(is_command).collect();
    if lines.len() < 2 {
        return lines.first().copied().unwrap_or(check).to_owned();
    }
    let enclose = |line: &str| {
        let reaches_on =
            line.contains(['&', '|']) || ["if", "for"].contains(&first_word(line).as_str());
        let unquoted: String = line.split('"').step_by(2).collect();
        let is_balanced = unquoted.matches('(').count() == unquoted.matches(')').count();
        let would_close_early =
            !is_balanced || (unquoted.contains(')') && first_word(line) == "echo");
        if reaches_on && !would_close_early {
            format!("({line})")
        } else {
            line.to_owned()
        }
    };
    lines
        .into_iter()
        .map(enclose)
        .collect::<Vec<_>>()
        .join("\n")
}

#[cfg(test)]
mod tests;
