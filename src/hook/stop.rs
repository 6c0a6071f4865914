//! A turn has ended: the agent wants to stop, or the API has failed.

use std::cell::RefCell;

use crate::control;
use crate::control::Turn;
use crate::engine::BackgroundTask;
use crate::error::Result;
use crate::hook::command;
use crate::hook::input::Input;
use crate::hook::reply::{Reply, lines};
use crate::loops::{Caller, Session};
use crate::sys::env;

/// How many Stops in a row, with no tool call between, the host lets a hook refuse.
const HOST_PATIENCE: u32 = 8;

pub fn answer(caller: &Caller, session: &Session, input: &Input) -> Result<Reply> {
    let engaged = control::engage(caller, session);
    if let Ok(engagement) = &engaged
        && !engagement.has_loop()
    {
        return Ok(Reply::notice(engagement.notice.clone()));
    }
    let _gate = control::hold_waiter(caller, session, &input.digest());
    let engagement = engaged?;
    let answers = RefCell::new(Vec::new());
    let take_queue = || {
        answers
            .borrow_mut()
            .extend(Some(command::queued(caller, session)).filter(|it| !it.is_empty()))
    };
    take_queue();
    let patience = env::parsed("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP").unwrap_or(HOST_PATIENCE);
    let turn = Turn {
        last_block: input.last_assistant_message.as_deref(),
        chained: input.stop_hook_active == Some(true),
        // Only Claude Code itself has this rule, and it names its process.
        host_patience: Some(patience).filter(|&patience| patience > 0 && session.pid.is_some()),
        background: background(input),
        meanwhile: &take_queue,
        account: None,
    };
    let outcome = control::step(caller, session, &engagement, &turn)?;
    let notice = lines([engagement.notice, answers.take().join("\n"), outcome.notice]);
    Ok(match outcome.prompt {
        Some(prompt) => Reply::another_turn(notice, prompt, input.prompt_id.is_some()),
        None => Reply::notice(notice),
    })
}

pub fn failed(caller: &Caller, session: &Session, input: &Input) -> Result<Reply> {
    let (kind, text) = (
        input.error.as_str().unwrap_or("unknown"),
        input.last_assistant_message.as_deref(),
    );
    let _gate = control::hold_waiter(caller, session, &input.digest());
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
