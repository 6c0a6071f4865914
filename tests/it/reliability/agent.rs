//! A run's stand-in for an agent.

use std::process::Command;

use crate::driver::*;

/// A shell line of built-ins, which notes each iteration that it is started for.
pub const AGENT: &str =
    r#"echo "$RALPH_LOOP_ID $RALPH_ITERATION" >>turns.txt; echo "Turn $RALPH_ITERATION.""#;

/// A program with nothing on its PATH but a shell, so that it cannot start a real agent.
pub fn alone(project: &Project, program: &str) -> Command {
    let programs = project.outside("bin");
    if !programs.exists() {
        std::fs::create_dir(&programs).unwrap();
        std::os::unix::fs::symlink("/bin/sh", programs.join("sh")).unwrap();
    }
    let mut command = project.command(program);
    command.env("PATH", programs);
    command
}

pub fn ralph_alone(project: &Project, arguments: &[&str]) -> Command {
    let mut command = alone(project, RALPH);
    command.args(arguments);
    command
}
