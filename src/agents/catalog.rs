//! The list of the agent CLIs that Ralph can run.

use std::path::Path;

use crate::agents::AgentCli;
use crate::agents::claude::Claude;
use crate::agents::command::ShellCommand;
use crate::agents::opencode::OpenCode;
use crate::engine::{Agent, AgentKind};
use crate::error::Result;

/// The CLI that runs this agent. An `--agent-command` takes the place of the agent's kind.
pub fn cli_for(agent: &Agent) -> Box<dyn AgentCli> {
    match (&agent.command, agent.kind) {
        (Some(line), _) => Box::new(ShellCommand::new(line)),
        (None, AgentKind::Claude) => Box::new(Claude::default()),
        (None, AgentKind::OpenCode) => Box::new(OpenCode::default()),
    }
}

/// Fails if the agent cannot be started in `folder`, with a hint on how to install the agent.
pub fn check_agent(agent: &Agent, folder: &Path) -> Result<()> {
    cli_for(agent).check_installed(folder)
}
