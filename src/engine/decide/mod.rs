//! The verdict on a turn, or on a loop that is between turns.

use crate::engine::completion::outcome::Completion;
use crate::engine::run::STOPPED;
use crate::engine::stories::StoryProgress;
use crate::engine::verdict::Assessment;
use crate::engine::{
    Action, Checked, Decision, Facts, Loop, Need, PENDING_APPROVAL, Request, RequestStatus, Status,
    Verdict, WaitReason, completion, limits, promise, run, stories, struggle, waits,
};
use crate::text::words;

const CHALLENGE: &str = "You promised, but you were stuck and changed nothing. Check each part of \
                         the task, and promise again only if it is really done.";

/// Gives the verdict, or names the one piece of evidence that the verdict still needs.
pub fn decide(state: &Loop, facts: &Facts) -> Decision {
    let assessment = assess(state, facts);
    if let Some(need) = story_need(state, facts, assessment.stories.as_ref()) {
        return Decision::Needs(need);
    }
    let claim = completion::by_strategy(state, facts, &assessment);
    let is_claimed = matches!(claim, Completion::Done(_)) && !state.status.is_finished();
    if is_claimed && facts.contract.has_checks() && facts.checked.is_none() {
        return Decision::Needs(Need::Checks);
    }
    Decision::Verdict(Box::new(verdict(state, facts, assessment, claim)))
}

/// The verdict where no more evidence can be gathered. A check with no result has not passed.
pub fn decide_now(state: &Loop, facts: &Facts) -> Verdict {
    let assessment = assess(state, facts);
    let claim = completion::by_strategy(state, facts, &assessment);
    verdict(state, facts, assessment, claim)
}

fn assess(state: &Loop, facts: &Facts) -> Assessment {
    struggle::assess(state, facts, stories::progress(state, facts))
}

fn story_need(state: &Loop, facts: &Facts, stories: Option<&StoryProgress>) -> Option<Need> {
    let stories = stories?;
    let was_abandoned = facts
        .story_checks
        .values()
        .any(|result| *result == Checked::Abandoned);
    if was_abandoned || facts.contract_lost.is_some() || state.status.is_finished() {
        return None;
    }
    // Reading the protected files is slow, and matters only to a mark that is about to stand.
    if facts.tampered.is_none() && !facts.contract.files.is_empty() && stories.has_new_marks() {
        return Some(Need::ProtectedFiles);
    }
    (!stories.due.is_empty()).then(|| Need::StoryChecks(stories.due.clone()))
}

/// The first of these that holds decides: already ended, complete, paused, at a limit, waiting,
/// stalled, continue.
fn verdict(state: &Loop, facts: &Facts, mut assessment: Assessment, claim: Completion) -> Verdict {
    let end = |status, reason| Verdict::new(Action::End(status), reason, "");
    let go_on = |reason: &str, feedback: &str| {
        let failure = facts.turn.agent_failure.as_ref();
        let prefix = failure
            .map(|failure| format!("{failure} "))
            .unwrap_or_default();
        let (action, reason) = unfinished(state, facts, &assessment, &format!("{prefix}{reason}"));
        Verdict::new(action, reason, &format!("{prefix}{feedback}"))
    };
    let is_challenged = matches!(claim, Completion::Doubted);
    let verdict = match completion::by_contract(state, facts, claim) {
        _ if state.status.is_finished() => end(state.status, state.reason.clone()),
        Completion::Done(reason) => end(
            Status::Completed,
            reason + &whereabouts(state) + &still_pending(facts),
        ),
        Completion::Rejected(reason) => end(Status::Cancelled, reason),
        Completion::Unknowable(reason) => end(Status::Error, reason),
        Completion::NeedsPerson(reason) => Verdict::new(Action::Wait(WaitReason::Help), reason, ""),
        Completion::AsBefore => {
            let feedback = &state.runtime.feedback;
            go_on(feedback.lines().next().unwrap_or_default(), feedback)
        }
        Completion::Open { reason, advice } => go_on(&reason, &format!("{reason} {advice}")),
        Completion::Doubted => go_on(
            "The promise is challenged: the loop was struggling, and this turn changed nothing.",
            CHALLENGE,
        ),
    };
    assessment.streaks.challenged |= is_challenged;
    Verdict {
        assessment: Some(assessment),
        ..verdict
    }
}

/// What becomes of a loop whose work is not done. `reason` says why the work is not done.
fn unfinished(
    state: &Loop,
    facts: &Facts,
    assessment: &Assessment,
    reason: &str,
) -> (Action, String) {
    let help = |reason: String| (Action::Wait(WaitReason::Help), reason);
    let end = |status, cause: &str| {
        (
            Action::End(status),
            format!("{cause} {reason}").trim_end().to_owned(),
        )
    };
    if facts.stop_asked {
        return end(Status::Cancelled, STOPPED);
    }
    if state.status == Status::Paused {
        let awaited = state.runtime.awaited.clone().unwrap_or(WaitReason::Resume);
        return (Action::Wait(awaited), state.reason.clone());
    }
    let wait = waits(state, facts);
    // An agent that is blocked on its own request needs only the decision on that request.
    let awaits_decision = matches!(wait, Some((WaitReason::Approval { .. }, _)))
        || facts.requests.iter().any(Request::is_news);
    if !awaits_decision && let Some(why) = promise::blocked(&facts.turn.message) {
        return help(format!(
            "The agent is blocked: {}.",
            why.trim_end_matches('.')
        ));
    }
    if let Some(budget) = limits::used_up(state, facts.turn.usage, facts.now) {
        return end(Status::LimitReached, &budget);
    }
    if let Some(ending) = run::gives_up(state, facts, &assessment.streaks) {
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
    if let Some(wait) = run::holds_back(state, facts, &assessment.streaks, reason) {
        return wait;
    }
    if let Some(stall) = struggle::stall(state, facts, &assessment.streaks) {
        return help(format!("Stalled: {stall}."));
    }
    let news = facts.requests.iter().filter(|request| request.is_news());
    let news: Vec<String> = news.take(3).map(Request::headline).collect();
    (
        Action::Continue,
        if news.is_empty() {
            reason.to_owned()
        } else {
            news.join(" ")
        },
    )
}

/// Sentences about work that is in a worktree which the session entered. There may be none.
fn whereabouts(state: &Loop) -> String {
    let mut sentences = String::new();
    if let Some(worktree) = &state.runtime.entered {
        sentences = format!(
            " The work is in the worktree {}.",
            words::one_line(&worktree.name, 120)
        );
    }
    if !state.runtime.work_left_in.is_empty() {
        let names = words::list(&state.runtime.work_left_in);
        sentences = format!(
            "{sentences} The loop left unmerged work in {names}, and did not check that work."
        );
    }
    sentences
}

/// A sentence about the requests that the loop leaves undecided, or nothing.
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

#[cfg(test)]
mod tests;
