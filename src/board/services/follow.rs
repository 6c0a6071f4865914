//! The `ralph follow` command that shows a run in a terminal.

use std::ffi::OsString;

use crate::board::services::{Board, ServiceResult, loops, tasks};
use crate::error::Error;
use crate::text::shell;

/// The command that shows a run in a terminal.
pub struct FollowCommand {
    pub loop_id: String,
    /// The program, and then its arguments.
    pub words: Vec<OsString>,
}

impl FollowCommand {
    /// Returns the command as it is typed into this platform's shell, which on Windows is
    /// PowerShell.
    pub fn line(&self) -> String {
        let quote = if cfg!(windows) {
            shell::quote_for_powershell
        } else {
            shell::quote
        };
        let words: Vec<String> = self
            .words
            .iter()
            .map(|word| quote(&word.to_string_lossy()))
            .collect();
        format!(
            "{}{}",
            if cfg!(windows) { "& " } else { "" },
            words.join(" ")
        )
    }
}

/// Returns the command that shows the task's latest run.
pub fn for_task(board: &Board, id: &str) -> ServiceResult<FollowCommand> {
    tasks::get(board, id)?;
    let none = || Error::refused("this task has no workspace yet", "Starting it makes one.").into();
    loops::index(board)?
        .latest_of(id)
        .map(|summary| command(board, &summary.id))
        .ok_or_else(none)
}

pub fn for_loop(board: &Board, id: &str) -> ServiceResult<FollowCommand> {
    let inside = || {
        Error::refused(
            format!("loop {id} runs inside Claude Code"),
            "Watch it in its session.",
        )
    };
    Ok(loops::index(board)?
        .find(id)?
        .is_run
        .then(|| command(board, id))
        .ok_or_else(inside)?)
}

pub fn command(board: &Board, loop_id: &str) -> FollowCommand {
    let words: [&std::ffi::OsStr; 5] = [
        board.ralph.as_ref(),
        "follow".as_ref(),
        loop_id.as_ref(),
        "--ralph-dir".as_ref(),
        board.project.ralph_dir.as_ref(),
    ];
    FollowCommand {
        loop_id: loop_id.to_owned(),
        words: words.map(OsString::from).into(),
    }
}
