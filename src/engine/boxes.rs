//! The `checklist` strategy: when a plan's boxes count as done, and which were passed over on the
//! way.

use crate::engine::box_roster::{adds_a_note, label};
use crate::engine::completion::outcome::{Completion, open};
use crate::engine::state::notes::PlanNotes;
use crate::engine::{Contract, Facts, Loop};
use crate::prd::checklist::{Checkbox, Plan};
use crate::text::words::list;

/// Notes how the plan stands at the end of a turn.
pub fn note_boxes(state: &mut Loop, facts: &Facts, plan: &Plan) {
    state.runtime.tasks_left = open_labels(&plan.boxes);
    let labels = [
        state.runtime.tasks_left.clone(),
        removed(state, facts, plan),
    ]
    .concat();
    state.runtime.boxes = PlanNotes {
        unticked_boxes: Some(labels),
        plan_moved_to: facts.plan_moved_to.clone(),
    };
}

/// The boxes that Ralph has seen open, and has not seen ticked since.
fn unticked<'a>(state: &'a Loop, contract: &'a Contract) -> &'a [String] {
    let noted = state.runtime.boxes.unticked_boxes.as_ref();
    noted.unwrap_or(&contract.boxes)
}

/// The boxes that were open, and are no longer in the plan. Each box of the plan stands for one
/// earlier box at most.
fn removed(state: &Loop, facts: &Facts, plan: &Plan) -> Vec<String> {
    let mut labels: Vec<String> = plan.boxes.iter().chain(&plan.skipped).map(label).collect();
    let mut unmatched = unticked(state, &facts.contract).to_vec();
    let rules: [fn(&str, &str) -> bool; 2] = [|label, old| label == old, adds_a_note];
    for is_same_box in rules {
        unmatched.retain(|old| {
            let found = labels.iter().position(|label| is_same_box(label, old));
            found.map(|at| labels.swap_remove(at)).is_none()
        });
    }
    unmatched
}

/// Sentences about the boxes that are passed over, or nothing.
pub fn passed_over(plan: &Plan) -> String {
    let named = |why: &str, boxes: &[Checkbox]| {
        let describe = |it: &Checkbox| format!("{} (line {})", label(it), it.line);
        let names: Vec<String> = boxes.iter().map(describe).collect();
        if names.is_empty() {
            String::new()
        } else {
            format!(" {why}: {}.", list(&names))
        }
    };
    named("Marked as skipped", &plan.skipped)
        + &named("Not counted, in a code block or comment", &plan.hidden)
}

/// Sentences about all the work in the plan that was never ticked, and does not hold the loop.
/// There may be none.
pub fn left_undone(state: &Loop, facts: &Facts, plan: &Plan) -> String {
    match removed(state, facts, plan).as_slice() {
        [] => passed_over(plan),
        gone => format!(
            " Removed or reworded, and never ticked: {}.{}",
            list(gone),
            passed_over(plan)
        ),
    }
}

pub fn by_boxes(state: &Loop, facts: &Facts, plan: &Plan) -> Completion {
    let (file, undone) = (&facts.names.work, left_undone(state, facts, plan));
    let (all, done) = (
        plan.boxes.len(),
        plan.boxes.iter().filter(|it| it.done).count(),
    );
    if all == 0 && plan.skipped.is_empty() {
        open(
            format!("{file} has no boxes left."),
            "Put them back, and tick each when it is done.",
        )
    } else if done < all {
        open(
            format!("{done} of {all} boxes in {file} are ticked.{undone}"),
            "",
        )
    } else if undone.is_empty() {
        Completion::Done(format!("Every box in {file} is ticked."))
    } else {
        Completion::Done(format!(
            "No box in {file} is left open, but not all were ticked.{undone}"
        ))
    }
}

pub fn open_labels(boxes: &[Checkbox]) -> Vec<String> {
    boxes.iter().filter(|it| !it.done).map(label).collect()
}

/// Whether a file is the loop's plan in a new place: it must have one of the boxes that were open.
pub fn is_same_plan(state: &Loop, contract: &Contract, candidate: &Plan) -> bool {
    let known = unticked(state, contract);
    let is_known = |label: String| {
        known
            .iter()
            .any(|old| label == *old || adds_a_note(&label, old))
    };
    known.is_empty() || candidate.boxes.iter().map(label).any(is_known)
}
