//! The verdict on a turn, or on a loop that is between turns.

use crate::engine::completion::outcome::Completion;
use crate::engine::run::STOPPED;
use crate::engine::state::notes::Streaks;
use crate::engine::{
    Action, Facts, Loop, PENDING_APPROVAL, Phase, Request, RequestStatus, Status, Verdict,
    WaitReason, Worktree, completion, promise, run, struggle, waits,
};
use crate::text::words;

/// In order: already ended, complete, paused, at a limit, waiting, stalled, continue.
pub fn decide(state: &Loop, facts: &Facts) -> Verdict {
    let end = |status, reason| Verdict::new(Action::End(status), reason, "");
    if state.status.is_finished() {
        return end(state.status, state.reason.clone());
    }
    let completion = completion::judge(state, facts);
    let challenges = matches!(completion, Completion::Doubted);
    let (reason, feedback) = match completion {
        Completion::Done(reason) => {
            return end(
                Status::Completed,
                reason + &whereabouts(state) + &still_pending(facts),
            );
        }
        Completion::Rejected(reason) => return end(Status::Cancelled, reason),
        Completion::Unknowable(reason) => return end(Status::Error, reason),
        Completion::NeedsPerson(reason) => {
            return Verdict::new(Action::Wait(WaitReason::Help), reason, "");
        }
        Completion::AsBefore => (
            state
                .runtime
                .feedback
                .lines()
                .next()
                .unwrap_or_default()
                .to_owned(),
            state.runtime.feedback.clone(),
        ),
        Completion::Open { reason, advice } => (reason.clone(), format!("{reason} {advice}")),
        Completion::Doubted => (
            "The promise is challenged: the loop was struggling, and this turn changed nothing."
                .to_owned(),
            "You promised, but you were stuck and changed nothing. Check each part of the task, \
             and promise again only if it is really done."
                .to_owned(),
        ),
    };
    let (reason, feedback) = match &facts.agent_failure {
        Some(agent_failure) => (
            format!("{agent_failure} {reason}"),
            format!("{agent_failure} {feedback}"),
        ),
        None => (reason, feedback),
    };
    let (action, reason) = action(state, facts, &reason);
    Verdict {
        challenges,
        ..Verdict::new(action, reason, &feedback)
    }
}

/// What becomes of a loop whose work is not done, for `reason`.
fn action(state: &Loop, facts: &Facts, reason: &str) -> (Action, String) {
    let help = |reason: String| (Action::Wait(WaitReason::Help), reason);
    let wait = waits(state, facts);
    if facts.stop_asked {
        return (
            Action::End(Status::Cancelled),
            format!("{STOPPED} {reason}").trim_end().to_owned(),
        );
    }
    if state.status == Status::Paused {
        return (
            Action::Wait(state.runtime.awaited.clone().unwrap_or(WaitReason::Resume)),
            state.reason.clone(),
        );
    }

    // An agent that is blocked on its own request needs no more than the decision.
    let on_request = matches!(wait, Some((WaitReason::Approval { .. }, _)))
        || facts.requests.iter().any(Request::is_news);
    if let Some(why) = promise::blocked(facts.message()).filter(|_| !on_request) {
        return help(format!(
            "The agent is blocked: {}.",
            why.trim_end_matches('.')
        ));
    }
    if let Some(budget) = spent_budget(state, facts) {
        return (
            Action::End(Status::LimitReached),
            format!("{budget} {reason}").trim_end().to_owned(),
        );
    }
    if let Some(ending) = run::gives_up(state, facts) {
        return ending;
    }
    if state.is_out_of_turns() {
        return (
            Action::End(Status::LimitReached),
            reason.to_owned() + &still_pending(facts),
        );
    }
    if let Some((awaited, reason)) = wait {
        return (Action::Wait(awaited), reason);
    }
    if let Some(wait) = run::holds_back(state, facts, reason) {
        return wait;
    }
    if let Some(stall) = stall(state, facts) {
        return help(format!("Stalled: {stall}."));
    }
    let news: Vec<String> = facts
        .requests
        .iter()
        .filter(|it| it.is_news())
        .take(3)
        .map(Request::headline)
        .collect();
    (
        Action::Continue,
        if news.is_empty() {
            reason.to_owned()
        } else {
            news.join(" ")
        },
    )
}

/// A sentence to add where the finished work is in a worktree that the session entered, or nothing.
fn whereabouts(state: &Loop) -> String {
    let describe = |worktree: &Worktree| {
        format!(
            " The work is in the worktree {}.",
            words::one_line(&worktree.name, 120)
        )
    };
    state
        .runtime
        .entered
        .as_ref()
        .map(describe)
        .unwrap_or_default()
}

/// A sentence to add about the requests that the loop leaves undecided, or nothing.
fn still_pending(facts: &Facts) -> String {
    let pending = facts
        .requests
        .iter()
        .filter(|request| request.status == RequestStatus::Pending);
    match pending
        .map(|request| &request.name)
        .collect::<Vec<_>>()
        .as_slice()
    {
        [] => String::new(),
        names => format!(" {} still in {PENDING_APPROVAL}.", words::list_is(names)),
    }
}

fn stall(state: &Loop, facts: &Facts) -> Option<String> {
    if state.runtime.turn != Phase::Open {
        return None;
    }
    if facts
        .host_patience
        .is_some_and(|patience| facts.idle_stops > patience)
    {
        return Some(format!(
            "the agent stopped {} times in a row with no tool call between",
            facts.idle_stops
        ));
    }
    let (
        _,
        Streaks {
            unchanged,
            forgiven,
            ..
        },
    ) = struggle::counted(state, facts);
    let stalled = unchanged.saturating_sub(forgiven) >= state.stall_limit()?;
    stalled.then(|| format!("no file has changed for {unchanged} iterations"))
}

/// Says which budget is used up, once the turn that `facts` tell of is counted.
pub fn spent_budget(state: &Loop, facts: &Facts) -> Option<String> {
    let spent = |budget: Option<u64>, used: u64| budget.filter(|&budget| used >= budget);
    let time = spent(state.time_budget(), state.worked(facts.now));
    let tokens = spent(
        state.token_budget(),
        state.runtime.tokens.saturating_add(facts.usage.tokens),
    );
    let cost = state
        .cost_budget()
        .filter(|&budget| state.runtime.cost + facts.usage.cost >= budget);
    time.map(|time| format!("Its {} of working time are used up.", words::span(time)))
        .or_else(|| {
            tokens.map(|tokens| format!("Its {} tokens are used up.", words::count(tokens)))
        })
        .or_else(|| cost.map(|cost| format!("Its budget of {} is used up.", words::dollars(cost))))
}

#[cfg(test)]
mod tests;
