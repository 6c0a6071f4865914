//! What was found out about a loop, for the engine to judge.

use std::collections::BTreeMap;

use crate::engine::review::evidence::{Attempt, Inspection};
use crate::engine::review::request::Span;
use crate::engine::stories::Roster;
use crate::engine::{Checked, Contract, Request, RequestStatus, TaskFacts, Time, TurnReport};
use crate::engine::{Kept, Parked, WhenGood};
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
    /// The project is in a git repository, so Ralph can take checkpoints.
    pub is_in_git: bool,
    /// Where the commits that the agent made in this turn are saved, if Ralph has folded them.
    pub folded_into: Option<String>,

    /// The protected files that have changed. This answers `Need::ProtectedFiles`.
    pub tampered: Option<Vec<String>>,
    /// The result of each command, on the files as the turn left them. This answers
    /// `Need::StoryChecks`.
    pub story_checks: BTreeMap<String, Checked>,
    /// Takes the place of `story_checks` for all later results, once failed work has left the tree.
    pub checks_after_restore: Option<BTreeMap<String, Checked>>,
    /// The result of the loop's own checks. This answers `Need::Checks`.
    pub checked: Option<Checked>,
    /// This answers `Need::WhenGood`, by command.
    pub when_good: BTreeMap<String, WhenGood>,
    /// This answers `Need::Inspect`.
    pub inspections: BTreeMap<Span, Inspection>,
    /// This step's calls of the reviewer, by the key of their request. This answers `Need::Review`.
    pub reviews: BTreeMap<Option<String>, Vec<Attempt>>,
    /// This answers `Need::Keep`.
    pub kept: Option<Kept>,
    /// This answers `Need::Park`.
    pub parked: Option<Parked>,
}

impl Facts {
    /// The result of each command that has run on the files as they stand.
    pub fn results(&self) -> &BTreeMap<String, Checked> {
        self.checks_after_restore
            .as_ref()
            .unwrap_or(&self.story_checks)
    }

    pub fn results_mut(&mut self) -> &mut BTreeMap<String, Checked> {
        self.checks_after_restore
            .as_mut()
            .unwrap_or(&mut self.story_checks)
    }

    /// The loop's own requests that still await a decision.
    pub fn pending_requests(&self) -> impl Iterator<Item = &Request> {
        let requests = self.requests.iter();
        requests.filter(|request| request.status == RequestStatus::Pending)
    }

    /// Whether the turn is known to have changed a file or made a commit.
    pub fn has_seen_changes(&self) -> bool {
        let changes = self.changes.as_ref();
        changes.is_some_and(|changes| changes.committed || !changes.files.is_empty())
    }

    /// Whether the loop's claim has been held to its checks or to a second opinion in this step.
    pub fn has_judged_claim(&self) -> bool {
        self.checked.is_some() || self.inspections.keys().any(|span| span.is_whole)
    }

    /// Why finished work was not committed in this step, if it was not.
    pub fn commit_failure(&self) -> Option<&str> {
        self.kept.as_ref()?.failure.as_deref()
    }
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
    /// Set for a prompt that is to say how the vault's tasks are handled.
    pub vault: Option<VaultNames>,
}

/// The vault's folder for plans and its handbook, where it has those.
#[derive(Clone, Debug)]
pub struct VaultNames {
    pub plans: Option<String>,
    pub handbook: Option<String>,
}
