use std::time::Duration;

use proptest::prelude::*;

use super::*;
use crate::engine::fixtures::ended;
use crate::engine::review::evidence::Inspection;
use crate::engine::review::request::Span;
use crate::engine::stories::Roster;
use crate::engine::tasks::whereabouts::Whereabouts::{
    Done, Missing, PendingApproval, Rejected, Source,
};
use crate::engine::time::after;
use crate::engine::{
    BackgroundTask, Changes, CheckFailure, Checked, Contract, Names, Pass, Phase, RequestStatus,
    Strategy, TaskFacts, Time, TurnReport, Whereabouts, Work,
};
use crate::prd::Story;

const CLAIM: &str = "<promise>COMPLETE</promise>";

fn at(iteration: u32, limit: u32) -> Loop {
    Loop {
        current_iteration: Some(iteration),
        max_iterations: Some(limit),
        ..Loop::default()
    }
}

fn said(message: &str) -> Facts {
    Facts {
        turn: ended(message),
        ..Facts::default()
    }
}

fn idle(message: &str) -> Facts {
    Facts {
        changes: Some(Changes::default()),
        ..said(message)
    }
}

fn checked(result: Option<Checked>) -> Facts {
    Facts {
        contract: Contract {
            verify: vec!["make".into()],
            ..Contract::default()
        },
        checked: result,
        ..idle(CLAIM)
    }
}

fn failed(fault: CheckFailure) -> Checked {
    Checked::Failed {
        command: "make".into(),
        fault,
        output: "boom".into(),
    }
}

fn request(tasks: &[&str], standing: RequestStatus) -> Request {
    let tasks = tasks.iter().map(|task| (*task).to_owned()).collect();
    Request {
        name: "r".into(),
        path: "r".into(),
        tasks,
        status: standing,
        ..Request::default()
    }
}

/// Takes the loop through one verdict, as a step does.
fn step(state: &mut Loop, facts: &Facts) -> Status {
    let verdict = decide_now(state, facts);
    state.apply(facts, &verdict);
    if verdict.action == Action::Continue {
        state.open_turn(facts, verdict.stories(), facts.now, Duration::ZERO);
    }
    state.status
}

fn outcome(state: &Loop, facts: &Facts) -> (Status, String) {
    let mut state = state.clone();
    (step(&mut state, facts), state.reason)
}

fn files(by_name: bool, tasks: &[(&str, Whereabouts)], requests: &[Request]) -> (Status, String) {
    let state = Loop {
        task_file: by_name.then(|| "a".into()),
        ..at(1, 5)
    };
    let tasks = TaskFacts(
        tasks
            .iter()
            .map(|(name, place)| ((*name).to_owned(), *place))
            .collect(),
    );
    let names = Names {
        source: "In".into(),
        target: "Done".into(),
        ..Names::default()
    };
    outcome(
        &state,
        &Facts {
            work: Work::Tasks(Ok(tasks)),
            names,
            requests: requests.to_vec(),
            ..said(CLAIM)
        },
    )
}

#[test]
fn a_promise_on_the_last_turn_completes() {
    assert_eq!(outcome(&at(3, 3), &said(CLAIM)).0, Status::Completed);
    assert_eq!(outcome(&at(3, 3), &said("nearly")).0, Status::LimitReached);
}

#[test]
fn cancel_beats_completion_and_completion_beats_a_pause() {
    let with = |status| Loop { status, ..at(3, 3) };
    assert_eq!(
        outcome(&with(Status::Cancelled), &said(CLAIM)).0,
        Status::Cancelled
    );
    assert_eq!(
        outcome(&with(Status::Paused), &said(CLAIM)).0,
        Status::Completed
    );
    assert_eq!(outcome(&with(Status::Paused), &said("")).0, Status::Paused);
}

#[test]
fn only_an_explicit_zero_means_no_limit() {
    assert_eq!(outcome(&at(9_999, 0), &said("")).0, Status::Running);
    assert_eq!(
        outcome(
            &Loop {
                max_iterations: None,
                ..at(10, 0)
            },
            &said("")
        )
        .0,
        Status::LimitReached
    );
}

#[test]
fn a_given_promise_replaces_the_default_ones() {
    let state = Loop {
        completion_promise: Some("SHIPPED".into()),
        ..at(1, 5)
    };
    let verdict = outcome(&state, &said(CLAIM));
    assert_eq!(
        verdict,
        (
            Status::Running,
            "The agent promised COMPLETE, not SHIPPED.".into()
        )
    );
}

#[test]
fn a_named_task_ends_the_loop_only_from_done_or_rejected() {
    assert_eq!(
        files(true, &[("a", Done)], &[]),
        (Status::Completed, "a is in Done.".into())
    );
    assert_eq!(
        files(true, &[("a", Rejected)], &[]),
        (Status::Cancelled, "a is in Rejected.".into())
    );
    assert_eq!(
        files(true, &[("a", Source)], &[]),
        (Status::Running, "a is still in In.".into())
    );
    assert_eq!(files(true, &[("a", Missing)], &[]).0, Status::Running);
    assert_eq!(
        files(true, &[("a", PendingApproval)], &[]).0,
        Status::Running
    );
}

#[test]
fn among_many_a_vanished_task_is_reported() {
    let reason = "No task is left in In. b left In but did not arrive in Done.";
    assert_eq!(
        files(false, &[("a", Done), ("b", Missing)], &[]),
        (Status::Completed, reason.into())
    );
}

#[test]
fn the_loop_waits_only_when_every_task_left_has_a_request() {
    let (tasks, pending) = ([("a", Source), ("b", Source), ("c", Done)], |tasks| {
        request(tasks, RequestStatus::Pending)
    });
    assert_eq!(
        files(false, &tasks, &[pending(&["a"]), pending(&["c"])]).0,
        Status::Running
    );
    assert_eq!(files(false, &tasks, &[pending(&[])]).0, Status::Running);
    assert_eq!(
        files(false, &tasks, &[pending(&["a"]), pending(&[])]).0,
        Status::Waiting
    );
    assert_eq!(
        files(false, &tasks, &[pending(&["a", "b"])]).0,
        Status::Waiting
    );
    let decided = [
        pending(&["a", "b"]),
        request(&["a"], RequestStatus::Rejected),
    ];
    assert_eq!(
        files(false, &tasks, &decided),
        (Status::Running, "r was rejected.".into())
    );
}

#[test]
fn blocked_pauses_unless_a_request_is_all_that_is_missing() {
    let blocked = said("<blocked>no key</blocked>");
    assert_eq!(
        outcome(&at(5, 5), &blocked),
        (Status::Paused, "The agent is blocked: no key.".into())
    );
    let requests = vec![request(&[], RequestStatus::Pending)];
    assert_eq!(
        outcome(
            &at(1, 5),
            &Facts {
                requests,
                ..blocked
            }
        )
        .0,
        Status::Waiting
    );
    assert_eq!(
        outcome(
            &at(1, 5),
            &said(&format!("<blocked>no key</blocked>\n{CLAIM}"))
        )
        .0,
        Status::Paused
    );
}

#[test]
fn a_check_that_cannot_run_pauses_where_one_that_fails_goes_on() {
    assert_eq!(
        outcome(&at(1, 5), &checked(Some(failed(CheckFailure::TimedOut(5))))).0,
        Status::Running
    );
    assert_eq!(
        outcome(
            &at(1, 5),
            &checked(Some(failed(CheckFailure::CannotRun("x".into()))))
        )
        .0,
        Status::Paused
    );
}

#[test]
fn a_refusal_is_kept_for_the_turn_after_a_limit() {
    let mut state = at(5, 5);
    assert_eq!(
        step(
            &mut state,
            &checked(Some(failed(CheckFailure::Ended("exit 1".into()))))
        ),
        Status::LimitReached
    );
    assert!(state.runtime.feedback.ends_with("```\nboom\n```"));
}

#[test]
fn no_claim_stands_before_the_least_number_of_iterations() {
    let mut state = Loop {
        min_iterations: Some(2),
        ..at(1, 5)
    };
    assert!(matches!(
        decide(&state, &checked(None)),
        Decision::Verdict(_)
    ));
    assert_eq!(
        [(); 2].map(|()| step(&mut state, &said(CLAIM))),
        [Status::Running, Status::Completed]
    );
}

#[test]
fn three_turns_with_no_change_are_a_struggle_and_progress_clears_it() {
    let mut state = at(1, 20);
    let mut struggles = |facts: Facts| (step(&mut state, &facts), state.struggle).1;
    assert_eq!(
        [(); 4].map(|()| struggles(idle(""))),
        [false, false, true, true]
    );
    assert!(!struggles(Facts {
        changes: Some(Changes {
            committed: true,
            files: vec![]
        }),
        ..said("")
    }));
}

#[test]
fn the_same_error_twice_running_is_a_struggle_even_while_files_change() {
    let mut state = at(1, 20);
    let mut struggles = |error: &str| {
        (
            step(
                &mut state,
                &Facts {
                    turn: TurnReport {
                        errors: vec![error.into()],
                        ..ended("")
                    },
                    ..said("")
                },
            ),
            state.struggle,
        )
            .1
    };
    assert_eq!(
        ["a at 10:00", "b", "a at 10:01", "a at 10:02", "c"].map(&mut struggles),
        [false, false, false, true, false]
    );
}

#[test]
fn the_state_keeps_the_latest_errors_and_those_of_other_programs() {
    let mut state = Loop {
        errors: vec!["theirs".into()],
        ..at(1, 0)
    };
    for _ in 0..30 {
        step(&mut state, &said("Error: no such table"));
    }
    assert_eq!(
        (state.errors.len(), &state.errors[0]),
        (11, &"theirs".into())
    );
    assert_eq!(state.errors[10], "Iteration 30: Error: no such table");
}

#[test]
fn a_bare_promise_in_a_struggle_is_challenged_once_and_evidence_stands() {
    let struggling = |iteration| Loop {
        struggle: true,
        ..at(iteration, 5)
    };
    let mut state = struggling(3);
    assert_eq!(
        [(); 2].map(|()| step(&mut state, &idle(CLAIM))),
        [Status::Running, Status::Completed]
    );
    assert_eq!(outcome(&struggling(5), &idle(CLAIM)).0, Status::Completed);
    assert_eq!(
        outcome(
            &struggling(3),
            &checked(Some(Checked::Passed(Pass::default())))
        )
        .0,
        Status::Completed
    );
}

#[test]
fn the_loop_pauses_at_its_stall_limit() {
    let mut state = Loop {
        stall_limit: Some(2),
        ..at(1, 20)
    };
    assert_eq!(
        [(); 2].map(|()| step(&mut state, &idle(""))),
        [Status::Running, Status::Paused]
    );
}

#[test]
fn the_loop_pauses_on_the_stop_that_the_host_would_overrule() {
    let after = |idle_stops| Facts {
        turn: TurnReport {
            idle_stops,
            host_patience: Some(8),
            ..ended("")
        },
        ..said("")
    };
    assert_eq!(outcome(&at(8, 20), &after(8)).0, Status::Running);
    assert_eq!(outcome(&at(9, 20), &after(9)).0, Status::Paused);
}

fn minute(minute: i64) -> Time {
    Time::default() + chrono::TimeDelta::minutes(minute)
}

#[test]
fn waiting_uses_none_of_the_time_budget() {
    let mut state = Loop {
        max_time: Some(600),
        ..at(1, 20)
    };
    state.open_turn(&Facts::default(), None, minute(0), Duration::ZERO);
    let requests = vec![request(&[], RequestStatus::Pending)];
    assert_eq!(
        step(
            &mut state,
            &Facts {
                now: minute(6),
                requests,
                ..said("")
            }
        ),
        Status::Waiting
    );
    assert_eq!(
        step(
            &mut state,
            &Facts {
                now: minute(500),
                ..Facts::default()
            }
        ),
        Status::Running
    );
    assert_eq!(
        step(
            &mut state,
            &Facts {
                now: minute(503),
                ..said("")
            }
        ),
        Status::Running
    );
    assert_eq!(
        step(
            &mut state,
            &Facts {
                now: minute(504),
                ..said("")
            }
        ),
        Status::LimitReached
    );
}

#[test]
fn a_background_task_is_waited_for_once_and_not_for_ever() {
    let running = |ids: &[&str], now| {
        let background = ids
            .iter()
            .map(|&id| BackgroundTask {
                id: id.into(),
                label: id.into(),
                due: None,
            })
            .collect();
        Facts {
            turn: TurnReport {
                background,
                ..ended("")
            },
            now: minute(now),
            ..said("")
        }
    };
    let look = |now| Facts {
        now: minute(now),
        ..Facts::default()
    };
    let mut state = at(1, 20);
    assert_eq!(
        step(&mut state, &running(&["server", "tests"], 0)),
        Status::Waiting
    );
    assert_eq!(step(&mut state, &running(&["server"], 5)), Status::Waiting);
    assert_eq!(step(&mut state, &look(9)), Status::Waiting);
    assert_eq!(step(&mut state, &look(10)), Status::Running);
    assert_eq!(step(&mut state, &running(&["server"], 11)), Status::Running);
    assert_eq!(
        step(&mut state, &running(&["server", "build"], 12)),
        Status::Waiting
    );
    assert_eq!(step(&mut state, &running(&["server"], 13)), Status::Running);
}

#[test]
fn in_plan_mode_no_check_runs_and_a_claim_pauses() {
    let planning = Facts {
        planning: true,
        ..checked(None)
    };
    assert!(matches!(decide(&at(1, 5), &planning), Decision::Verdict(_)));
    let (status, reason) = outcome(&at(1, 5), &planning);
    assert_eq!(
        (status, reason.starts_with("Plan ready.")),
        (Status::Paused, true)
    );
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn a_limit_of_n_gives_exactly_n_turns_however_often_it_waits(
        limit in 1..40_u32,
        message in "[a-z <>/]{0,30}",
        looks in prop::collection::vec(0..4_usize, 40),
    ) {
        let (mut state, mut turns) = (at(0, limit), 0);
        let pending = vec![request(&[], RequestStatus::Pending)];
        while !state.status.is_finished() {
            let looks = looks[turns];
            turns += 1;
            let requests = if looks > 0 { pending.clone() } else { Vec::new() };
            if step(&mut state, &Facts { requests, ..said(&message) }) == Status::Waiting {
                for _ in 0..looks {
                    step(&mut state, &Facts { requests: pending.clone(), ..said("chat") });
                }
                step(&mut state, &Facts::default());
            }
        }
        prop_assert_eq!((turns, state.status), (limit as usize, Status::LimitReached));
    }

    #[test]
    fn nothing_completes_without_its_checks_passing(
        strategy in prop::sample::select(vec![Strategy::Promise, Strategy::FileMovement, Strategy::Verify]),
        status in prop::sample::select(vec![Status::Running, Status::Waiting, Status::Paused]),
        turn in prop::sample::select(vec![Phase::Open, Phase::Closed, Phase::CutShort]),
        result in prop::sample::select(vec![
            None,
            Some(Checked::Abandoned),
            Some(Checked::Tampered(vec!["t".into()])),
            Some(failed(CheckFailure::TimedOut(1))),
            Some(failed(CheckFailure::CannotRun(String::new()))),
        ]),
        iteration in 1..4_u32,
    ) {
        let mut state = Loop { completion_strategy: Some(strategy), status, ..at(iteration, 3) };
        state.runtime.turn = turn;
        let tasks = (strategy == Strategy::FileMovement).then(|| Ok(TaskFacts::default()));
        prop_assert_ne!(outcome(&state, &Facts { work: tasks.map_or(Work::Unlisted, Work::Tasks), ..checked(result) }).0, Status::Completed);
    }
}

#[test]
fn a_wake_up_within_the_bound_is_waited_for_each_time_and_any_other_once() {
    let now = Time::default();
    let at = |seconds| after(now, seconds);
    let until = |due: Option<u64>, has_waited: bool| {
        let mut state = Loop::default();
        state.runtime.waited_for = Vec::from_iter(has_waited.then(|| "cron".to_owned()));
        let background = vec![BackgroundTask {
            id: "cron".into(),
            label: String::new(),
            due: due.map(at),
        }];
        match decide_now(
            &state,
            &Facts {
                now,
                turn: TurnReport {
                    background,
                    ..ended("")
                },
                ..Facts::default()
            },
        )
        .action
        {
            Action::Wait(WaitReason::Background { until, .. }) => Some(until),
            _ => None,
        }
    };
    assert_eq!(
        [until(Some(60), false), until(Some(60), true)],
        [Some(at(90)); 2]
    );
    for due in [None, Some(3600)] {
        assert_eq!([until(due, false), until(due, true)], [Some(at(600)), None]);
    }
}

#[test]
fn time_in_which_the_agent_was_suspended_spends_no_budget() {
    let began = Time::default();
    let mut state = Loop {
        max_time: Some(60),
        ..Loop::default()
    };
    state.open_turn(&Facts::default(), None, began, Duration::ZERO);
    let facts = Facts {
        now: after(began, 100),
        turn: ended(""),
        ..Facts::default()
    };
    assert_eq!(
        decide_now(&state, &facts).action,
        Action::End(Status::LimitReached)
    );
    state.note_suspension(std::time::Duration::from_secs(90));
    let verdict = decide_now(&state, &facts);
    state.apply(&facts, &verdict);
    assert_eq!(
        (verdict.action, state.worked(facts.now)),
        (Action::Continue, 10)
    );
}

#[test]
fn slow_evidence_is_asked_for_one_piece_at_a_time_and_only_once() {
    let story = |passes| Story {
        id: "A".into(),
        passes,
        verify: vec!["test a".into()],
        ..Story::default()
    };
    let mut facts = checked(None);
    facts.contract.stories = vec![story(false).into()];
    facts.contract.files.insert("tests/a".into(), String::new());
    let state = at(1, 5);
    facts.work = Work::Stories(Ok(Roster::new(
        &state.runtime.stories,
        &facts.contract.stories,
        &[story(true).into()],
    )));
    let mut asked = Vec::new();
    let verdict = loop {
        let need = match decide(&state, &facts) {
            Decision::Verdict(verdict) => break verdict,
            Decision::Needs(need) => need,
        };
        let passed = Checked::Passed(Pass::default());
        match &need {
            Need::WhenGood { .. } | Need::Keep(_) | Need::Park(_) => panic!("there is no git"),
            Need::Review(_) => panic!("there is no reviewer"),
            Need::Inspect(span) => {
                facts
                    .inspections
                    .insert(span.clone(), Inspection::default());
            }
            Need::ProtectedFiles => facts.tampered = Some(Vec::new()),
            Need::StoryChecks(commands) => facts
                .story_checks
                .extend(commands.iter().map(|it| (it.clone(), passed.clone()))),
            Need::Checks => facts.checked = Some(passed),
        }
        asked.push(need);
    };
    assert_eq!(
        asked,
        [
            Need::ProtectedFiles,
            Need::StoryChecks(vec!["test a".into()]),
            Need::StoryChecks(vec!["make".into()]),
            Need::Inspect(Span::default()),
            Need::Checks,
            Need::Inspect(Span {
                is_whole: true,
                ..Span::default()
            })
        ]
    );
    assert_eq!(verdict.action, Action::End(Status::Completed));
}
