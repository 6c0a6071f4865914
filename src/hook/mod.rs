//! Claude Code's hook protocol. Whatever happens here, the exit code is 0: code 2 would tell the host
//! to keep going, so a hook that failed that way would trap the session.

mod command;
mod input;
mod reply;
mod stop;

use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};

use self::input::Input;
use self::reply::Reply;
use crate::control;
use crate::engine::words;
use crate::error::{Error, Result};
use crate::sys::console;

#[derive(Clone, Copy, PartialEq)]
enum Event {
    Stop,
    UserPromptExpansion,
    PreToolUse,
    PostToolUse,
    SessionEnd,
}

const EVENTS: [(&str, Event); 5] = [
    ("stop", Event::Stop),
    ("user-prompt-expansion", Event::UserPromptExpansion),
    ("pre-tool-use", Event::PreToolUse),
    ("post-tool-use", Event::PostToolUse),
    ("session-end", Event::SessionEnd),
];

/// Answers `ralph hook EVENT`, with the event's JSON on stdin.
pub fn run(arguments: &[OsString]) {
    let event = EVENTS.iter().find(|(name, _)| arguments == [*name]).map(|(_, event)| *event);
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
    if let Some(json) = reply.json() {
        console::out(&json.to_string());
    }
}

fn answer(event: Event, input: &Input) -> Result<Reply> {
    // A subagent shares its session's id, but the loop is not its own.
    if input.agent_id.is_some() && event == Event::Stop {
        return Ok(Reply::default());
    }
    let caller = input.caller(if event == Event::Stop { reply::REASON_ROOM } else { reply::CONTEXT_ROOM })?;
    let Some(session) = &caller.session else { return Ok(Reply::default()) };
    match event {
        Event::Stop => stop::answer(&caller, session, input),
        Event::UserPromptExpansion => command::typed(&caller, session, input),
        Event::PreToolUse => Ok(Reply::notice(command::queued(&caller, session))),
        Event::PostToolUse => Ok(command::invoked(&caller, input)),
        Event::SessionEnd => control::leave(session).map(|()| Reply::default()),
    }
}

/// Turns an error or a panic into a reply that names the cause and prompts no turn.
fn guarded(event: Option<Event>, work: impl FnOnce() -> Result<Reply>) -> Reply {
    let cause = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(reply)) => return reply,
        Ok(Err(error)) => error.render(),
        Err(panic) => {
            let text =
                panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied());
            format!("this is a bug in Ralph: {}.", words::one_line(text.unwrap_or("it panicked"), 300))
        }
    };
    match event {
        Some(Event::UserPromptExpansion) => Reply::halt(format!("Ralph: {cause}")),
        Some(Event::Stop) => Reply::notice(format!("Ralph let the agent stop: {cause}")),
        _ => Reply::notice(format!("Ralph: {cause}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_lets_the_agent_stop_and_says_why() {
        let reply = guarded(Some(Event::Stop), || panic!("index out of range")).json().unwrap();
        let message = "Ralph let the agent stop: this is a bug in Ralph: index out of range.";
        assert_eq!(reply, serde_json::json!({"systemMessage": message}));
    }
}
