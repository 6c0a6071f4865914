//! Running the user's `notify` command. The event goes to its stdin, and never into the command.

use super::held::Held;
use super::{Caller, Session, aside, engage, now};
use crate::engine::{Awaited, Event, Kind, Loop, Status, words};
use crate::error::Result;
use crate::store::config;
use crate::store::sessions::{self, PermissionPrompt};
use crate::sys::{platform, process};

/// Tells of a loop that has just ended or come to need a person. Returns a sentence to add, or nothing.
pub(super) fn on_change(before: &Loop, held: &Held) -> String {
    let state = &held.state;
    let standing = |state: &Loop| (state.status, state.own.awaited.clone(), state.own.ended);
    let kind = match &state.own.awaited {
        _ if standing(before) == standing(state) => {
            return String::new();
        }
        _ if state.status.is_finished() => Kind::Ended,
        Some(Awaited::Help) => Kind::Paused,
        Some(Awaited::Approval { .. }) => Kind::Waiting,
        _ => return String::new(),
    };
    aside("notify did not run", send(held, Event::new(kind, state, now())))
}

/// The session is showing a permission prompt, which holds its loop up.
pub fn on_permission_prompt(caller: &Caller, session: &Session, tool: &str) -> Result<()> {
    let held = engage::involved(caller, session)
        .filter(|held| session.attended && held.state.status == Status::Running);
    held.map_or(Ok(()), |held| {
        let reason = format!("Claude Code asks for permission to use {}.", words::one_line(tool, 80));
        let cursor = session.transcript().map(|transcript| transcript.end()).unwrap_or_default();
        let prompt = PermissionPrompt { reason: reason.clone(), shown_at: now(), cursor };
        sessions::update(&session.id, |note| note.permission_prompt = Some(prompt))?;
        send(&held, Event { reason, ..Event::new(Kind::Permission, &held.state, now()) })
    })
}

fn send(held: &Held, event: Event) -> Result<()> {
    let Some(line) = config::notify_command()? else { return Ok(()) };
    let mut json = serde_json::to_value(event).map_err(std::io::Error::from)?;
    json["project"] = held.place.project.to_string_lossy().into();
    let mut command = platform::shell(&line);
    // It acts for the user, not for the session's agent.
    command.current_dir(&held.place.project).env_remove("CLAUDECODE");
    Ok(process::launch(&mut command, format!("{json}\n").as_bytes())?)
}
