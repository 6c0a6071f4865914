//! One adapter an agent: how it is started, and what its output means.

mod claude;
mod command;
mod lines;
mod listener;
mod opencode;
mod rules;
pub mod spec;

use std::path::{Path, PathBuf};
use std::process::Command;

pub use self::listener::{Listener, PartialReport};
pub use self::spec::LaunchSpec;
use crate::engine::{Agent, AgentKind};
use crate::error::{Error, Result};
use crate::evidence::checks;
use crate::sys::{env, platform};
use crate::text::words;

/// The agent's program, or how to install it.
pub fn find(kind: AgentKind) -> Result<PathBuf> {
    let hint = match kind {
        AgentKind::Claude => "Install Claude Code first: npm install -g @anthropic-ai/claude-code",
        AgentKind::OpenCode => "Install OpenCode first: npm install -g opencode-ai",
    };
    which::which(kind.name())
        .map_err(|_| Error::refused(format!("there is no {} on the PATH", kind.name()), hint))
}

pub fn check_agent(agent: &Agent, folder: &Path) -> Result<()> {
    let Some(line) = &agent.command else {
        return find(agent.kind).map(drop);
    };
    let Some(program) = checks::missing_program(line, folder) else {
        return Ok(());
    };
    let hint = match program.as_str() {
        "codex" => "Install Codex first: npm install -g @openai/codex".to_owned(),
        "gemini" => "Install Gemini CLI first: npm install -g @google/gemini-cli".to_owned(),
        _ => format!(
            "Install it, or check its path and that it is executable. It is run from {}.",
            folder.display()
        ),
    };
    Err(Error::usage(
        format!(
            "--agent-command cannot run {}",
            words::one_line(&program, 120)
        ),
        hint,
    ))
}

/// What someone who walks away should know about this agent.
pub fn notes(agent: &Agent) -> Vec<&'static str> {
    let has_key = env::path("ANTHROPIC_API_KEY").is_some();
    let is_claude = agent.command.is_none() && agent.kind == AgentKind::Claude;
    let billed = "ANTHROPIC_API_KEY is set, so this run is billed to the API, and not to a subscription. --max-cost sets a budget.";
    Vec::from_iter((has_key && is_claude).then_some(billed))
}

/// Starts a run's agents. What takes time to find out is found out once.
#[derive(Default)]
pub struct Launcher {
    guard: Option<PathBuf>,
    opencode_config: Option<serde_json::Value>,
}

impl Launcher {
    pub fn prepare(&mut self, spec: &LaunchSpec, prompt: &str) -> Result<(Command, Listener)> {
        let agent = &spec.agent;
        if let Some(line) = &agent.command {
            return Ok((
                platform::shell_with(line, &agent.arguments),
                Listener::of_text(command::Reply::new(prompt)),
            ));
        }
        // One that has gone since the start fails as any other that cannot be started.
        let mut command =
            Command::new(find(agent.kind).unwrap_or_else(|_| agent.kind.name().into()));
        let listener = match agent.kind {
            AgentKind::Claude => {
                let guard = self.guard.take().map_or_else(claude::write_guard, Ok)?;
                claude::equip(&mut command, spec, self.guard.insert(guard));
                Listener::of_events(Box::new(claude::Events::default()))
            }
            AgentKind::OpenCode => {
                if self.opencode_config.is_none() && !agent.yolo {
                    self.opencode_config = opencode::read_config(command.get_program(), spec);
                }
                Listener::of_events(Box::new(opencode::equip(
                    &mut command,
                    spec,
                    self.opencode_config.as_ref(),
                )))
            }
        };
        command
            .args(agent.model.iter().map(|model| format!("--model={model}")))
            .args(&agent.arguments);
        Ok((command, listener))
    }
}
