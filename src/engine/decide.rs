//! The verdict on a turn.

use super::completion::{self, Completion};
use super::{Facts, Loop, Status};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Prompt another turn. The user reads `reason`; the agent also reads `advice`.
    Continue {
        reason: String,
        advice: String,
    },
    /// Let the turn end, and keep the loop.
    Wait {
        status: Status,
        reason: String,
    },
    End {
        status: Status,
        reason: String,
    },
}

impl Verdict {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Continue { .. } => "continue",
            Self::Wait { .. } => "wait",
            Self::End { .. } => "end",
        }
    }
}

/// In order: already ended, complete, paused, at a limit, waiting, continue.
pub fn decide(state: &Loop, facts: &Facts) -> Verdict {
    if state.status.is_finished() {
        return Verdict::End { status: state.status, reason: state.reason.clone() };
    }
    let (reason, advice) = match completion::judge(state, facts) {
        Completion::Done(reason) => return Verdict::End { status: Status::Completed, reason },
        Completion::Rejected(reason) => return Verdict::End { status: Status::Cancelled, reason },
        Completion::Unknowable(reason) => return Verdict::End { status: Status::Error, reason },
        Completion::Open { reason, advice } => (reason, advice),
    };
    if state.status == Status::Paused {
        return Verdict::Wait { status: Status::Paused, reason: state.reason.clone() };
    }
    if state.is_on_last_iteration() {
        return Verdict::End { status: Status::LimitReached, reason };
    }
    if facts.host_patience.is_some_and(|patience| facts.idle_stops > patience) {
        let turns = facts.idle_stops;
        let reason = format!("Stalled: the agent stopped {turns} times in a row with no tool call between.");
        return Verdict::Wait { status: Status::Paused, reason };
    }
    Verdict::Continue { reason, advice }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::engine::Whereabouts::{self, Done, Missing, PendingApproval, Rejected, Source};
    use crate::engine::{Names, TaskFacts, Time};

    fn at(iteration: u32, limit: u32) -> Loop {
        Loop { current_iteration: Some(iteration), max_iterations: Some(limit), ..Loop::default() }
    }

    fn said(message: &str) -> Facts {
        Facts { message: message.into(), ..Facts::default() }
    }

    fn outcome(state: &Loop, facts: &Facts) -> (Status, String) {
        match decide(state, facts) {
            Verdict::Continue { reason, .. } => (Status::Running, reason),
            Verdict::Wait { status, reason } | Verdict::End { status, reason } => (status, reason),
        }
    }

    fn files(by_name: bool, tasks: &[(&str, Whereabouts)]) -> (Status, String) {
        let state = Loop { task_file: by_name.then(|| "a".into()), ..at(1, 5) };
        let tasks = TaskFacts(tasks.iter().map(|(name, place)| ((*name).to_owned(), *place)).collect());
        let names = Names { source: "In".into(), target: "Done".into(), ..Names::default() };
        outcome(&state, &Facts { tasks: Some(Ok(tasks)), names, ..said("<promise>COMPLETE</promise>") })
    }

    #[test]
    fn a_promise_on_the_last_turn_completes() {
        assert_eq!(outcome(&at(3, 3), &said("<promise>COMPLETE</promise>")).0, Status::Completed);
        assert_eq!(outcome(&at(3, 3), &said("nearly")).0, Status::LimitReached);
    }

    #[test]
    fn cancel_beats_completion_and_completion_beats_a_pause() {
        let claim = said("<promise>TASK_COMPLETE</promise>");
        let with = |status| Loop { status, ..at(3, 3) };
        assert_eq!(outcome(&with(Status::Cancelled), &claim).0, Status::Cancelled);
        assert_eq!(outcome(&with(Status::Paused), &claim).0, Status::Completed);
        assert_eq!(outcome(&with(Status::Paused), &said("")).0, Status::Paused);
    }

    #[test]
    fn only_an_explicit_zero_means_no_limit() {
        assert_eq!(outcome(&at(9_999, 0), &said("")).0, Status::Running);
        assert_eq!(outcome(&Loop { max_iterations: None, ..at(10, 0) }, &said("")).0, Status::LimitReached);
    }

    #[test]
    fn a_given_promise_replaces_the_default_ones() {
        let state = Loop { completion_promise: Some("SHIPPED".into()), ..at(1, 5) };
        let verdict = outcome(&state, &said("<promise>COMPLETE</promise>"));
        assert_eq!(verdict, (Status::Running, "The agent promised COMPLETE, not SHIPPED.".into()));
    }

    #[test]
    fn a_named_task_ends_the_loop_only_from_done_or_rejected() {
        assert_eq!(files(true, &[("a", Done)]), (Status::Completed, "a is in Done.".into()));
        assert_eq!(files(true, &[("a", Rejected)]), (Status::Cancelled, "a is in Rejected.".into()));
        assert_eq!(files(true, &[("a", Source)]), (Status::Running, "a is still in In.".into()));
        assert_eq!(files(true, &[("a", Missing)]).0, Status::Running);
        assert_eq!(files(true, &[("a", PendingApproval)]).0, Status::Running);
    }

    #[test]
    fn among_many_a_vanished_task_is_reported() {
        let reason = "No task is left in In. b left In but did not arrive in Done.";
        assert_eq!(files(false, &[("a", Done), ("b", Missing)]), (Status::Completed, reason.into()));
    }

    #[test]
    fn the_loop_pauses_on_the_stop_that_the_host_would_overrule() {
        let after = |idle_stops| Facts { idle_stops, host_patience: Some(8), ..Facts::default() };
        assert_eq!(outcome(&at(8, 20), &after(8)).0, Status::Running);
        assert_eq!(outcome(&at(9, 20), &after(9)).0, Status::Paused);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_limit_of_n_gives_exactly_n_turns(limit in 1..40_u32, message in "[a-z <>/]{0,30}") {
            let (mut state, facts, mut turns) = (at(0, limit), said(&message), 0);
            while !state.status.is_finished() {
                turns += 1;
                let verdict = decide(&state, &facts);
                state.close_turn(&facts, &verdict, Time::default());
            }
            prop_assert_eq!((turns, state.status), (limit, Status::LimitReached));
        }
    }
}
