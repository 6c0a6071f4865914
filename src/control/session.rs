//! What happens to a loop when its session does something other than stop.

use crate::control::{Outcome, api_error, claim, prompting, tree};
use crate::engine::{
    Event, EventKind, Loop, Origin, Phase, Status, Usage, ownership, prompt, record,
};
use crate::error::Result;
use crate::evidence::host;
use crate::loops::{Caller, Driver, Loops, Session, StoredLoop, finding, notify};
use crate::store::sessions;
use crate::store::sessions::PermissionPrompt;
use crate::sys::clock::now;
use crate::text::words;

/// The task again, for an agent whose conversation was compacted in the middle of a turn.
pub fn remind(caller: &Caller, driver: &Driver) -> Result<Option<String>> {
    let Some(mut stored) = finding::own_loop(caller) else {
        return Ok(None);
    };
    stored.notice_interruption();
    if stored.state.status != Status::Running || stored.state.runtime.turn != Phase::Open {
        return Ok(None);
    }
    let stored = StoredLoop {
        state: prompt::standing_orders(&stored.state),
        ..stored
    };
    prompting::for_turn(&stored, driver, &stored.contract().unwrap_or_default()).map(Some)
}

/// A line for a session that was cleared or reopened, about a loop that this left paused.
pub fn greet(caller: &Caller) -> String {
    let loops = Loops::of(&caller.project(None))
        .loops
        .into_iter()
        .map(|stored| stored.state);
    let left = loops.filter(|state| state.status == Status::Paused && !state.has_session());
    let Some(state) = left.max_by_key(|state| state.runtime.began) else {
        return String::new();
    };
    let (id, title, position) = (&state.id, state.title(), state.position());
    format!(
        "Ralph: loop {id} (\"{title}\") is paused at {position}. /ralph-resume {id} goes on with it here."
    )
}

/// The agent has entered or left a worktree. The prompt names the loop's files as seen from there.
pub fn changed_tree(caller: &Caller, driver: &Driver) -> Result<Outcome> {
    let Some(mut stored) = finding::own_loop(caller) else {
        return Ok(Outcome::default());
    };
    let Some(notice) = tree::follow_session(caller, &mut stored)? else {
        return Ok(Outcome::default());
    };
    let prompt = remind(caller, driver)?.map(|orders| format!("{notice}\n\n{orders}"));
    Ok(Outcome { notice, prompt })
}

/// The session is showing a permission prompt, which holds its loop up.
pub fn on_permission_prompt(caller: &Caller, driver: &Driver, tool: &str) -> Result<()> {
    let Some(session) = driver.session().filter(|session| session.attended) else {
        return Ok(());
    };
    let is_running = |stored: &StoredLoop| stored.state.status == Status::Running;
    let Some(stored) = finding::involved(caller, driver).filter(is_running) else {
        return Ok(());
    };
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
    notify::send(
        &stored.project,
        Event {
            reason,
            ..record::event(EventKind::Permission, &stored.state, now())
        },
    )
}

/// A conversation has gone on under this session's id, as after `/bg`.
pub fn arrive(caller: &Caller, driver: &Driver) -> Result<()> {
    // The earlier session may not have ended yet, and has then not passed its loop on.
    for stored in Loops::of(&caller.project(None)).loops {
        let successor = stored
            .transcript()
            .and_then(|transcript| host::continued_in(&transcript));
        if successor.as_deref() == Some(driver.id()) {
            pass_on(&stored, driver.id())?;
        }
    }
    finding::own_loop(caller).map_or(Ok(()), |mut stored| {
        claim::complete_handover(&mut stored, driver)
    })
}

fn pass_on(stored: &StoredLoop, successor: &str) -> Result<()> {
    let changed = stored.update(None, |stored, _| {
        Ok(ownership::pass_to(&mut stored.state, successor))
    })?;
    changed.map_or(Ok(()), |changed| changed.stored.bind(successor, None))
}

/// The session or runner is ending.
pub fn leave(driver: &Driver) -> Result<()> {
    let Some(binding) = sessions::read(driver.id()).binding else {
        return sessions::forget(driver.id());
    };
    let stored = StoredLoop::read(&binding.project, &binding.dir)?;
    let Some(stored) = stored.filter(|stored| stored.state.belongs_to(driver.id())) else {
        return sessions::forget(driver.id());
    };
    let transcript = driver.session().and_then(Session::transcript);
    if let Some(successor) = transcript.and_then(|transcript| host::continued_in(&transcript)) {
        pass_on(&stored, &successor)?;
        return sessions::forget(driver.id());
    }
    let is_still_named = let_go(stored, driver)?.is_some_and(|state| state.session_id.is_some());
    // A session can be resumed, and must then still find its loop.
    if is_still_named && !binding.closed && !driver.is_runner() {
        return Ok(());
    }
    sessions::forget(driver.id())
}

/// Gives the state, if the owner's end has changed it.
fn let_go(mut stored: StoredLoop, driver: &Driver) -> Result<Option<Loop>> {
    // After an error of the API, a headless session exits without waiting for the StopFailure hook.
    if let Some(error) = api_error::in_transcript(&stored)
        && let Some(changed) = api_error::record(&stored, &error, Usage::default())?
    {
        stored = changed.stored;
    }
    let how = if driver.is_runner() {
        "Its runner ended"
    } else {
        "Its session ended"
    };
    let kind = ownership::event_on_leaving(&stored.state, driver.is_runner());
    let changed = stored.update(kind, |stored, _| {
        if !stored.state.belongs_to(driver.id())
            || !ownership::outlives_owner(&stored.state, driver.is_attended())
        {
            return Ok(false);
        }
        if stored.state.runtime.origin == Origin::Session {
            stored.notice_interruption();
        }
        ownership::lose_owner(&mut stored.state, how, Some(now()));
        Ok(true)
    })?;
    Ok(changed.map(|changed| changed.stored.state))
}
