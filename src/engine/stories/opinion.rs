//! The second opinion on the stories or boxes that have passed the gate in a step.

use crate::engine::review::brief::{self, Brief};
use crate::engine::review::judged::{Judged, Objection, Ruling};
use crate::engine::review::request::Span;
use crate::engine::review::{judge, notes};
use crate::engine::state::opinion::{Opinion, Review};
use crate::engine::stories::progress::{ListKind, StoryProgress};
use crate::engine::stories::roster::{Refusal, StoryStatus};
use crate::engine::{Facts, Loop, Need};
use crate::prd::Story;

/// Stories are judged one by one, the turn's own story first, and a turn's boxes are judged
/// together. `after_refusal` may take further marks back once the first story has been refused, so
/// that those are not reviewed in vain. Returns the evidence that is still missing.
pub fn judge_won(
    progress: &mut StoryProgress,
    state: &Loop,
    facts: &Facts,
    after_refusal: impl Fn(&mut StoryProgress),
) -> Option<Need> {
    let is_won =
        |progress: &StoryProgress, at: usize| progress.entries[at].status == StoryStatus::Won;
    let mut won: Vec<usize> = (0..progress.entries.len())
        .filter(|&at| is_won(progress, at))
        .collect();
    won.sort_by_key(|&at| !progress.is_current(&progress.entries[at]));
    // The first story's commit ends the piece, so each story notes now where its change begins.
    let piece = state.runtime.branch.piece.as_ref();
    if let Some(checkpoint) = piece.and_then(|piece| piece.checkpoint.as_ref()) {
        for &at in &won {
            let base = &mut opinion_of(progress, at).base;
            base.get_or_insert_with(|| checkpoint.clone());
        }
    }
    let group_size = match progress.kind {
        ListKind::Stories => 1,
        ListKind::Boxes | ListKind::Playbook => won.len().max(1),
    };
    let mut need = None;
    for (turn, group) in won.chunks(group_size).enumerate() {
        if !is_won(progress, group[0]) {
            continue;
        }
        if progress.second.hold.is_some() {
            progress.entries[group[0]].status = StoryStatus::Claimed;
            continue;
        }
        let mut judged = judge_group(progress, state, facts, group);
        need = need.or(judged.need.take());
        let is_accepted = judged.ruling == Ruling::Accepted;
        // The stories of one turn share one change, whose shortcuts are told of once.
        if is_accepted && turn > 0 && is_won(progress, won[0]) {
            let told = opinion_of(progress, won[0]).shortcuts.clone();
            if let Some((own, told)) = judged.opinion.shortcuts.as_mut().zip(told) {
                own.retain(|shortcut| !told.contains(shortcut));
            }
        }
        apply(progress, state, facts, group, &judged);
        if !is_accepted && turn == 0 {
            after_refusal(progress);
        }
    }
    need
}

fn opinion_of(progress: &mut StoryProgress, at: usize) -> &mut Opinion {
    let key = progress.entries[at].key().to_owned();
    &mut progress.notes.records.entry(key).or_default().opinion
}

/// `group` holds places in the list of entries. The first entry's record has the earlier opinion.
fn judge_group(
    progress: &mut StoryProgress,
    state: &Loop,
    facts: &Facts,
    group: &[usize],
) -> Judged {
    let earlier = opinion_of(progress, group[0]).clone();
    let span = Span {
        is_whole: false,
        base: earlier.base.clone(),
        reviewed: earlier.review.as_ref().and_then(|it| it.files.tree.clone()),
    };
    let stories: Vec<&Story> = group
        .iter()
        .map(|&at| &*progress.entries[at].story)
        .collect();
    judge::judge(state, facts, span, &earlier, |_| {
        Some(match progress.kind {
            ListKind::Stories => {
                Brief::of_story(state, facts, brief::agreed(state, facts, stories[0]))
            }
            _ => Brief::of_boxes(state, facts, stories[0], &stories),
        })
    })
}

fn apply(
    progress: &mut StoryProgress,
    state: &Loop,
    facts: &Facts,
    group: &[usize],
    judged: &Judged,
) {
    let refused = |objection: &Objection| {
        StoryStatus::Refused(Refusal {
            why: objection.why.clone(),
            advice: objection.advice.clone(),
            broke: None,
        })
    };
    let has_reviewer = facts.contract.review.is_some();
    for (number, &at) in (1..).zip(group) {
        let StoryProgress {
            entries,
            notes,
            second,
            ..
        } = progress;
        let key = entries[at].key().to_owned();
        let record = notes.records.entry(key.clone()).or_default();
        if number == 1 {
            record.opinion.clone_from(&judged.opinion);
            let attempts = facts.reviews.get(&Some(key.clone())).into_iter().flatten();
            record.spent.add(notes::counted(state, facts, attempts));
        } else {
            share(&mut record.opinion, &judged.opinion, number);
        }
        entries[at].status = match &judged.ruling {
            Ruling::Accepted if has_reviewer => {
                second.accepted = judged.opinion.review.as_ref().map(|it| it.files.clone());
                StoryStatus::Won
            }
            Ruling::Accepted => {
                // A verdict from before the reviewer was turned off is not about this work.
                record.opinion.review = None;
                StoryStatus::Won
            }
            Ruling::HasShortcuts(objection) => refused(objection),
            Ruling::Refused { objection, is_new } => {
                let count = notes.review_refusals.entry(key.clone()).or_default();
                *count = count.saturating_add((*is_new).into());
                second.sent_back.insert(key);
                refused(objection)
            }
            Ruling::Asks(objection) => {
                record.question = Some(objection.why.clone());
                notes.blocked.insert(key.clone());
                second.sent_back.insert(key);
                refused(objection)
            }
            Ruling::Held(hold) => {
                second.hold = Some(hold.clone());
                StoryStatus::Claimed
            }
        };
    }
}

/// Gives a box its part of the opinion on its group, in which the box is the criterion `number`.
/// The findings, the shortcuts and the cost stay with the group's first box.
fn share(own: &mut Opinion, group: &Opinion, number: usize) {
    own.shortcuts = group.shortcuts.as_ref().map(|_| Vec::new());
    own.unread.clone_from(&group.unread);
    own.review = group.review.as_ref().map(|review| Review {
        verdict: review.verdict,
        rounds: review.rounds,
        criteria: Vec::from_iter(
            review
                .criteria
                .iter()
                .find(|it| it.number == number)
                .cloned(),
        ),
        question: review.question.clone(),
        ..Review::default()
    });
}
