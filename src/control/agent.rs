//! The flags that choose a run's agent.

use clap::Args;

use super::settings::filled;
use crate::engine::AgentKind;
use crate::engine::lenient::{parse_dollars, parse_seconds};

#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Agent")]
pub struct AgentArgs {
    /// claude or opencode [default: claude]
    #[arg(long, value_name = "NAME")]
    pub agent: Option<AgentKind>,
    /// Any other agent: a command that reads the prompt on stdin and replies on stdout
    #[arg(long, value_name = "CMD", value_parser = filled, conflicts_with_all = ["agent", "model", "allow", "yolo", "max_cost"])]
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
    /// The same flags again, for the end of another `ralph` process's command line.
    #[cfg(feature = "board")]
    pub fn to_flags(&self) -> Vec<String> {
        let single = [
            self.agent.map(|it| format!("--agent={}", it.name())),
            self.agent_command.as_ref().map(|it| format!("--agent-command={it}")),
            self.model.as_ref().map(|it| format!("--model={it}")),
            self.yolo.then(|| "--yolo".to_owned()),
            self.iteration_timeout.map(|it| format!("--iteration-timeout={it}")),
            self.max_cost.map(|it| format!("--max-cost={it}")),
        ];
        let allowed = self.allow.iter().map(|it| format!("--allow={it}"));
        let passed =
            (!self.arguments.is_empty()).then(|| "--".to_owned()).into_iter().chain(self.arguments.clone());
        single.into_iter().flatten().chain(allowed).chain(passed).collect()
    }
}
