//! What holds for any loop, whatever happens to it and in whatever order.

mod review;
mod world;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::Duration;

use proptest::prelude::{prop, prop_assert, proptest};
use proptest::test_runner::TestRunner;

use self::world::{COMMITS, Happening, Reviewer, World, happenings, loops, worlds};
use crate::engine::opening::{Due, TreeBefore};
use crate::engine::state::records::Standing;
use crate::engine::{
    Action, ApiError, Checked, Facts, Loop, Owner, Phase, Status, Strategy, Time, Usage,
    WaitReason, decide_api_error, decide_now, opening, ownership, resume, stories,
};

/// Takes a loop through the engine in the order in which `control` does.
struct Life {
    state: Loop,
    now: Time,
}

fn owner() -> Owner {
    Owner {
        id: "session".into(),
        ..Owner::default()
    }
}

impl Life {
    fn new(mut state: Loop) -> Self {
        ownership::move_into(&mut state, &owner());
        state.runtime.turn_began = state.runtime.began;
        Self {
            state,
            now: Time::default(),
        }
    }

    fn undergo(&mut self, happening: &Happening) {
        let (state, now) = (&mut self.state, self.now);
        match happening {
            Happening::Stop(world) => self.step(world, true),
            Happening::Look(world)
                if state.status == Status::Waiting || state.runtime.turn != Phase::Open =>
            {
                self.step(world, false);
            }
            Happening::ApiError(kind) => {
                let error = ApiError::reported(kind, "", None);
                state.fail(&decide_api_error(state, &error, now), Usage::default(), now);
            }
            Happening::Escape if state.status.is_going() => state.interrupt(now),
            Happening::SessionEnds => ownership::lose_owner(state, "Its session ended", Some(now)),
            Happening::Pause if state.status.is_going() => state.pause_for_person(now),
            Happening::Resume(session) => {
                let owner = session.as_ref().map(|_| owner());
                if resume::obstacle(state, owner.as_ref(), false).is_some()
                    || resume::exhausted(state, now).is_some()
                {
                    return;
                }
                resume::resume(state, owner.as_ref(), None, now);
                if let Some(world) = session {
                    let facts = world.facts(state, now, false);
                    let stories = stories::list_at_rest(state, &facts);
                    state.open_turn(&facts, stories.as_ref(), now, Duration::ZERO);
                }
            }
            Happening::Cancel if !state.status.is_finished() => state.cancel("Cancelled.", now),
            _ => {}
        }
    }

    fn step(&mut self, world: &World, stopped: bool) {
        self.now += chrono::TimeDelta::seconds(world.seconds_later.into());
        let state = &mut self.state;
        if state.status.is_finished() || state.is_at_rest() {
            return;
        }
        let mut facts = world.facts(state, self.now, stopped);
        let verdict = world.verdict(state, &mut facts);
        state.apply(&facts, &verdict);
        if verdict.action == Action::Continue {
            state.open_turn(&facts, verdict.stories(), self.now, Duration::ZERO);
            if let Some(stories) = verdict.stories() {
                let due = Due::of(state, &facts, stories);
                let tree = TreeBefore {
                    checkpoint: Some("c".into()),
                    ..TreeBefore::default()
                };
                opening::note(state, &facts, &due, &tree, self.now);
            }
        }
    }
}

/// Calls `rule` on every change of many random loops. The rule asserts, and names the kind of case
/// that it judged. Returns those names, so that a test can show which cases it reached.
fn always(rule: impl Fn(&Loop, &Happening, &Loop) -> Option<String>) -> Vec<String> {
    let seen = RefCell::new(BTreeSet::new());
    let outcome =
        TestRunner::new(crate::seeded()).run(&(loops(), happenings()), |(state, happenings)| {
            let mut life = Life::new(state);
            for happening in &happenings {
                let before = life.state.clone();
                life.undergo(happening);
                seen.borrow_mut()
                    .extend(rule(&before, happening, &life.state));
            }
            Ok(())
        });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    seen.take().into_iter().collect()
}

fn recorded(state: &Loop) -> u32 {
    state
        .runtime
        .last_record
        .as_ref()
        .map_or(0, |record| record.iteration)
}

#[test]
fn iterations_count_up_by_one_to_the_limit_and_each_gets_one_record() {
    let seen = always(|before, _, after| {
        assert!((before.iteration()..=before.iteration() + 1).contains(&after.iteration()));
        assert!(Some(after.iteration()) <= after.limit());
        assert_eq!(recorded(after), after.turns_ended());
        assert!(
            after.runtime.last_record == before.runtime.last_record
                || recorded(after) == recorded(before) + 1
        );
        Some(after.status.label().into())
    });
    assert_eq!(
        seen,
        [
            "cancelled",
            "completed",
            "failed",
            "limit reached",
            "paused",
            "running",
            "waiting"
        ]
    );
}

#[test]
fn nothing_completes_past_a_check_that_did_not_pass_or_before_its_minimum() {
    let seen = always(|before, happening, after| {
        if before.status == Status::Completed || after.status != Status::Completed {
            return None;
        }
        let (Happening::Stop(world) | Happening::Look(world)) = happening else {
            panic!("it had no verdict")
        };
        let has_check = !after.verify.is_empty() || after.strategy() == Strategy::Prd;
        assert!(!has_check || matches!(world.check, Checked::Passed(_)));
        assert!(!world.planning && Some(after.turns_used()) >= after.min_iterations);
        has_check.then(|| format!("{:?}", after.strategy()))
    });
    assert_eq!(
        seen,
        ["Checklist", "FileMovement", "Prd", "Promise", "Verify"]
    );
}

#[test]
fn a_loop_that_commits_accepts_no_story_and_completes_no_work_without_its_commit() {
    let seen = always(|before, happening, after| {
        let (Happening::Stop(world) | Happening::Look(world)) = happening else {
            return None;
        };
        if !after.prompt.contains(COMMITS) || !world.git_fails {
            return None;
        }
        let passed = |state: &Loop| -> BTreeSet<String> {
            let accepted = state
                .runtime
                .stories
                .accepted
                .iter()
                .filter(|(_, is_accepted)| **is_accepted);
            accepted.map(|(key, _)| key.clone()).collect()
        };
        assert!(passed(after).is_subset(&passed(before)));
        assert!(after.status != Status::Completed || before.status == Status::Completed);
        let records = after.runtime.stories.records.values();
        let is_parked = records
            .into_iter()
            .any(|it| matches!(it.standing, Standing::Blocked | Standing::SetAside));
        (after.runtime.streaks.failed_commits > 0 || is_parked)
            .then(|| after.strategy() == Strategy::Prd)
            .map(|is_prd| is_prd.to_string())
    });
    assert_eq!(seen, ["false", "true"]);
}

#[test]
fn waiting_uses_no_iteration_time_or_tokens() {
    let seen = always(|before, _, after| {
        let awaited = before.runtime.awaited.as_ref()?;
        let goes_on = after.status == Status::Running && after.runtime.turn == Phase::Open;
        // Only a prompt uses an iteration, and a retry keeps the number of the turn that failed.
        let next = u32::from(goes_on && before.runtime.turn != Phase::CutShort);
        assert!(after.iteration() <= before.iteration() + next);
        if before.runtime.turn != Phase::Open {
            let spent = |state: &Loop| {
                (
                    recorded(state),
                    state.runtime.worked_ms,
                    state.runtime.tokens,
                )
            };
            assert_eq!(spent(after), spent(before));
        } else if matches!(after.runtime.awaited, Some(WaitReason::Background { .. })) {
            assert_eq!(recorded(after), recorded(before));
        }
        Some(awaited.name().into())
    });
    assert_eq!(seen, ["api", "approval", "background", "help", "resume"]);
}

#[test]
fn nothing_revives_a_loop_that_was_cancelled_or_completed() {
    let seen = always(|before, happening, after| {
        if matches!(happening, Happening::Cancel) && !before.status.is_finished() {
            assert_eq!(after.status, Status::Cancelled);
        }
        (!before.status.can_resume()).then(|| {
            assert_eq!(
                (after.status, after.iteration()),
                (before.status, before.iteration())
            );
            assert_eq!(
                decide_now(after, &Facts::default()).action,
                Action::End(before.status)
            );
            before.status.label().into()
        })
    });
    assert_eq!(seen, ["cancelled", "completed"]);
}

#[test]
fn a_state_reads_back_as_it_was_saved() {
    always(|_, _, after| {
        let mut read: Loop = serde_json::from_str(&serde_json::to_string(after).unwrap()).unwrap();
        read.settle();
        assert_eq!(read, *after);
        None
    });
}

proptest! {
    #![proptest_config(crate::seeded())]
    /// Whatever went before, and whatever the agent does from now on, so long as each wait comes to
    /// its end.
    #[test]
    fn a_loop_with_a_limit_always_ends(
        state in loops(),
        past in happenings(),
        future in prop::collection::vec(worlds(), 13),
    ) {
        let mut life = Life::new(state);
        for happening in &past {
            life.undergo(happening);
        }
        let limit = life.state.limit().unwrap();
        // One round for each turn, and one to leave the wait that it may be in.
        for world in future.into_iter().take((limit - life.state.turns_ended()) as usize + 1) {
            let later = World { seconds_later: 700, request: None, background: None, review: Reviewer::Blocks, ..world.clone() };
            life.undergo(&Happening::Stop(world));
            if life.state.status == Status::Waiting {
                life.undergo(&Happening::Look(later.clone()));
            }
            if life.state.status == Status::Paused {
                life.undergo(&Happening::Resume(Some(later)));
            }
        }
        // A pause comes before the limit, and only a higher limit resumes it.
        if life.state.status == Status::Paused {
            prop_assert!(resume::exhausted(&life.state, life.now).is_some());
        } else {
            prop_assert!(life.state.status.is_finished(), "{:#?}", life.state);
        }
    }
}
