//! Runs a contract's checks. A command runs as a person gave it; no file name or output is ever
//! inserted into a command.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use crate::engine::tally::Tally;
use crate::engine::{CheckFailure, Checked, Contract, Pass};
use crate::evidence::{cmd, protected};
use crate::sys::job::Ending;
use crate::sys::{env, job, platform, text};
use crate::text::shell::Dialect;
use crate::text::{shell, words};

/// How much of the end of a check's output the agent gets.
const KEPT: usize = 4096;
/// What a shell exits with for a program that it cannot run, or cannot find.
const UNRUNNABLE: [i32; 2] = [126, 127];

/// Runs all checks. Stops at the first failure, or when the result is no longer `wanted`. A command
/// whose result is `known` is not run again.
pub fn run(
    contract: &Contract,
    known: &BTreeMap<String, Checked>,
    wanted: &mut dyn FnMut() -> bool,
) -> Checked {
    let tampered = || {
        Some(protected::changed(contract))
            .filter(|files| !files.is_empty())
            .map(Checked::Tampered)
    };
    if let Some(tampered) = tampered() {
        return tampered;
    }
    let mut without_tests = Vec::new();
    for command in &contract.verify {
        match known
            .get(command)
            .cloned()
            .unwrap_or_else(|| run_one(contract, command, wanted))
        {
            Checked::Passed(pass) => without_tests.extend(pass.without_tests),
            failure => return failure,
        }
    }
    // The files are compared again, because a check that updates its own snapshots passes by
    // changing them.
    if !contract.verify.is_empty()
        && let Some(tampered) = tampered()
    {
        return tampered;
    }
    Checked::Passed(Pass {
        added: protected::added(contract),
        without_tests,
    })
}

/// Runs one command.
pub fn run_one(contract: &Contract, command: &str, wanted: &mut dyn FnMut() -> bool) -> Checked {
    let mut shell = shell_for(command);
    shell
        .current_dir(&contract.folder)
        .envs(&contract.variables);
    let timeout = contract.timeout();
    let ran = job::run_and_hear(
        shell,
        Duration::from_secs(timeout),
        KEPT,
        wanted,
        Tally::hear,
    );
    let (fault, output) = match ran {
        Err(cause) => (CheckFailure::CannotRun(cause.to_string()), String::new()),
        Ok((ending, tail, tally)) => {
            let output = readable(&tail);
            let fault = match ending {
                Ending::Exited(status) if status.success() => {
                    let mut pass = Pass::default();
                    if tally.ran_no_test(command) {
                        pass.without_tests.push(command.to_owned());
                    }
                    return Checked::Passed(pass);
                }
                Ending::Abandoned => return Checked::Abandoned,
                Ending::TimedOut => CheckFailure::TimedOut(timeout),
                Ending::Exited(status) => match status.code() {
                    Some(code) => unrunnable(command, &contract.folder, code, &output)
                        .unwrap_or(CheckFailure::Ended(format!("exit {code}"))),
                    None => CheckFailure::Ended(status.to_string()),
                },
            };
            (fault, output)
        }
    };
    Checked::Failed {
        command: command.to_owned(),
        fault,
        output,
    }
}

/// The shell that runs a person's command, and stops at the first line that fails.
pub fn shell_for(command: &str) -> std::process::Command {
    platform::shell(&shell::script(command, dialect()))
}

fn dialect() -> Dialect {
    if cfg!(windows) {
        Dialect::Cmd
    } else if platform::has_bash() {
        Dialect::Bash
    } else {
        Dialect::Posix
    }
}

/// Returns a failure if the check's own program is missing. A program that the check calls
/// indirectly, such as an uninstalled test runner, is the agent's to mend.
fn unrunnable(command: &str, folder: &Path, code: i32, output: &str) -> Option<CheckFailure> {
    if cfg!(windows) {
        // On Windows a missing program has no exit code of its own, and the message is in the
        // user's language.
        if command.contains(['&', '|', '\n']) {
            return None;
        }
        let program = cmd::missing_program(command, folder)?;
        return Some(CheckFailure::CannotRun(format!(
            "cmd finds no {}",
            words::one_line(&program, 120)
        )));
    }
    if !UNRUNNABLE.contains(&code) {
        return None;
    }
    let last = output.trim_end().lines().last()?;
    let about = |program: &String| last.contains(&format!(": {program}: "));
    let own = shell::read(command)
        .iter()
        .filter_map(|it| it.call().first())
        .any(about);
    own.then(|| CheckFailure::CannotRun(words::one_line(last, 200)))
}

/// Finds a program that a check is sure to need and that is not installed.
pub fn missing_program(command: &str, folder: &Path) -> Option<String> {
    const UNCERTAIN: [&str; 12] = [
        "PATH", "||", "(", "source ", ". ./", "eval ", "activate", "nvm", "install", "if ",
        "case ", "command ",
    ];
    if cfg!(windows) {
        return cmd::missing_program(command, folder);
    }
    // After the first command, a program may be one that the check itself builds, finds or can do
    // without.
    let is_plain = !UNCERTAIN.iter().any(|sign| command.contains(sign));
    let commands = shell::read(command);
    let programs = commands
        .iter()
        .take_while(|it| it.words.first().is_none_or(|word| word != "."))
        .enumerate()
        .filter_map(|(at, it)| {
            let program = it
                .call()
                .first()
                .filter(|program| !program.contains(['$', '~', '*', '[']))?;
            let is_sure = if at == 0 {
                it.assignments().all(|(name, _)| name != "PATH")
            } else {
                is_plain && !program.contains('/')
            };
            is_sure.then_some(program)
        });
    let functions = shell::functions(command);
    let is_known = |program: &&String| {
        functions.contains(program)
            || which::which_in(program, env::path("PATH"), folder).is_ok()
            || platform::is_built_in(program)
    };
    programs
        .into_iter()
        .find(|program| !is_known(program))
        .cloned()
}

fn readable(tail: &[u8]) -> String {
    let text = text::plain(&String::from_utf8_lossy(tail));
    match text.split_once('\n') {
        Some((_, whole_lines)) if tail.len() == KEPT && !whole_lines.trim().is_empty() => {
            whole_lines.to_owned()
        }
        _ => text,
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_function_that_a_check_defines_is_not_a_missing_program() {
        let missing = |check| missing_program(check, Path::new("."));
        for check in [
            "my_check() {\n  true\n}\nmy_check",
            "my_check () ( true ); my_check",
            "function my_check {\n  true\n}\nmy_check",
            "function my_check() { true; }; my_check",
        ] {
            assert_eq!(missing(check), None, "{check}");
        }
        for check in [
            "no-such-program\nf() { true; }",
            "function f { true; }\nno-such-program",
        ] {
            assert_eq!(
                missing(check).as_deref(),
                Some("no-such-program"),
                "{check}"
            );
        }
    }
}
