//! When `ralph watch` gives a task another loop, after a loop that left the task undone.

use serde::{Deserialize, Serialize};

use crate::engine::time::after;
use crate::engine::{Loop, Status, Time};

/// How many loops a task gets while its agent fails, and the seconds between them.
const MOST_FAILURES: u32 = 3;
const RETRY_AFTER: u64 = 600;

/// A task whose last loop ended with the work not done. The watcher stores this, so that no task is
/// tried for ever.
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
    /// `None` unless the loop has ended short of its task. `earlier` is the task's last retry.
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

    /// Whether the task is due for another loop. A person asks for that by editing the task's file.
    pub fn is_over(&self, modified: Time, now: Time) -> bool {
        (self.ended < modified && modified <= now) || self.retry_at().is_some_and(|at| at <= now)
    }
}

/// Adds the retries of the watcher's `loops` that have ended short, and drops the retries of tasks
/// that have left the `inbox`. The inbox is in order.
pub fn update<'a>(
    retries: &mut Vec<TaskRetry>,
    loops: impl Iterator<Item = &'a Loop>,
    inbox: &[String],
) {
    for state in loops.filter(|state| state.started_by_watch()) {
        let earlier = retries
            .iter()
            .find(|retry| Some(&retry.task) == state.task_file.as_ref());
        if let Some(new) = TaskRetry::of(state, earlier)
            && earlier.is_none_or(|earlier| earlier.ended < new.ended)
        {
            retries.retain(|retry| retry.task != new.task);
            retries.push(new);
        }
    }
    retries.retain(|retry| inbox.binary_search(&retry.task).is_ok());
}

/// Whether the latest loop failed because the API refuses the account, as it would for any task.
pub fn is_shut_out(retries: &[TaskRetry]) -> bool {
    let latest = retries.iter().max_by_key(|retry| retry.ended);
    latest.is_some_and(|retry| retry.status == Status::Error && retry.failures == 0)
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

    #[test]
    fn a_loop_is_counted_once_and_a_task_that_has_left_is_forgotten() {
        let runtime =
            serde_json::json!({"run": {"watched": true}, "ended": "2026-01-01T00:00:00Z"});
        let failed = crate::engine::fixtures::state(
            serde_json::json!({"status": "error", "task_file": "a.md", "ralph": runtime}),
        );
        let mut retries = Vec::new();
        for (inbox, failures) in [
            (vec!["a.md".to_owned()], vec![1]),
            (vec!["a.md".to_owned()], vec![1]),
            (vec![], vec![]),
        ] {
            update(&mut retries, [&failed].into_iter(), &inbox);
            assert_eq!(
                retries
                    .iter()
                    .map(|retry| retry.failures)
                    .collect::<Vec<_>>(),
                failures
            );
        }
    }
}
