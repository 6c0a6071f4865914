//! What a step has finished, as the messages of its commits.

use std::collections::HashSet;

use crate::engine::review::messages;
use crate::engine::state::records::{Grade, StoryRecord};
use crate::engine::stories::progress::{ListKind, StoryProgress};
use crate::engine::stories::roster::{Entry, StoryStatus};
use crate::engine::{Checked, Facts, Finished, Loop, Whereabouts};
use crate::prd::Story;
use crate::text::words::{commands, list, one_line};

/// The line that ties a commit to its story.
pub const TRAILER: &str = "Ralph-Story";
const SHARED_TURN: &str = "Done in the same turn as the commit before, which has its changes.";

pub fn trailer_value(key: &str) -> String {
    one_line(key, 200)
}

pub fn trailer(key: &str) -> String {
    format!("{TRAILER}: {}", trailer_value(key))
}

/// The commits for the stories or boxes that have passed the gate in this step. The turn's own
/// story comes first, and holds the changes.
pub fn stories(progress: &StoryProgress, facts: &Facts) -> Vec<Finished> {
    let mut won: Vec<&Entry> = progress
        .entries
        .iter()
        .filter(|it| it.status == StoryStatus::Won)
        .collect();
    let keys = |entries: &[&Entry]| -> Vec<String> {
        entries.iter().map(|it| it.key().to_owned()).collect()
    };
    if progress.kind != ListKind::Stories {
        let evidence = format!(
            "Evidence: claimed. The agent ticked it.{}",
            gate(facts, &[])
        );
        // The turn's own box, or else the first, holds the opinion on them all.
        let holder = won.iter().min_by_key(|entry| !progress.is_current(entry));
        let record = holder.and_then(|entry| progress.record(entry));
        let second = record.map(|record| messages::for_commit(&record.opinion));
        let body = [vec![evidence], second.unwrap_or_default()].concat();
        return vec![Finished {
            message: message(&list(&keys(&won)), &body, &keys(&won)),
            keys: keys(&won),
            other_marks: Vec::new(),
        }];
    }
    won.sort_by_key(|entry| !progress.is_current(entry));
    let unaccepted =
        progress.keys(|it| matches!(it.status, StoryStatus::Claimed | StoryStatus::Refused(_)));
    let finished = |(at, entry): (usize, &&Entry)| {
        let story = &entry.story;
        let record = StoryRecord {
            ran_no_test: ran_no_test(story, facts),
            ..progress.record(entry).cloned().unwrap_or_default()
        };
        let criteria = story
            .criteria
            .iter()
            .map(|it| format!("\n- {}", one_line(&it.text, 500)));
        let mut body = Vec::new();
        if at > 0 {
            body.push(SHARED_TURN.to_owned());
        }
        if !story.criteria.is_empty() {
            body.push("Criteria:".to_owned() + &criteria.collect::<String>());
        }
        body.push(evidence(story, &record) + &gate(facts, &story.verify));
        body.extend(messages::for_commit(&record.opinion));
        let own = keys(&won[at..=at]);
        let mut other_marks = keys(&won[at + 1..]);
        other_marks.extend(unaccepted.iter().map(|&key| key.to_owned()));
        Finished {
            message: message(&subject(story), &body, &own),
            keys: own,
            other_marks,
        }
    };
    won.iter().enumerate().map(finished).collect()
}

pub fn subject(story: &Story) -> String {
    match (story.id.as_str(), story.title.as_str()) {
        ("", only) | (only, "") => only.to_owned(),
        (id, title) => format!("{id} - {title}"),
    }
}

/// Every part is on lines of Ralph's own making, so no title or criterion can pass for a trailer.
fn message(subject: &str, body: &[String], keys: &[String]) -> String {
    let trailers: Vec<String> = keys.iter().map(|key| trailer(key)).collect();
    format!(
        "feat: {}\n\n{}\n\n{}\n",
        one_line(subject, 120),
        body.join("\n\n"),
        trailers.join("\n")
    )
}

/// Whether a check of the story's has passed in this step, and said that it ran no test.
pub fn ran_no_test(story: &Story, facts: &Facts) -> bool {
    let mut results = story.verify.iter().filter_map(|it| facts.results().get(it));
    results.any(|it| matches!(it, Checked::Passed(pass) if !pass.without_tests.is_empty()))
}

/// What a story rests on whose checks pass.
pub fn grade(story: &Story, record: &StoryRecord) -> Grade {
    match record.was_green_before {
        _ if story.verify.is_empty() => Grade::Claimed,
        Some(false) if !record.ran_no_test => Grade::Proven,
        _ => Grade::Checked,
    }
}

fn evidence(story: &Story, record: &StoryRecord) -> String {
    let (grade, check) = (grade(story, record), commands(&story.verify));
    let why = match (grade, record.was_green_before) {
        (Grade::Claimed, _) if record.opinion.is_accepted() => "The story has no check.".to_owned(),
        (Grade::Claimed, _) => {
            "The story has no check, so this is the agent's word alone.".to_owned()
        }
        (Grade::Proven, _) => format!("{check} failed before the work, and passed after."),
        _ if record.ran_no_test => format!("{check} passed, but ran no test."),
        (_, Some(_)) => format!("{check} passed, but also did before the work."),
        (_, None) => format!("{check} passed, but was not run before the work."),
    };
    format!("Evidence: {}. {why}", grade.label())
}

/// Lines about the loop's own checks, other than those that are `named` already.
fn gate(facts: &Facts, named: &[String]) -> String {
    let line = |command: &String| {
        let outcome = if facts.story_checks.get(command)?.is_pass() {
            "passed"
        } else {
            "failed, as it has since the loop began"
        };
        Some(format!(
            "\nThe loop's check {} {outcome}.",
            commands(&[command])
        ))
    };
    facts
        .contract
        .verify
        .iter()
        .filter(|it| !named.contains(it))
        .filter_map(line)
        .collect()
}

/// The subjects for work that is no story or box: finished tasks, and whatever is left when the
/// loop `completes`. Commits that failed earlier are tried again with them.
pub fn other_subjects(state: &Loop, facts: &Facts, completes: bool) -> Vec<String> {
    let mut subjects = Vec::new();
    if let Some(tasks) = facts.work.tasks() {
        let was_open: HashSet<&String> = state.runtime.tasks_left.iter().collect();
        let is_new = |name: &String| {
            if state.task_file.is_some() {
                completes
            } else {
                was_open.contains(name)
            }
        };
        let done = tasks.at(Whereabouts::Done).into_iter().filter(is_new);
        subjects.extend(done.map(|name| format!("finish {name}")));
    }
    let unmade = &state.runtime.branch.unmade;
    if completes && subjects.is_empty() && unmade.is_empty() {
        subjects.push(state.title());
    }
    let subjects = subjects
        .iter()
        .map(|subject| format!("feat: {}", one_line(subject, 120)));
    let new: Vec<String> = subjects
        .filter(|subject| !unmade.contains(subject))
        .collect();
    // After a turn that has not claimed its work again, the files are not known to be good.
    let is_retried = completes || !facts.turn.has_ended || facts.work.tasks().is_some();
    if is_retried {
        [unmade.clone(), new].concat()
    } else {
        new
    }
}

/// The commits with these subjects. The first holds the changes, and has the paragraphs of `body`.
pub fn plain(subjects: &[String], body: &[String]) -> Vec<Finished> {
    let finished = |(at, subject): (usize, &String)| Finished {
        keys: Vec::new(),
        message: if at == 0 {
            [std::slice::from_ref(subject), body].concat().join("\n\n") + "\n"
        } else {
            format!("{subject}\n\n{SHARED_TURN}\n")
        },
        other_marks: Vec::new(),
    };
    subjects.iter().enumerate().map(finished).collect()
}
