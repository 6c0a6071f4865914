//! What an agent is started with.

use std::path::PathBuf;
use std::process::Command;

use crate::engine::Agent;

/// Which agent works in a turn, where, and what the agent may use.
///
/// The spec is the same for every CLI. Each `AgentCli` translates it into that CLI's own flags and
/// permission rules.
#[derive(Default)]
pub struct LaunchSpec {
    pub agent: Agent,
    /// The agent's working directory.
    pub folder: PathBuf,
    /// Folders outside `folder` that the agent also needs to work in.
    pub further: Vec<PathBuf>,
    /// The commands that will check the work. The agent is allowed to run these commands too.
    pub checks: Vec<String>,
    /// The id that marks the agent's processes. Every process with this mark is ended after the
    /// turn, so two agents that work at the same time need different ids.
    pub run: String,
    /// How much the turn may cost, in US dollars.
    pub budget_left: Option<f64>,
    /// The rules of `--needs-approval`. An agent for which these would not hold is ended at once.
    pub needs_approval: Vec<String>,
    /// Set for a reviewer, which gets no tool that writes. The value is its answer's JSON schema.
    pub review_schema: Option<serde_json::Value>,
}

impl LaunchSpec {
    /// Ends a CLI's command line with the model and the person's own arguments. The model is joined
    /// to its flag, so that no name is read as another flag.
    pub fn add_last_arguments(&self, command: &mut Command) {
        let model = self.agent.model.iter();
        command.args(model.map(|model| format!("--model={model}")));
        command.args(&self.agent.arguments);
    }
}
