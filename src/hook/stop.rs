//! A turn has ended: the agent wants to stop, or the API has failed.

use std::cell::RefCell;

use crate::control;
use crate::control::claim::Found;
use crate::control::{Outcome, Stop, TurnEnd};
use crate::engine::BackgroundTask;
use crate::error::Result;
use crate::hook::command;
use crate::hook::input::Input;
use crate::hook::reply::{Reply, lines};
use crate::loops::{Caller, Driver};
use crate::sys::env;

/// How many Stops in a row, with no tool call between, the host lets a hook refuse.
const HOST_PATIENCE: u32 = 8;

pub fn answer(caller: &Caller, driver: &Driver, input: &Input) -> Result<Reply> {
    let found = match control::find_or_claim(caller, driver) {
        Ok(Found {
            stored: None,
            notice,
        }) => return Ok(Reply::notice(notice)),
        found => found,
    };
    // The gate is taken even after an error, so that the waiter does not wait for this Stop.
    let known = found.as_ref().ok().and_then(|found| found.stored.as_ref());
    let _gate = control::hold_waiter(caller, driver, known, &input.digest());
    let Found { stored, notice } = found?;
    let answers = RefCell::new(vec![notice]);
    let take_queue = || {
        answers
            .borrow_mut()
            .extend(Some(command::queued(caller, driver)).filter(|it| !it.is_empty()));
    };
    take_queue();
    let patience = env::parsed("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP").unwrap_or(HOST_PATIENCE);
    // Only Claude Code itself has this limit, and only Claude Code names its process.
    let is_claude_code = driver
        .session()
        .is_some_and(|session| session.pid.is_some());
    let stop = Stop {
        last_block: input.last_assistant_message.as_deref(),
        chained: input.stop_hook_active == Some(true),
        host_patience: (patience > 0 && is_claude_code).then_some(patience),
        background: background(input),
    };
    let outcome = match &stored {
        Some(stored) => control::step(caller, driver, stored, TurnEnd::Stop(&stop), &take_queue)?,
        None => Outcome::default(),
    };
    let notice = lines(answers.take().into_iter().chain([outcome.notice]));
    Ok(match outcome.prompt {
        Some(prompt) => Reply::another_turn(notice, prompt, input.prompt_id.is_some()),
        None => Reply::notice(notice),
    })
}

pub fn failed(caller: &Caller, driver: &Driver, input: &Input) -> Result<Reply> {
    let (kind, text) = (
        input.error.as_str().unwrap_or("unknown"),
        input.last_assistant_message.as_deref(),
    );
    let _gate = control::hold_waiter(caller, driver, None, &input.digest());
    Ok(Reply::notice(
        control::fail(caller, kind, text.unwrap_or_default())?.notice,
    ))
}

fn background(input: &Input) -> Vec<BackgroundTask> {
    let tasks = input.background_tasks.as_array().into_iter().flatten();
    let describe = |task: &serde_json::Value| {
        let id = task["id"].as_str()?;
        let label = ["command", "description", "type"]
            .iter()
            .find_map(|field| task[field].as_str());
        Some(BackgroundTask {
            id: id.to_owned(),
            label: label.unwrap_or(id).to_owned(),
            due: None,
        })
    };
    let wake_up = |cron: &serde_json::Value| {
        let due = cron["next_fire_at"]
            .as_i64()
            .and_then(chrono::DateTime::from_timestamp_millis);
        Some(BackgroundTask {
            id: cron["id"].as_str()?.to_owned(),
            label: "a wake-up that the agent scheduled".to_owned(),
            due: if cron["recurring"] == true {
                None
            } else {
                due.map(Into::into)
            },
        })
    };
    tasks
        .filter(|task| matches!(task["status"].as_str(), None | Some("running" | "pending")))
        .filter_map(describe)
        .chain(
            input
                .session_crons
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(wake_up),
        )
        .collect()
}
