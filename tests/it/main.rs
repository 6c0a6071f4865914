//! The real binary, driven through its hooks and its command line.

#[path = "../common/mod.rs"]
mod common;
mod driver;
#[cfg(feature = "board")]
#[path = "../board/server.rs"]
mod server;

mod approvals;
mod bad_input;
mod checklist;
mod checks;
#[cfg(unix)]
mod clones;
mod commands;
mod commits;
mod converting;
mod demo;
#[cfg(unix)]
mod dist;
#[cfg(unix)]
mod entered;
mod folders;
#[cfg(unix)]
mod green;
mod guard;
mod interruptions;
#[cfg(unix)]
mod launcher;
#[cfg(unix)]
mod link;
mod lost;
#[cfg(unix)]
mod notify;
mod ownership;
#[cfg(unix)]
mod parallel;
#[cfg(unix)]
mod pinned;
mod portable;
mod promise;
mod record;
mod reliability;
#[cfg(unix)]
mod runner;
#[cfg(unix)]
mod shell;
mod shortcuts;
mod status;
mod steering;
mod stories;
mod struggle;
mod trust;
mod unlocking;
mod vault;
