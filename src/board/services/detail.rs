//! One loop as its panel shows it: its standing, its report and its iterations.

use serde_json::{Value, json};

use crate::board::services::summary::has_driver;
use crate::board::services::{Board, ServiceResult, loops, stories, work};
use crate::engine::{report, struggle};
use crate::report::{LoopReport, advice, overview, workers};
use crate::store::{audit, history};
use crate::sys::clock::now;

/// How many iterations one answer holds.
const PAGE: usize = 50;

/// Returns everything that the panel shows of a loop, except its report, output and changes.
pub fn detail(board: &Board, id: &str) -> ServiceResult<Value> {
    let (summary, stored) = loops::load(board, id)?;
    let state = &stored.state;
    let mut detail = overview::describe(&stored);
    for (key, value) in summary.json.as_object().into_iter().flatten() {
        detail[key] = value.clone();
    }
    let (events, problem) = match history::up_to_date(&stored.dir, state) {
        Ok(events) => (events, None),
        Err(problem) => (Vec::new(), Some(problem.render())),
    };
    detail["history"] = json!(events);
    detail["history_problem"] = problem.into();
    detail["max_time"] = state.time_budget().into();
    detail["max_tokens"] = state.token_budget().into();
    detail["struggle_sign"] = struggle::struggle_sign(state).into();
    detail["work"] = work::describe(&stored);
    let workers = workers::lines(state).into_iter();
    detail["workers"] = workers
        .map(|(name, text)| json!({"name": name, "text": text}))
        .collect();
    let is_adrift = !state.status.is_finished() && !has_driver(&stored);
    let only_elsewhere = !summary.is_run || (state.started_by_watch() && state.status.is_going());
    detail["hint"] = (is_adrift && only_elsewhere)
        .then(|| advice::revive(&board.caller, state))
        .into();
    Ok(detail)
}

/// Returns what `ralph report --json` gives, with all that the panel shows of each story.
pub fn report(board: &Board, id: &str) -> ServiceResult<Value> {
    let (_, stored) = loops::load(board, id)?;
    let whole = LoopReport::of(&board.caller, stored);
    let state = &whole.stored.state;
    let mut json = whole.json();
    json["tally"] = report::tally(state).into();
    let points = report::about_files(state).into_iter();
    json["about_files"] = points
        .map(|it| json!({"text": it.text, "commands": it.commands}))
        .collect();
    json["checks"] = whole.checks().into();
    json["stories"] = stories::list(&whole.stored).into();
    Ok(json)
}

/// Returns the last iterations before the one with this number. They come from the audit log,
/// because a loop's own history keeps only its latest.
pub fn iterations(board: &Board, id: &str, before: u32) -> ServiceResult<Value> {
    let (_, stored) = loops::load(board, id)?;
    let (from, to) = (stored.state.start_time(), stored.state.runtime.ended);
    let mut events = audit::iterations(&stored.project.logs(), id, from, to.unwrap_or_else(now));
    events.retain(|event| event.iteration < before);
    let earlier = events.len().saturating_sub(PAGE);
    Ok(json!({"iterations": events[earlier..], "more": earlier > 0}))
}
