//! The inside of the `ralph` binary. This library is not an interface and promises nothing.
//!
//! A module uses only the rows below its own:
//!
//! ```text
//! hook  runner  cli  board    ways in
//!         control             every operation on a loop, once
//!     evidence   store        read the world; keep the record
//!    engine   prd   sys       pure rules; stories; the operating system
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
