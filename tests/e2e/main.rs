//! The real Claude Code against a scripted model on loopback. `scripts/e2e` runs this.

#[path = "../common/mod.rs"]
mod common;
mod host;
mod model;
mod terminal;

mod installing;
mod interactive;
mod loops;
mod pitfalls;
