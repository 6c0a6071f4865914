//! The scheduler: what to start, land or withdraw next. There are no rounds.

use std::collections::HashSet;

use crate::engine::jobs::turns;
use crate::engine::jobs::turns::Permit;
use crate::engine::state::jobs::{Job, Jobs, Shift};
use crate::engine::stories::{Entry, MOST_IN_A_ROW, StoryProgress};
use crate::engine::{Loop, Time};
use crate::prd;
use crate::prd::together::Started;

/// Gives each free worker a story, if one can start. `landing` is the story that is being landed.
/// Returns whether any has started.
pub fn start_stories(
    state: &mut Loop,
    stories: &StoryProgress,
    landing: Option<&str>,
    now: Time,
) -> bool {
    let mut has_started = false;
    while state.status.is_going()
        && turns::has_turns_left(state, now)
        && let Some(jobs) = &state.runtime.jobs
        && let Some(worker) = free_worker(jobs)
        && let Some(key) = next_story(state, stories, landing, now)
        && let Some(jobs) = &mut state.runtime.jobs
    {
        // The first turn is given at once, so that no more stories start than can have one.
        jobs.turns = jobs.turns.saturating_add(1);
        jobs.shifts = jobs.shifts.wrapping_add(1);
        let shift = Some(Shift {
            worker,
            number: jobs.shifts,
            turn: Some(jobs.turns),
            context: state.runtime.context.clone(),
            ..Shift::default()
        });
        match jobs.find_mut(&key) {
            Some(job) => job.shift = shift,
            None => jobs.under_way.push(Job {
                key,
                seen: jobs.landed.len(),
                shift,
                ..Job::default()
            }),
        }
        has_started = true;
    }
    if has_started {
        state.runtime.context.clear();
    }
    has_started
}

fn free_worker(jobs: &Jobs) -> Option<u32> {
    let busy: HashSet<u32> = jobs.shifts().map(|(_, shift)| shift.worker).collect();
    // A resume may have lowered the number, while workers with higher numbers have stories.
    if busy.len() >= jobs.workers as usize {
        return None;
    }
    (1..=jobs.workers).find(|worker| !busy.contains(worker))
}

/// A story that was sent back comes first, then one that a person has reopened, and then the rest
/// by priority.
fn next_story(
    state: &Loop,
    stories: &StoryProgress,
    landing: Option<&str>,
    now: Time,
) -> Option<String> {
    let jobs = state.runtime.jobs.as_ref()?;
    let waiting = jobs.under_way.iter();
    let mut sent_back = waiting.filter(|job| job.shift.is_none() && job.sent_back.is_some());
    let can_start = |job: &&Job| is_wanted(stories, &job.key) && !is_contested(jobs, job, landing);
    if let Some(job) = sent_back.find(can_start) {
        return Some(job.key.clone());
    }
    if has_shared_trouble(state) || is_backed_up(state, now) {
        return None;
    }
    next_new_story(jobs, stories).map(str::to_owned)
}

/// Whether a story that changes the files in conflict may land first: one that is older in the queue,
/// has a worker, or is being landed. That landing would bring the conflict back.
fn is_contested(jobs: &Jobs, job: &Job, landing: Option<&str>) -> bool {
    let older = jobs.under_way.iter().take_while(|it| it.key != job.key);
    let is_in_hand = |it: &&Job| it.shift.is_some() || Some(&*it.key) == landing;
    let mut rivals = older.chain(jobs.under_way.iter().filter(is_in_hand));
    rivals.any(|rival| changes_any(rival, job.conflicts()))
}

/// Whether the landings have fallen behind. A story that started now would wait long, and be held
/// to the checks of all the stories ahead of it. A lone worker could only conflict with itself.
pub fn is_backed_up(state: &Loop, now: Time) -> bool {
    let room = match state.runtime.jobs.as_ref().map_or(0, |jobs| jobs.workers) {
        1 => 0,
        workers => workers as usize,
    };
    free_to_land(state, now).len() > room
}

pub fn has_shared_trouble(state: &Loop) -> bool {
    let runtime = &state.runtime;
    runtime.stories.blocked_in_a_row >= MOST_IN_A_ROW || runtime.streaks.breakdowns >= MOST_IN_A_ROW
}

/// The best story whose dependencies have landed, and whose exclusive names no story under way has.
pub fn next_new_story<'a>(jobs: &Jobs, stories: &'a StoryProgress) -> Option<&'a str> {
    let unmet = stories.entries.iter().filter(|entry| !entry.passes());
    let unmet: HashSet<&str> = unmet.map(Entry::key).collect();
    let mut started = Started::default();
    for entry in jobs.under_way.iter().filter_map(|it| stories.find(&it.key)) {
        started.add(&entry.story);
    }
    let can_start = |entry: &&Entry| {
        !entry.is_settled()
            && !stories.is_parked(entry)
            && jobs.find(entry.key()).is_none()
            && started.has_room_for(&entry.story)
    };
    let first_of = |is_reopened: bool| {
        let open = stories.entries.iter().filter(can_start);
        let open = open.filter(|it| stories.notes.reopened.contains(it.key()) == is_reopened);
        prd::next(open.map(|entry| &*entry.story), |key| unmet.contains(key))
    };
    Some(first_of(true).or_else(|| first_of(false))?.key())
}

fn changes_any(job: &Job, files: &[String]) -> bool {
    let mut changed = job.work.iter().flat_map(|work| &work.files);
    changed.any(|file| files.contains(file))
}

/// The oldest story that can land.
pub fn next_landing<'a>(state: &'a Loop, stories: &StoryProgress, now: Time) -> Option<&'a Job> {
    let mut queue = free_to_land(state, now).into_iter();
    queue.find(|job| is_wanted(stories, &job.key))
}

/// The queue, oldest first. While an agent resolves a conflict, the stories that change the same
/// files wait for that story, which could otherwise be sent back again and again.
fn free_to_land(state: &Loop, now: Time) -> Vec<&Job> {
    let Some(jobs) = &state.runtime.jobs else {
        return Vec::new();
    };
    let is_going_on = |job: &Job, shift: &Shift| {
        let is_permitted = turns::permit(state, &job.key, now) == Permit::Go;
        shift.is_in_turn || (shift.awaited.is_none() && is_permitted)
    };
    let resolving = jobs.shifts().filter(|(job, shift)| is_going_on(job, shift));
    let contested = resolving.flat_map(|(job, _)| job.conflicts());
    let contested: Vec<String> = contested.cloned().collect();
    let queue = jobs.queue();
    queue.filter(|job| !changes_any(job, &contested)).collect()
}

fn is_wanted(stories: &StoryProgress, key: &str) -> bool {
    stories.find(key).is_some_and(|entry| !entry.is_settled())
}

/// Takes out the stories that a person has left out, or that have reached the branch in another
/// way. A worker is only told, because it must first save its files. Returns whether there were any.
pub fn withdraw_unwanted(state: &mut Loop, stories: &StoryProgress, landing: Option<&str>) -> bool {
    let runtime = &mut state.runtime;
    let Some(jobs) = &mut runtime.jobs else {
        return false;
    };
    let mut has_changed = false;
    jobs.under_way.retain_mut(|job| {
        let is_unwanted = !is_wanted(stories, &job.key) && landing != Some(&job.key);
        if let Some(shift) = &mut job.shift {
            has_changed |= shift.is_withdrawn != is_unwanted;
            shift.is_withdrawn = is_unwanted;
            return true;
        }
        if is_unwanted {
            let record = runtime.stories.records.entry(job.key.clone()).or_default();
            record.attempt_ref = job.work.take().map(|work| work.saved_as);
            has_changed = true;
        }
        !is_unwanted
    });
    has_changed
}

/// Hands a person's words to each worker, for its next prompt. Where no worker has a story, the
/// words wait for the next stories that start.
pub fn share_context(state: &mut Loop) {
    let runtime = &mut state.runtime;
    let jobs = runtime.jobs.iter_mut().flat_map(|jobs| &mut jobs.under_way);
    let mut shifts = jobs.filter_map(|job| job.shift.as_mut()).peekable();
    if shifts.peek().is_none() {
        return;
    }
    let text = std::mem::take(&mut runtime.context);
    for shift in shifts {
        add_words(&mut shift.context, &text);
    }
}

pub fn add_words(context: &mut String, text: &str) {
    if !context.is_empty() {
        context.push_str("\n\n");
    }
    context.push_str(text);
}
