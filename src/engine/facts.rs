//! What was found out about a loop, for the engine to judge.

use std::collections::BTreeMap;

use crate::engine::stories::Roster;
use crate::engine::{Checked, Contract, Request, TaskFacts, Time, TurnReport};
use crate::prd::checklist::Plan;

/// Everything outside the state that a verdict depends on.
///
/// `control` gathers the facts with no lock held, and the engine reads nothing else. The results of
/// slow work start empty, and are filled in only when `decide` asks for them with a `Need`.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub now: Time,
    pub turn: TurnReport,
    pub work: Work,
    pub names: Names,
    pub contract: Contract,
    /// Why the contract that the loop should have cannot be read.
    pub contract_lost: Option<String>,
    /// The loop's own requests.
    pub requests: Vec<Request>,
    /// The names of all files in Pending_Approval, whichever loop they belong to.
    pub pending: Vec<String>,
    /// `None` where the project could not be looked through.
    pub changes: Option<Changes>,
    /// What progress.txt has under "Codebase Patterns".
    pub patterns: String,
    /// A digest of a playbook's plan, if the plan exists.
    pub plan_digest: Option<String>,
    /// Where the agent has filed the plan, as a path from the project.
    pub plan_moved_to: Option<String>,
    /// The session is in plan mode.
    pub planning: bool,
    /// A STOP file asks the run to end.
    pub stop_asked: bool,

    /// The protected files that have changed. This answers `Need::ProtectedFiles`.
    pub tampered: Option<Vec<String>>,
    /// The result of each story's command. This answers `Need::StoryChecks`.
    pub story_checks: BTreeMap<String, Checked>,
    /// The result of the loop's own checks. This answers `Need::Checks`.
    pub checked: Option<Checked>,
}

/// The files that say what is left to do. An error is a sentence for the user.
#[derive(Clone, Debug, Default)]
pub enum Work {
    /// The loop ends on a promise or on its checks.
    #[default]
    Unlisted,
    Tasks(Result<TaskFacts, String>),
    Stories(Result<Roster, FileProblem>),
    Boxes(Result<Plan, FileProblem>),
}

/// Why a PRD or plan cannot be read.
#[derive(Clone, Debug)]
pub struct FileProblem {
    pub cause: String,
    pub is_gone: bool,
}

impl Work {
    pub fn tasks(&self) -> Option<&TaskFacts> {
        match self {
            Self::Tasks(tasks) => tasks.as_ref().ok(),
            _ => None,
        }
    }

    pub fn roster(&self) -> Option<&Roster> {
        match self {
            Self::Stories(roster) => roster.as_ref().ok(),
            _ => None,
        }
    }

    pub fn plan(&self) -> Option<&Plan> {
        match self {
            Self::Boxes(plan) => plan.as_ref().ok(),
            _ => None,
        }
    }

    pub fn problem(&self) -> Option<&FileProblem> {
        match self {
            Self::Stories(Err(problem)) | Self::Boxes(Err(problem)) => Some(problem),
            _ => None,
        }
    }
}

/// What a turn did to the project.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Changes {
    pub files: Vec<String>,
    pub committed: bool,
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
