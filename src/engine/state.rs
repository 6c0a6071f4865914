//! A loop, as state.json holds it. docs/files.md describes the format.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Event, Status, Strategy, Time, lenient, words};

pub const FORMAT_VERSION: u32 = 1;
pub const DEFAULT_MAX_ITERATIONS: u32 = 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, expecting = "an object that describes a loop")]
pub struct Loop {
    #[serde(skip_serializing_if = "Value::is_null")]
    pub version: Value,
    #[serde(rename = "loop_id", deserialize_with = "lenient::or_default")]
    pub id: String,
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
    pub completion_strategy: Option<Strategy>,
    #[serde(deserialize_with = "lenient::text")]
    pub completion_promise: Option<String>,
    #[serde(deserialize_with = "lenient::count")]
    pub max_iterations: Option<u32>,
    #[serde(deserialize_with = "lenient::count")]
    pub current_iteration: Option<u32>,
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
    pub own: Bookkeeping,
}

/// What Ralph notes for itself from one turn to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Bookkeeping {
    pub origin: Origin,
    /// The process of the session that owns the loop.
    pub process: Option<Process>,
    /// When Ralph took the loop on. `None` until it has, as in a file fresh from an orchestrator.
    pub began: Option<Time>,
    pub turn_began: Option<Time>,
    pub ended: Option<Time>,
    /// What the loop was about when it ended. It shows whether the file has since been reused.
    pub ended_as: String,
    /// `current_iteration` is over, and the next has not been prompted.
    pub between_turns: bool,
    /// What the next prompt says about the last turn.
    pub feedback: String,
    pub transcript: Option<Cursor>,
    /// Stops in a row with no tool call between them.
    pub idle_stops: u32,
    /// The tasks that were still to do at the last look.
    pub tasks_left: Vec<String>,
    /// Tasks that went missing on the way.
    pub tasks_vanished: Vec<String>,
    /// Stamps of files that had a task's name, in Done or Rejected, before the loop began.
    pub old_copies: Vec<String>,
    /// The last iteration's record. It is saved with the state first, so a crash cannot lose it.
    pub last_record: Option<Event>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// Left in a file for the first session that stops.
    #[default]
    File,
    /// Started or resumed inside the session that owns it.
    Session,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    pub birth: String,
}

/// How far a transcript has been read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    pub offset: u64,
    /// A digest of the bytes just before `offset`, which shows whether this is still the same file.
    pub seal: String,
}

impl Loop {
    /// The turn in progress, from 1.
    pub fn iteration(&self) -> u32 {
        self.current_iteration.unwrap_or(1).max(1)
    }

    pub fn limit(&self) -> Option<u32> {
        Some(self.max_iterations.unwrap_or(DEFAULT_MAX_ITERATIONS)).filter(|&limit| limit > 0)
    }

    pub fn is_on_last_iteration(&self) -> bool {
        self.limit().is_some_and(|limit| self.iteration() >= limit)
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
        self.task_file.iter().chain(&self.more_task_files).map(String::as_str).collect()
    }

    pub fn belongs_to(&self, session: &str) -> bool {
        self.session_id.as_deref() == Some(session)
    }

    /// A digest of what the loop is about.
    pub fn subject(&self) -> String {
        words::digest(
            format!("{:?}", (&self.prompt, &self.task_file, self.started_at.to_string())).as_bytes(),
        )
    }

    /// The task in one line.
    pub fn title(&self) -> String {
        words::one_line(&self.task(), 100)
    }

    /// The task as typed, or one that follows from the files.
    pub fn task(&self) -> std::borrow::Cow<'_, str> {
        match self.named_tasks().as_slice() {
            _ if !self.prompt.trim().is_empty() => self.prompt.as_str().into(),
            [] => "Read each task file and do what it asks.".into(),
            names => format!("Read {} and do what it asks.", words::list(names)).into(),
        }
    }
}
