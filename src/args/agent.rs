//! The flags that choose a run's agent.

use clap::Args;

use crate::args::filled;
use crate::engine::lenient::{parse_dollars, parse_seconds};
use crate::engine::{Agent, AgentKind};
use crate::error::{Error, Result};
use crate::store::config::Config;

#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Agent")]
pub struct AgentArgs {
    /// claude, opencode, codex or gemini [default: claude]
    #[arg(long, value_name = "NAME")]
    pub agent: Option<AgentKind>,
    /// Any other agent: a command that reads the prompt on stdin and replies on stdout
    #[arg(long, value_name = "CMD", value_parser = filled, conflicts_with = "agent")]
    pub agent_command: Option<String>,
    /// The model, as the agent names it
    #[arg(long, value_name = "NAME", value_parser = filled)]
    pub model: Option<String>,
    /// Also let the agent use this, such as `Bash(npm:*)` or an MCP tool; can be repeated
    #[arg(long, value_name = "TOOL", value_parser = filled)]
    pub allow: Vec<String>,
    /// Let the agent do anything, with no permission checks
    #[arg(long)]
    pub yolo: bool,
    /// End an iteration that takes longer than this, and go on with the next
    #[arg(long, value_name = "TIME", value_parser = parse_seconds)]
    pub iteration_timeout: Option<u64>,
    /// Stop at this cost in US dollars, as the agent reports it
    #[arg(long, value_name = "USD", value_parser = parse_dollars, allow_negative_numbers = true)]
    pub max_cost: Option<f64>,
    /// Passed on to the agent
    #[arg(last = true, value_name = "AGENT_ARGS")]
    pub arguments: Vec<String>,
}

impl AgentArgs {
    /// Applies the flags to the loop's `previous` agent. The flags apply to the settings instead if
    /// the loop is new, or if the flags choose another agent.
    pub fn resolve(&self, previous: Option<Agent>, config: &Config) -> Result<Agent> {
        let timeout = self.iteration_timeout.or(match &previous {
            Some(previous) => previous.timeout,
            None => config.iteration_timeout,
        });
        let base = match previous {
            Some(previous) if !self.replaces(&previous) => previous,
            _ => self.configured_agent(config),
        };
        let arguments = if self.arguments.is_empty() {
            base.arguments
        } else {
            self.arguments.clone()
        };
        let timeout = timeout.filter(|&seconds| seconds > 0);
        if let Some(command) = self.agent_command.clone().or(base.command) {
            if self.model.is_some() || self.yolo || !self.allow.is_empty() {
                let message = "--model, --allow and --yolo mean nothing to an --agent-command";
                return Err(Error::usage(
                    message,
                    "Put that agent's own flags in the command, or after --.",
                ));
            }
            return Ok(Agent {
                command: Some(command),
                arguments,
                timeout,
                ..Agent::default()
            });
        }
        let with_flags = |mut rules: Vec<String>| {
            for rule in &self.allow {
                if !rules.contains(rule) {
                    rules.push(rule.clone());
                }
            }
            rules
        };
        let model = self.model.clone().or(base.model);
        Ok(Agent {
            kind: base.kind,
            command: None,
            model,
            allow: with_flags(base.allow),
            allow_flags: with_flags(base.allow_flags),
            yolo: self.yolo || base.yolo,
            arguments,
            timeout,
        })
    }

    /// Whether the flags choose another CLI than the one that `previous` uses.
    fn replaces(&self, previous: &Agent) -> bool {
        match self.agent {
            Some(kind) => previous.command.is_some() || previous.kind != kind,
            None => self.agent_command.is_some() && previous.command.is_none(),
        }
    }

    fn configured_agent(&self, config: &Config) -> Agent {
        let configured_kind = config.agent.unwrap_or_default();
        let kind = self.agent.unwrap_or(configured_kind);
        // The configured model belongs to the configured CLI. Another CLI would not know the name.
        let model = if kind == configured_kind {
            config.model.clone()
        } else {
            None
        };
        Agent {
            kind,
            model,
            allow: config.allow.clone(),
            ..Agent::default()
        }
    }

    /// The same flags again, for the end of another `ralph` process's command line.
    #[cfg(feature = "board")]
    pub fn to_flags(&self) -> Vec<String> {
        let single = [
            self.agent.map(|it| format!("--agent={}", it.name())),
            self.agent_command
                .as_ref()
                .map(|it| format!("--agent-command={it}")),
            self.model.as_ref().map(|it| format!("--model={it}")),
            self.yolo.then(|| "--yolo".to_owned()),
            self.iteration_timeout
                .map(|it| format!("--iteration-timeout={it}")),
            self.max_cost.map(|it| format!("--max-cost={it}")),
        ];
        let allowed = self.allow.iter().map(|it| format!("--allow={it}"));
        let passed = (!self.arguments.is_empty())
            .then(|| "--".to_owned())
            .into_iter()
            .chain(self.arguments.clone());
        single
            .into_iter()
            .flatten()
            .chain(allowed)
            .chain(passed)
            .collect()
    }
}
