//! The verdict on a turn, or on a loop that is between turns.

use crate::engine::completion::outcome::Completion;
use crate::engine::review::judged::Judged;
use crate::engine::review::{messages, notes, outcome, whole};
use crate::engine::run::STOPPED;
use crate::engine::stories::{MOST_IN_A_ROW, Recheck, StoryProgress};
use crate::engine::unlock::messages::never_used;
use crate::engine::verdict::Assessment;
use crate::engine::{
    Action, Checked, Decision, Facts, Loop, Need, PENDING_APPROVAL, Request, Status, Verdict,
    WaitReason, branch, completion, finished, limits, run, stories, struggle, waiting, waits,
};
use crate::prd::Story;
use crate::text::words;

const CHALLENGE: &str = "You promised, but you were stuck and changed nothing. Check each part of \
                         the task, and promise again only if it is really done.";

/// What comes before the agent's question in the reason of a loop that has no stories.
pub const BLOCKED: &str = "The agent is blocked:";

/// Gives the verdict, or names the one piece of slow work that the verdict still needs.
pub fn decide(state: &Loop, facts: &Facts) -> Decision {
    match decide_with(state, facts, Recheck::WhenAllPass) {
        Decision::Verdict(verdict) if stops_short(state, facts, &verdict) => {
            decide_with(state, facts, Recheck::Always)
        }
        decision => decision,
    }
}

fn decide_with(state: &Loop, facts: &Facts, recheck: Recheck) -> Decision {
    let assessment = assess(state, facts, recheck);
    if let Some(need) = story_need(state, facts, assessment.stories.as_ref()) {
        return Decision::Needs(need);
    }
    let claim = completion::by_strategy(state, facts, &assessment);
    let is_claimed = matches!(claim, Completion::Done(_)) && !state.status.is_finished();
    if is_claimed && facts.contract.has_checks() && facts.checked.is_none() {
        return Decision::Needs(Need::Checks);
    }
    let verdict = verdict(state, facts, assessment, claim);
    let whole = verdict.whole.as_ref().map(|(_, judged)| judged);
    if let Some(need) = whole.and_then(|judged| judged.need.clone()) {
        return Decision::Needs(need);
    }
    if facts.contract.commits.is_some() && facts.kept.is_none() && !verdict.subjects.is_empty() {
        let body = whole.map(|judged| messages::for_commit(&judged.opinion));
        let finished = finished::plain(&verdict.subjects, &body.unwrap_or_default());
        return Decision::Needs(Need::Keep(finished));
    }
    Decision::Verdict(Box::new(verdict))
}

/// The verdict where no more evidence can be gathered. A check with no result has not passed.
pub fn decide_now(state: &Loop, facts: &Facts) -> Verdict {
    let with = |recheck| {
        let assessment = assess(state, facts, recheck);
        let claim = completion::by_strategy(state, facts, &assessment);
        verdict(state, facts, assessment, claim)
    };
    match with(Recheck::WhenAllPass) {
        verdict if stops_short(state, facts, &verdict) => with(Recheck::Always),
        verdict => verdict,
    }
}

/// Whether the loop would end or pause with stories undone. The stories that have passed are then
/// checked again first, so that "5 of 6 pass" is true of the files as they stand.
fn stops_short(state: &Loop, facts: &Facts, verdict: &Verdict) -> bool {
    let is_unchecked = |stories: &StoryProgress| {
        !stories.is_rechecked && stories.broken.is_none() && !stories.is_uncommitted
    };
    let stops = matches!(
        verdict.action,
        Action::End(Status::LimitReached | Status::Error) | Action::Wait(WaitReason::Help)
    );
    stops
        && state.status.is_going()
        && facts.contract_lost.is_none()
        && verdict.stories().is_some_and(is_unchecked)
}

fn assess(state: &Loop, facts: &Facts, recheck: Recheck) -> Assessment {
    struggle::assess(state, facts, stories::progress(state, facts, recheck))
}

fn story_need(state: &Loop, facts: &Facts, stories: Option<&StoryProgress>) -> Option<Need> {
    let stories = stories?;
    let was_abandoned = facts
        .results()
        .values()
        .any(|result| *result == Checked::Abandoned);
    if was_abandoned || facts.contract_lost.is_some() || state.status.is_finished() {
        return None;
    }
    // Reading the protected files is slow, and matters only to a mark that is about to stand.
    if facts.tampered.is_none() && !facts.contract.files.is_empty() && stories.has_new_marks() {
        return Some(Need::ProtectedFiles);
    }
    stories.need.clone()
}

/// The first of these that holds decides: already ended, complete, paused, at a limit, waiting,
/// stalled, continue.
fn verdict(state: &Loop, facts: &Facts, mut assessment: Assessment, claim: Completion) -> Verdict {
    let end = |status, reason| Verdict::new(Action::End(status), reason, "");
    let stories = assessment.stories.as_ref();
    let go_on = |reason: &str, advice: &str| {
        let failure = facts.turn.agent_failure.as_ref();
        let whole = failure.map_or_else(
            || reason.to_owned(),
            |failure| format!("{failure} {reason}"),
        );
        // A story starts clean, with nothing of what went wrong with another.
        let feedback = match stories.filter(|it| it.moves_on() && !it.is_uncommitted) {
            Some(stories) => format!("{} {advice}", stories.without_bad_news(reason)),
            None => format!("{whole} {advice}"),
        };
        let (action, reason) = unfinished(state, facts, &assessment, &whole);
        Verdict::new(action, reason, &feedback)
    };
    let is_challenged = matches!(claim, Completion::Doubted);
    let (completion, whole) = by_all_terms(state, facts, stories, claim);
    let completes = matches!(completion, Completion::Done(_));
    let mut verdict = match completion::by_commit(facts, &assessment.streaks, completion) {
        _ if state.status.is_finished() => end(state.status, state.reason.clone()),
        Completion::Done(reason) => end(
            Status::Completed,
            reason + &whereabouts(state) + &still_pending(facts) + &never_used(&facts.requests),
        ),
        Completion::Rejected(reason) => end(Status::Cancelled, reason),
        Completion::Unknowable(reason) => end(Status::Error, reason),
        Completion::NeedsPerson(reason) => Verdict::new(Action::Wait(WaitReason::Help), reason, ""),
        // A person's pause or STOP file comes before a wait for the reviewer.
        Completion::Halted {
            action: Action::Wait(WaitReason::Api { .. }),
            reason,
            feedback,
        } if facts.stop_asked || state.status == Status::Paused => Verdict {
            feedback,
            ..go_on(&reason, "")
        },
        Completion::Halted {
            action,
            reason,
            feedback,
        } => Verdict::new(action, reason, &feedback),
        Completion::AsBefore => {
            let feedback = &state.runtime.feedback;
            let reason = feedback.lines().next().unwrap_or_default();
            Verdict {
                feedback: feedback.clone(),
                ..go_on(reason, "")
            }
        }
        Completion::Open { reason, advice } => go_on(&reason, &advice),
        Completion::Doubted => Verdict {
            feedback: CHALLENGE.to_owned(),
            ..go_on(
                "The promise is challenged: the loop was struggling, and this turn changed nothing.",
                "",
            )
        },
    };
    if !state.status.is_finished() {
        let owners = match (stories, &verdict.action) {
            (Some(stories), Action::Wait(_)) => stories.won().map(Story::key).collect(),
            _ => Vec::new(),
        };
        verdict.reason += &branch::describe_step(facts, &owners);
        let opinion = whole.as_ref().map(|(_, judged)| &judged.opinion);
        verdict.reason += &outcome::of_shortcuts(state, facts, stories, opinion, &verdict);
        // A story's commit in this step has taken all that there was to commit.
        let is_storys_step =
            stories.is_some_and(|it| it.is_uncommitted || it.won().next().is_some());
        if facts.contract.commits.is_some() && !is_storys_step {
            verdict.subjects = finished::other_subjects(state, facts, completes);
        }
    }
    assessment.streaks.challenged |= is_challenged;
    Verdict {
        assessment: Some(assessment),
        whole,
        ..verdict
    }
}

/// Holds a claim to the contract's checks, and then to the second opinion. Also returns the claim
/// with that opinion, where the claim got so far.
fn by_all_terms(
    state: &Loop,
    facts: &Facts,
    stories: Option<&StoryProgress>,
    claim: Completion,
) -> (Completion, Option<(String, Judged)>) {
    let claimed = match &claim {
        Completion::Done(claimed) if !state.status.is_finished() => claimed.clone(),
        _ => return (claim, None),
    };
    match completion::by_contract(state, facts, claim) {
        // A worker's whole work is its story, which has had its second opinion.
        Completion::Done(grounds) if state.runtime.worker.is_none() => {
            let judged = whole::judge(state, facts, stories);
            let completion = whole::completion(state, facts, grounds, &judged);
            (completion, Some((claimed, judged)))
        }
        other => (other, None),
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
        let has_news = assessment
            .stories
            .as_ref()
            .is_some_and(|it| it.has_new_marks() || it.parked.is_some() || it.question.is_some());
        let news = if has_news {
            format!(" {reason}")
        } else {
            String::new()
        };
        return (Action::Wait(awaited), state.reason.clone() + &news);
    }
    let mut wait = waits(state, facts);
    let used_up = limits::used_up(state, notes::with_turn(state, facts), facts.now);
    let is_spent = state.is_out_of_turns() || used_up.is_some();
    match (
        assessment
            .stories
            .as_ref()
            .filter(|it| it.question.is_some()),
        waiting::question(state, facts),
    ) {
        (Some(stories), _) if stories.notes.blocked_in_a_row >= MOST_IN_A_ROW => {
            return help(format!(
                "{reason} {MOST_IN_A_ROW} in a row are blocked, so the cause is probably shared."
            ));
        }
        (Some(stories), _) if is_spent && stories.notes.blocked_in_a_row > 0 => {
            return help(reason.to_owned());
        }
        // The story has had its turn, so what it left running is not waited for.
        (Some(_), _) => wait = None,
        (None, Some(question)) => {
            return help(words::sentence(&format!("{BLOCKED} {question}")));
        }
        (None, None) => {}
    }
    if let Some(budget) = used_up {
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
    match facts
        .pending_requests()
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
