//! The workers' turns, as the turns of one loop: its iterations, its budgets, its clock and its
//! status.

use std::time::Duration;

use crate::engine::review::messages;
use crate::engine::state::jobs::{ApiHold, Jobs, Shift};
use crate::engine::state::records::{Grade, Standing, StoryRecord};
use crate::engine::time::after;
use crate::engine::{Event, Loop, Phase, Status, Time, Usage, WaitReason, limits, record};
use crate::text::words;

/// The seconds between two workers' first turns after a usage limit. Of sessions that start at the
/// same moment, the API lets only a few through.
const SPACING: u64 = 2;
const MOST_LEARNINGS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Permit {
    Go,
    /// The loop is paused, or the API holds all workers.
    Wait,
    /// The loop has ended, needs a person, or is at a limit. The story stays with its worker.
    Stop,
    /// The story is no longer wanted.
    Withdraw,
}

/// `--max-iterations` where none is given: all the attempts of all open stories.
pub fn default_limit(open_stories: usize, attempts: u32) -> u32 {
    u32::try_from(open_stories.max(1)).map_or(0, |stories| stories.saturating_mul(attempts))
}

fn has_budget(state: &Loop, now: Time) -> bool {
    limits::used_up(state, Usage::default(), now).is_none()
}

pub fn has_turns_left(state: &Loop, now: Time) -> bool {
    let given = state.runtime.jobs.as_ref().map_or(0, |jobs| jobs.turns);
    state.limit().is_none_or(|limit| given < limit) && has_budget(state, now)
}

/// Whether the worker on this story may start an agent now.
pub fn permit(state: &Loop, key: &str, now: Time) -> Permit {
    let Some(jobs) = &state.runtime.jobs else {
        return Permit::Stop;
    };
    let Some(shift) = jobs.shift(key) else {
        return Permit::Stop;
    };
    let has_turn = has_turns_left(state, now) || (shift.turn.is_some() && has_budget(state, now));
    let is_held = jobs.api_hold.as_ref().is_some_and(|it| now < it.next_turn);
    if state.status.is_finished() || state.runtime.awaited == Some(WaitReason::Help) {
        Permit::Stop
    } else if shift.is_withdrawn {
        Permit::Withdraw
    } else if !has_turn {
        Permit::Stop
    } else if state.status == Status::Paused || is_held {
        Permit::Wait
    } else {
        Permit::Go
    }
}

/// Gives the worker its turn, if it is permitted one. Returns its shift, which has the
/// iteration's number. A turn that was cut short keeps its number.
pub fn grant(state: &mut Loop, key: &str, now: Time) -> Option<Shift> {
    if permit(state, key, now) != Permit::Go {
        return None;
    }
    let jobs = state.runtime.jobs.as_mut()?;
    jobs.api_hold = jobs.api_hold.take().and_then(|hold| {
        Some(ApiHold {
            next_turn: after(now, SPACING),
            spaced: hold.spaced.checked_sub(1)?,
            ..hold
        })
    });
    let next = jobs.turns.saturating_add(1);
    let shift = jobs.shift_mut(key)?;
    let number = *shift.turn.get_or_insert(next);
    shift.is_in_turn = true;
    shift.awaited = None;
    let granted = shift.clone();
    jobs.turns = jobs.turns.max(number);
    Some(granted)
}

/// Takes in what the `worker`'s own loop has done since the last call: its turn, what that used,
/// and what the worker waits for. Returns whether a turn was counted. A second call adds nothing.
pub fn hear(state: &mut Loop, key: &str, worker: &Loop) -> bool {
    let Some(shift) = state.runtime.jobs.as_mut().and_then(|it| it.shift_mut(key)) else {
        return false;
    };
    let own = &worker.runtime;
    let usage = Usage {
        tokens: own.tokens.saturating_sub(shift.tokens),
        cost: (own.cost - shift.cost_usd).max(0.0),
    };
    shift.tokens = own.tokens;
    shift.cost_usd = own.cost;
    shift.context_taken = own.worker.as_ref().map_or(0, |it| it.context_taken);
    shift.is_in_turn = false;
    shift.awaited = own
        .awaited
        .clone()
        .filter(|_| worker.status == Status::Waiting);
    let last = own.last_record.as_ref();
    // A cancel has recorded the turns that it cut short.
    let is_cancelled = state.status.is_finished();
    let counted = last.filter(|record| Some(record.iteration) == shift.turn && !is_cancelled);
    if counted.is_some() {
        shift.turn = None;
    }
    state.spend(usage);
    take_notes(state, key, worker);
    if let (Some(jobs), Status::Waiting) = (&mut state.runtime.jobs, worker.status) {
        hold_for_api(jobs, worker);
    }
    if let Some(record) = counted {
        count_turn(state, key, worker, record);
    }
    counted.is_some()
}

/// Copies what the worker knows of its story. The story has not passed before it has landed.
fn take_notes(state: &mut Loop, key: &str, worker: &Loop) {
    let (notes, own) = (&mut state.runtime.stories, &worker.runtime.stories);
    if let Some(found) = own.records.get(key) {
        let record = notes.records.entry(key.to_owned()).or_default();
        let known = std::mem::take(record);
        *record = StoryRecord {
            position: known.position,
            standing: known.standing,
            grade: known.grade,
            note: known.note,
            commits: known.commits,
            checkpoint: known.checkpoint,
            ..found.clone()
        };
    }
    if let Some(refusal) = own.refusals.get(key) {
        notes.refusals.insert(key.to_owned(), refusal.clone());
    }
}

fn hold_for_api(jobs: &mut Jobs, worker: &Loop) {
    if let Some(WaitReason::Api {
        until,
        after_crash: false,
    }) = worker.runtime.awaited
        && jobs.api_hold.as_ref().is_none_or(|hold| hold.until < until)
    {
        jobs.api_hold = Some(ApiHold {
            until,
            reason: worker.reason.clone(),
            next_turn: until,
            spaced: jobs.workers.saturating_sub(1),
        });
    }
}

fn count_turn(state: &mut Loop, key: &str, worker: &Loop, record: &Event) {
    if let Some(&attempts) = worker.runtime.stories.attempts.get(key) {
        let counts = &mut state.runtime.stories.attempts;
        counts.insert(key.to_owned(), attempts);
    }
    let reason = turn_result(key, worker);
    let status = match worker.status {
        Status::Waiting => Status::Waiting,
        _ => Status::Running,
    };
    let verdict = match status {
        Status::Waiting => "wait",
        _ => "continue",
    };
    if state.status == Status::Running {
        state.reason.clone_from(&reason);
    }
    if let (Some(jobs), Some(learning)) = (&mut state.runtime.jobs, &record.learning) {
        jobs.learnings.retain(|known| known != learning);
        jobs.learnings.push(learning.clone());
        let excess = jobs.learnings.len().saturating_sub(MOST_LEARNINGS);
        jobs.learnings.drain(..excess);
    }
    record::note_errors(state, record.iteration, &record.errors);
    state.runtime.last_record = Some(Event {
        status,
        reason,
        verdict: Some(verdict.to_owned()),
        session_id: state.session_id.clone(),
        ..record.clone()
    });
}

/// How the agent's process failed in a loop's last turn, if it did.
pub fn failure(state: &Loop) -> Option<&String> {
    let errors = state.runtime.last_record.iter().flat_map(|it| &it.errors);
    errors.rev().find(|error| error.starts_with("The agent "))
}

/// What has come of the worker's last step, for a person.
pub fn turn_result(key: &str, worker: &Loop) -> String {
    let record = worker.runtime.stories.records.get(key);
    if worker.status != Status::Completed {
        let is_set_aside = record.is_some_and(|it| it.standing == Standing::SetAside);
        return match failure(worker).filter(|it| is_set_aside && !worker.reason.contains(*it)) {
            Some(failure) => format!("{failure} {}", worker.reason),
            None => worker.reason.clone(),
        };
    }
    let Some(record) = record else {
        return worker.reason.clone();
    };
    let (name, opinion) = (words::one_line(key, 80), &record.opinion);
    let grade = record.grade.unwrap_or(Grade::Claimed).label();
    let mut sentences = vec![format!("{name} passed ({grade}), and waits to land.")];
    sentences.extend(opinion.review.iter().map(messages::acceptance));
    sentences.extend(messages::shortcuts_line(opinion.shortcuts.iter().flatten()));
    if !record.left_out.is_empty() {
        let names = words::list(&record.left_out);
        sentences.push(format!("Its commit leaves out {names}."));
    }
    sentences.join(" ")
}

/// Makes the loop's iteration, clock and status those of its workers taken together. The clock runs
/// while any agent works. `slept` is how long the machine has slept since it started.
pub fn sum_up(state: &mut Loop, now: Time, slept: Duration) {
    let Some(jobs) = &state.runtime.jobs else {
        return;
    };
    if state.status.is_finished() || jobs.is_finishing {
        return;
    }
    let is_at_work = jobs.shifts().any(|(_, shift)| shift.is_in_turn);
    let owes_turn = jobs.turns == 0 || jobs.shifts().any(|(_, shift)| shift.turn.is_some());
    let wait = if is_at_work {
        None
    } else {
        common_wait(jobs, now)
    };
    state.current_iteration = Some(jobs.turns.max(1));
    state.runtime.turn = match (is_at_work, owes_turn) {
        (true, _) => Phase::Open,
        (false, true) => Phase::CutShort,
        (false, false) => Phase::Closed,
    };
    if !is_at_work {
        state.stop_clock(now);
    } else if state.runtime.turn_began.is_none() {
        state.runtime.turn_began = Some(now);
        state.runtime.slept_before_ms = slept.as_millis().try_into().ok();
    }
    if !state.status.is_going() {
        return;
    }
    if let Some((awaited, reason)) = wait {
        state.status = Status::Waiting;
        state.runtime.awaited = Some(awaited);
        state.reason = reason;
    } else if state.status == Status::Waiting {
        state.status = Status::Running;
        state.runtime.awaited = None;
        "The wait is over.".clone_into(&mut state.reason);
    }
}

/// What the whole loop waits for, where no agent works.
fn common_wait(jobs: &Jobs, now: Time) -> Option<(WaitReason, String)> {
    if let Some(hold) = jobs.api_hold.as_ref().filter(|hold| now < hold.until) {
        let awaited = WaitReason::Api {
            until: hold.until,
            after_crash: false,
        };
        return Some((awaited, hold.reason.clone()));
    }
    let mut all = Vec::new();
    for job in &jobs.under_way {
        match job.shift.as_ref().map(|shift| &shift.awaited) {
            Some(Some(WaitReason::Approval { requests, .. })) => all.extend(requests.clone()),
            None if job.sent_back.is_some() => {}
            _ => return None,
        }
    }
    let reason = format!("{} waiting for a person's decision.", words::list_is(&all));
    let is_waiting = !all.is_empty();
    let awaited = WaitReason::Approval {
        requests: all,
        refused: false,
    };
    is_waiting.then_some((awaited, reason))
}

/// Readies the loop for its workers, at its start and after a resume.
pub fn begin(state: &mut Loop) {
    let used = state.turns_used();
    let runtime = &mut state.runtime;
    let Some(jobs) = &mut runtime.jobs else {
        return;
    };
    if std::mem::take(&mut jobs.is_finishing) {
        jobs.turns = jobs.turns.max(used);
    }
    jobs.api_hold = None;
    for shift in jobs
        .under_way
        .iter_mut()
        .filter_map(|job| job.shift.as_mut())
    {
        shift.is_in_turn = false;
        shift.awaited = None;
    }
    runtime.stories.current = None;
    runtime.assignment.clear();
    runtime.branch.piece = None;
    runtime.branch.turn_head = None;
    runtime.branch.rest = None;
    runtime.branch.commits_stories = false;
}

/// The workers have nothing left that they can do, and the loop's own next step says how it ends.
pub fn finish(state: &mut Loop) {
    let Some(jobs) = &mut state.runtime.jobs else {
        return;
    };
    jobs.is_finishing = true;
    if jobs.turns > 0 {
        state.runtime.turn = Phase::Closed;
    }
    if state.status == Status::Waiting {
        state.status = Status::Running;
        state.runtime.awaited = None;
    }
}
