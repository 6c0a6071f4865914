//! A plan's boxes as entries of a work list, and back.

use std::collections::HashMap;

use crate::engine::Loop;
use crate::engine::stories::roster::{Entry, StoryStatus};
use crate::prd::Story;
use crate::prd::checklist::{Checkbox, Plan};
use crate::text::words::one_line;

/// How a box is known from one turn to the next.
pub fn label(checkbox: &Checkbox) -> String {
    one_line(&checkbox.text, 80)
}

/// Agents add notes to the end of a box. "Add login (see auth.rs)" is still "Add login", and "Add
/// login limits" is not.
pub fn adds_a_note(label: &str, old: &str) -> bool {
    label
        .strip_prefix(old)
        .is_some_and(|rest| !rest.trim_start().starts_with(char::is_alphanumeric))
}

/// An entry for each box, in the plan's order. A box that was open at the last look and is ticked
/// now is a claim.
pub fn entries(state: &Loop, plan: &Plan) -> Vec<Entry> {
    let labels: Vec<String> = plan.boxes.iter().map(label).collect();
    let is_claimed = claims(&state.runtime.tasks_left, &labels, &plan.boxes);
    let records = &state.runtime.stories.records;
    let is_gone = |old: &&String| !labels.contains(old);
    let mut counts: HashMap<String, usize> = HashMap::new();
    let entry = |at: usize| {
        let (checkbox, label) = (&plan.boxes[at], &labels[at]);
        // A box keeps its key when it gains a note.
        let earlier = records
            .keys()
            .filter(|old| adds_a_note(label, old))
            .rfind(is_gone);
        let key = earlier.unwrap_or(label);
        let count = counts
            .entry(key.clone())
            .and_modify(|count| *count += 1)
            .or_insert(1);
        let story = Story {
            title: if *count > 1 {
                format!("{key} #{count}")
            } else {
                key.clone()
            },
            description: one_line(&checkbox.text, 500),
            line: checkbox.line,
            ..Story::default()
        };
        let status = match (checkbox.done, is_claimed[at]) {
            (false, _) => StoryStatus::Open,
            (true, true) => StoryStatus::Claimed,
            (true, false) => StoryStatus::Passed,
        };
        Entry::new(story, status)
    };
    (0..labels.len()).map(entry).collect()
}

/// For each box, whether it stands for one of the labels that were open and is ticked now.
fn claims(was_open: &[String], labels: &[String], boxes: &[Checkbox]) -> Vec<bool> {
    let mut still_open: HashMap<&String, usize> = HashMap::new();
    for (label, _) in labels.iter().zip(boxes).filter(|(_, it)| !it.done) {
        *still_open.entry(label).or_default() += 1;
    }
    let mut is_claimed = vec![false; boxes.len()];
    for old in was_open {
        if let Some(count @ 1..) = still_open.get_mut(old) {
            *count -= 1;
            continue;
        }
        let ticked = || {
            (0..boxes.len())
                .rev()
                .filter(|&at| boxes[at].done && !is_claimed[at])
        };
        let found = ticked()
            .find(|&at| labels[at] == *old)
            .or_else(|| ticked().find(|&at| labels[at].starts_with(old.trim_end_matches('…'))));
        if let Some(at) = found {
            is_claimed[at] = true;
        }
    }
    is_claimed
}

/// The plan with only the ticks that stand, and with the boxes that a person has left out as
/// skipped.
pub fn as_judged(plan: &Plan, entries: &[Entry]) -> Plan {
    let mut judged = Plan {
        boxes: Vec::new(),
        ..plan.clone()
    };
    for (checkbox, entry) in plan.boxes.iter().zip(entries) {
        let checkbox = Checkbox {
            done: entry.passes(),
            ..checkbox.clone()
        };
        if entry.status == StoryStatus::Skipped {
            judged.skipped.push(checkbox);
        } else {
            judged.boxes.push(checkbox);
        }
    }
    judged
}
