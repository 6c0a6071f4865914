//! The agent wants to stop.

use super::command;
use super::input::Input;
use super::reply::{Reply, lines};
use crate::control::{self, Caller, Session, Turn};
use crate::error::Result;
use crate::sys::env;

/// How many Stops in a row, with no tool call between, the host lets a hook refuse.
const HOST_PATIENCE: u32 = 8;

pub fn answer(caller: &Caller, session: &Session, input: &Input) -> Result<Reply> {
    let engagement = control::engage(caller, session)?;
    if !engagement.has_loop() {
        return Ok(Reply::notice(engagement.notice));
    }
    let answers = command::queued(caller, session);
    let patience = env::parsed("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP").unwrap_or(HOST_PATIENCE);
    let turn = Turn {
        last_block: input.last_assistant_message.as_deref(),
        chained: input.stop_hook_active == Some(true),
        // Only Claude Code itself has this rule, and it names its process.
        host_patience: Some(patience).filter(|&patience| patience > 0 && session.pid.is_some()),
    };
    let outcome = control::step(caller, session, &engagement, &turn)?;
    let notice = lines([engagement.notice, answers, outcome.notice]);
    Ok(match outcome.prompt {
        Some(prompt) => Reply::another_turn(notice, prompt, input.prompt_id.is_some()),
        None => Reply::notice(notice),
    })
}
