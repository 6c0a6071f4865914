//! What a step has finished, as the subjects of its commits.

use crate::engine::boxes::open_labels;
use crate::engine::{Action, Facts, Loop, Status, Verdict, Whereabouts, boxes};
use crate::prd::Story;
use crate::prd::checklist::Checkbox;
use crate::text::words::{list, one_line};

/// `state` is the loop as it stood before the verdict.
pub fn subjects(state: &Loop, facts: &Facts, verdict: &Verdict) -> Vec<String> {
    let completes = verdict.action == Action::End(Status::Completed);
    let mut subjects: Vec<String> = if let Some(stories) = verdict.stories() {
        let describe = |story: &Story| match story.id.as_str() {
            "" => story.title.clone(),
            id => format!("{id} - {}", story.title),
        };
        stories.won().map(describe).collect()
    } else if let Some(plan) = facts.work.plan() {
        let ticked = newly_ticked(&state.runtime.tasks_left, &plan.boxes);
        Vec::from_iter((!ticked.is_empty()).then(|| list(&ticked)))
    } else if let Some(tasks) = facts.work.tasks() {
        let was_open: std::collections::HashSet<_> = state.runtime.tasks_left.iter().collect();
        let is_new = |name: &String| {
            if state.task_file.is_some() {
                completes
            } else {
                was_open.contains(name)
            }
        };
        let done = tasks.at(Whereabouts::Done).into_iter().filter(is_new);
        done.map(|name| format!("finish {name}")).collect()
    } else {
        Vec::new()
    };
    if completes && subjects.is_empty() {
        subjects.push(state.title());
    }
    subjects
        .iter()
        .map(|subject| format!("feat: {}", one_line(subject, 120)))
        .collect()
}

/// The labels among `was_open` whose boxes are ticked now.
fn newly_ticked(was_open: &[String], boxes: &[Checkbox]) -> Vec<String> {
    let mut closed = was_open.to_vec();
    for label in open_labels(boxes) {
        if let Some(at) = closed.iter().position(|old| *old == label) {
            closed.remove(at);
        }
    }
    closed.retain(|old| {
        boxes
            .iter()
            .any(|it| it.done && continues(&boxes::label(it), old))
    });
    closed
}

/// Whether two labels are those of one box. Agents add notes to the end of a box's text.
fn continues(label: &str, old: &str) -> bool {
    label.starts_with(old.trim_end_matches('…'))
}
