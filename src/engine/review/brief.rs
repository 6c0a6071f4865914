//! What a piece of work is held to. None of it is in the builder's words.

use crate::engine::{Checked, Facts, Loop};
use crate::prd::Story;
use crate::text::words;

#[derive(Debug, Default)]
pub struct Brief {
    /// The story or box that is reviewed. `None` stands for the loop as a whole.
    pub key: Option<String>,
    pub task: String,
    /// There is at least one.
    pub criteria: Vec<String>,
    /// What else tells what was wanted, each part under its heading.
    pub background: Vec<(&'static str, String)>,
    /// What a person has added while the loop ran.
    pub notes: Vec<String>,
    /// A sentence for each check.
    pub checks: Vec<String>,
}

const ALL_OF_THE_TASK: &str = "Everything that the task above asks for is done.";

impl Brief {
    /// `story` must be as the contract has it, because the builder can write in the PRD.
    pub fn of_story(state: &Loop, facts: &Facts, story: &Story) -> Self {
        let record = state.runtime.stories.records.get(story.key());
        let mut brief = Self::of_part(state, facts, story, describe(story));
        brief.criteria = story.criteria.iter().map(|it| it.text.clone()).collect();
        if brief.criteria.is_empty() {
            brief.criteria.push(ALL_OF_THE_TASK.into());
        }
        if record.is_some_and(|it| it.was_green_before == Some(true)) {
            let caveat = "The story's check also passed before the work, so it proves nothing.";
            brief.checks.push(caveat.into());
        }
        brief
    }

    /// For the boxes that one turn has ticked. `first` is the box that holds the review.
    pub fn of_boxes(state: &Loop, facts: &Facts, first: &Story, boxes: &[&Story]) -> Self {
        let task = format!(
            "Do the items of the plan in {} that are listed as criteria below. The plan's other \
             items are not part of this work.",
            facts.names.work
        );
        Self {
            criteria: boxes.iter().map(|it| it.description.clone()).collect(),
            ..Self::of_part(state, facts, first, task)
        }
    }

    fn of_part(state: &Loop, facts: &Facts, story: &Story, task: String) -> Self {
        let mut notes = state.runtime.review.context.clone();
        let record = state.runtime.stories.records.get(story.key());
        let own_note = record.and_then(|record| record.note.clone());
        notes.extend(own_note.filter(|note| !notes.contains(note)));
        let own = story.verify.iter();
        let of_loop = facts.contract.verify.iter();
        let commands = own.chain(of_loop.filter(|it| !story.verify.contains(it)));
        let check = |command: &String| {
            let outcome = match facts.story_checks.get(command) {
                Some(Checked::Passed(pass)) => passed(!pass.without_tests.is_empty()),
                _ => "failed, as it has since the loop began. It need not pass yet",
            };
            format!("{} {outcome}.", words::commands(&[command]))
        };
        Self {
            key: Some(story.key().to_owned()),
            task,
            criteria: Vec::new(),
            background: vec![
                (
                    "The larger job that this is a part of",
                    state.prompt.clone(),
                ),
                ("Background", facts.contract.context.clone()),
            ],
            notes,
            checks: commands.map(check).collect(),
        }
    }

    /// For a loop that is about to complete. `passed_stories` are those of its work list.
    pub fn of_loop(state: &Loop, facts: &Facts, passed_stories: &[&Story]) -> Self {
        let without_tests = match &facts.checked {
            Some(Checked::Passed(pass)) => pass.without_tests.as_slice(),
            _ => &[],
        };
        let check = |command: &String| {
            let outcome = passed(without_tests.contains(command));
            format!("{} {outcome}.", words::commands(&[command]))
        };
        let with_criteria = |story: &&Story| {
            let criteria = story.criteria.iter().map(|it| format!("\n- {}", it.text));
            describe(story) + &criteria.collect::<String>()
        };
        let stories: Vec<String> = passed_stories.iter().map(with_criteria).collect();
        let criterion = if stories.is_empty() {
            ALL_OF_THE_TASK
        } else {
            "Everything that is listed under \"Marked as done\" is done. The file's other items are \
             not part of this work."
        };
        Self {
            key: None,
            task: state.task().into_owned(),
            criteria: vec![criterion.into()],
            background: vec![
                ("Background", facts.contract.context.clone()),
                ("Marked as done", stories.join("\n\n")),
            ],
            notes: state.runtime.review.context.clone(),
            checks: facts.contract.verify.iter().map(check).collect(),
        }
    }
}

/// The story as the contract has it. For a story that has joined since, it is the first version.
pub fn agreed<'a>(state: &'a Loop, facts: &'a Facts, story: &'a Story) -> &'a Story {
    let known = facts.contract.stories.iter().map(|it| &**it);
    let mut known = known.chain(&state.runtime.stories.joined);
    known.find(|it| it.key() == story.key()).unwrap_or(story)
}

fn passed(ran_no_test: bool) -> &'static str {
    if ran_no_test {
        "passed, but ran no test"
    } else {
        "passed"
    }
}

fn describe(story: &Story) -> String {
    let mut parts = vec![
        story.heading(),
        story.description.clone(),
        story.details.clone(),
    ];
    if !story.test_strategy.is_empty() {
        parts.push(format!("Test strategy: {}", story.test_strategy));
    }
    parts.retain(|part| !part.is_empty());
    parts.dedup();
    parts.join("\n")
}
