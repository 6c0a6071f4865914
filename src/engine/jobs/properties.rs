//! What holds for any PRD under `--jobs`, in whatever order turns end and stories land.

use std::collections::BTreeMap;
use std::time::Duration;

use proptest::prelude::{Strategy, any, prop, proptest};
use serde_json::json;

use crate::engine::jobs::outcome::ShiftEnd;
use crate::engine::jobs::turns::Permit;
use crate::engine::jobs::{outcome, schedule, turns};
use crate::engine::landing::Setback;
use crate::engine::state::jobs::{Jobs, PassedWork};
use crate::engine::stories::{Entry, StoryProgress, StoryStatus, steering};
use crate::engine::time::after;
use crate::engine::{Event, Loop, Phase, Status, Time, WaitReason, fixtures, resume};
use crate::prd::Story;

const ATTEMPTS: u32 = 3;

#[derive(Clone, Debug)]
struct Planned {
    story: Story,
    /// The one file that it changes. Stories with the same file conflict.
    file: String,
    /// How many of its turns fail before one passes.
    failures: u32,
}

fn prds() -> impl Strategy<Value = Vec<Planned>> {
    let failures = prop::sample::select(vec![0, 0, 0, 1, 2, u32::MAX]);
    let story = (any::<[u16; 2]>(), 0..3u8, 0..8u8, 0..3u8, failures);
    prop::collection::vec(story, 1..12).prop_map(|stories| {
        let planned = |(at, (bits, priority, names, file, failures)): (
            usize,
            ([u16; 2], u8, u8, u8, u32),
        )| {
            let needed = (0..at).filter(|other| (bits[0] & bits[1]) >> other & 1 == 1);
            let names = [(1, "lock"), (2, "database")]
                .map(|(bit, name)| (names < 4 && names & bit > 0, name));
            let story = Story {
                id: at.to_string(),
                priority: Some(priority.into()),
                depends_on: needed.map(|other| other.to_string()).collect(),
                exclusive: names
                    .iter()
                    .filter(|it| it.0)
                    .map(|it| it.1.into())
                    .collect(),
                ..Story::default()
            };
            Planned {
                story,
                file: file.to_string(),
                failures,
            }
        };
        stories.into_iter().enumerate().map(planned).collect()
    })
}

/// Takes a loop through the engine in the order in which the runner's threads may.
struct Run {
    prd: Vec<Planned>,
    state: Loop,
    now: Time,
    /// The stories on the branch.
    branch: Vec<String>,
    /// For each shift, how many stories the branch had when the shift began.
    bases: BTreeMap<u32, usize>,
    /// The same for each story's passed work.
    built_on: BTreeMap<String, usize>,
    landing: Option<String>,
    failed: BTreeMap<String, u32>,
    counted: Vec<u32>,
    /// A story's key for each time that the story was sent back.
    sent_back: Vec<String>,
}

impl Run {
    fn new(prd: Vec<Planned>, workers: u32, limit: u32) -> Self {
        let mut state = fixtures::state(json!({"max_iterations": limit}));
        state.runtime.jobs = Some(Box::new(Jobs {
            workers,
            ..Jobs::default()
        }));
        Self {
            prd,
            state,
            now: Time::default(),
            branch: Vec::new(),
            bases: BTreeMap::new(),
            built_on: BTreeMap::new(),
            landing: None,
            failed: BTreeMap::new(),
            counted: Vec::new(),
            sent_back: Vec::new(),
        }
    }

    fn jobs(&self) -> &Jobs {
        self.state.runtime.jobs.as_ref().unwrap()
    }

    fn planned(&self, key: &str) -> &Planned {
        &self.prd[key.parse::<usize>().unwrap()]
    }

    fn stories(&self) -> StoryProgress {
        let entry = |it: &Planned| {
            let has_landed = self.branch.contains(&it.story.id);
            let status = [StoryStatus::Open, StoryStatus::Passed][usize::from(has_landed)].clone();
            Entry::new(it.story.clone(), status)
        };
        StoryProgress {
            entries: self.prd.iter().map(entry).collect(),
            notes: self.state.runtime.stories.clone(),
            limit: ATTEMPTS,
            ..StoryProgress::default()
        }
    }

    fn plan(&mut self) {
        let stories = self.stories();
        schedule::start_stories(&mut self.state, &stories, self.landing.as_deref(), self.now);
        let numbers: Vec<u32> = self.jobs().shifts().map(|(_, it)| it.number).collect();
        for number in numbers {
            self.bases.entry(number).or_insert(self.branch.len());
        }
        if self.landing.is_none() {
            let next = schedule::next_landing(&self.state, &stories, self.now);
            self.landing = next.map(|job| job.key.clone());
        }
        turns::sum_up(&mut self.state, self.now, Duration::ZERO);
        self.assert_sound(&stories);
    }

    fn assert_sound(&self, stories: &StoryProgress) {
        let jobs = self.jobs();
        let mut workers: Vec<u32> = jobs.shifts().map(|(_, shift)| shift.worker).collect();
        let is_full =
            workers.len() == jobs.workers as usize || schedule::is_backed_up(&self.state, self.now);
        let mut names: Vec<&String> = Vec::new();
        for job in &jobs.under_way {
            let story = &self.planned(&job.key).story;
            assert!(story.depends_on.iter().all(|it| self.branch.contains(it)));
            assert!(!self.branch.contains(&job.key));
            assert!(story.exclusive.iter().all(|name| !names.contains(&name)));
            names.extend(&story.exclusive);
        }
        assert!(workers.iter().all(|it| (1..=jobs.workers).contains(it)));
        workers.sort_unstable();
        assert!(workers.windows(2).all(|pair| pair[0] != pair[1]));
        assert!(self.state.limit().is_none_or(|limit| jobs.turns <= limit));
        // No worker is idle while a story could start.
        if !is_full && self.state.status.is_going() && turns::has_turns_left(&self.state, self.now)
        {
            assert_eq!(schedule::next_new_story(jobs, stories), None);
        }
    }

    /// The stories whose workers can do something now.
    fn active(&self) -> Vec<String> {
        let can_act = |key: &str, is_in_turn| {
            is_in_turn || turns::permit(&self.state, key, self.now) == Permit::Go
        };
        let shifts = self.jobs().shifts();
        let active = shifts.filter(|(job, shift)| can_act(&job.key, shift.is_in_turn));
        active.map(|(job, _)| job.key.clone()).collect()
    }

    fn work(&mut self, key: &str, hits_limit: bool) {
        let shift = self.jobs().shift(key).unwrap().clone();
        if !shift.is_in_turn {
            assert!(turns::grant(&mut self.state, key, self.now).is_some());
            return;
        }
        let mut worker = Loop::default();
        if hits_limit {
            worker.status = Status::Waiting;
            worker.runtime.awaited = Some(WaitReason::Api {
                until: after(self.now, 5),
                after_crash: false,
            });
            assert!(!turns::hear(&mut self.state, key, &worker));
            let has_turn = |key: &String| self.jobs().shift(key).unwrap().is_in_turn;
            assert!(self.active().iter().all(has_turn));
            return;
        }
        let planned = self.planned(key).clone();
        let failed = self.failed.entry(key.to_owned()).or_default();
        let passes = *failed >= planned.failures;
        *failed += u32::from(!passes);
        let attempts = self
            .state
            .runtime
            .stories
            .attempts
            .get(key)
            .map_or(1, |it| it + 1);
        if !passes {
            worker.runtime.stories.attempts.insert(key.into(), attempts);
        }
        worker.runtime.turn = Phase::Closed;
        worker.runtime.last_record = Some(Event {
            iteration: shift.turn.unwrap(),
            ..Event::default()
        });
        assert!(turns::hear(&mut self.state, key, &worker));
        assert!(!turns::hear(&mut self.state, key, &worker));
        self.counted.extend(shift.turn);
        if passes {
            self.built_on.insert(key.into(), self.bases[&shift.number]);
            let work = PassedWork {
                files: vec![planned.file],
                ..PassedWork::default()
            };
            outcome::queue(&mut self.state, key, work);
        } else if attempts >= ATTEMPTS {
            outcome::park(
                &mut self.state,
                key,
                &worker,
                &ShiftEnd::SetAside(None),
                None,
            );
        }
    }

    fn land(&mut self) {
        let key = self.landing.take().unwrap();
        let file = self.planned(&key).file.clone();
        let meanwhile = &self.branch[self.built_on[&key]..];
        if meanwhile
            .iter()
            .any(|other| self.planned(other).file == file)
        {
            outcome::send_back(&mut self.state, &key, Setback::conflict(vec![file]));
            self.sent_back.push(key);
        } else {
            let stories = self.stories();
            outcome::land(&mut self.state, &stories, &key, "commit");
            self.branch.push(key);
        }
    }

    /// The runner is killed, and the loop is resumed from its file.
    fn restart(&mut self) {
        self.state = serde_json::from_value(json!(self.state)).unwrap();
        self.landing = None;
        resume::resume(&mut self.state, None, None, self.now);
        turns::begin(&mut self.state);
    }

    /// Goes on until nothing is left to do. Each of the `choices` picks what happens next.
    fn run_out(&mut self, choices: &[u8], has_upsets: bool) {
        for step in 0..20_000 {
            self.plan();
            let choice = choices.get(step).map_or(step, |&it| it.into());
            let upset = if has_upsets && step < choices.len() {
                choice % 16
            } else {
                15
            };
            let active = self.active();
            let is_held = self
                .jobs()
                .api_hold
                .as_ref()
                .is_some_and(|it| self.now < it.next_turn);
            let options = active.len() + usize::from(self.landing.is_some());
            self.now = after(self.now, 1);
            match (upset, options) {
                (0, _) => self.restart(),
                (1, _) => self.state.pause_for_person(self.now),
                (_, 0) if self.state.status == Status::Paused => self.restart(),
                (_, 0) if is_held => {}
                (_, 0) => return,
                _ => match active.get(choice / 16 % options) {
                    Some(key) => self.work(key, upset == 2),
                    None => self.land(),
                },
            }
        }
        panic!("the loop does not end");
    }

    /// The stories that pass within their attempts, and whose dependencies all do.
    fn deserving(&self) -> Vec<String> {
        let mut keys: Vec<String> = Vec::new();
        for Planned {
            story, failures, ..
        } in &self.prd
        {
            if *failures < ATTEMPTS && story.depends_on.iter().all(|it| keys.contains(it)) {
                keys.push(story.id.clone());
            }
        }
        keys.sort();
        keys
    }

    fn assert_counted_once(&mut self) {
        self.counted.sort_unstable();
        assert_eq!(self.counted, (1..=self.jobs().turns).collect::<Vec<_>>());
        assert_eq!(self.jobs().landed, self.branch);
    }
}

#[test]
fn a_conflict_is_resolved_only_after_the_older_stories_on_its_file_have_landed() {
    let keys = ["0", "1", "2"];
    let planned = keys.map(|key| Planned {
        story: Story {
            id: key.into(),
            ..Story::default()
        },
        file: "shared".into(),
        failures: 0,
    });
    let mut run = Run::new(planned.into(), 3, 0);
    run.plan();
    // All three are tried before a worker is given either conflict, as when the workers are busy.
    for key in keys {
        run.work(key, false);
        run.work(key, false);
        run.landing = Some(key.into());
        run.land();
    }
    run.run_out(&[], false);
    assert_eq!(run.sent_back, ["1", "2"]);
    assert_eq!(run.branch, keys);
}

fn choices() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(any::<u8>(), 0..120)
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_story_starves_or_is_sent_back_twice_for_one_file(
        prd in prds(), workers in 1..5u32, choices in choices(),
    ) {
        let mut run = Run::new(prd, workers, 0);
        run.run_out(&choices, false);
        run.assert_counted_once();
        let failed: u32 = run.failed.values().sum();
        assert!(run.jobs().turns <= failed + 2 * u32::try_from(run.branch.len()).unwrap());
        run.sent_back.sort();
        assert!(run.sent_back.windows(2).all(|it| it[0] != it[1]), "{:?}", run.sent_back);
        run.branch.sort();
        assert_eq!(run.branch, run.deserving());
        assert_eq!(run.jobs().under_way, []);
    }

    #[test]
    fn kills_pauses_and_usage_limits_neither_lose_nor_repeat_a_turn_or_a_landing(
        prd in prds(), workers in 1..5u32, choices in choices(),
    ) {
        let mut run = Run::new(prd, workers, 0);
        run.run_out(&choices, true);
        // A story that was sent back while its agent waited for the API may have lost attempts.
        steering::reopen_all(&mut run.state.runtime.stories);
        run.run_out(&[], false);
        run.assert_counted_once();
        run.branch.sort();
        assert_eq!(run.branch, run.deserving());
    }

    #[test]
    fn the_limit_counts_all_turns_and_what_has_passed_by_then_lands(
        prd in prds(), workers in 1..5u32, limit in 1..12u32, choices in choices(),
    ) {
        let mut run = Run::new(prd, workers, limit);
        run.run_out(&choices, true);
        run.assert_counted_once();
        assert_eq!(run.jobs().queue().count(), 0);
    }
}
