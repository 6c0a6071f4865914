//! The inside of the `ralph` binary. This library is not an interface and promises nothing.
//!
//! A module uses only the rows below its own. tests/layers.rs reads the rows from this table, where
//! a colon ends the names. `fuzzing` stands outside the rows, and may use any module.
//!
//! ```text
//! cli:                the command line
//! hook runner board:  Claude Code's hooks; loops with a fresh agent each turn; the web page
//! prd_commands:       checking, converting and drafting a PRD
//! control:            every operation on a loop, once
//! report:             what people read about loops
//! loops:              finding, reading and updating stored loops
//! agents args:        finding, starting and reading an agent CLI; flags and slash commands
//! evidence store:     reading the project and transcripts; Ralph's own files
//! git:                the one way to run git
//! engine:             the pure rules of a loop
//! prd:                stories, parsed from Markdown and JSON
//! sys:                the operating system
//! error:              the error type
//! text:               wording and shell lines
//! ```
#![warn(clippy::print_stdout, clippy::print_stderr)]

mod agents;
mod args;
#[cfg(feature = "board")]
mod board;
mod cli;
mod control;
mod engine;
mod error;
mod evidence;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod git;
mod hook;
mod loops;
mod prd;
mod prd_commands;
mod report;
mod runner;
mod store;
mod sys;
mod text;

/// Runs `ralph` with the process's arguments.
#[must_use]
pub fn main() -> std::process::ExitCode {
    sys::platform::prepare();
    cli::run(std::env::args_os().collect())
}

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
