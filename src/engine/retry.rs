//! When `ralph watch` gives a task another loop, after one that ended with the work not done.

use serde::{Deserialize, Serialize};

use crate::engine::time::after;
use crate::engine::{Loop, Status, Time};

/// How many loops a task gets while its agent fails, and the seconds between them.
const MOST_FAILURES: u32 = 3;
const RETRY_AFTER: u64 = 600;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskRetry {
    pub task: String,
    pub loop_id: String,
    pub status: Status,
    pub ended: Time,
    /// The loops in a row in which the agent failed.
    pub failures: u32,
}

impl TaskRetry {
    /// `None` unless the loop has ended short of its task. `earlier` is the task's last setback.
    pub fn of(state: &Loop, earlier: Option<&Self>) -> Option<Self> {
        let ended = state
            .runtime
            .ended
            .filter(|_| state.status != Status::Completed)?;
        // An API that refuses everything is not the task's fault.
        let is_refused = state.status == Status::Error && state.runtime.streaks.api_failures > 0;
        let before = earlier
            .filter(|it| it.status == Status::Error)
            .map_or(0, |it| it.failures);
        Some(Self {
            task: state.task_file.clone()?,
            loop_id: state.id.clone(),
            status: state.status,
            ended,
            failures: if is_refused {
                0
            } else {
                before + u32::from(state.status == Status::Error)
            },
        })
    }

    /// When the task is tried again unasked, if ever.
    pub fn retry_at(&self) -> Option<Time> {
        let wait = if self.failures == 0 { 0 } else { RETRY_AFTER };
        (self.status == Status::Error && self.failures < MOST_FAILURES)
            .then(|| after(self.ended, wait))
    }

    /// Whether a task that was last `modified` then is due. Editing it is a person's way to ask.
    pub fn is_over(&self, modified: Time, now: Time) -> bool {
        (self.ended < modified && modified <= now) || self.retry_at().is_some_and(|at| at <= now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ended(status: Status, earlier: Option<&TaskRetry>) -> TaskRetry {
        let mut state = Loop {
            task_file: Some("a.md".into()),
            ..Loop::default()
        };
        state.end(status, "", after(Time::default(), 10));
        TaskRetry::of(&state, earlier).unwrap()
    }

    #[test]
    fn a_failing_agent_gets_three_loops_ten_minutes_apart() {
        let at = |seconds| after(Time::default(), seconds);
        let first = ended(Status::Error, None);
        assert!(!first.is_over(at(0), at(609)) && first.is_over(at(0), at(610)));
        let third = ended(Status::Error, Some(&ended(Status::Error, Some(&first))));
        assert!(!third.is_over(at(0), at(1_000_000)));
    }

    #[test]
    fn after_a_limit_or_a_cancel_only_an_edit_counts() {
        let at = |seconds| after(Time::default(), seconds);
        for retry in [
            ended(Status::LimitReached, None),
            ended(Status::Cancelled, None),
        ] {
            assert!(!retry.is_over(at(0), at(1_000_000)));
            assert!(retry.is_over(at(11), at(12)));
            assert!(
                !retry.is_over(at(5000), at(12)),
                "a date in the future is no edit"
            );
        }
    }
}
