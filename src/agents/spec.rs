//! What an agent is started with.

use std::path::PathBuf;

use crate::engine::Agent;

#[derive(Default)]
pub struct LaunchSpec {
    pub agent: Agent,
    pub folder: PathBuf,
    /// Folders outside `folder` that the work is in too.
    pub further: Vec<PathBuf>,
    pub checks: Vec<String>,
    /// The value of `RUN_VARIABLE`.
    pub run: String,
    /// In US dollars.
    pub budget_left: Option<f64>,
}
