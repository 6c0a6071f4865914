//! Running the user's `notify` command. The event goes to its stdin, and never into the command.

use crate::control::claim;
use crate::engine::{Event, EventKind, Loop, Status, WaitReason};
use crate::error::{Result, warning};
use crate::loops::{Caller, Session, StoredLoop};
use crate::store::sessions::PermissionPrompt;
use crate::store::{config, sessions};
use crate::sys::clock::now;
use crate::sys::{platform, process};
use crate::text::words;

/// Tells of a loop that has just ended or come to need a person. Returns a sentence to add, or nothing.
pub fn on_change(before: &Loop, stored: &StoredLoop) -> String {
    let state = &stored.state;
    let standing = |state: &Loop| {
        (
            state.status,
            state.runtime.awaited.clone(),
            state.runtime.ended,
        )
    };
    let kind = match &state.runtime.awaited {
        _ if standing(before) == standing(state) => {
            return String::new();
        }
        _ if state.status.is_finished() => EventKind::Ended,
        Some(WaitReason::Help) => EventKind::Paused,
        Some(WaitReason::Approval { .. }) => EventKind::Waiting,
        _ => return String::new(),
    };
    warning(
        "notify did not run",
        send(stored, Event::new(kind, state, now())),
    )
}

/// The session is showing a permission prompt, which holds its loop up.
pub fn on_permission_prompt(caller: &Caller, session: &Session, tool: &str) -> Result<()> {
    let stored = claim::involved(caller, session)
        .filter(|stored| session.attended && stored.state.status == Status::Running);
    stored.map_or(Ok(()), |stored| {
        let reason = format!(
            "Claude Code asks for permission to use {}.",
            words::one_line(tool, 80)
        );
        let cursor = session
            .transcript()
            .map(|transcript| transcript.end())
            .unwrap_or_default();
        let prompt = PermissionPrompt {
            reason: reason.clone(),
            shown_at: now(),
            cursor,
        };
        sessions::update(&session.id, |note| note.permission_prompt = Some(prompt))?;
        send(
            &stored,
            Event {
                reason,
                ..Event::new(EventKind::Permission, &stored.state, now())
            },
        )
    })
}

fn send(stored: &StoredLoop, event: Event) -> Result<()> {
    let Some(line) = config::notify_command()? else {
        return Ok(());
    };
    let mut json = serde_json::to_value(event).map_err(std::io::Error::from)?;
    json["project"] = stored.project.root.to_string_lossy().into();
    let mut command = platform::shell(&line);
    // It acts for the user, not for the session's agent.
    command
        .current_dir(&stored.project.root)
        .env_remove("CLAUDECODE");
    Ok(process::launch(
        &mut command,
        format!("{json}\n").as_bytes(),
    )?)
}
