//! Opening a turn, and writing the agent's prompt for that turn.

use crate::control::gather;
use crate::control::unlock::decisions;
use crate::engine::stories::StoryProgress;
use crate::engine::turn::Delivery;
use crate::engine::{Contract, Facts, Names, Phase, Status, prompt, stories};
use crate::error::{Result, warning};
use crate::loops::{Driver, StoredLoop};
use crate::store::{LockedStore, context, progress};
use crate::sys::clock::now;
use crate::sys::platform;

/// Opens a turn under the lock, with the pending context in it. Returns a warning, or nothing.
pub fn open_turn(
    stored: &mut StoredLoop,
    facts: &Facts,
    stories: Option<&StoryProgress>,
) -> String {
    stored
        .state
        .open_turn(facts, stories, now(), platform::time_asleep());
    let taken = context::pending(&stored.dir, &stored.state).map(|pending| {
        if let Some((text, stamp)) = pending {
            stored.state.add_context(&text, stamp);
        }
    });
    let logged = decisions::log_new(stored, &facts.requests);
    warning("The context did not go in", taken) + &warning("A decision was not logged", logged)
}

/// Opens the first turn after a start or a resume, on the `evidence` of a look between turns.
pub fn open_first_turn(
    stored: &mut StoredLoop,
    driver: &Driver,
    evidence: &gather::Evidence,
    locked: &LockedStore,
) -> Result<String> {
    let stories = stories::list_at_rest(&stored.state, &evidence.facts);
    let warning = open_turn(stored, &evidence.facts, stories.as_ref());
    if let Some(session) = driver.session().filter(|session| session.attended) {
        stored
            .state
            .note_delivery(Delivery::Typed(session.prompt_id.clone()));
    }
    evidence.requests.keep(locked, stored.state.status)?;
    Ok(warning)
}

/// The prompt, if the loop has a turn for the agent to take. A loop that a person has paused during
/// the checks before that turn still takes it.
/// `is_sequel` tells that the agent's conversation holds an earlier prompt of this loop.
pub fn if_due(
    stored: &StoredLoop,
    driver: &Driver,
    contract: &Contract,
    is_sequel: bool,
) -> Result<Option<String>> {
    let runtime = &stored.state.runtime;
    let is_due = match stored.state.status {
        Status::Running => true,
        Status::Paused => runtime.turn == Phase::Open && runtime.turn_began.is_some(),
        _ => false,
    };
    let names = || {
        if is_sequel {
            stored.names()
        } else {
            stored.names_for_prompt()
        }
    };
    is_due
        .then(|| write(stored, driver, contract, &names()))
        .transpose()
}

/// The prompt for the turn in progress.
pub fn for_turn(stored: &StoredLoop, driver: &Driver, contract: &Contract) -> Result<String> {
    write(stored, driver, contract, &stored.names_for_prompt())
}

fn write(
    stored: &StoredLoop,
    driver: &Driver,
    contract: &Contract,
    names: &Names,
) -> Result<String> {
    let state = &stored.state;
    let with = |task: &str, memory: &str| prompt::for_turn(state, names, contract, task, memory);
    let Some(session) = driver.session() else {
        let path = stored.progress_file();
        let memory = prompt::memory(
            state,
            names,
            &progress::patterns(&path),
            &progress::latest(&path),
        );
        return Ok(with(&state.task(), &memory));
    };
    // The host cuts a long prompt short, so the task, or else the whole prompt, goes into a file.
    let fits = |text: &str| text.encode_utf16().count() <= session.room;
    let pointer = |text: &str| -> Result<String> {
        let path = stored.dir.keep_prompt(text)?;
        Ok(format!(
            "It is too long for this message. Read all of it in {}.",
            path.display()
        ))
    };
    let whole = with(&state.task(), "");
    if fits(&whole) {
        return Ok(whole);
    }
    match with(&pointer(&state.task())?, "") {
        shorter if fits(&shorter) => Ok(shorter),
        _ => Ok(format!(
            "{} This is your prompt. {}",
            prompt::opening(state),
            pointer(&whole)?
        )),
    }
}
