//! Who may resume a loop, and what a resume changes.

use crate::engine::review::notes;
use crate::engine::stories::steering;
use crate::engine::{Loop, Origin, Owner, Phase, Run, Status, Time, Usage, limits, ownership};
use crate::text::words;

/// Why a loop cannot be resumed from where the command was given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obstacle {
    Completed,
    Cancelled,
    HasRunner,
    InOtherSession,
    NeedsRunner,
    InWorktree,
}

/// `owner` is the session or runner that would take the loop. A terminal has none.
/// `has_watcher` tells that `ralph watch` is running, and so takes a loop of its own up again.
pub fn obstacle(state: &Loop, owner: Option<&Owner>, has_watcher: bool) -> Option<Obstacle> {
    let has_taker = has_watcher && state.started_by_watch();
    let new_owner = owner.filter(|owner| !state.belongs_to(&owner.id));
    match (state.status, new_owner) {
        (Status::Completed, _) => Some(Obstacle::Completed),
        (Status::Cancelled, _) => Some(Obstacle::Cancelled),
        (_, Some(_)) if state.has_runner() => Some(Obstacle::HasRunner),
        (Status::Running | Status::Waiting, Some(_)) if state.has_session() => {
            Some(Obstacle::InOtherSession)
        }
        _ if owner.is_none() && state.needs_new_runner() && !has_taker => {
            Some(Obstacle::NeedsRunner)
        }
        (_, Some(owner)) if !owner.is_runner && state.worktree().is_some() => {
            Some(Obstacle::InWorktree)
        }
        _ => None,
    }
}

/// Says that the loop has no turn left under its limits, as in "has used 10 iterations".
pub fn exhausted(state: &Loop, now: Time) -> Option<String> {
    let used = state.turns_ended();
    if state.limit().is_some_and(|limit| limit <= used) {
        return Some(format!("has used {}", words::counted(used, "iteration")));
    }
    let is_spent = limits::used_up(state, Usage::default(), now).is_some();
    (is_spent && state.runtime.turn != Phase::Open).then(|| "has used its budget".to_owned())
}

/// Takes over the terms that the resume's flags have set in `drafted`, a copy of the loop.
pub fn take_terms(state: &mut Loop, drafted: &Loop) {
    state.verify.clone_from(&drafted.verify);
    state.protect.clone_from(&drafted.protect);
    state.max_cost = drafted.max_cost;
    if let (Some(jobs), Some(drafted)) = (&mut state.runtime.jobs, &drafted.runtime.jobs) {
        jobs.workers = drafted.workers;
    }
}

/// Sets the loop running, and gives it to the `owner` with the `run` that was drafted for that
/// owner. A person has looked at the loop, so whatever paused it starts counting afresh.
pub fn resume(state: &mut Loop, owner: Option<&Owner>, run: Option<Run>, now: Time) {
    state.runtime.run = run;
    if state.status.is_finished() && state.started_by_watch() {
        // The watcher is still alive, but has gone on to other tasks.
        state.runtime.process = None;
    }
    let had_session = state.has_session();
    if state.status == Status::Waiting || owner.is_some_and(|owner| owner.is_runner) {
        state.cut_short(now);
    }
    state.status = Status::Running;
    state.reason = "Resumed.".into();
    let runtime = &mut state.runtime;
    runtime.streaks.forgiven = runtime.streaks.unchanged;
    runtime.streaks.api_failures = 0;
    runtime.streaks.breakdowns = 0;
    runtime.streaks.denied = 0;
    runtime.streaks.failed_commits = 0;
    notes::note_resume(&mut runtime.review);
    if steering::reopen_all(&mut runtime.stories) {
        runtime.feedback.clear();
    }
    runtime.awaited = None;
    runtime.was_cut_off = false;
    runtime.on_approval = false;
    runtime.ended = None;
    // An orchestrator's `"active": false` would end the loop again at the next reading.
    if let Some(active) = state
        .unknown
        .get_mut("active")
        .filter(|active| **active == false)
    {
        *active = true.into();
    }
    if let Some(owner) = owner {
        ownership::move_into(state, owner);
    } else if !had_session {
        state.session_id = None;
        if !state.started_by_watch() {
            state.runtime.origin = Origin::File;
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::engine::fixtures::state;

    #[test]
    fn a_loop_is_never_taken_from_a_live_owner_or_given_to_one_that_cannot_drive_it() {
        use Obstacle::{Completed, HasRunner, InOtherSession, InWorktree, NeedsRunner};
        let owner = |id: &str, is_runner| {
            Some(Owner {
                id: id.into(),
                is_runner,
                ..Owner::default()
            })
        };
        let callers = [None, owner("a", false), owner("b", false), owner("b", true)];
        let alive = json!({"pid": 1, "birth": ""});
        // The columns are a terminal, the loop's own session, another session, and a new runner.
        for (status, runtime, expected) in [
            ("completed", json!({}), [Some(Completed); 4]),
            ("paused", json!({"process": alive}), [None; 4]),
            (
                "running",
                json!({"process": alive}),
                [None, None, Some(InOtherSession), Some(InOtherSession)],
            ),
            (
                "paused",
                json!({"process": alive, "run": {}}),
                [None, None, Some(HasRunner), Some(HasRunner)],
            ),
            (
                "limit_reached",
                json!({"run": {}}),
                [Some(NeedsRunner), None, None, None],
            ),
            (
                "paused",
                json!({"run": {"worktree": {}}}),
                [Some(NeedsRunner), None, Some(InWorktree), None],
            ),
        ] {
            let state = state(json!({"status": status, "session_id": "a", "ralph": runtime}));
            let found = callers
                .each_ref()
                .map(|owner| obstacle(&state, owner.as_ref(), false));
            assert_eq!(found, expected, "{status}, {runtime}");
        }
    }

    #[test]
    fn a_turn_that_was_cut_short_is_still_left_under_the_limit() {
        for (turn, said) in [
            ("closed", Some("has used 2 iterations")),
            ("cut_short", None),
        ] {
            let state = state(
                json!({"max_iterations": 2, "current_iteration": 2, "ralph": {"turn": turn}}),
            );
            assert_eq!(exhausted(&state, Time::default()).as_deref(), said);
        }
    }
}
