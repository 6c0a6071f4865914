//! Finding, starting and reading an agent CLI. Nothing here knows of loops or runs.
//!
//! Each CLI implements [`AgentCli`] in a file or folder of its own, and [`cli_for`] lists them.
//! [`run_turn`] runs one process of any CLI, and tells an [`Observer`] what the agent does.
//!
//! To add an agent, give `AgentKind` a variant, implement `AgentCli` in a new file, and add a line
//! to `cli_for` and `program_of`. A CLI that prints JSON events needs only an `EventReader`.

mod catalog;
mod claude;
mod cli;
mod codex;
mod command;
mod gemini;
mod grant;
mod json_events;
mod lines;
mod listener;
mod observer;
mod opencode;
mod partial_report;
mod process;
mod program;
mod rules;
mod spec;

pub use self::catalog::{check_agent, cli_for, notes, program_of};
pub use self::claude::PROGRAM as CLAUDE;
pub use self::cli::AgentCli;
pub use self::observer::{Activity, Observer};
pub use self::process::{Supervision, run_turn};
pub use self::program::Program;
pub use self::spec::LaunchSpec;
