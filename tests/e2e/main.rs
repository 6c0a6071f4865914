//! The real Claude Code against a scripted model on loopback. `scripts/e2e` runs this.

#[path = "../common/mod.rs"]
mod common;
mod host;
mod model;
mod terminal;

#[path = "../board/server.rs"]
mod server;

mod agents;
mod approvals;
mod checks;
mod dist;
mod doctor;
mod installing;
mod interactive;
mod interruptions;
mod jobs;
mod loops;
mod morning;
mod moving;
mod opencode;
mod pitfalls;
mod prd;
mod pull_requests;
mod review;
mod runner;
mod steering;
mod unlocking;
mod walks;
mod workflow;
