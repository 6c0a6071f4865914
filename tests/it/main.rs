//! The real binary, driven through its hooks and its command line.

#[path = "../common/mod.rs"]
mod common;
mod driver;

mod bad_input;
mod commands;
mod folders;
#[cfg(unix)]
mod launcher;
mod ownership;
mod promise;
mod record;
mod vault;
