//! What the agent is told.

use super::words::{list, list_is};
use super::{Loop, Names, Strategy};

/// The prompt for the turn in progress. `task` is the task's text, or where to read it.
pub fn for_turn(state: &Loop, names: &Names, task: &str) -> String {
    let mut opening = format!("Ralph loop, {}.", state.position());
    if !state.own.feedback.is_empty() {
        opening = format!("{opening} Not finished: {}", state.own.feedback);
    }
    let Names { source, target, progress } = names;
    let ending = match (state.strategy(), state.named_tasks().as_slice()) {
        (Strategy::Promise, _) => format!(
            "Only when all of it is done, end your reply with <promise>{}</promise> on a line of its own.",
            state.promises()[0]
        ),
        (Strategy::FileMovement, []) => {
            format!("Move each task from {source} to {target} once it is really done.")
        }
        (Strategy::FileMovement, tasks) => {
            format!("Move {} from {source} to {target} once really done.", list(tasks))
        }
    };
    format!(
        "{opening}\n\nTask:\n{task}\n\n{ending} If you learnt something that later turns need, \
         say it in a line that starts \"Learning:\"; Ralph keeps it in {progress}."
    )
}

/// What ends the loop, for a person.
pub fn goal(state: &Loop, names: &Names) -> String {
    match (state.strategy(), state.named_tasks().as_slice()) {
        (Strategy::Promise, _) => format!("the agent promises {}", state.promises().join(" or ")),
        (Strategy::FileMovement, []) => format!("no task is left in {}", names.source),
        (Strategy::FileMovement, tasks) => format!("{} in {}", list_is(tasks), names.target),
    }
}
