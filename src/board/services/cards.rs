//! Tasks as the page shows them.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use crate::board::services::loops::LoopIndex;
use crate::board::services::{Board, RunKind, ServiceResult, loops, tasks};
use crate::engine::Mode;
use crate::store::board::{Column, Task};

/// A task with its latest loop.
#[derive(Clone, PartialEq)]
pub struct Card {
    pub task: Arc<Task>,
    pub latest: Option<Arc<Value>>,
}

impl Serialize for Card {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Shown<'a> {
            id: &'a str,
            title: &'a str,
            description: &'a str,
            status: Column,
            position: f64,
            ralph_enabled: bool,
            plan_iterations: u32,
            build_iterations: u32,
            error: Option<&'a str>,
            #[serde(skip_serializing_if = "Option::is_none")]
            ending: Option<&'a str>,
            #[serde(skip_serializing_if = "Option::is_none")]
            pull_request: Option<&'a str>,
            #[serde(rename = "loop")]
            latest: Option<&'a Value>,
        }
        let Task { id, fields, .. } = &*self.task;
        let shown = Shown {
            id,
            title: &fields.title,
            description: &fields.description,
            status: fields.status,
            position: fields.position,
            ralph_enabled: fields.ralph_enabled,
            plan_iterations: RunKind::Playbook(Mode::Plan).limit(fields),
            build_iterations: RunKind::Playbook(Mode::Build).limit(fields),
            error: fields.error.as_deref(),
            ending: self.ending(),
            pull_request: fields.pull_request.as_deref(),
            latest: self.latest.as_deref(),
        };
        shown.serialize(serializer)
    }
}

impl Card {
    pub fn new(task: Arc<Task>, loops: &LoopIndex) -> Self {
        Self {
            latest: loops.latest_of(&task.id).map(|it| Arc::clone(&it.json)),
            task,
        }
    }

    /// What became of the work of the task's latest loop, if a person has finished the task.
    pub fn ending(&self) -> Option<&'static str> {
        let is_latest = |ended: &Option<String>| {
            let latest = self.latest.as_ref().and_then(|it| it["id"].as_str());
            ended
                .as_deref()
                .is_some_and(|id| latest.is_none_or(|latest| latest == id))
        };
        if is_latest(&self.task.fields.discarded_loop) {
            Some("discarded")
        } else {
            is_latest(&self.task.fields.merged_loop).then_some("merged")
        }
    }
}

pub fn get(board: &Board, id: &str) -> ServiceResult<Card> {
    let task = tasks::get(board, id)?;
    Ok(Card::new(task, &loops::index(board)?))
}

pub fn list(board: &Board) -> ServiceResult<Vec<Card>> {
    let loops = loops::index(board)?;
    Ok(tasks::list(board)?
        .tasks
        .into_iter()
        .map(|task| Card::new(task, &loops))
        .collect())
}
