//! The list of the agent CLIs that Ralph can run.

use std::path::Path;

use crate::agents::claude::Claude;
use crate::agents::codex::Codex;
use crate::agents::command::ShellCommand;
use crate::agents::gemini::Gemini;
use crate::agents::opencode::OpenCode;
use crate::agents::program::Program;
use crate::agents::{AgentCli, LaunchSpec, claude, codex, gemini, opencode};
use crate::engine::{Agent, AgentKind};
use crate::error::Result;
use crate::text::words;

/// The CLI that runs this agent. An `--agent-command` takes the place of the agent's kind.
pub fn cli_for(agent: &Agent) -> Box<dyn AgentCli> {
    match (&agent.command, agent.kind) {
        (Some(line), _) => Box::new(ShellCommand::new(line)),
        (None, AgentKind::Claude) => Box::new(Claude::default()),
        (None, AgentKind::OpenCode) => Box::new(OpenCode::default()),
        (None, AgentKind::Codex) => Box::new(Codex),
        (None, AgentKind::Gemini) => Box::new(Gemini::default()),
    }
}

pub fn program_of(kind: AgentKind) -> &'static Program {
    match kind {
        AgentKind::Claude => &claude::PROGRAM,
        AgentKind::OpenCode => &opencode::PROGRAM,
        AgentKind::Codex => &codex::PROGRAM,
        AgentKind::Gemini => &gemini::PROGRAM,
    }
}

/// Fails if the agent cannot be started in `folder`, with a hint on how to install the agent. Also
/// fails for an `--allow` flag that the agent cannot follow.
pub fn check_agent(agent: &Agent, folder: &Path) -> Result<()> {
    let cli = cli_for(agent);
    cli.check_installed(folder)?;
    if agent.yolo {
        return Ok(());
    }
    let mut typed = agent.allow_flags.iter();
    typed.try_for_each(|rule| cli.check_rule(rule, folder))
}

/// What a person should know before leaving this agent to work unattended.
pub fn notes(spec: &LaunchSpec) -> Vec<String> {
    let LaunchSpec { agent, folder, .. } = spec;
    let (cli, title) = (cli_for(agent), program_of(agent.kind).title);
    let mut notes: Vec<String> = cli.notes(spec).into_iter().map(str::to_owned).collect();
    // The settings serve every agent, so a rule there that does not fit this one is no error.
    let mut unfit = agent.allow.clone();
    unfit.retain(|rule| !agent.yolo && cli.check_rule(rule, folder).is_err());
    if !unfit.is_empty() {
        let rules = words::commands(&unfit);
        notes.push(format!(
            "{title} cannot take {rules} from the settings, so that is left out."
        ));
    }
    if agent.command.is_none() && !agent.kind.reports_cost() {
        notes.push(format!(
            "{title} reports no cost, so no max_cost applies. --max-tokens sets a budget."
        ));
    }
    notes
}
