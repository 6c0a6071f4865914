use std::sync::Arc;

use super::*;
use crate::engine::review::evidence::Inspection;
use crate::engine::state::branch::Piece;
use crate::engine::state::records::{Grade, Standing};
use crate::engine::{
    Action, CheckFailure, Checked, Commits, Decision, Kept, Parked, Pass, Strategy, TurnReport,
    WhenGood, decide,
};
use crate::prd::Story;

/// A loop with `--commit` on the stories A, B and C, whose checks are `a`, `b` and `c`. The loop's
/// own check is `suite`, and the turn is for B.
fn night(is_suite_green: bool) -> Loop {
    let mut state = Loop {
        completion_strategy: Some(Strategy::Prd),
        ..Loop::default()
    };
    let notes = &mut state.runtime.stories;
    notes.current = Some(("B".into(), "B".into()));
    notes.accepted.insert("A".into(), true);
    notes.has_been_green.insert("suite".into(), is_suite_green);
    let first = notes.records.entry("A".into()).or_default();
    (first.grade, first.checkpoint) = (Some(Grade::Proven), Some("after-a".into()));
    notes
        .records
        .entry("B".into())
        .or_default()
        .was_green_before = Some(false);
    state.runtime.branch.piece = Some(Piece {
        key: "B".into(),
        checkpoint: Some("before-b".into()),
        head: None,
    });
    state
}

/// Ends a turn that leaves these marks. The `failing` commands fail, and `broken` is one that also
/// fails on the good files. Returns what the engine asked for, the action, and each story's
/// standing.
fn turn(
    state: &Loop,
    marks: &str,
    message: &str,
    failing: &[&str],
    broken: &str,
) -> (String, Action, Vec<Standing>) {
    let story = |id: &str| Story {
        id: id.into(),
        verify: vec![id.to_lowercase()],
        ..Story::default()
    };
    let contract = ["A", "B", "C"].map(|id| Arc::new(story(id)));
    let file = ["A", "B", "C"].map(|id| {
        Story {
            passes: marks.contains(id),
            ..story(id)
        }
        .into()
    });
    let mut facts = Facts {
        turn: TurnReport {
            has_ended: true,
            message: message.into(),
            ..TurnReport::default()
        },
        work: Work::Stories(Ok(Roster::new(&state.runtime.stories, &contract, &file))),
        is_in_git: true,
        ..Facts::default()
    };
    facts.contract.stories = contract.into();
    facts.contract.verify = vec!["suite".into()];
    facts.contract.commits = Some(Commits::default());
    let result = |command: &String| {
        if !failing.contains(&command.as_str()) {
            return Checked::Passed(Pass::default());
        }
        Checked::Failed {
            command: command.clone(),
            fault: CheckFailure::Ended("exit 1".into()),
            output: String::new(),
        }
    };
    let mut asked = Vec::new();
    loop {
        match decide(state, &facts) {
            Decision::Verdict(verdict) => {
                let stories = verdict.stories().unwrap();
                return (
                    asked.join(", "),
                    verdict.action.clone(),
                    stories
                        .entries
                        .iter()
                        .map(|it| stories.standing(it))
                        .collect(),
                );
            }
            Decision::Needs(Need::StoryChecks(commands)) => {
                asked.push(commands.join(" "));
                facts
                    .results_mut()
                    .extend(commands.iter().map(|it| (it.clone(), result(it))));
            }
            Decision::Needs(Need::WhenGood {
                command,
                checkpoint,
            }) => {
                asked.push(format!("{command} {checkpoint}"));
                facts.when_good.insert(
                    command.clone(),
                    WhenGood {
                        fails_too: command == broken,
                        ..WhenGood::default()
                    },
                );
            }
            Decision::Needs(Need::Inspect(span)) => {
                facts.inspections.insert(span, Inspection::default());
            }
            Decision::Needs(Need::Review(_)) => panic!("there is no reviewer"),
            Decision::Needs(Need::Keep(pieces)) => {
                asked.extend(
                    pieces
                        .iter()
                        .map(|piece| format!("commit {}", piece.keys.concat())),
                );
                facts.kept = Some(Kept {
                    commits: vec![None; pieces.len()],
                    ..Kept::default()
                });
            }
            Decision::Needs(Need::Park(key)) => {
                asked.push(format!("park {key}"));
                facts.checks_after_restore = Some(std::collections::BTreeMap::new());
                facts.parked = Some(Parked::default());
            }
            Decision::Needs(Need::Checks) => facts.checked = Some(result(&"suite".into())),
            Decision::Needs(Need::ProtectedFiles) => panic!("nothing is protected"),
        }
    }
}

const PAUSE: Action = Action::Wait(WaitReason::Help);
const BLOCKED: &str = "<blocked>Which key?</blocked>";

#[test]
fn the_gate_holds_a_story_to_its_own_check_and_to_the_checks_that_have_been_green() {
    use Standing::{Open, Passed};
    for (is_suite_green, failing, broken, asked, action, standing) in [
        (true, "", "", "b, suite, commit B", Action::Continue, Passed),
        (true, "b", "", "b", Action::Continue, Open),
        (
            true,
            "suite",
            "",
            "b, suite, suite before-b",
            Action::Continue,
            Open,
        ),
        (
            true,
            "suite",
            "suite",
            "b, suite, suite before-b",
            PAUSE,
            Open,
        ),
        (
            false,
            "suite",
            "",
            "b, suite, commit B",
            Action::Continue,
            Passed,
        ),
    ] {
        let found = turn(&night(is_suite_green), "AB", "", &[failing], broken);
        assert_eq!(found, (asked.into(), action, vec![Passed, standing, Open]));
    }
}

#[test]
fn no_story_is_committed_over_another_storys_failed_work() {
    for (marks, message, failing) in [("ABC", "", "b"), ("AC", BLOCKED, "")] {
        let (asked, _, standings) = turn(&night(true), marks, message, &[failing], "");
        assert!(!asked.contains("commit"), "{asked}");
        assert_eq!(standings[2], Standing::Open);
    }
}

#[test]
fn a_blocked_story_is_parked_and_the_third_in_a_row_pauses_the_loop() {
    let standings = vec![Standing::Passed, Standing::Blocked, Standing::Open];
    let mut state = night(true);
    assert_eq!(
        turn(&state, "A", BLOCKED, &[], ""),
        ("park B, suite".into(), Action::Continue, standings.clone())
    );
    state.runtime.stories.blocked_in_a_row = 2;
    assert_eq!(
        turn(&state, "A", BLOCKED, &[], ""),
        ("park B, suite, a".into(), PAUSE, standings)
    );
}

#[test]
fn before_a_loop_stops_short_the_passed_stories_are_checked_on_the_restored_files() {
    use Standing::{Open, Passed, SetAside};
    let state = Loop {
        max_iterations: Some(1),
        story_attempts: Some(2),
        ..night(true)
    };
    let limit = Action::End(crate::engine::Status::LimitReached);
    assert_eq!(
        turn(&state, "A", "", &["a"], ""),
        ("a, a after-a".into(), limit.clone(), vec![Open; 3])
    );
    assert_eq!(
        turn(&state, "A", "", &["a"], "a"),
        ("a, a after-a".into(), PAUSE, vec![Passed, Open, Open])
    );
    let state = Loop {
        story_attempts: Some(1),
        ..state
    };
    assert_eq!(
        turn(&state, "AB", "", &["b"], ""),
        (
            "b, park B, suite, a".into(),
            limit,
            vec![Passed, SetAside, Open]
        )
    );
}
