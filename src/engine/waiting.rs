//! What a loop can wait for at no cost, and when that wait is over.

use crate::engine::tasks::inbox::LeftOut;
use crate::engine::time::after;
use crate::engine::{
    BackgroundTask, Facts, Loop, PENDING_APPROVAL, Request, RequestStatus, WaitReason, Whereabouts,
};
use crate::text::words;
use crate::text::words::list;

/// The seconds by which the host may be late with a wake-up.
const WAKE_UP_SLACK: u64 = 30;

/// What another turn would be wasted on, with the reason in words.
pub fn waits(state: &Loop, facts: &Facts) -> Option<(WaitReason, String)> {
    // A turn that ended well shows that the API is back.
    if let Some(api @ WaitReason::Api { until, .. }) = &state.runtime.awaited
        && facts.message.is_none()
    {
        return (facts.now < *until).then(|| (api.clone(), state.reason.clone()));
    }
    if facts.requests.iter().any(Request::is_news) {
        return None;
    }
    for_approval(state, facts).or_else(|| for_background(state, facts))
}

/// Every task that is left must have a request. One that names no task stands for any one task.
fn for_approval(state: &Loop, facts: &Facts) -> Option<(WaitReason, String)> {
    let pending: Vec<_> = facts
        .requests
        .iter()
        .filter(|it| it.status == RequestStatus::Pending)
        .collect();
    let (covered, refused) = match &facts.tasks {
        None => (true, false),
        Some(Err(_)) => (false, false),
        Some(Ok(tasks))
            if state.task_file.is_some() && !tasks.at(Whereabouts::Missing).is_empty() =>
        {
            (false, false)
        }
        Some(Ok(tasks)) if tasks.open().is_empty() => {
            let as_before = matches!(
                state.runtime.awaited,
                Some(WaitReason::Approval { refused: true, .. })
            );
            (as_before || facts.checked.is_some(), true)
        }
        Some(Ok(tasks)) => {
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
    if let Some(Ok(tasks)) = &facts.tasks {
        reason += &tasks.left_out(|cause| cause == LeftOut::ConflictCopy);
    }
    (covered && !requests.is_empty())
        .then_some((WaitReason::Approval { requests, refused }, reason))
}

/// Each task is waited for once, and for a bounded time: a dev server never ends.
fn for_background(state: &Loop, facts: &Facts) -> Option<(WaitReason, String)> {
    let current = match &state.runtime.awaited {
        Some(WaitReason::Background { tasks, until }) if facts.now < *until => {
            Some((tasks, *until))
        }
        _ => None,
    };
    if facts.message.is_none() {
        return current
            .and(state.runtime.awaited.clone())
            .map(|awaited| (awaited, state.reason.clone()));
    }
    let bound = state.background_wait();
    let latest = after(facts.now, bound);
    // A wake-up that is due within the bound is worth waiting for, however often the loop has waited before.
    let due = |task: &BackgroundTask| task.due.filter(|due| facts.now < *due && *due <= latest);
    let is_fresh = |task: &&BackgroundTask| {
        bound > 0 && (!state.runtime.waited_for.contains(&task.id) || due(task).is_some())
    };
    let awaited: Vec<&BackgroundTask> = facts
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
