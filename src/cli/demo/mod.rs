//! `ralph demo`: real loops in a temporary folder, with a scripted stand-in for the agent.

mod coding;
mod javascript;
mod narrator;
mod scratch;
mod shop;
pub mod stand_in;
mod vault;

use std::process::ExitCode;

use self::scratch::Scratch;
use crate::error::Result;
use crate::git::command::Git;
use crate::sys::{console, signal};

/// The exit code of a demo that Ctrl-C or a signal has ended, as it is for a run.
const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
pub struct Args {
    /// Show a task in a vault, which waits for your approval, in place of the coding demo
    #[arg(long)]
    vault: bool,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    // A signal must not end the process before the temporary folder is removed.
    signal::catch();
    let closing_words = if args.vault {
        vault::play(&Scratch::new("vault")?)
    } else if has_git() {
        coding::play(&Scratch::new("shop")?)
    } else {
        // Scripts may rely on `ralph demo` succeeding on a machine with no git, as it did in 0.1.0.
        console::out("The coding demo needs git, so this is `ralph demo --vault`.\n");
        vault::play(&Scratch::new("vault")?)
    };
    if signal::asked_to_end() {
        return Ok(INTERRUPTED.into());
    }
    console::out(&closing_words?);
    Ok(ExitCode::SUCCESS)
}

fn has_git() -> bool {
    Git::new(&std::env::temp_dir(), &["--version"])
        .output()
        .is_ok()
}
