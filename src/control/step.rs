//! One step of a loop: gather the evidence, ask the engine, and record the verdict. The Stop hook,
//! the waiter and the runner all take this step.

use std::borrow::Cow;

use crate::control::branch::{rest, workplace};
use crate::control::gather::Evidence;
use crate::control::{
    Outcome, TurnEnd, claim, gather, opening, prompting, pull_request, snapshots, turn_end,
};
use crate::engine::prompt::has_been_prompted;
use crate::engine::stories::{Entry, StoryProgress, StoryStatus};
use crate::engine::turn::Delivery;
use crate::engine::{
    Action, EventKind, Facts, Loop, Phase, Status, Verdict, decide_now, ownership, record,
};
use crate::error::{Result, warning};
use crate::loops::{Caller, Driver, StoredLoop, notify};
use crate::report;
use crate::store::{LockedStore, contract};
use crate::sys::clock::now;
use crate::sys::lock::Lock;
use crate::sys::{job, signal};

/// Judges the turn that has ended or, with none, looks whether the loop can go on. `before` is the
/// loop as the caller last read it. `meanwhile` is called now and then while a check runs.
pub fn step(
    caller: &Caller,
    driver: &Driver,
    before: &StoredLoop,
    end: TurnEnd,
    meanwhile: &dyn Fn(),
) -> Result<Outcome> {
    let is_persons_turn =
        matches!(end, TurnEnd::Stop(stop) if turn_end::is_ahead_of_prompt(before, stop));
    if is_persons_turn || before.state.is_at_rest() {
        return Ok(Outcome::default());
    }
    let Some((_work_lock, before, mut said)) = take_tree(before)? else {
        return Ok(Outcome::default());
    };
    let before = &*before;
    let (mut evidence, verdict) = gather::until_verdict(before, driver, end, meanwhile)?;
    if signal::asked_to_end() {
        note_work_done(before, &evidence.facts, &verdict)?;
        return interrupt(before, driver);
    }
    // The state is read again under the lock, so a cancel or a deletion in the meantime wins.
    let Some((locked, mut stored)) = lock_own(before, driver, meanwhile)? else {
        return match driver {
            Driver::Session(_) => Ok(Outcome::notice(
                claim::find_or_claim(caller, driver)?.notice,
            )),
            Driver::Runner(_) => Ok(Outcome::default()),
        };
    };
    let old = stored.state.clone();
    let mut stories = None;
    let mut is_news = true;
    if old.status.is_finished() {
        if stored.state.note_work_done(&evidence.facts, &verdict) {
            locked.save(&stored.dir, &stored.state)?;
        }
        said += &warning("This was not logged", record_ending(&locked, &mut stored));
    } else if old.is_at_rest() || position(&old) != position(&before.state) {
        // Another process has dealt with this turn.
        return Ok(Outcome::default());
    } else {
        let verdict = if old == before.state {
            verdict
        } else {
            decide_now(&old, &evidence.facts)
        };
        said += &take_marks_off(&locked, &evidence.facts, &verdict);
        // A file that is newer than the loop's end counts as a person's edit, so the end comes
        // last.
        evidence.facts.now = now();
        match record_verdict(&locked, &mut stored, driver, &mut evidence, &verdict)? {
            Some(more) => said += &more,
            None => is_news = evidence.facts.kept.is_some(),
        }
        stories = verdict.assessment.and_then(|it| it.stories);
    }
    drop(locked);
    if old.runtime.turn == Phase::Closed && stored.state.runtime.turn == Phase::Open {
        // What was changed during the wait is not the new turn's work.
        stored.dir.keep_snapshot(snapshots::take(&stored).as_ref());
    }
    let facts = &mut evidence.facts;
    // A loop that an earlier step has ended is not looked at again. After a cancel, its agent may
    // have worked on.
    if !old.status.is_finished() || old.status == Status::Cancelled {
        said += &follow_up(&mut stored, facts, stories.as_ref(), meanwhile)?;
    }
    said += &notify::on_change(&stored.project, &old, &stored.state);
    if signal::asked_to_end() {
        return interrupt(&stored, driver);
    }
    if !is_news {
        return Ok(Outcome::default());
    }
    // A waiter cannot show a person anything, so an attended session hears of the end at its next
    // Stop.
    if stored.state.status.is_finished() && (facts.turn.has_ended || !driver.is_attended()) {
        claim::set_told_of_end(driver, true);
    }
    let prompt = prompting::if_due(&stored, driver, &facts.contract, has_been_prompted(&old))?;
    if matches!(end, TurnEnd::Stop(_)) {
        // The hook exits next, and freeing a large PRD's stories would only delay that.
        std::mem::forget((evidence, stories));
    }
    Ok(Outcome {
        notice: report::line(caller, &stored) + &said,
        prompt,
    })
}

/// Saves what a step has committed or put aside, where the step itself comes to no verdict.
fn note_work_done(stored: &StoredLoop, facts: &Facts, verdict: &Verdict) -> Result<()> {
    stored
        .update(None, |stored, _| {
            Ok(stored.state.note_work_done(facts, verdict))
        })
        .map(drop)
}

fn position(state: &Loop) -> (u32, Phase) {
    (state.iteration(), state.runtime.turn)
}

/// The work lock, where the loop needs one, the loop as it then stands, and sentences for the user.
type TakenTree<'a> = (Option<Lock>, Cow<'a, StoredLoop>, String);

/// For a loop that commits its stories: takes the right to change its files, and ends its rest.
/// `None` where another process has dealt with the turn meanwhile.
fn take_tree(before: &StoredLoop) -> Result<Option<TakenTree<'_>>> {
    if !before.state.runtime.branch.commits_stories {
        return Ok(Some((None, Cow::Borrowed(before), String::new())));
    }
    let lock = workplace::lock(before)?;
    let mut latest = before.reread()?.unwrap_or_else(|| before.clone());
    if position(&latest.state) != position(&before.state) && !latest.state.status.is_finished() {
        return Ok(None);
    }
    let said = if latest.state.status.is_finished() {
        String::new()
    } else {
        rest::wake(&mut latest)?
    };
    Ok(Some((Some(lock), Cow::Owned(latest), said)))
}

/// The slow work after a verdict: readying the next turn, or bringing the loop to rest. Returns
/// sentences for the user, each after a space.
fn follow_up(
    stored: &mut StoredLoop,
    facts: &mut Facts,
    stories: Option<&StoryProgress>,
    meanwhile: &dyn Fn(),
) -> Result<String> {
    let mut said = String::new();
    if let Some(stories) = stories.filter(|_| stored.state.status == Status::Running) {
        let results = facts.results().len();
        let notes = opening::prepare(stored, facts, stories, meanwhile)?;
        said.extend(notes.iter().map(|note| format!(" {note}")));
        // A check can take long, and a cancel in that time wins too.
        if facts.results().len() > results
            && let Some(latest) = stored.reread()?
        {
            *stored = latest;
        }
    }
    said += &rest::come_to_rest(stored);
    Ok(said + &pull_request::if_asked_for(stored, &facts.contract))
}

/// Takes the lock and reads the loop again. `None` where the loop is gone or has another owner.
fn lock_own<'a>(
    before: &'a StoredLoop,
    driver: &Driver,
    meanwhile: &dyn Fn(),
) -> Result<Option<(LockedStore<'a>, StoredLoop)>> {
    if !before.dir.state().exists() {
        // This lets a runner restore a folder that a check has just removed.
        meanwhile();
        if !before.dir.state().exists() {
            return Ok(None);
        }
    }
    let locked = LockedStore::open(&before.project)?;
    let stored = before
        .reread()?
        .filter(|stored| stored.state.belongs_to(driver.id()));
    Ok(stored.map(|stored| (locked, stored)))
}

/// Completes the record of a loop that had ended before this step: another program may have written
/// the ending, or the step that ended the loop may have been killed.
fn record_ending(locked: &LockedStore, stored: &mut StoredLoop) -> Result<()> {
    if stored.state.runtime.ended.is_some() {
        return stored.flush_record(locked, None);
    }
    let (status, reason) = (stored.state.status, stored.state.reason.clone());
    stored.state.end(status, &reason, now());
    locked.save(&stored.dir, &stored.state)?;
    stored.flush_record(locked, Some(EventKind::Ended))
}

/// Takes the marks off the stories that were refused. A mark that stays is refused again next time.
fn take_marks_off(locked: &LockedStore, facts: &Facts, verdict: &Verdict) -> String {
    let (Some(stories), Some(path)) = (verdict.stories(), &facts.contract.source) else {
        return String::new();
    };
    let is_refused = |entry: &&Entry| matches!(entry.status, StoryStatus::Refused(_));
    let refused: Vec<&Entry> = stories.entries.iter().filter(is_refused).collect();
    warning(
        "Its mark could not be taken off",
        locked.take_marks_off(path, stories.kind, &refused),
    )
}

/// Applies the verdict, and saves the state and then the record. Returns warnings for the user, or
/// `None` where the loop only goes on waiting.
fn record_verdict(
    locked: &LockedStore,
    stored: &mut StoredLoop,
    driver: &Driver,
    evidence: &mut Evidence,
    verdict: &Verdict,
) -> Result<Option<String>> {
    // A crash may have kept the last record from being copied out of the state.
    locked.record(&stored.dir, &stored.state)?;
    let (old_status, old_phase) = (stored.state.status, stored.state.runtime.turn);
    stored.state.apply(&evidence.facts, verdict);
    ownership::note_transcript(
        &mut stored.state,
        driver.session().and_then(|it| it.transcript.clone()),
    );
    let is_turn_counted = old_phase == Phase::Open && stored.state.runtime.turn == Phase::Closed;
    if !is_turn_counted {
        evidence.snapshot = None;
    }
    let mut warnings = String::new();
    if verdict.action == Action::Continue {
        if old_phase == Phase::Closed {
            // What was said during the wait is not the next turn's work.
            stored.skip_transcript();
        }
        warnings = prompting::open_turn(stored, &evidence.facts, verdict.stories());
        if !evidence.facts.turn.has_ended && driver.is_attended() {
            stored.state.note_delivery(Delivery::Queued);
        }
    }
    let status = stored.state.status;
    // Save the request links before a waiting state, so that a crash cannot orphan a request. For a
    // new turn save them after, because they mark the agent as informed.
    if status != Status::Running {
        let _ = evidence.requests.keep(locked, status);
    }
    if status == Status::Completed {
        contract::mark_met(&stored.project, &stored.state.id)?;
    }
    let history = locked.save_for_record(&stored.dir, &stored.state)?;
    let kind = if is_turn_counted {
        None
    } else {
        record::between_turns(old_status, status)
    };
    if !is_turn_counted && kind.is_none() {
        return evidence.requests.keep(locked, status).map(|()| None);
    }
    if evidence.facts.commit_failure().is_some() {
        let event = record::event(EventKind::Uncommitted, &stored.state, now());
        warnings += &warning("This was not logged", locked.log(&event));
    }
    let flush = || {
        evidence.requests.keep(locked, status)?;
        locked.finish_record(&stored.state, history)?;
        stored.log_and_summarise(locked, kind)
    };
    let keep_snapshot = || stored.dir.keep_snapshot(evidence.snapshot.as_ref());
    let (Err(error), ()) = job::side_by_side(flush, keep_snapshot) else {
        return Ok(Some(warnings));
    };
    let problem = format!(
        "The last iteration could not be recorded: {}",
        error.render()
    );
    if status.is_finished() {
        return Ok(Some(format!(" {problem}")));
    }
    stored.state.hold_back(&problem);
    locked
        .save(&stored.dir, &stored.state)
        .map(|()| Some(warnings))
}

/// The host is ending this hook, as it does when a person presses Esc. A runner deals with its own
/// signals.
pub fn interrupt(stored: &StoredLoop, driver: &Driver) -> Result<Outcome> {
    if !driver.is_runner() {
        stored.update(EventKind::Paused, |StoredLoop { state, .. }, _| {
            let was_going = state.status.is_going();
            state.interrupt(now());
            Ok(was_going)
        })?;
    }
    Ok(Outcome::default())
}
