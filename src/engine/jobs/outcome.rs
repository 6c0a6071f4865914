//! What becomes of a story when its worker is done with it, and when it has been tried on the tip.

use std::collections::HashSet;

use crate::engine::branch::short_id;
use crate::engine::jobs::{schedule, turns};
use crate::engine::landing::{Check, Setback};
use crate::engine::state::jobs::{Job, PassedWork, SentBack};
use crate::engine::state::records::Standing;
use crate::engine::stories::{DEFAULT_ATTEMPTS, MOST_IN_A_ROW, StoryProgress};
use crate::engine::{Loop, Phase, Status, Time, WaitReason, finished, landing, struggle};
use crate::text::words;

/// Why the whole loop stops, once the turns in progress have ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Halt {
    Pause(String),
    Fail(String),
}

/// Why a worker's own loop has stopped.
#[derive(Clone, Debug, PartialEq)]
pub enum ShiftEnd {
    Passed,
    Blocked,
    /// With the cause, where the story's record does not have it.
    SetAside(Option<String>),
    Withdrawn,
    /// The cause is not the story's own, and the story stays with its worker.
    Halt(Halt),
}

/// `None` where the worker's loop can go on, or was only left by its runner.
pub fn shift_end(job: &Job, worker: &Loop) -> Option<ShiftEnd> {
    let (runtime, reason) = (&worker.runtime, worker.reason.clone());
    let standing = runtime.stories.records.get(&job.key).map(|it| it.standing);
    let failure = || turns::failure(worker).cloned();
    let has_broken_down = runtime.streaks.breakdowns > 0;
    let is_judged = runtime.turn == Phase::Closed;
    let is_stalled = struggle::is_stalled(worker, &runtime.streaks);
    let has_kept_markers = runtime.streaks.failed_commits > 0 && !job.conflicts().is_empty();
    let needs_help = runtime.awaited == Some(WaitReason::Help);
    Some(match (worker.status, standing) {
        (Status::Completed, _) => ShiftEnd::Passed,
        (Status::Error, _) if is_judged && has_broken_down => ShiftEnd::SetAside(failure()),
        (Status::Error, _) => ShiftEnd::Halt(Halt::Fail(reason)),
        _ if !needs_help => return None,
        _ if runtime.stories.breakage.is_some() => ShiftEnd::Halt(Halt::Pause(reason)),
        (_, Some(Standing::Blocked)) => ShiftEnd::Blocked,
        (_, Some(Standing::SetAside)) => ShiftEnd::SetAside(failure()),
        _ if is_judged && (is_stalled || has_kept_markers) => ShiftEnd::SetAside(Some(reason)),
        _ => ShiftEnd::Halt(Halt::Pause(reason)),
    })
}

/// Frees the worker, and puts its story in the queue.
pub fn queue(state: &mut Loop, key: &str, work: PassedWork) {
    let runtime = &mut state.runtime;
    let Some(jobs) = &mut runtime.jobs else {
        return;
    };
    // A story that has been in the queue before keeps its place.
    if jobs.find(key).is_some_and(|job| job.work.is_none()) {
        let job = jobs.remove(key);
        jobs.under_way.extend(job);
    }
    if let Some(job) = jobs.find_mut(key) {
        keep_context(&mut runtime.context, job);
        job.shift = None;
        job.sent_back = None;
        job.work = Some(work);
    }
    runtime.stories.refusals.remove(key);
    runtime.stories.blocked_in_a_row = 0;
    runtime.streaks.breakdowns = 0;
}

/// A person's words that came too late for this worker go to the next story that starts.
fn keep_context(waiting: &mut String, job: &Job) {
    let shift = job.shift.as_ref();
    let unheard = shift.map_or("", |shift| shift.context_after(shift.context_taken));
    if !waiting.contains(unheard) {
        schedule::add_words(waiting, unheard);
    }
}

/// Frees the worker of a story that gets no further turn. `saved_as` is the ref that has its work.
pub fn park(state: &mut Loop, key: &str, worker: &Loop, end: &ShiftEnd, saved_as: Option<String>) {
    let runtime = &mut state.runtime;
    let Some(job) = runtime.jobs.as_mut().and_then(|jobs| jobs.remove(key)) else {
        return;
    };
    keep_context(&mut runtime.context, &job);
    let notes = &mut runtime.stories;
    let record = notes.records.entry(key.to_owned()).or_default();
    record.size = None;
    let passed = job.work.map(|work| work.saved_as);
    record.attempt_ref = saved_as.or(record.attempt_ref.take()).or(passed);
    notes.reopened.remove(key);
    match end {
        ShiftEnd::Blocked => {
            notes.blocked.insert(key.to_owned());
            notes.blocked_in_a_row += 1;
        }
        ShiftEnd::SetAside(cause) => {
            notes.given_up.insert(key.to_owned());
            notes.blocked_in_a_row = 0;
            record.refusal = cause.clone().or(record.refusal.take());
            runtime.streaks.breakdowns = match worker.runtime.streaks.breakdowns {
                0 => 0,
                _ => runtime.streaks.breakdowns + 1,
            };
        }
        _ => {}
    }
}

/// What stops a loop whose workers are idle because several stories in a row have had one trouble.
pub fn shared_trouble(state: &Loop, stories: &StoryProgress) -> Option<Halt> {
    let (runtime, jobs) = (&state.runtime, state.runtime.jobs.as_ref()?);
    let failed = runtime.streaks.breakdowns;
    let is_held_up =
        schedule::has_shared_trouble(state) && schedule::next_new_story(jobs, stories).is_some();
    let has_always_failed = failed > 0 && failed == jobs.shifts;
    if has_always_failed || (is_held_up && failed >= MOST_IN_A_ROW) {
        let error = turns::failure(state).map_or("The agent failed.", String::as_str);
        let stories = if failed == 1 { "story" } else { "stories" };
        let reason = format!("{error} That has cost {failed} {stories} in a row.");
        return Some(Halt::Fail(reason));
    }
    is_held_up.then(|| {
        Halt::Pause(format!(
            "{} stories in a row are blocked, so the cause is probably shared.",
            runtime.stories.blocked_in_a_row
        ))
    })
}

pub fn halt(state: &mut Loop, halt: &Halt, now: Time) {
    match halt {
        Halt::Pause(reason) => state.pause(WaitReason::Help, reason),
        Halt::Fail(reason) => state.end(Status::Error, reason, now),
    }
}

/// The checks for a story's landing: its own, the loop's, and those of the stories that it depends
/// on, that have landed since it started, or that it has broken before.
pub fn landing_checks(
    state: &Loop,
    stories: &StoryProgress,
    of_loop: &[String],
    key: &str,
) -> Vec<Check> {
    let (Some(jobs), Some(own)) = (&state.runtime.jobs, stories.find(key)) else {
        return Vec::new();
    };
    let seen = jobs.find(key).map_or(0, |job| job.seen);
    let others: HashSet<&str> = (jobs.landed.iter().skip(seen))
        .chain(&own.story.depends_on)
        .chain(jobs.broke.get(key).into_iter().flatten())
        .map(String::as_str)
        .collect();
    let landed = stories.entries.iter();
    let landed = landed.filter(|entry| entry.passes() && others.contains(entry.key()));
    let has_been_green = &state.runtime.stories.has_been_green;
    landing::checks(
        [&*own.story],
        of_loop,
        |command| has_been_green.get(command) == Some(&true),
        landed.map(|entry| &*entry.story),
    )
}

/// Notes that the branch has the story in this commit. Returns a sentence for the user.
pub fn land(state: &mut Loop, stories: &StoryProgress, key: &str, commit: &str) -> String {
    let (runtime, name) = (&mut state.runtime, words::one_line(key, 80));
    if let Some(jobs) = &mut runtime.jobs {
        // A story that a person has put on the branch may still have a worker, with files to save.
        if jobs.shift(key).is_none() {
            jobs.remove(key);
        }
        jobs.returns.remove(key);
        jobs.landed.push(key.to_owned());
        commit.clone_into(&mut jobs.tip);
    }
    let notes = &mut runtime.stories;
    notes.accepted.insert(key.to_owned(), true);
    notes.attempts.remove(key);
    notes.refusals.remove(key);
    notes.reopened.remove(key);
    notes.blocked.remove(key);
    notes.given_up.remove(key);
    let record = notes.records.entry(key.to_owned()).or_default();
    record.standing = Standing::Passed;
    record.grade = stories
        .find(key)
        .map(|it| finished::grade(&it.story, record));
    record.commits.push(commit.to_owned());
    record.checkpoint = Some(commit.to_owned());
    record.refusal = None;
    record.reverted_by = None;
    let said = format!("{name} landed as {}.", short_id(commit));
    if state.status == Status::Running {
        state.reason.clone_from(&said);
    }
    said
}

/// Sends a story back to an agent. That costs an attempt, but not the first time. Returns sentences
/// for the user.
pub fn send_back(state: &mut Loop, key: &str, setback: Setback) -> String {
    let limit = state.story_attempts.unwrap_or(DEFAULT_ATTEMPTS);
    let (runtime, name) = (&mut state.runtime, words::one_line(key, 80));
    let Some(jobs) = &mut runtime.jobs else {
        return String::new();
    };
    let notes = &mut runtime.stories;
    let returns = jobs.returns.entry(key.to_owned()).or_default();
    *returns += 1;
    let attempts = notes.attempts.entry(key.to_owned()).or_default();
    *attempts += u32::from(*returns > 1);
    let is_spent = limit > 0 && *attempts >= limit;
    if let Some(other) = setback.broke {
        jobs.broke.entry(key.to_owned()).or_default().insert(other);
    }
    notes.refusals.insert(key.to_owned(), setback.why.clone());
    let record = notes.records.entry(key.to_owned()).or_default();
    record.refusal = Some(setback.why.clone());
    let mut said = format!("{name} did not land. {}", setback.why);
    if is_spent {
        record.attempt_ref = jobs.remove(key).and_then(|job| Some(job.work?.saved_as));
        record.size = None;
        notes.reopened.remove(key);
        let attempts = words::counted(limit, "attempt");
        said = format!("{said} It is set aside after {attempts}.");
    } else if let Some(job) = jobs.find_mut(key) {
        job.sent_back = Some(SentBack {
            why: setback.why,
            advice: setback.advice,
            conflicts: setback.conflicts,
        });
        said.push_str(" It goes back to an agent.");
    }
    if state.status == Status::Running {
        state.reason.clone_from(&said);
    }
    said
}
