//! The entries that a loop leaves in its record.

use serde_json::Value;

use crate::engine::review::notes;
use crate::engine::{
    Action, Event, EventKind, Facts, Loop, Phase, Status, Time, Usage, WaitReason, stories,
    struggle,
};
use crate::text::words;

/// How many files and errors an iteration's record names.
const MOST_FILES: usize = 20;
const MOST_ERRORS: usize = 5;

/// An event that shows the loop as it stands.
pub fn event(kind: EventKind, state: &Loop, now: Time) -> Event {
    Event {
        timestamp: now,
        loop_id: state.id.clone(),
        kind,
        iteration: state.iteration(),
        status: state.status,
        reason: state.reason.clone(),
        task: state.title(),
        session_id: state.session_id.clone(),
        ..Event::default()
    }
}

/// Closes the open turn, and keeps its record in the state. `took` is in milliseconds.
pub fn close_turn(state: &mut Loop, action: &Action, facts: &Facts, took: Option<u64>) {
    let mut errors: Vec<String> = struggle::all_errors(facts)
        .iter()
        .map(|it| words::one_line(it, 200))
        .collect();
    errors.dedup();
    let errors = errors.split_off(errors.len().saturating_sub(MOST_ERRORS));
    note_errors(state, state.iteration(), &errors);
    let last_words = std::mem::take(&mut state.runtime.last_words);
    let message = if facts.turn.has_ended {
        &facts.turn.message
    } else {
        &last_words
    };
    stories::add_turn(
        &mut state.runtime.stories,
        facts.turn.usage,
        Some(took.unwrap_or(0)),
    );
    let story = state.runtime.stories.current.as_ref();
    let files = facts.changes.as_ref().map(|changes| &changes.files);
    let Usage { tokens, cost } = notes::with_turn(state, facts);
    state.runtime.last_record = Some(Event {
        verdict: Some(action.name().to_owned()),
        duration_ms: took,
        files_changed: files.map(Vec::len),
        files: files
            .into_iter()
            .flatten()
            .take(MOST_FILES)
            .cloned()
            .collect(),
        errors,
        tokens: (tokens > 0).then_some(tokens),
        cost_usd: (cost > 0.0).then_some(cost),
        struggle: state.struggle,
        story: story.map(|(key, _)| key.clone()),
        task: story.map_or_else(
            || state.title(),
            |(_, heading)| words::one_line(heading, 100),
        ),
        ..event(EventKind::Iteration, state, facts.now).with_message(message)
    });
    state.runtime.turn = Phase::Closed;
    state.runtime.woken = false;
    state.runtime.on_approval = false;
    state.runtime.context.clear();
}

/// Keeps the latest errors in `errors`, where people's scripts look. Other programs' entries stay.
pub fn note_errors(state: &mut Loop, iteration: u32, errors: &[String]) {
    state.errors.extend(
        errors
            .iter()
            .map(|error| format!("Iteration {iteration}: {error}").into()),
    );
    let is_own = |entry: &Value| {
        entry
            .as_str()
            .is_some_and(|text| text.starts_with("Iteration "))
    };
    let count = state.errors.iter().filter(|entry| is_own(entry)).count();
    let excess = count.saturating_sub(2 * MOST_ERRORS);
    state
        .errors
        .extract_if(.., |entry| is_own(entry))
        .take(excess)
        .for_each(drop);
}

/// The event to log for a step that counted no turn. `None` where the loop only goes on waiting.
pub fn between_turns(before: Status, after: Status) -> Option<EventKind> {
    match after {
        Status::Waiting if before == Status::Waiting => None,
        Status::Waiting => Some(EventKind::Waiting),
        Status::Running => Some(EventKind::Woken),
        Status::Paused => Some(EventKind::Paused),
        _ => Some(EventKind::Ended),
    }
}

/// The event that `notify` gets, if the loop has just ended or come to need a person.
pub fn to_notify(before: &Loop, after: &Loop) -> Option<EventKind> {
    let standing = |state: &Loop| {
        (
            state.status,
            state.runtime.awaited.clone(),
            state.runtime.ended,
        )
    };
    match &after.runtime.awaited {
        _ if standing(before) == standing(after) => None,
        // A worker tells of its requests at once, and the whole loop of everything else.
        Some(WaitReason::Approval { .. }) if after.has_workers() => None,
        Some(WaitReason::Help) | None if after.runtime.worker.is_some() => None,
        _ if after.status.is_finished() => Some(EventKind::Ended),
        Some(WaitReason::Help) => Some(EventKind::Paused),
        Some(WaitReason::Approval { .. }) => Some(EventKind::Waiting),
        _ => None,
    }
}
