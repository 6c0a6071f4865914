//! A loop, as state.json holds it. docs/files.md describes the format.

pub mod branch;
pub mod jobs;
pub mod notes;
pub mod opinion;
pub mod records;
pub mod run;
pub mod runtime;
pub mod status;
pub mod strategy;
pub mod wait_reason;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use self::run::Worktree;
use self::runtime::{Phase, RuntimeState};
use self::status::Status;
use self::strategy::{Strategy, bare_promise};
use self::wait_reason::WaitReason;
use crate::engine::stable::Spelling;
use crate::engine::{Mode, Playbook, Time, lenient};
use crate::text::words;

pub const FORMAT_VERSION: u32 = 1;
pub const DEFAULT_MAX_ITERATIONS: u32 = 10;
const DEFAULT_STALL_LIMIT: u32 = 10;
const DEFAULT_BACKGROUND_WAIT: u64 = 600;
const DEFAULT_PROMISES: [&str; 2] = ["TASK_COMPLETE", "COMPLETE"];

/// One loop: its task, its limits, and where it stands.
///
/// Anyone may write the file, so every field has a default, unknown fields are kept, and nothing in
/// here is trusted to name a command. What must hold is in the `Contract`. `control` drafts a new
/// loop from flags, and from then on only the engine changes the loop.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, expecting = "an object that describes a loop")]
pub struct Loop {
    #[serde(skip_serializing_if = "Value::is_null")]
    pub version: Value,
    #[serde(rename = "loop_id", deserialize_with = "lenient::or_default")]
    pub id: String,
    /// The file had no id, so whatever is stored under this one is an earlier loop's.
    #[serde(skip)]
    pub is_unnamed: bool,
    pub status: Status,
    #[serde(deserialize_with = "lenient::or_default")]
    pub reason: String,
    #[serde(deserialize_with = "lenient::or_default")]
    pub prompt: String,
    #[serde(deserialize_with = "lenient::text")]
    pub task_file: Option<String>,
    /// Further tasks, where the prompt named several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub more_task_files: Vec<String>,
    #[serde(deserialize_with = "lenient::text")]
    pub original_location: Option<String>,
    #[serde(deserialize_with = "lenient::text")]
    pub target_location: Option<String>,
    #[serde(
        deserialize_with = "lenient::text",
        skip_serializing_if = "Option::is_none"
    )]
    pub prd_file: Option<String>,
    #[serde(
        deserialize_with = "lenient::text",
        skip_serializing_if = "Option::is_none"
    )]
    pub checklist_file: Option<String>,
    /// The one story of the PRD that the loop is about.
    #[serde(rename = "only_story", skip_serializing_if = "Option::is_none")]
    pub story: Option<String>,
    #[serde(rename = "ralph_playbook", skip_serializing_if = "Option::is_none")]
    pub playbook: Option<Playbook>,
    pub completion_strategy: Option<Strategy>,
    #[serde(deserialize_with = "lenient::text")]
    pub completion_promise: Option<String>,
    #[serde(deserialize_with = "lenient::count")]
    pub max_iterations: Option<u32>,
    #[serde(deserialize_with = "lenient::count")]
    pub current_iteration: Option<u32>,
    #[serde(
        deserialize_with = "lenient::count",
        skip_serializing_if = "Option::is_none"
    )]
    pub min_iterations: Option<u32>,
    #[serde(
        deserialize_with = "lenient::count",
        skip_serializing_if = "Option::is_none"
    )]
    pub stall_limit: Option<u32>,
    #[serde(
        deserialize_with = "lenient::count",
        skip_serializing_if = "Option::is_none"
    )]
    pub story_attempts: Option<u32>,
    #[serde(
        deserialize_with = "lenient::seconds",
        skip_serializing_if = "Option::is_none"
    )]
    pub max_time: Option<u64>,
    #[serde(
        deserialize_with = "lenient::amount",
        skip_serializing_if = "Option::is_none"
    )]
    pub max_tokens: Option<u64>,
    #[serde(
        rename = "max_cost_usd",
        deserialize_with = "lenient::dollars",
        skip_serializing_if = "Option::is_none"
    )]
    pub max_cost: Option<f64>,
    #[serde(
        deserialize_with = "lenient::seconds",
        skip_serializing_if = "Option::is_none"
    )]
    pub background_wait: Option<u64>,
    /// The checks that were asked for. Anyone can write this file, so only the contract's are ever
    /// run.
    #[serde(
        deserialize_with = "lenient::texts",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub verify: Vec<String>,
    #[serde(
        deserialize_with = "lenient::texts",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub protect: Vec<String>,
    /// Kept as its writer gave it: orchestrators use many forms, often without a zone.
    pub started_at: Value,
    #[serde(deserialize_with = "lenient::text")]
    pub session_id: Option<String>,
    #[serde(deserialize_with = "lenient::or_default")]
    pub struggle: bool,
    #[serde(deserialize_with = "lenient::list")]
    pub errors: Vec<Value>,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
    #[serde(rename = "ralph")]
    pub runtime: RuntimeState,
}

impl Loop {
    /// The turn in progress, from 1.
    pub fn iteration(&self) -> u32 {
        self.current_iteration.unwrap_or(1).max(1)
    }

    pub fn limit(&self) -> Option<u32> {
        Some(self.max_iterations.unwrap_or(DEFAULT_MAX_ITERATIONS)).filter(|&limit| limit > 0)
    }

    /// The turns that count, an open one included.
    pub fn turns_used(&self) -> u32 {
        self.iteration() - u32::from(self.runtime.turn == Phase::CutShort)
    }

    pub fn turns_ended(&self) -> u32 {
        self.iteration() - u32::from(self.runtime.turn != Phase::Closed)
    }

    pub fn is_out_of_turns(&self) -> bool {
        self.limit().is_some_and(|limit| self.turns_used() >= limit)
    }

    pub fn stall_limit(&self) -> Option<u32> {
        Some(self.stall_limit.unwrap_or(DEFAULT_STALL_LIMIT)).filter(|&limit| limit > 0)
    }

    /// In seconds of work.
    pub fn time_budget(&self) -> Option<u64> {
        self.max_time.filter(|&budget| budget > 0)
    }

    pub fn token_budget(&self) -> Option<u64> {
        self.max_tokens.filter(|&budget| budget > 0)
    }

    pub fn cost_budget(&self) -> Option<f64> {
        self.max_cost.filter(|&budget| budget > 0.0)
    }

    pub fn mode(&self) -> Option<Mode> {
        self.playbook.as_ref().map(|playbook| playbook.mode)
    }

    /// "iteration 3 of 10".
    pub fn position(&self) -> String {
        match self.limit() {
            Some(limit) => format!("iteration {} of {limit}", self.iteration()),
            None => format!("iteration {} (no limit)", self.iteration()),
        }
    }

    pub fn strategy(&self) -> Strategy {
        self.completion_strategy.unwrap_or(Strategy::Promise)
    }

    /// The task files that the loop was given. Under `file_movement`, none means the whole folder.
    pub fn named_tasks(&self) -> Vec<&str> {
        self.task_file
            .iter()
            .chain(&self.more_task_files)
            .map(String::as_str)
            .collect()
    }

    pub fn belongs_to(&self, session: &str) -> bool {
        self.session_id.as_deref() == Some(session)
    }

    /// A digest of what the loop is about.
    pub fn subject(&self) -> String {
        self.subject_in(Spelling::Stable)
    }

    /// Whether a stored digest is that of this loop's subject.
    pub fn has_subject(&self, stored: &str) -> bool {
        Spelling::ALL
            .into_iter()
            .any(|spelling| self.subject_in(spelling) == stored)
    }

    fn subject_in(&self, spelling: Spelling) -> String {
        let files = [&self.task_file, &self.prd_file, &self.checklist_file];
        let files = files
            .map(|file| spelling.optional(file.as_deref()))
            .join(", ");
        let (prompt, started) = (
            spelling.text(&self.prompt),
            spelling.text(&self.started_at.to_string()),
        );
        words::digest(format!("({prompt}, [{files}], {started})").as_bytes())
    }

    /// The task in one line.
    pub fn title(&self) -> String {
        self.playbook
            .as_ref()
            .map_or_else(|| words::one_line(&self.task(), 100), Playbook::title)
    }

    /// A title that tells the loop from the other loops on the same PRD or plan.
    #[cfg(feature = "board")]
    pub fn headline(&self) -> String {
        let notes = &self.runtime.stories;
        let first = notes.records.values().min_by_key(|story| story.position);
        match first.filter(|story| !story.title.is_empty()) {
            _ if self.playbook.is_some() || !self.prompt.trim().is_empty() => self.title(),
            _ if self.story.is_none() && !notes.feature.is_empty() => notes.feature.clone(),
            Some(story) if notes.total > 1 => {
                let title = words::one_line(&story.title, 80);
                format!("{title}, and {} more", notes.total - 1)
            }
            Some(story) => words::one_line(&story.title, 100),
            None => self.title(),
        }
    }

    /// The task as typed, or one that follows from the files.
    pub fn task(&self) -> std::borrow::Cow<'_, str> {
        match self.named_tasks().as_slice() {
            _ if !self.prompt.trim().is_empty() => self.prompt.as_str().into(),
            [] => match (
                self.completion_strategy,
                &self.prd_file,
                &self.checklist_file,
            ) {
                (Some(Strategy::Prd), Some(file), _)
                | (Some(Strategy::Checklist), _, Some(file)) => {
                    format!("Work through {file}.").into()
                }
                _ => "Read each task file and handle it.".into(),
            },
            names => format!("Read {} and handle it.", words::list(names)).into(),
        }
    }

    /// When the work began. Ralph takes on a loop that another program wrote only after its first
    /// turn.
    pub fn start_time(&self) -> Time {
        (self.runtime.written.or(self.runtime.began)).unwrap_or_default()
    }

    pub fn worktree(&self) -> Option<&Worktree> {
        self.runtime.run.as_ref()?.worktree.as_ref()
    }

    /// The run's worktree, or else the worktree that the loop's session has entered.
    pub fn any_worktree(&self) -> Option<&Worktree> {
        self.worktree().or(self.runtime.entered.as_ref())
    }

    pub fn has_own_plan(&self) -> bool {
        self.runtime
            .run
            .as_ref()
            .is_some_and(|run| run.has_own_plan)
    }

    pub fn is_one_turn(&self) -> bool {
        self.runtime.run.as_ref().is_some_and(|run| run.is_one_turn)
    }

    /// Whether a session or a runner that is still alive has the loop.
    pub fn has_session(&self) -> bool {
        self.session_id.is_some() && (self.runtime.process.is_some() || self.status.is_going())
    }

    /// Whether a `ralph run` or `ralph watch` is driving the loop just now.
    pub fn has_runner(&self) -> bool {
        self.runtime.run.is_some() && self.runtime.process.is_some() && !self.status.is_finished()
    }

    /// Whether a run can go on only in a new process. A runner stays alive through a person's
    /// pause, and a watcher comes back to its loops by itself.
    pub fn needs_new_runner(&self) -> bool {
        let stays = self.has_runner() && self.runtime.awaited != Some(WaitReason::Help);
        let comes_back = self.started_by_watch() && !self.status.is_finished();
        self.runtime.run.is_some() && !stays && !comes_back
    }

    /// Whether the loop is paused with no turn in progress, so that a Stop has nothing to judge.
    pub fn is_at_rest(&self) -> bool {
        self.status == Status::Paused && self.runtime.turn != Phase::Open
    }

    /// Whether workers take the loop's turns, and not the loop itself.
    pub fn has_workers(&self) -> bool {
        let jobs = self.runtime.jobs.as_ref();
        jobs.is_some_and(|jobs| !jobs.is_finishing)
    }

    pub fn started_by_watch(&self) -> bool {
        self.runtime.run.as_ref().is_some_and(|run| run.watched)
    }

    /// In seconds.
    pub fn background_wait(&self) -> u64 {
        self.background_wait.unwrap_or(DEFAULT_BACKGROUND_WAIT)
    }

    /// The phrases that count as a claim. The agent is told the first.
    pub fn promises(&self) -> Vec<&str> {
        self.completion_promise
            .as_deref()
            .map_or(DEFAULT_PROMISES.to_vec(), |given| vec![bare_promise(given)])
    }

    /// How long the turn in progress has taken, in milliseconds.
    pub fn turn_ms(&self, now: Time) -> Option<u64> {
        let passed =
            u64::try_from((now - self.runtime.turn_began?).num_milliseconds()).unwrap_or(0);
        Some(passed.saturating_sub(self.runtime.suspended_ms.unwrap_or(0)))
    }

    /// The seconds that the agent has worked. Waiting is not counted.
    pub fn worked(&self, now: Time) -> u64 {
        self.runtime
            .worked_ms
            .saturating_add(self.turn_ms(now).unwrap_or(0))
            / 1000
    }

    pub fn id_from(seed: &str) -> String {
        words::short_digest(seed.as_bytes())
    }
}
