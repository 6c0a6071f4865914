//! Who owns a loop: claiming a loop, handing it over, and losing its owner.

use std::path::PathBuf;

use crate::engine::{Cursor, EventKind, Loop, Origin, Phase, Process, Status, Time};

/// The session or runner that takes a loop's turns.
#[derive(Clone, Debug, Default)]
pub struct Owner {
    pub id: String,
    pub is_runner: bool,
    pub process: Option<Process>,
    pub transcript_path: Option<PathBuf>,
    /// The session is in plan mode.
    pub is_planning: bool,
}

/// Whether the loop waits for the next session that stops.
pub fn is_unclaimed(state: &Loop) -> bool {
    state.session_id.is_none() && state.status.is_going() && state.runtime.run.is_none()
}

/// Whether a watcher has let go of the loop, and the loop needs no person.
pub fn is_left_for_watcher(state: &Loop) -> bool {
    state.session_id.is_none() && state.status.is_going() && state.started_by_watch()
}

/// What a session remembers of a loop that it was offered, so that it is offered the loop once.
pub fn offer_key(state: &Loop) -> String {
    format!("{}:{}", state.id, state.subject())
}

/// Why a session is only offered an unclaimed loop. `was_open_earlier` tells that a person had the
/// session open before the state was written. `is_committed` asks git, and so is called last.
pub fn reason_to_ask(
    state: &Loop,
    was_open_earlier: bool,
    is_committed: impl FnOnce() -> Option<bool>,
) -> Option<&'static str> {
    if state.runtime.on_approval {
        return Some(
            "lost its session after an approval, so the approved action may already have happened",
        );
    }
    if was_open_earlier {
        return Some("was left for a session after this one opened");
    }
    match is_committed() {
        Some(false) => None,
        Some(true) => Some("came with the repository, so it does not start by itself"),
        None => Some(
            "does not start by itself, because git cannot tell whether it came with the repository",
        ),
    }
}

pub fn hand_to(state: &mut Loop, owner: &Owner) {
    if !state.belongs_to(&owner.id) {
        state.runtime.transcript = None;
        state.runtime.context_heard = false;
    }
    state.session_id = Some(owner.id.clone());
    state.runtime.process.clone_from(&owner.process);
    state.runtime.woken = false;
    state.runtime.is_passed_on = false;
    state.runtime.streaks.idle_stops = 0;
    note_transcript(state, owner.transcript_path.clone());
}

/// Gives the loop to the owner in which a person has just started or resumed it. The loop then
/// pauses when that owner ends, and is not left for the next session.
pub fn move_into(state: &mut Loop, owner: &Owner) {
    state.runtime.origin = Origin::Session;
    state.runtime.planning = owner.is_planning;
    if !owner.is_runner {
        state.runtime.run = None;
    } else if let Some(run) = &mut state.runtime.run {
        run.last_runner.clone_from(&owner.id);
    }
    hand_to(state, owner);
}

/// The host moves a transcript when its session enters a worktree.
pub fn note_transcript(state: &mut Loop, path: Option<PathBuf>) {
    state.runtime.transcript_path = path;
}

/// Leaves all that comes before `end` in the transcript out of the next turn's report.
pub fn skip_transcript(state: &mut Loop, end: Cursor) {
    state.runtime.transcript = Some(end);
}

/// The conversation goes on under another session's id, and the turn in progress with it. Gives
/// false where there is nothing to pass on.
pub fn pass_to(state: &mut Loop, successor: &str) -> bool {
    if state.status.is_finished() || state.session_id.is_none() || state.belongs_to(successor) {
        return false;
    }
    state.session_id = Some(successor.to_owned());
    state.runtime.process = None;
    state.runtime.is_passed_on = true;
    state.runtime.prompt_id = None;
    // The new transcript starts with a copy of the old transcript.
    state.runtime.transcript = Some(Cursor::default());
    true
}

/// The event to log when the loop's owner ends.
pub fn event_on_leaving(state: &Loop, is_runner: bool) -> EventKind {
    let pauses = match state.status {
        Status::Paused => !is_runner,
        status => status.is_going() && !state.started_by_watch(),
    };
    if pauses && state.runtime.origin == Origin::Session {
        EventKind::Paused
    } else {
        EventKind::Released
    }
}

/// Whether the end of its owner changes the loop. An ended loop matters only where an attended
/// session's waiter could still have taken the loop up.
pub fn outlives_owner(state: &Loop, is_attended: bool) -> bool {
    !state.status.is_finished() || (is_attended && state.status.can_resume())
}

/// The owner is gone. A loop from a file is left for the next session, a watcher's loop for the
/// next watcher, and any other loop pauses. `how` is a sentence with no full stop, and `at` is
/// `None` where nobody saw the owner end.
pub fn lose_owner(state: &mut Loop, how: &str, at: Option<Time>) {
    state.runtime.process = None;
    if let Some(at) = at.or(state.runtime.turn_began) {
        state.stop_clock(at);
        state.runtime.branch.begin_rest(at);
    }
    if state.runtime.origin == Origin::Session && state.runtime.turn == Phase::Open {
        state.runtime.turn = Phase::CutShort;
    }
    let reason = match (state.runtime.origin, state.status) {
        (_, status) if status.is_finished() => return,
        (Origin::File, _) => None,
        (_, Status::Paused) => return,
        _ if state.started_by_watch() && state.runtime.on_approval => Some(format!(
            "{how} after an approval, so the approved action may already have happened."
        )),
        _ if state.started_by_watch() => None,
        (_, Status::Waiting) => Some(format!("{how} while it waited. {}", state.reason)),
        _ => Some(format!("{how}.")),
    };
    match reason {
        Some(reason) => state.pause_as_cut_off(&reason),
        None => state.session_id = None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::engine::fixtures::state;

    #[test]
    fn a_loop_starts_by_itself_only_where_nothing_speaks_against_that() {
        for (on_approval, was_open_earlier, is_committed, said) in [
            (false, false, Some(false), None),
            (
                true,
                false,
                Some(false),
                Some("lost its session after an approval"),
            ),
            (false, true, Some(false), Some("was left for a session")),
            (false, false, Some(true), Some("came with the repository")),
            (
                false,
                false,
                None,
                Some("does not start by itself, because git"),
            ),
        ] {
            let state = state(json!({"ralph": {"on_approval": on_approval}}));
            let reason = reason_to_ask(&state, was_open_earlier, || is_committed);
            assert_eq!(reason.map(|it| &it[..said.map_or(0, str::len)]), said);
        }
    }

    #[test]
    fn a_lost_owner_frees_a_loop_that_another_can_take_and_pauses_any_other() {
        let watched = json!({"watched": true});
        for (runtime, status, is_owned, event) in [
            (
                json!({"origin": "file"}),
                Status::Running,
                false,
                EventKind::Released,
            ),
            (
                json!({"origin": "session"}),
                Status::Paused,
                true,
                EventKind::Paused,
            ),
            (
                json!({"origin": "session", "run": {}}),
                Status::Paused,
                true,
                EventKind::Paused,
            ),
            (
                json!({"origin": "session", "run": watched}),
                Status::Running,
                false,
                EventKind::Released,
            ),
            (
                json!({"origin": "session", "run": watched, "on_approval": true}),
                Status::Paused,
                true,
                EventKind::Released,
            ),
        ] {
            let mut state = state(json!({"session_id": "a", "ralph": runtime}));
            assert_eq!(
                event_on_leaving(&state, state.runtime.run.is_some()),
                event,
                "{runtime}"
            );
            lose_owner(&mut state, "It ended", None);
            assert_eq!(
                (state.status, state.session_id.is_some()),
                (status, is_owned),
                "{runtime}"
            );
        }
    }
}
