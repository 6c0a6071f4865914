//! A worker's own loop: the loop's terms, narrowed to one story in one worktree.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::engine::state::branch::{BranchNotes, Piece};
use crate::engine::state::jobs::{Shift, WorkerNotes};
use crate::engine::state::notes::StoryNotes;
use crate::engine::state::records::Standing;
use crate::engine::state::runtime::RuntimeState;
use crate::engine::stories::StoryProgress;
use crate::engine::{Contract, Link, Loop, Phase, Run, Status, Time, Worktree, approvals};
use crate::prd::Story;

/// The most that `--jobs` takes.
pub const MOST_WORKERS: u32 = 64;
const WORKER_VARIABLE: &str = "RALPH_WORKER";
pub const PORT_VARIABLE: &str = "RALPH_PORT";
/// Marks every process that the loop starts, so that a resume finds those of a killed runner.
pub const MARK_VARIABLE: &str = "RALPH_JOBS";
pub const PORTS_EACH: u16 = 10;

/// The variables of the loop's own worktree, which counts as worker 0.
pub fn variables(first_port: u16, mark: &str) -> BTreeMap<String, String> {
    let values = [
        (WORKER_VARIABLE, "0".to_owned()),
        (PORT_VARIABLE, first_port.to_string()),
        (MARK_VARIABLE, mark.to_owned()),
    ];
    values.map(|(name, value)| (name.to_owned(), value)).into()
}

/// The worker's contract, but for its paths and its terms for commits. The checks of the stories
/// that this story has broken count as the loop's.
pub fn contract(
    state: &Loop,
    whole: &Contract,
    stories: &StoryProgress,
    (worker, key): (u32, &str),
) -> Contract {
    let mut contract = Contract {
        left_out: BTreeSet::new(),
        opens_pull_request: false,
        ..whole.clone()
    };
    let open = |story: &Story| Story {
        passes: false,
        skipped: None,
        ..story.clone()
    };
    contract.stories = Vec::from_iter(stories.find(key).map(|it| Arc::new(open(&it.story))));
    let broken = state.runtime.jobs.iter().filter_map(|it| it.broke.get(key));
    for other in broken.flatten().filter_map(|key| stories.find(key)) {
        for command in other.story.verify.iter().filter(|_| other.passes()) {
            if !contract.verify.contains(command) {
                contract.verify.push(command.clone());
            }
        }
    }
    let first_port = whole.variables.get(PORT_VARIABLE);
    let first_port: u32 = first_port.and_then(|it| it.parse().ok()).unwrap_or(0);
    let port = first_port + worker * u32::from(PORTS_EACH);
    for (name, value) in [(WORKER_VARIABLE, worker), (PORT_VARIABLE, port)] {
        contract
            .variables
            .insert(name.to_owned(), value.to_string());
    }
    contract
}

/// The state with which a worker begins on a story. The whole loop keeps the limits. `verify` are
/// the checks in the worker's contract.
pub fn state(
    whole: &Loop,
    key: &str,
    verify: &[String],
    worktree: Worktree,
    notes: WorkerNotes,
) -> Loop {
    let known = &whole.runtime.stories;
    // A check that the whole loop does not know is a landed story's, and has passed.
    let is_green = |command: &String| known.has_been_green.get(command).is_none_or(|it| *it);
    let stories = StoryNotes {
        has_been_green: verify.iter().map(|it| (it.clone(), is_green(it))).collect(),
        refusals: only(&known.refusals, key),
        records: only(&known.records, key),
        ..StoryNotes::default()
    };
    let branch = BranchNotes {
        commits_stories: true,
        piece: Some(Piece {
            key: key.to_owned(),
            checkpoint: Some(notes.base.clone()),
            head: Some(notes.base.clone()),
        }),
        ..BranchNotes::default()
    };
    let mut state = Loop {
        status: Status::Running,
        reason: String::new(),
        story: Some(key.to_owned()),
        max_iterations: Some(0),
        min_iterations: None,
        max_time: None,
        max_tokens: None,
        max_cost: None,
        struggle: false,
        errors: Vec::new(),
        runtime: RuntimeState {
            began: whole.runtime.began,
            has_contract: true,
            run: Some(Run {
                worktree: Some(worktree),
                ..Run::default()
            }),
            worker: Some(Box::new(notes)),
            turn: Phase::Closed,
            stories,
            branch,
            ..RuntimeState::default()
        },
        ..whole.clone()
    };
    if let Some(record) = state.runtime.stories.records.get_mut(key) {
        // What an earlier shift has committed is not this shift's work.
        record.commits.clear();
        record.opinion.base = None;
        record.standing = Standing::Open;
    }
    state
}

fn only<T: Clone>(map: &BTreeMap<String, T>, key: &str) -> BTreeMap<String, T> {
    let entry = map.get_key_value(key);
    entry
        .map(|(key, value)| (key.clone(), value.clone()))
        .into_iter()
        .collect()
}

/// Brings a worker up to what a person, and the other stories, have changed in the `whole` loop.
/// `verify` are the checks in the worker's contract.
pub fn follow(worker: &mut Loop, whole: &Loop, key: &str, verify: &[String]) {
    worker.story_attempts = whole.story_attempts;
    worker.stall_limit = whole.stall_limit;
    worker.background_wait = whole.background_wait;
    worker.verify = verify.to_vec();
    let context = &whole.runtime.review.context;
    worker.runtime.review.context.clone_from(context);
    let (own, known) = (&mut worker.runtime.stories, &whole.runtime.stories);
    own.attempts = only(&known.attempts, key);
    // A check that has first passed since the shift began may need what the worktree lacks. The
    // landing holds the story to that check.
    for command in verify {
        own.has_been_green.entry(command.clone()).or_default();
    }
    let note = known.records.get(key).and_then(|it| it.note.clone());
    own.records.entry(key.to_owned()).or_default().note = note;
}

/// Makes the turn that the worker has opened the iteration that its `shift` was granted, with a
/// person's words that the worker has not had yet.
pub fn number_turn(worker: &mut Loop, shift: &Shift, now: Time) {
    worker.current_iteration = shift.turn;
    // The wait for the turn is not working time.
    worker.runtime.turn_began = Some(now);
    let Some(notes) = &mut worker.runtime.worker else {
        return;
    };
    let context = shift.context_after(notes.context_taken);
    notes.context_taken = shift.context.len();
    if !context.is_empty() {
        worker.add_context(context, String::new());
    }
}

/// The contract to which a claim is held. A check of the loop's that has never passed is required
/// at the end of the whole loop, and not of a worker.
pub fn required(state: &Loop, contract: &Contract) -> Option<Contract> {
    state.runtime.worker.as_ref()?;
    let mut contract = contract.clone();
    let has_been_green = &state.runtime.stories.has_been_green;
    contract
        .verify
        .retain(|command| has_been_green.get(command) == Some(&true));
    Some(contract)
}

/// All workers have the loop's id, and each has only the requests of its own story.
pub fn is_another_workers(state: &Loop, link: &Link) -> bool {
    state.runtime.worker.is_some() && link.item != approvals::current_item(state)
}

/// Whether a request that appeared while several agents worked is for the story with this key. Its
/// "Story:" line decides, or else its name, or else the rest of its text. A request that names no story is not for a
/// story that is marked as passed.
pub fn is_asked_by(key: &str, stories: &[Story], name: &str, text: &str) -> bool {
    let is_label = |line: &&str| {
        let words = line.trim_start_matches(['#', '*', '-', ' ']);
        words.to_lowercase().starts_with("story")
    };
    let label = text.lines().find(is_label).unwrap_or_default();
    for text in [label, name, text].map(str::to_lowercase) {
        let named = stories.iter().filter_map(|story| {
            let key = story.key().to_lowercase();
            let is_word = |at: &usize| {
                !text[..*at].ends_with(char::is_alphanumeric)
                    && !text[at + key.len()..].starts_with(char::is_alphanumeric)
            };
            let first = text.match_indices(&key).map(|(at, _)| at).find(is_word)?;
            Some((first, story))
        });
        // A request may also name the stories that its own story builds on.
        let open = named.filter(|(_, story)| !story.passes || story.key() == key);
        if let Some((_, story)) = open.min_by_key(|(at, it)| (*at, usize::MAX - it.key().len())) {
            return story.key() == key;
        }
    }
    stories.iter().any(|it| it.key() == key && !it.passes)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::engine::fixtures;
    use crate::engine::jobs::{outcome, schedule, turns};
    use crate::engine::state::jobs::{Job, Jobs, PassedWork};

    #[test]
    fn a_persons_words_reach_the_worker_once_wherever_a_kill_falls() {
        let (mut whole, now) = (fixtures::state(json!({})), Time::default());
        let job = Job {
            key: "A".into(),
            shift: Some(Shift::default()),
            ..Job::default()
        };
        whole.runtime.jobs = Some(Box::new(Jobs {
            under_way: vec![job],
            ..Jobs::default()
        }));
        let mut worker = Loop::default();
        worker.runtime.worker = Some(Box::default());
        let says = |whole: &mut Loop, text: &str| {
            whole.add_context(text, String::new());
            schedule::share_context(whole);
        };
        let resumes = |whole: &mut Loop, worker: &mut Loop| {
            turns::begin(whole);
            number_turn(worker, &turns::grant(whole, "A", now).unwrap(), now);
            worker.runtime.context.clone()
        };

        // The kill comes after the grant, and before the worker has saved its state.
        says(&mut whole, "Do not deploy.");
        turns::grant(&mut whole, "A", now).unwrap();
        assert_eq!(resumes(&mut whole, &mut worker), "Do not deploy.");
        // It comes after that save, and before the whole loop has heard of the worker.
        assert_eq!(resumes(&mut whole, &mut worker), "Do not deploy.");
        says(&mut whole, "deploy.");
        assert_eq!(
            resumes(&mut whole, &mut worker),
            "Do not deploy.\n\ndeploy."
        );

        // Only the words that came too late are kept for the next story.
        says(&mut whole, "Use tabs.");
        turns::hear(&mut whole, "A", &worker);
        outcome::queue(&mut whole, "A", PassedWork::default());
        assert_eq!(whole.runtime.context, "Use tabs.");
    }

    #[test]
    fn a_request_is_for_the_first_open_story_that_it_names() {
        let story = |id: &str, passes| Story {
            id: id.into(),
            passes,
            ..Story::default()
        };
        let stories = [
            story("US-1", false),
            story("US-12", false),
            story("US-3", true),
        ];
        for (name, text, expected) in [
            ("us-12_mail.md", "after US-1", "US-12"),
            ("mail.md", "For US-1, not US-12.", "US-1"),
            ("after-us-1.md", "Send it?\n**Story:** US-12", "US-12"),
            ("mail.md", "US-123", "US-1 US-12"),
        ] {
            let askers = stories.iter().map(Story::key);
            let askers = askers.filter(|key| is_asked_by(key, &stories, name, text));
            assert_eq!(
                askers.collect::<Vec<_>>().join(" "),
                expected,
                "{name}: {text}"
            );
        }
    }
}
