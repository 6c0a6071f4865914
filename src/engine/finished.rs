//! What a step has finished, as the subjects of its commits.

use crate::engine::stories::StoryStatus;
use crate::engine::{Action, Facts, Loop, Status, Verdict, Whereabouts, stories};
use crate::prd::checklist::{Checkbox, Plan};
use crate::text::words::{list, one_line};

/// `state` is the loop as it stood before the verdict.
pub fn finished(state: &Loop, facts: &Facts, verdict: &Verdict) -> Vec<String> {
    let completes = verdict.action == Action::End(Status::Completed);
    let mut subjects: Vec<String> = if let Some(progress) = stories::progress(state, facts) {
        let won = progress
            .entries
            .iter()
            .filter(|entry| entry.status == StoryStatus::Won)
            .map(|entry| &entry.story);
        won.map(|story| {
            if story.id.is_empty() {
                story.title.clone()
            } else {
                format!("{} - {}", story.id, story.title)
            }
        })
        .collect()
    } else if let Some(Ok(Plan { boxes, .. })) = &facts.boxes {
        let mut closed = state.runtime.tasks_left.clone();
        for open in open_labels(boxes) {
            closed
                .iter()
                .position(|it| *it == open)
                .map(|at| closed.remove(at));
        }
        let ticked = closed
            .iter()
            .filter(|old| boxes.iter().any(|it| it.done && continues(&label(it), old)));
        Vec::from_iter(Some(list(&ticked.collect::<Vec<_>>())).filter(|it| !it.is_empty()))
    } else if let Some(Ok(tasks)) = &facts.tasks {
        let was_open: std::collections::HashSet<_> = state.runtime.tasks_left.iter().collect();
        let is_new = |name: &String| {
            if state.task_file.is_some() {
                completes
            } else {
                was_open.contains(name)
            }
        };
        tasks
            .at(Whereabouts::Done)
            .into_iter()
            .filter(is_new)
            .map(|name| format!("finish {name}"))
            .collect()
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

/// How a box is known from one turn to the next.
pub fn label(checkbox: &Checkbox) -> String {
    one_line(&checkbox.text, 80)
}

pub fn open_labels(boxes: &[Checkbox]) -> Vec<String> {
    boxes.iter().filter(|it| !it.done).map(label).collect()
}

/// Whether a label is the `old` one still. Agents add notes to the end of a box's text.
fn continues(label: &str, old: &str) -> bool {
    label.starts_with(old.trim_end_matches('…'))
}
