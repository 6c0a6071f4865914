//! The real binary, driven through its hooks and its command line.

#[path = "../common/mod.rs"]
mod common;
mod driver;

mod approvals;
mod bad_input;
mod checklist;
#[cfg(unix)]
mod checks;
mod commands;
#[cfg(unix)]
mod commits;
mod converting;
mod folders;
mod guard;
mod interruptions;
#[cfg(unix)]
mod launcher;
#[cfg(unix)]
mod notify;
mod ownership;
mod portable;
mod promise;
mod record;
mod reliability;
#[cfg(unix)]
mod runner;
mod status;
mod steering;
#[cfg(unix)]
mod stories;
mod struggle;
mod vault;
