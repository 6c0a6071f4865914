//! What holds for any loop that has `--review` or `--strict`.

use std::collections::BTreeSet;

use proptest::prelude::{prop, prop_assert, proptest};

use super::world::{Happening, ROUNDS, Reviewer, World, loops, worlds};
use super::{Life, always};
use crate::engine::state::records::Standing;
use crate::engine::{Checked, Loop, Pass, Status, Strategy, Whereabouts};

fn passed(state: &Loop) -> BTreeSet<&String> {
    let records = state.runtime.stories.records.iter();
    let passed = records.filter(|(_, record)| record.standing == Standing::Passed);
    passed.map(|(key, _)| key).collect()
}

#[test]
fn nothing_completes_past_an_unmet_criterion_a_missing_verdict_or_a_shortcut() {
    let seen = always(|before, happening, after| {
        let notes = &before.runtime.review;
        if before.status == Status::Completed || after.status != Status::Completed {
            return None;
        }
        let (Happening::Stop(world) | Happening::Look(world)) = happening else {
            panic!("it had no verdict")
        };
        assert!(!notes.is_strict || !world.has_shortcut);
        notes.reviewer.as_ref()?;
        assert_eq!(world.review, Reviewer::Accepts);
        Some(format!("{:?}", after.strategy()))
    });
    assert_eq!(
        seen,
        ["Checklist", "FileMovement", "Prd", "Promise", "Verify"]
    );
}

#[test]
fn no_story_passes_but_by_the_reviewers_acceptance() {
    let seen = always(|before, happening, after| {
        let is_prd = after.strategy() == Strategy::Prd;
        if before.runtime.review.reviewer.is_none() || !is_prd {
            return None;
        }
        let accepted = after.runtime.stories.accepted.iter();
        let mut new = accepted.filter(|(key, is_accepted)| {
            **is_accepted && before.runtime.stories.accepted.get(*key) != Some(&true)
        });
        let (key, _) = new.next()?;
        let (Happening::Stop(world) | Happening::Look(world)) = happening else {
            panic!("it had no verdict")
        };
        assert_eq!(world.review, Reviewer::Accepts);
        assert!(after.runtime.stories.records[key].opinion.is_accepted());
        Some(key.clone())
    });
    assert_eq!(seen, ["a", "b"]);
}

proptest! {
    #![proptest_config(crate::seeded())]
    /// The agent claims everything in every turn, and the loop has no limit of any kind.
    #[test]
    fn a_review_that_never_accepts_always_comes_to_a_pause(
        mut state in loops(),
        future in prop::collection::vec(worlds(), 2 * ROUNDS as usize + 1),
    ) {
        state.runtime.review.reviewer = Some("claude".into());
        state.runtime.tasks_left = vec!["box".into(); 2];
        (state.max_iterations, state.stall_limit, state.story_attempts) = (Some(0), Some(0), Some(0));
        (state.max_tokens, state.max_time, state.min_iterations) = (None, None, None);
        let mut life = Life::new(state);
        for world in future {
            life.undergo(&Happening::Stop(World {
                message: "<promise>COMPLETE</promise>",
                check: Checked::Passed(Pass::default()),
                tasks: [Whereabouts::Done; 2],
                marks: [true; 2],
                request: None,
                background: None,
                changed: true,
                planning: false,
                git_fails: false,
                has_shortcut: false,
                review: match world.review {
                    Reviewer::Accepts | Reviewer::IsLimited => Reviewer::FindsUnmet,
                    other => other,
                },
                ..world
            }));
        }
        prop_assert!(life.state.status == Status::Paused, "{:#?}", life.state);
        prop_assert!(passed(&life.state).is_empty());
    }
}
