//! A loop with a work list: how its stories stand after a turn. A plan's boxes go through the same
//! rules, as stories that have no check.

mod assignment;
mod gate;
mod messages;
mod notes;
mod opinion;
pub mod progress;
pub mod roster;
pub mod steering;

pub use self::assignment::assignment;
use self::gate::Gate;
pub use self::messages::describe_parked;
pub use self::notes::{add_turn, fill_records, with_current};
pub use self::progress::{ListKind, StoryProgress};
use self::roster::Refusal;
pub use self::roster::{Entry, FileStory, Roster, StoryStatus};
use crate::engine::{Facts, Loop, Need, Phase, WaitReason, Work, box_roster, finished, waiting};
use crate::text::words;

pub const DEFAULT_ATTEMPTS: u32 = 3;
/// How many stories in a row may be blocked, or lose their worker's agent, before no further story
/// starts. The cause is then probably shared.
pub const MOST_IN_A_ROW: u32 = 3;

/// When the stories that have passed are checked again.
#[derive(Clone, Copy, PartialEq)]
pub enum Recheck {
    WhenAllPass,
    /// The loop is about to end or pause with work undone.
    Always,
}

/// How the stories or boxes stand after the turn. `None` unless the loop has some that could be
/// read.
pub fn progress(state: &Loop, facts: &Facts, recheck: Recheck) -> Option<StoryProgress> {
    let mut progress = judge(state, facts, state.runtime.turn == Phase::Open, recheck)?;
    progress.notes.breakage.clone_from(&progress.broken);
    Some(progress)
}

/// The same as if no turn were open, so that no attempt is counted against a story.
pub fn list_at_rest(state: &Loop, facts: &Facts) -> Option<StoryProgress> {
    judge(state, facts, false, Recheck::WhenAllPass)
}

/// The same, only for a PRD.
pub fn progress_at_rest(state: &Loop, facts: &Facts) -> Option<StoryProgress> {
    facts.work.roster()?;
    list_at_rest(state, facts)
}

fn listed(state: &Loop, facts: &Facts) -> Option<StoryProgress> {
    let (kind, mut entries) = match &facts.work {
        Work::Stories(Ok(roster)) => (ListKind::Stories, roster.0.clone()),
        Work::Boxes(Ok(plan)) if !plan.boxes.is_empty() => {
            let kind = if state.playbook.is_some() {
                ListKind::Playbook
            } else {
                ListKind::Boxes
            };
            (kind, box_roster::entries(state, plan))
        }
        _ => return None,
    };
    for entry in &mut entries {
        if facts.contract.left_out.contains(entry.key()) {
            entry.leave_out();
        }
    }
    let default_limit = if kind == ListKind::Playbook {
        0
    } else {
        DEFAULT_ATTEMPTS
    };
    let piece = state.runtime.branch.piece.as_ref();
    Some(StoryProgress {
        kind,
        entries,
        notes: state.runtime.stories.clone(),
        limit: state.story_attempts.unwrap_or(default_limit),
        review_rounds: facts.contract.review_rounds(),
        is_one_of_many: state.runtime.worker.is_some(),
        makes_commits: facts.contract.commits.is_some(),
        in_tree: piece.map(|piece| piece.key.clone()),
        ..StoryProgress::default()
    })
}

fn judge(
    state: &Loop,
    facts: &Facts,
    is_turn_open: bool,
    recheck: Recheck,
) -> Option<StoryProgress> {
    let mut progress = listed(state, facts)?;
    if facts.planning || facts.turn.interrupted.is_some() {
        notes::update(&mut progress, facts, false);
        return Some(progress);
    }
    let wait = waiting::waits(state, facts).map(|(awaited, _)| awaited);
    let mut gate = Gate::new(state, facts);
    let is_busy = matches!(wait, Some(WaitReason::Background { .. }));
    gate.judge_claims(&mut progress.entries, is_busy);
    if is_turn_open && progress.current().is_some() {
        progress.question = waiting::question(state, facts);
    }
    refuse_doubtful_marks(&mut progress);
    let for_opinion = opinion::judge_won(&mut progress, state, facts, refuse_doubtful_marks);
    progress.need = (gate.need().or(for_opinion)).or_else(|| keep(&mut progress, facts));
    // A turn that ends in a wait has not had its chance yet, so that turn is no attempt.
    notes::update(&mut progress, facts, is_turn_open && wait.is_none());
    if progress.need.is_none() {
        progress.need = park(&mut progress, facts);
    }
    if progress.need.is_none() && progress.parked.is_some() && progress.makes_commits {
        gate.check_environment();
        progress.need = gate.need();
    }
    let is_due = recheck == Recheck::Always || progress.entries.iter().all(Entry::is_settled);
    if is_due && progress.need.is_none() && gate.broken.is_none() {
        let passed: Vec<bool> = progress.entries.iter().map(Entry::passes).collect();
        gate.check_again(&mut progress.entries);
        progress.need = gate.need();
        progress.is_rechecked = true;
        notes::update_after_recheck(&mut progress, facts, &passed);
    }
    progress.broken = gate.broken;
    Some(progress)
}

/// Refuses the marks that the checks alone would let pass, and that the rest of the turn speaks
/// against.
fn refuse_doubtful_marks(progress: &mut StoryProgress) {
    let (Some(current), ListKind::Stories) = (progress.current().cloned(), progress.kind) else {
        return;
    };
    let refused = |why: String| {
        StoryStatus::Refused(Refusal {
            why,
            ..Refusal::default()
        })
    };
    let is_blocked = progress.question.is_some();
    let is_contradicted =
        is_blocked && current.status == StoryStatus::Won && current.story.verify.is_empty();
    let has_failed_work = is_contradicted
        || match current.status {
            StoryStatus::Refused(_) => true,
            StoryStatus::Open | StoryStatus::Skipped => {
                is_blocked || progress.notes.attempts.contains_key(current.key())
            }
            _ => false,
        };
    for entry in progress
        .entries
        .iter_mut()
        .filter(|entry| entry.status == StoryStatus::Won)
    {
        if entry.key() == current.key() {
            if is_contradicted {
                entry.status =
                    refused("The agent marked it, but also said that it is blocked.".into());
            }
        } else if has_failed_work && progress.makes_commits {
            // The story's commit would hold the other story's failed work.
            entry.status = refused(format!(
                "It was marked while the unfinished work on {} was in the files.",
                words::one_line(current.key(), 80)
            ));
        }
    }
}

/// Asks for the commits and the checkpoint of the stories that have passed the gate. A story whose
/// commit has failed is not accepted yet.
fn keep(progress: &mut StoryProgress, facts: &Facts) -> Option<Need> {
    progress.won().next()?;
    let finished = finished::stories(progress, facts);
    let Some(kept) = &facts.kept else {
        if progress.makes_commits {
            for entry in progress
                .entries
                .iter_mut()
                .filter(|it| it.status == StoryStatus::Won)
            {
                entry.status = StoryStatus::Claimed;
            }
        }
        return (facts.is_in_git || progress.makes_commits).then_some(Need::Keep(finished));
    };
    let is_prd = progress.kind == ListKind::Stories;
    let unfinished = progress
        .current()
        .filter(|it| is_prd && it.is_open())
        .map(|it| it.key().to_owned());
    for (at, piece) in finished.iter().enumerate() {
        for entry in progress
            .entries
            .iter_mut()
            .filter(|entry| piece.keys.iter().any(|key| key == entry.key()))
        {
            let Some(commit) = kept.commits.get(at) else {
                entry.status = StoryStatus::Claimed;
                progress.is_uncommitted = true;
                continue;
            };
            let record = progress
                .notes
                .records
                .entry(entry.key().to_owned())
                .or_default();
            notes::note_kept(record, kept, commit.as_ref(), at == 0);
            record.in_turn_of = commit.as_ref().and(unfinished.clone());
        }
    }
    None
}

/// Asks for the work in the tree to be saved, where its story gets no further turn.
fn park(progress: &mut StoryProgress, facts: &Facts) -> Option<Need> {
    let key = progress.in_tree.clone()?;
    let entry = progress.find(&key)?;
    let is_over = progress.is_parked(entry) || entry.status == StoryStatus::Skipped;
    // A commit in this step has taken all the work that was in the tree.
    if !is_over || (facts.kept.is_some() && facts.parked.is_none()) {
        return None;
    }
    let Some(parked) = &facts.parked else {
        return Some(Need::Park(key));
    };
    steering::note_parked(&mut progress.notes, &key, parked);
    progress.parked = Some((key, parked.clone()));
    None
}

#[cfg(test)]
mod tests;
