//! Opening a turn, and what the agent is told for it.

use crate::control::claim;
use crate::control::gather::Evidence;
use crate::engine::{Origin, Phase, Status, prompt};
use crate::error::{Result, warning};
use crate::loops::{Caller, Loops, Session, StoredLoop};
use crate::store::{context, progress};
use crate::sys::clock::now;
use crate::sys::platform;

/// Opens a turn under the lock, with the pending context in it. Returns a sentence to add, or nothing.
pub fn open_turn(stored: &mut StoredLoop, evidence: &Evidence) -> String {
    stored.state.open_turn(&evidence.facts, now());
    stored.state.runtime.slept_before_ms = platform::time_asleep().as_millis().try_into().ok();
    stored
        .state
        .runtime
        .requests_before
        .clone_from(&evidence.requests.pending);
    stored.state.runtime.requests_since = stored.state.runtime.turn_began;
    let taken = context::pending(&stored.dir, &stored.state).map(|pending| {
        if let Some((text, stamp)) = pending {
            stored.state.add_context(&text);
            stored.state.runtime.context_taken = stamp;
        }
    });
    warning("The context did not go in", taken)
}

/// The same, for a turn that a command in the session opens.
pub fn open_typed_turn(stored: &mut StoredLoop, session: &Session, evidence: &Evidence) -> String {
    let said = open_turn(stored, evidence);
    stored.state.runtime.prompt_id = session.prompt_id.clone().filter(|_| session.attended);
    said
}

/// Gives the loop to the session in which a person has just started or resumed it.
pub fn move_into(stored: &mut StoredLoop, session: &Session) {
    stored.state.runtime.origin = Origin::Session;
    stored.state.runtime.run.take_if(|_| !session.is_runner);
    stored
        .state
        .runtime
        .run
        .iter_mut()
        .for_each(|run| run.last_runner.clone_from(&session.id));
    stored.state.runtime.planning = session.is_planning();
    hand_to(stored, session);
    skip_transcript(stored);
}

pub fn hand_to(stored: &mut StoredLoop, session: &Session) {
    stored.state.hand_to(&session.id, session.process());
    stored
        .state
        .runtime
        .transcript_path
        .clone_from(&session.transcript);
}

/// Leaves what has been said so far out of the next turn's account.
pub fn skip_transcript(stored: &mut StoredLoop) {
    stored.state.runtime.transcript =
        Some(stored.transcript().map(|it| it.end()).unwrap_or_default());
}

/// The prompt for the turn in progress, within what the session can take.
pub fn for_turn(stored: &StoredLoop, session: &Session) -> Result<String> {
    let (names, contract, task) = (
        stored.names(),
        stored.contract().unwrap_or_default(),
        stored.state.task(),
    );
    let recall = || {
        let path = stored.progress_file();
        prompt::memory(
            &stored.state,
            &names,
            &progress::patterns(&path),
            &progress::latest(&path),
        )
    };
    let memory = session.is_runner.then(recall).unwrap_or_default();
    let with = |task: &str| prompt::for_turn(&stored.state, &names, &contract, task, &memory);
    let fits = |text: &str| text.encode_utf16().count() <= session.room;
    let pointer = |text: &str| -> Result<String> {
        Ok(format!(
            "It is too long for this message. Read all of it in {}.",
            stored.dir.keep_prompt(text)?.display()
        ))
    };
    let whole = with(&task);
    if fits(&whole) {
        return Ok(whole);
    }
    match with(&pointer(&task)?) {
        shorter if fits(&shorter) => Ok(shorter),
        _ => Ok(format!(
            "{} This is your prompt. {}",
            prompt::opening(&stored.state),
            pointer(&whole)?
        )),
    }
}

/// The task again, for an agent whose conversation was compacted in the middle of a turn.
pub fn remind(caller: &Caller, session: &Session) -> Result<Option<String>> {
    let Some(mut stored) = claim::own_loop(caller) else {
        return Ok(None);
    };
    stored.notice_interruption();
    if stored.state.status != Status::Running || stored.state.runtime.turn != Phase::Open {
        return Ok(None);
    }
    for_turn(
        &StoredLoop {
            state: prompt::standing_orders(&stored.state),
            ..stored
        },
        session,
    )
    .map(Some)
}

/// A line for a session that was cleared or reopened, about a loop that this left paused.
pub fn greet(caller: &Caller) -> String {
    let loops = Loops::of(&caller.project(None)).loops;
    let left = loops
        .iter()
        .filter(|stored| stored.state.status == Status::Paused && !stored.has_session());
    let describe = |StoredLoop { state, .. }: &StoredLoop| {
        let (id, title, position) = (&state.id, state.title(), state.position());
        format!(
            "Ralph: loop {id} (\"{title}\") is paused at {position}. /ralph-resume {id} goes on with it here."
        )
    };
    left.max_by_key(|stored| stored.state.runtime.began)
        .map(describe)
        .unwrap_or_default()
}
