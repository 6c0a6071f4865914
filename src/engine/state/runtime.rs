//! What Ralph notes for itself from one turn to the next, under `ralph` in state.json.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::engine::state::branch::BranchNotes;
use crate::engine::state::jobs::{Jobs, WorkerNotes};
use crate::engine::state::notes::{PlanNotes, StoryNotes, Streaks, TaskNotes};
use crate::engine::state::opinion::ReviewNotes;
use crate::engine::{Event, Run, Time, WaitReason, Worktree};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent notes")]
pub struct RuntimeState {
    pub origin: Origin,
    /// The process of the session that owns the loop.
    pub process: Option<Process>,
    /// The conversation goes on in a new session, whose process and transcript are not known yet.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_passed_on: bool,
    /// When Ralph took the loop on. `None` until it has, as in a file fresh from an orchestrator.
    pub began: Option<Time>,
    /// When another program wrote the loop's file, where that was before `began`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub written: Option<Time>,
    pub ended: Option<Time>,
    /// What the loop was about when it ended. It shows whether the file has since been reused.
    pub ended_as: String,
    /// The per-user folder should hold a contract for this loop.
    pub has_contract: bool,
    /// Present where fresh agents take the turns, and no Claude Code session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<Run>,
    /// Present where several workers take the turns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jobs: Option<Box<Jobs>>,
    /// Present in the state of one such worker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<Box<WorkerNotes>>,
    /// The linked worktree that the session has entered, and that the loop has followed it into.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entered: Option<Worktree>,
    /// The worktrees that the session has left while they held unmerged work.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub work_left_in: Vec<String>,

    pub turn: Phase,
    /// `None` while no agent is at work on the turn.
    pub turn_began: Option<Time>,
    /// How long the machine had slept in all when the turn began, in milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slept_before_ms: Option<u64>,
    /// The part of the turn in which the machine slept or the run was suspended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspended_ms: Option<u64>,
    pub awaited: Option<WaitReason>,
    /// The loop is paused because its owner ended, or because a person broke its turn off.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub was_cut_off: bool,
    /// The turn's prompt went through the host's queue, where the user's own turn may be ahead of
    /// it.
    pub woken: bool,
    /// The host's id for the typed command that opened the turn, until its first Stop.
    pub prompt_id: Option<String>,
    /// What the agent said before it left the turn to its background tasks.
    pub last_words: String,
    /// The session is in plan mode.
    pub planning: bool,
    /// What the next prompt says about the last turn.
    pub feedback: String,
    /// What a person added for this turn.
    pub context: String,
    /// The conversation has that already, from an attempt at the turn that was cut short.
    pub context_heard: bool,
    /// The stamp of the context.md that was last taken in.
    pub context_taken: String,
    /// What this turn's prompt says about requests.
    pub briefing: String,
    /// What it says about the turn's story or box.
    pub assignment: String,
    pub stories: StoryNotes,
    #[serde(skip_serializing_if = "BranchNotes::is_empty")]
    pub branch: BranchNotes,
    #[serde(skip_serializing_if = "ReviewNotes::is_empty")]
    pub review: ReviewNotes,
    /// A copy of the contract's rules of `--needs-approval`, for when the contract is lost.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub needs_approval: Vec<String>,
    /// This turn was told of an approval, so it may have acted on one.
    pub on_approval: bool,

    pub transcript_path: Option<PathBuf>,
    pub transcript: Option<Cursor>,
    pub worked_ms: u64,
    pub tokens: u64,
    /// In US dollars.
    pub cost: f64,
    /// A digest of a playbook's plan as the turn found it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<String>,
    pub streaks: Streaks,
    /// The background tasks that the loop has already waited for.
    pub waited_for: Vec<String>,
    /// The requests that were pending when the turn began, and when that was.
    pub requests_before: Vec<String>,
    pub requests_since: Option<Time>,
    /// The tasks or boxes that were still to do at the last look.
    pub tasks_left: Vec<String>,
    #[serde(flatten)]
    pub tasks: TaskNotes,
    #[serde(flatten)]
    pub boxes: PlanNotes,
    /// The last iteration's record. It is saved with the state first, so a crash cannot lose it.
    pub last_record: Option<Event>,
}

/// Where the turn of `current_iteration` stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// The next Stop ends it.
    #[default]
    Open,
    /// It has been judged, and the next has not been prompted.
    Closed,
    /// It ended with no verdict, and will be prompted again under the same number.
    CutShort,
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
    /// The set of processes in which `pid` has its meaning, where the system has several, as for
    /// sandboxes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
}

/// How far a transcript has been read. The default is the start of one that is not there yet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    pub offset: u64,
    /// A digest of the bytes just before `offset`, which shows whether this is still the same file.
    pub seal: String,
}
