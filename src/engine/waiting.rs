//! What a loop can wait for at no cost, and when that wait is over.

use crate::engine::tasks::inbox::LeftOut;
use crate::engine::time::after;
use crate::engine::{
    BackgroundTask, Facts, Loop, PENDING_APPROVAL, Phase, Request, RequestStatus, Status, Time,
    WaitReason, Whereabouts, Work, promise,
};
use crate::text::words;
use crate::text::words::list;

/// The seconds by which the host may be late with a wake-up.
const WAKE_UP_SLACK: u64 = 30;

/// What the loop should wait for in place of another turn, with the reason in words.
pub fn waits(state: &Loop, facts: &Facts) -> Option<(WaitReason, String)> {
    // A turn that ended well shows that the API is back.
    if let Some(api @ WaitReason::Api { until, .. }) = &state.runtime.awaited
        && !facts.turn.has_ended
    {
        return (facts.now < *until).then(|| (api.clone(), state.reason.clone()));
    }
    if facts.requests.iter().any(Request::is_news) {
        return None;
    }
    for_approval(state, facts).or_else(|| for_background(state, facts))
}

/// What the agent says that it is blocked on. An agent that is blocked on its own request needs
/// only the decision on that request, so that is no question.
pub fn question(state: &Loop, facts: &Facts) -> Option<String> {
    let question = promise::blocked(&facts.turn.message)?;
    let awaits_decision = matches!(waits(state, facts), Some((WaitReason::Approval { .. }, _)))
        || facts.requests.iter().any(Request::is_news);
    (!awaits_decision).then_some(question)
}

/// The loop waits only if every open task has a request. A request that names no task stands
/// for any one task.
fn for_approval(state: &Loop, facts: &Facts) -> Option<(WaitReason, String)> {
    let pending: Vec<_> = facts.pending_requests().collect();
    let (covered, refused) = match &facts.work {
        Work::Unlisted | Work::Stories(_) | Work::Boxes(_) => (true, false),
        Work::Tasks(Err(_)) => (false, false),
        Work::Tasks(Ok(tasks))
            if state.task_file.is_some() && !tasks.at(Whereabouts::Missing).is_empty() =>
        {
            (false, false)
        }
        Work::Tasks(Ok(tasks)) if tasks.open().is_empty() => {
            let as_before = matches!(
                state.runtime.awaited,
                Some(WaitReason::Approval { refused: true, .. })
            );
            (as_before || facts.has_judged_claim(), true)
        }
        Work::Tasks(Ok(tasks)) => {
            let asked: std::collections::HashSet<_> =
                pending.iter().flat_map(|it| &it.tasks).collect();
            let bare = tasks
                .open()
                .iter()
                .filter(|task| !asked.contains(task))
                .count();
            (
                bare <= pending.iter().filter(|it| it.tasks.is_empty()).count(),
                false,
            )
        }
    };
    let requests: Vec<String> = pending.iter().map(|request| request.name.clone()).collect();
    let verb = if requests.len() == 1 { "needs" } else { "need" };
    let mut reason = format!(
        "{} in {PENDING_APPROVAL} {verb} a person's decision.",
        list(&requests)
    );
    if let Some(tasks) = facts.work.tasks() {
        reason += &tasks.left_out(|cause| cause == LeftOut::ConflictCopy);
    }
    (covered && !requests.is_empty())
        .then_some((WaitReason::Approval { requests, refused }, reason))
}

/// Each background task is waited for once, and for a bounded time, because a dev server never
/// ends.
fn for_background(state: &Loop, facts: &Facts) -> Option<(WaitReason, String)> {
    let current = match &state.runtime.awaited {
        Some(WaitReason::Background { tasks, until }) if facts.now < *until => {
            Some((tasks, *until))
        }
        _ => None,
    };
    if !facts.turn.has_ended {
        return current
            .and(state.runtime.awaited.clone())
            .map(|awaited| (awaited, state.reason.clone()));
    }
    let bound = state.background_wait();
    let latest = after(facts.now, bound);
    // A wake-up that is due within the bound is worth waiting for, however often the loop has
    // waited before.
    let due = |task: &BackgroundTask| task.due.filter(|due| facts.now < *due && *due <= latest);
    let is_fresh = |task: &&BackgroundTask| {
        bound > 0 && (!state.runtime.waited_for.contains(&task.id) || due(task).is_some())
    };
    let awaited: Vec<&BackgroundTask> = facts
        .turn
        .background
        .iter()
        .filter(|task| is_fresh(task) || current.is_some_and(|(tasks, _)| tasks.contains(&task.id)))
        .collect();
    let end_of = |task: &BackgroundTask| due(task).map_or(latest, |due| after(due, WAKE_UP_SLACK));
    let until = awaited
        .iter()
        .copied()
        .filter(is_fresh)
        .map(end_of)
        .max()
        .or(current.map(|(_, until)| until))?;
    let (tasks, labels): (Vec<String>, Vec<&str>) = awaited
        .iter()
        .map(|task| (task.id.clone(), task.label.as_str()))
        .unzip();
    let reason = format!(
        "Still running in the background: {}. The loop goes on when that ends, or at {}.",
        list(&labels),
        words::moment(until, facts.now)
    );
    (!tasks.is_empty()).then_some((WaitReason::Background { tasks, until }, reason))
}

/// Whether a loop that is between turns can go on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Readiness {
    Resting,
    /// The wait seems to be over only because a request is missing.
    RequestMissing,
    Ready,
}

pub fn readiness(state: &Loop, facts: &Facts) -> Readiness {
    let is_missing = |request: &Request| request.status == RequestStatus::Vanished;
    match state.status {
        Status::Waiting if waits(state, facts).is_some() => Readiness::Resting,
        Status::Waiting if facts.requests.iter().any(is_missing) => Readiness::RequestMissing,
        Status::Running | Status::Waiting => Readiness::Ready,
        _ => Readiness::Resting,
    }
}

/// An editor or a sync client removes a file for a moment when it saves the file. A request
/// therefore counts as gone only once it has been missing for this long.
pub const SETTLING: std::time::Duration = std::time::Duration::from_millis(500);

/// Since when a loop's request has been missing.
#[derive(Default)]
pub struct MissingSince(Option<Time>);

impl MissingSince {
    /// Turns `RequestMissing` into `Ready` once the request has stayed missing for `SETTLING`.
    pub fn settle(&mut self, readiness: Readiness, now: Time) -> Readiness {
        if readiness == Readiness::RequestMissing && now < *self.0.get_or_insert(now) + SETTLING {
            return readiness;
        }
        self.0 = None;
        if readiness == Readiness::Resting {
            readiness
        } else {
            Readiness::Ready
        }
    }
}

/// Whether a session's waiter has anything to wait for. A headless session is left to end when its
/// loop needs a person, and an attended session can still be woken from a terminal.
pub fn needs_waiter(state: &Loop, is_attended: bool) -> bool {
    let is_between_turns = state.runtime.turn != Phase::Open;
    let rests = match state.status {
        Status::Waiting => true,
        Status::Running => is_between_turns,
        Status::Paused => {
            is_between_turns && (is_attended || state.runtime.awaited != Some(WaitReason::Help))
        }
        Status::LimitReached | Status::Error => is_attended,
        Status::Completed | Status::Cancelled => false,
    };
    rests && state.has_session()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::engine::fixtures::state;

    #[test]
    fn a_missing_request_ends_a_wait_only_once_it_has_stayed_missing() {
        use Readiness::{Ready, RequestMissing, Resting};
        let mut since = MissingSince::default();
        for (millis, seen, settled) in [
            (0, RequestMissing, RequestMissing),
            (400, Resting, Resting),
            (600, RequestMissing, RequestMissing),
            (1099, RequestMissing, RequestMissing),
            (1100, RequestMissing, Ready),
            (1101, Ready, Ready),
        ] {
            let now = Time::default() + chrono::TimeDelta::milliseconds(millis);
            assert_eq!(since.settle(seen, now), settled, "{millis}");
        }
    }

    #[test]
    fn only_an_attended_session_keeps_a_waiter_for_a_loop_that_needs_a_person() {
        for (status, turn, awaited, headless, attended) in [
            ("running", "open", None, false, false),
            ("running", "closed", None, true, true),
            ("waiting", "open", None, true, true),
            ("paused", "closed", Some("resume"), true, true),
            ("paused", "closed", Some("help"), false, true),
            ("limit_reached", "closed", None, false, true),
            ("completed", "closed", None, false, false),
        ] {
            let awaited = awaited.map(|name| json!({"for": name}));
            let runtime =
                json!({"turn": turn, "awaited": awaited, "process": {"pid": 1, "birth": ""}});
            let state = state(json!({"status": status, "session_id": "a", "ralph": runtime}));
            let needs = [false, true].map(|is_attended| needs_waiter(&state, is_attended));
            assert_eq!(needs, [headless, attended], "{status}, {turn}");
        }
    }
}
