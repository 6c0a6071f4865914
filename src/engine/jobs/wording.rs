//! What a worker's agent is told of the other workers, and what people are shown of them all.

use crate::engine::jobs::worker::{MOST_WORKERS, PORT_VARIABLE, PORTS_EACH};
use crate::engine::state::jobs::{Job, Jobs, SentBack, Shift};
use crate::engine::{Contract, Loop, Names, Time, WaitReason};
use crate::text::words;

/// What the agent is told of a landing that failed. `conflicts` are the files that conflict with
/// the tip as it is now, and `other_change` is git's account of what has landed meanwhile.
pub fn about_return(sent_back: &SentBack, conflicts: &[String], other_change: &str) -> String {
    let mut parts = vec![
        format!(
            "This story passed in an earlier turn, but could not be put on the branch. {} {}",
            sent_back.why, sent_back.advice
        ),
        "Ralph has put the story's work on top of the branch, and it is all in the files."
            .to_owned(),
    ];
    if !conflicts.is_empty() {
        let names = conflicts
            .iter()
            .take(50)
            .map(|name| words::one_line(name, 300));
        parts.push(format!(
            "These files conflict:\n{}\nEdit them so that both changes work, and remove every conflict marker. \
             Where one side deleted a file, or the file is not text, there is no marker: keep what is right.",
            words::fenced(&names.collect::<Vec<_>>().join("\n"))
        ));
    }
    if !other_change.trim().is_empty() {
        parts.push(format!(
            "This has landed since the story began, and must keep working:\n{}",
            words::fenced(other_change)
        ));
    }
    parts.push("Only edit files; Ralph does the rest in git. Then mark the story again.".into());
    parts
        .iter()
        .map(|it| it.trim_end())
        .collect::<Vec<_>>()
        .join("\n")
}

/// The worker's state as its prompt should show it: with the `whole` loop's limit, and with what
/// the agent must know of working beside others. The prompt has these `entries` of progress.txt.
pub fn for_prompt(
    worker: &Loop,
    whole: &Loop,
    contract: &Contract,
    names: &Names,
    entries: &[String],
) -> Loop {
    let mut shown = Loop {
        max_iterations: whole.max_iterations,
        ..worker.clone()
    };
    let mut beside = "Other agents work on the other stories, each in a worktree of its own. \
                      Change no file outside this worktree, unless this prompt names it. Do not use \
                      git stash, which all worktrees share."
        .to_owned();
    if let Some(port) = contract.variables.get(PORT_VARIABLE) {
        beside = format!(
            "{beside} For a server, use only the {PORTS_EACH} ports from {port} (${PORT_VARIABLE})."
        );
    }
    if let (Some(key), Some(_)) = (&worker.story, &names.pending) {
        let key = words::one_line(key, 200);
        beside = format!("{beside} Begin any request for approval with \"Story: {key}\".");
    }
    let learnings = whole.runtime.jobs.iter().flat_map(|jobs| &jobs.learnings);
    let learnings = learnings.filter(|it| !entries.iter().any(|entry| entry.contains(*it)));
    let learnings = learnings.map(|it| format!("\n- {it}")).collect::<Vec<_>>();
    if !learnings.is_empty() {
        beside = format!("{beside} The agents have learnt:{}", learnings.concat());
    }
    let returned = worker.runtime.worker.as_ref().map_or("", |it| &it.briefing);
    let mut parts = vec![worker.runtime.briefing.as_str(), returned, &beside];
    parts.retain(|part| !part.is_empty());
    shown.runtime.briefing = parts.join("\n\n");
    shown
}

/// A label and a text for each worker, and for the queue.
pub fn lines(jobs: &Jobs, has_runner: bool, now: Time) -> Vec<(String, String)> {
    let busiest = jobs.shifts().map(|(_, shift)| shift.worker).max();
    let mut lines = Vec::new();
    for worker in 1..=jobs.workers.max(busiest.unwrap_or(0)).min(MOST_WORKERS) {
        let text = match jobs.shifts().find(|(_, shift)| shift.worker == worker) {
            Some((job, shift)) => {
                let activity = if has_runner {
                    activity(job, shift, now)
                } else {
                    "not finished".to_owned()
                };
                format!("{}, {activity}", words::one_line(&job.key, 40))
            }
            None => "idle".to_owned(),
        };
        lines.push((format!("Worker {worker}"), text));
    }
    let waiting = jobs.under_way.iter().filter(|job| job.shift.is_none());
    let (queued, sent_back): (Vec<&Job>, Vec<&Job>) = waiting.partition(|job| job.is_queued());
    let mut parts = Vec::new();
    for (jobs, what) in [(queued, "to land"), (sent_back, "sent back")] {
        let keys: Vec<String> = jobs.iter().map(|it| words::one_line(&it.key, 40)).collect();
        if !keys.is_empty() {
            parts.push(format!("{} {what}", words::list(&keys)));
        }
    }
    if parts.is_empty() {
        parts.push("empty".to_owned());
    }
    lines.push(("Queue".to_owned(), parts.join("; ")));
    lines
}

fn activity(job: &Job, shift: &Shift, now: Time) -> String {
    match (&shift.awaited, shift.turn) {
        (Some(WaitReason::Approval { requests, .. }), _) => {
            format!("waits for approval of {}", words::list(requests))
        }
        (Some(WaitReason::Api { until, .. }), _) if now < *until => {
            format!("tries again at {}", words::moment(*until, now))
        }
        (_, Some(turn)) if shift.is_in_turn && job.sent_back.is_some() => {
            format!("iteration {turn}, after a failed landing")
        }
        (_, Some(turn)) if shift.is_in_turn => format!("iteration {turn}"),
        _ => "before its turn".to_owned(),
    }
}
