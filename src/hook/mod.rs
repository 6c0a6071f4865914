//! Claude Code's hook protocol. The exit code is 0 whatever happens, but for a waiter's wake-up:
//! code 2 tells the host to keep going, so a hook that failed that way would trap the session.

mod command;
mod input;
mod reply;
mod stop;

use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};

use self::input::Input;
use self::reply::Reply;
use crate::control;
use crate::control::Outcome;
use crate::control::unlock::gate;
use crate::control::unlock::gate::Answer;
use crate::engine::guard;
use crate::engine::unlock::messages;
use crate::error::{Error, Result};
use crate::loops::{Author, Caller, Driver, enclosing_run};
use crate::prd_commands::drafting;
use crate::sys::env;
use crate::text::words;

#[derive(Clone, Copy, PartialEq)]
enum Event {
    Stop,
    StopFailure,
    Wait,
    UserPromptExpansion,
    PreToolUse,
    PostToolUse,
    PermissionRequest,
    SessionStart,
    SessionEnd,
}

const EVENTS: [(&str, Event); 9] = [
    ("stop", Event::Stop),
    ("stop-failure", Event::StopFailure),
    ("wait", Event::Wait),
    ("user-prompt-expansion", Event::UserPromptExpansion),
    ("pre-tool-use", Event::PreToolUse),
    ("post-tool-use", Event::PostToolUse),
    ("permission-request", Event::PermissionRequest),
    ("session-start", Event::SessionStart),
    ("session-end", Event::SessionEnd),
];

/// Answers `ralph hook EVENT`, with the event's JSON on stdin, and gives the exit code.
pub fn run(arguments: &[OsString]) -> u8 {
    let event = EVENTS
        .iter()
        .find(|(name, _)| arguments == [*name])
        .map(|(_, event)| *event);
    let reply = guarded(event, || {
        let event = event.ok_or_else(|| {
            let typed = words::one_line(&arguments.join(" ".as_ref()).to_string_lossy(), 80);
            Error::usage(
                format!("\"{typed}\" is no hook event"),
                format!("The events are {}.", EVENTS.map(|it| it.0).join(", ")),
            )
        })?;
        answer(event, &Input::read(std::io::stdin().lock())?)
    });
    reply.send()
}

/// The session that a status line is for, from the JSON that its command is given.
pub fn status_line_caller(json: &[u8]) -> Option<Caller> {
    Input::read(json).and_then(|input| input.caller(0)).ok()
}

fn answer(event: Event, input: &Input) -> Result<Reply> {
    // A subagent shares its session's id, but the loop is not its own.
    if input.agent_id.is_some()
        && matches!(
            event,
            Event::Stop | Event::StopFailure | Event::Wait | Event::SessionStart
        )
    {
        return Ok(Reply::default());
    }
    let mut caller = input.caller(match event {
        Event::Stop => reply::REASON_ROOM,
        Event::Wait => reply::WAKE_ROOM,
        _ => reply::CONTEXT_ROOM,
    })?;
    if event == Event::PostToolUse {
        caller.author = Author::Model;
    }
    let Some(driver) = &caller.driver else {
        return Ok(Reply::default());
    };
    let tool = input.tool_name.as_deref().unwrap_or_default();
    match event {
        Event::PreToolUse if driver.is_runner() => {
            Ok(before_runners_tool(&caller, driver, tool, input))
        }
        Event::SessionStart if driver.is_runner() => Ok(Reply::notice(guard::IS_ON.to_owned())),
        // The runner judges its agent's turns itself.
        _ if driver.is_runner() && event != Event::PostToolUse => Ok(Reply::default()),
        Event::Stop => stop::answer(&caller, driver, input),
        Event::StopFailure => stop::failed(&caller, driver, input),
        Event::Wait => wait(&caller, driver, input),
        Event::UserPromptExpansion => command::typed(&caller, driver, input),
        Event::PreToolUse => Ok(before_tool(&caller, driver, tool, input)),
        Event::PostToolUse if tool.ends_with("Worktree") && input.agent_id.is_none() => {
            let Outcome { notice, prompt } = control::changed_tree(&caller, driver)?;
            Ok(match prompt {
                Some(prompt) => Reply::context(notice, "PostToolUse", prompt),
                None => Reply::notice(notice),
            })
        }
        Event::PostToolUse => Ok(command::invoked(&caller, driver, input)),
        Event::PermissionRequest => {
            control::on_permission_prompt(&caller, driver, tool).map(|()| Reply::default())
        }
        Event::SessionStart => session_start(&caller, driver, input),
        Event::SessionEnd => control::leave(driver).map(|()| Reply::default()),
    }
}

fn wait(caller: &Caller, driver: &Driver, input: &Input) -> Result<Reply> {
    if input.source == "fork" {
        // No Stop comes with this waiter, so it takes the Stop's part itself.
        control::arrive(caller, driver)?;
        drop(control::hold_waiter(caller, driver, None, &input.digest()));
    }
    let Outcome { notice, prompt } = control::wait(caller, driver, &input.digest())?;
    Ok(prompt.map_or(Reply::notice(notice), Reply::wake))
}

fn before_tool(caller: &Caller, driver: &Driver, tool: &str, input: &Input) -> Reply {
    let folder = input.cwd.as_deref();
    // The guard comes first: a cancel from the queue must not let this very call through.
    let refusal = control::guard::refusal(caller, driver, tool, &input.tool_input, folder);
    let notice = command::queued(caller, driver);
    if refusal.is_none()
        && let Some(answer) = gate::answer(driver.id(), &input.tool_use())
    {
        return reply_of_gate(notice, answer, input);
    }
    let line = input.shell_line();
    match (
        refusal,
        line.and_then(|line| drafting::auto_allow(caller, driver, tool, line, folder)),
    ) {
        (Some(reason), _) => Reply::deny(notice, reason),
        (None, Some(line)) => {
            let mut call = input.tool_input.clone();
            call["command"] = line.into();
            Reply::allow(notice, call)
        }
        (None, None) => Reply::notice(notice),
    }
}

fn before_runners_tool(caller: &Caller, driver: &Driver, tool: &str, input: &Input) -> Reply {
    let line = input.shell_line();
    let folder = input.cwd.as_deref();
    if let Some(reason) = control::guard::refusal(caller, driver, tool, &input.tool_input, folder) {
        return Reply::deny(String::new(), reason);
    }
    match gate::answer(driver.id(), &input.tool_use()) {
        Some(answer) => reply_of_gate(String::new(), answer, input),
        None if line.is_some_and(|line| control::guard::is_check(caller, driver, line)) => {
            Reply::allow(String::new(), input.tool_input.clone())
        }
        None => Reply::default(),
    }
}

fn reply_of_gate(notice: String, answer: Answer, input: &Input) -> Reply {
    match answer {
        Answer::Allow => Reply::allow(notice, input.tool_input.clone()),
        Answer::Deny(reason) => Reply::deny(notice, reason),
        Answer::NearMiss(doubt) => Reply::notice(format!("{notice}\n{doubt}").trim().to_owned()),
    }
}

/// Whether this hook's loop has `--needs-approval`, for when the hook's input cannot tell.
fn may_need_approval() -> bool {
    let owner = enclosing_run().or_else(|| env::parsed("CLAUDE_CODE_SESSION_ID"));
    owner.is_some_and(|owner| gate::has_rules(&owner))
}

fn session_start(caller: &Caller, driver: &Driver, input: &Input) -> Result<Reply> {
    Ok(match input.source.as_str() {
        Some("compact") => control::remind(caller, driver)?
            .map(|prompt| Reply::context(String::new(), "SessionStart", prompt))
            .unwrap_or_default(),
        Some("fork") => control::arrive(caller, driver).map(|()| Reply::default())?,
        Some("clear" | "resume") => Reply::notice(control::greet(caller)),
        _ => Reply::default(),
    })
}

/// Turns an error or a panic into a reply that names the cause and prompts no turn.
fn guarded(event: Option<Event>, work: impl FnOnce() -> Result<Reply>) -> Reply {
    let cause = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(reply)) => return reply,
        Ok(Err(error)) => error.render(),
        Err(panic) => {
            let text = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or_else(|| panic.downcast_ref().copied());
            format!(
                "this is a bug in Ralph: {}.",
                words::one_line(text.unwrap_or("it panicked"), 300)
            )
        }
    };
    match event {
        Some(Event::UserPromptExpansion) => Reply::halt(format!("Ralph: {cause}")),
        Some(Event::Stop) => Reply::notice(format!("Ralph let the agent stop: {cause}")),
        Some(Event::PreToolUse) if may_need_approval() => {
            Reply::deny(format!("Ralph: {cause}"), messages::undecidable(&cause))
        }
        _ => Reply::notice(format!("Ralph: {cause}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_lets_the_agent_stop_and_says_why() {
        let reply = guarded(Some(Event::Stop), || panic!("index out of range"))
            .json()
            .unwrap();
        let message = "Ralph let the agent stop: this is a bug in Ralph: index out of range.";
        assert_eq!(reply, serde_json::json!({"systemMessage": message}));
    }
}
