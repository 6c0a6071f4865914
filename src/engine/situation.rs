//! How a loop stands for the person who comes back to it, and whether it needs that person.

use serde::Serialize;

use crate::engine::state::records::Standing;
use crate::engine::{Loop, Status, WaitReason, decide};

/// A loop's status, told apart further by what a person has to do about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Situation {
    Working,
    /// The loop waits for the API, a background task or its watcher, and goes on by itself.
    Waiting,
    NeedsApproval,
    NeedsPermission,
    /// The loop could go on, but no session, runner or watcher is there to give it a turn.
    Undriven,
    /// A person paused the loop.
    Paused,
    /// The loop's session or runner ended, or a person broke its turn off.
    Interrupted,
    /// The agent has asked a question that the loop cannot go on without.
    Blocked,
    /// The loop paused itself for any other reason.
    Stuck,
    LimitReached,
    Failed,
    Completed,
    /// A run of one turn, as a task's Run starts it, has had its turn.
    TurnEnded,
    Cancelled,
}

/// What the state itself cannot tell.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sighting {
    /// A session, a runner or a watcher will give the loop its next turn.
    pub has_driver: bool,
    /// A request that the loop waits for is still in Pending_Approval.
    pub has_pending_request: bool,
    /// The loop's session shows a permission prompt.
    pub asks_permission: bool,
}

impl Situation {
    pub fn of(state: &Loop, seen: Sighting) -> Self {
        match (state.status, &state.runtime.awaited) {
            (Status::Completed, _) => Self::Completed,
            (Status::Cancelled, _) => Self::Cancelled,
            (Status::Error, _) => Self::Failed,
            (Status::LimitReached, _) if is_single_turn(state) => Self::TurnEnded,
            (Status::LimitReached, _) => Self::LimitReached,
            (Status::Paused, Some(WaitReason::Help)) if state.runtime.was_cut_off => {
                Self::Interrupted
            }
            (Status::Paused, Some(WaitReason::Help)) if has_question(state) => Self::Blocked,
            (Status::Paused, Some(WaitReason::Help)) => Self::Stuck,
            (Status::Paused, _) => Self::Paused,
            _ if seen.asks_permission => Self::NeedsPermission,
            (_, Some(WaitReason::Approval { .. })) if seen.has_pending_request => {
                Self::NeedsApproval
            }
            _ if !seen.has_driver => Self::Undriven,
            (Status::Running, _) if state.session_id.is_some() => Self::Working,
            (Status::Running | Status::Waiting, _) => Self::Waiting,
        }
    }

    /// Whether the loop has stopped short of its task without a person asking for that. A request
    /// for approval is shown by itself, so it does not count here.
    pub fn needs_person(self) -> bool {
        matches!(
            self,
            Self::NeedsPermission
                | Self::Undriven
                | Self::Interrupted
                | Self::Blocked
                | Self::Stuck
                | Self::LimitReached
                | Self::Failed
        )
    }
}

fn is_single_turn(state: &Loop) -> bool {
    state.worktree().is_some()
        && state.playbook.is_none()
        && state.limit() == Some(1)
        && state.min_iterations == Some(1)
}

fn has_question(state: &Loop) -> bool {
    let mut stories = state.runtime.stories.records.values();
    state.reason.contains(decide::BLOCKED)
        || stories.any(|story| story.standing == Standing::Blocked)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::engine::fixtures::state;
    use crate::engine::{Origin, Time, ownership};

    #[test]
    fn a_loop_that_goes_on_is_working_only_while_something_drives_it() {
        let approval = json!({"awaited": {"for": "approval", "requests": ["pay.md"]}});
        for (status, session, runtime, (has_driver, has_pending_request), expected) in [
            (
                "running",
                Some("s"),
                json!({}),
                (true, false),
                Situation::Working,
            ),
            (
                "running",
                None,
                json!({}),
                (false, false),
                Situation::Undriven,
            ),
            (
                "running",
                None,
                json!({"run": {"watched": true}}),
                (true, false),
                Situation::Waiting,
            ),
            (
                "waiting",
                None,
                approval.clone(),
                (false, true),
                Situation::NeedsApproval,
            ),
            (
                "waiting",
                None,
                approval.clone(),
                (true, false),
                Situation::Waiting,
            ),
            (
                "waiting",
                None,
                approval.clone(),
                (false, false),
                Situation::Undriven,
            ),
        ] {
            let state = state(json!({"status": status, "session_id": session, "ralph": runtime}));
            let seen = Sighting {
                has_driver,
                has_pending_request,
                asks_permission: false,
            };
            assert_eq!(
                Situation::of(&state, seen),
                expected,
                "{status} {runtime} {seen:?}"
            );
        }
    }

    #[test]
    fn each_cause_of_a_pause_is_told_from_the_others() {
        let after = |change: &dyn Fn(&mut Loop)| {
            let mut state = state(json!({"session_id": "s"}));
            state.runtime.origin = Origin::Session;
            change(&mut state);
            Situation::of(&state, Sighting::default())
        };
        let now = Time::default();
        let kill = |state: &mut Loop| ownership::lose_owner(state, "Its runner died", None);
        let stall = |state: &mut Loop| state.pause(WaitReason::Help, "Nothing changes.");
        assert_eq!(after(&|it| it.pause_for_person(now)), Situation::Paused);
        assert_eq!(after(&|it| it.interrupt(now)), Situation::Interrupted);
        assert_eq!(after(&kill), Situation::Interrupted);
        assert_eq!(after(&stall), Situation::Stuck);
        let stall_and_leave = |state: &mut Loop| {
            stall(state);
            kill(state);
        };
        assert_eq!(after(&stall_and_leave), Situation::Stuck);
        let block = |state: &mut Loop| {
            let story = state.runtime.stories.records.entry("A".into()).or_default();
            story.standing = Standing::Blocked;
            stall(state);
        };
        assert_eq!(after(&block), Situation::Blocked);
    }
}
