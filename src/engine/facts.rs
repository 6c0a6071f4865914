//! What was found out about a turn, for the engine to judge.

use std::collections::BTreeMap;

use crate::engine::{
    AgentFailure, Checked, Contract, Cursor, Denial, Request, TaskFacts, Time, Usage,
};
use crate::prd::Story;
use crate::prd::checklist::Plan;

#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub now: Time,
    /// The agent's final message, which may be empty. `None` in a look between turns.
    pub message: Option<String>,
    /// Present under `file_movement`. An error tells why the folders could not be read.
    pub tasks: Option<Result<TaskFacts, String>>,
    /// Present under `prd` and `checklist`, in the same way.
    pub stories: Option<Result<Vec<Story>, String>>,
    pub boxes: Option<Result<Plan, String>>,
    /// The PRD or plan is not where the loop knows it to be.
    pub is_work_gone: bool,
    /// Where the agent has filed the plan, from the project.
    pub plan_moved_to: Option<String>,
    /// The result of each story command that has been run, and the protected files that have changed.
    pub story_checks: BTreeMap<String, Checked>,
    pub tampered: Vec<String>,
    /// What progress.txt has under "Codebase Patterns".
    pub patterns: String,
    pub requests: Vec<Request>,
    pub names: Names,
    pub contract: Contract,
    /// Why the contract that the loop should have cannot be had.
    pub contract_lost: Option<String>,
    /// Present where `wants_checks` asked for it.
    pub checked: Option<Checked>,
    /// `None` where the project could not be looked through.
    pub changes: Option<Changes>,
    /// What the turn's tools reported as errors.
    pub errors: Vec<String>,
    pub usage: Usage,
    pub denied: Vec<Denial>,
    pub agent_failure: Option<AgentFailure>,
    /// A STOP file asks the run to end.
    pub stop_asked: bool,
    /// A digest of a playbook's plan, where it has one.
    pub plan: Option<String>,
    /// When a person broke the turn off. What has just ended is then a turn of their own.
    pub interrupted: Option<Time>,
    /// The session is in plan mode.
    pub planning: bool,
    pub background: Vec<BackgroundTask>,
    /// Stops in a row, this one included, with no tool call between them.
    pub idle_stops: u32,
    /// How many such Stops the host lets a hook refuse before it ends the turn by itself.
    pub host_patience: Option<u32>,
    pub transcript: Option<Cursor>,
}

impl Facts {
    pub fn message(&self) -> &str {
        self.message.as_deref().unwrap_or_default()
    }
}

/// What a turn did to the project.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Changes {
    pub files: Vec<String>,
    pub committed: bool,
}

/// Something that the agent started, and that is still running.
#[derive(Clone, Debug)]
pub struct BackgroundTask {
    pub id: String,
    pub label: String,
    /// When it ends, for a wake-up that the agent has scheduled once.
    pub due: Option<Time>,
}

/// The loop's folders and files, as the agent would type them.
#[derive(Clone, Debug, Default)]
pub struct Names {
    pub source: String,
    pub target: String,
    pub progress: String,
    /// The PRD or plan.
    pub work: String,
    /// Where requests go, if there is such a folder.
    pub pending: Option<String>,
}
