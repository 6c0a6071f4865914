//! What the rules note from one turn to the next. It is all stored in state.json.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;

use serde::{Deserialize, Serialize};

use crate::engine::lenient::is_zero;
use crate::engine::state::records::StoryRecord;
use crate::prd::Story;

/// What has gone on for several turns in a row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Streaks {
    /// Iterations with no progress.
    pub unchanged: u32,
    /// How many of those a person has seen, and resumed the loop after.
    pub forgiven: u32,
    /// Digests of the last turn's errors.
    pub errors: Vec<String>,
    /// An error that the turn before it had too.
    pub repeated: Option<String>,
    /// A promise has been challenged since the last progress.
    pub challenged: bool,
    /// Stops with no tool call between them.
    pub idle_stops: u32,
    pub api_failures: u32,
    /// Turns that the agent's process did not see through, and that made no progress.
    pub breakdowns: u32,
    /// Turns that were denied a tool, and made no progress.
    pub denied: u32,
    /// The PRD was gone at the end of the last turn.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub was_work_gone: bool,
    /// Commits that failed.
    #[serde(skip_serializing_if = "is_zero")]
    pub failed_commits: u32,
}

/// What Ralph notes about stories, each under its key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StoryNotes {
    /// What the PRD was about when the loop began, in one line.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub feature: String,
    /// The turn's story, and its heading.
    pub current: Option<(String, String)>,
    /// Whether Ralph has let it pass, where that differs from how it stood at the start.
    pub accepted: BTreeMap<String, bool>,
    /// Turns spent on it since it last passed.
    pub attempts: BTreeMap<String, u32>,
    /// How often it has broken again after passing.
    pub relapses: BTreeMap<String, u32>,
    /// How often the reviewer has refused it since it last passed.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub review_refusals: BTreeMap<String, u32>,
    /// The stories that the file has gained.
    pub joined: Vec<Story>,
    /// Why it was last sent back.
    pub refusals: BTreeMap<String, String>,
    /// The stories that were skipped at the start, and that the file has since asked for.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub revived: BTreeSet<String>,
    /// The stories that a worker has set aside, whatever their number of attempts.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub given_up: BTreeSet<String>,
    /// The stories that are parked with a question.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub blocked: BTreeSet<String>,
    #[serde(skip_serializing_if = "is_zero")]
    pub blocked_in_a_row: u32,
    /// The stories that a person has reopened. They are taken up before the others.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub reopened: BTreeSet<String>,
    /// A person has reopened stories one by one, so the next resume reopens no others.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_chosen: bool,
    /// How the environment had broken at the last verdict, if it had.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub breakage: Option<String>,
    /// For each of the loop's own checks that has been run, whether it has ever passed on good
    /// work.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub has_been_green: BTreeMap<String, bool>,
    /// While the loop runs, an open story that has had no turn has no record.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub records: BTreeMap<String, StoryRecord>,
    /// How many stories the loop had at its last look.
    #[serde(skip_serializing_if = "is_zero")]
    pub total: usize,
}

/// What Ralph notes about a plan from one turn to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlanNotes {
    /// The boxes that Ralph has seen open, and has not seen ticked since. Before the first verdict
    /// those are the contract's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unticked_boxes: Option<Vec<String>>,
    /// Where the agent has filed the plan, from the project.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan_moved_to: Option<String>,
}

/// What Ralph notes about a loop's tasks from one turn to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskNotes {
    /// Tasks that went missing on the way.
    pub tasks_vanished: Vec<String>,
    /// Stamps of files that had a task's name, in Done or Rejected, before the loop began.
    pub old_copies: Vec<String>,
    /// What those files held, by which Ralph knows them after a sync client has replaced them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub old_contents: Vec<OldContent>,
    /// The stamps that the tasks with such old copies had themselves.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub task_stamps: Vec<String>,
    /// The loop's named tasks are paths from the source folder, such as `email/a.md`.
    #[serde(skip_serializing_if = "Not::not")]
    pub tasks_are_paths: bool,
    #[serde(rename = "task_history", skip_serializing_if = "BTreeMap::is_empty")]
    pub history: BTreeMap<String, History>,
    /// The first few conflict copies, which the agent is told to leave alone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conflict_copies: Vec<String>,
}

/// The start of a file in Done or Rejected.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OldContent {
    /// From the vault.
    pub path: String,
    pub length: u64,
    pub digest: String,
}

/// How things stood at the last look at which a task was still open.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// How many files in Done and Rejected had its name.
    pub namesakes: usize,
    /// The names that the agent was told to file it under. The last is the current one.
    pub free_names: Vec<String>,
    /// A task in another subfolder has, or had, the same name.
    pub has_twin: bool,
    /// It was in Pending_Approval or Approved.
    pub is_away: bool,
}
