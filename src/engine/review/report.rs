//! What a loop's report says of shortcuts and reviews.

use serde_json::{Value, json};

use crate::engine::review::messages;
use crate::engine::shortcuts::Shortcut;
use crate::engine::state::opinion::{Opinion, Review};
use crate::engine::state::records::{Standing, StoryRecord};
use crate::engine::{Loop, Status};
use crate::text::words::{counted, list, one_line, sentence};

/// Each story's key and record, in the file's order.
type Stories<'a> = [(&'a str, &'a StoryRecord)];

/// How many shortcuts the report's text names. Its JSON has them all.
const MOST_SHORTCUTS: usize = 30;

/// The shortcuts that stand in the loop's work. `None` where no change has been read.
pub fn standing(state: &Loop) -> Option<Vec<&Shortcut>> {
    let (whole, stories) = (&state.runtime.review.opinion, &state.runtime.stories);
    let opinions = stories.records.values().map(|record| &record.opinion);
    let is_read = opinions.chain([whole]).any(|it| it.shortcuts.is_some());
    is_read.then(|| messages::standing(whole, stories))
}

/// A sentence for each shortcut, and for each change that could not be read.
pub fn shortcuts(state: &Loop, stories: &Stories) -> Vec<String> {
    let all = standing(state).unwrap_or_default();
    let describe = |shortcut: &&Shortcut| {
        let has_it = |record: &StoryRecord| {
            let mut own = record.opinion.shortcuts.iter().flatten();
            own.any(|it| messages::is_same(it, shortcut))
        };
        match stories.iter().find(|(_, record)| has_it(record)) {
            Some((key, _)) => format!("Shortcut in {}: {shortcut}", one_line(key, 80)),
            None => format!("Shortcut: {shortcut}"),
        }
    };
    let mut sentences: Vec<String> = all.iter().take(MOST_SHORTCUTS).map(describe).collect();
    if all.len() > MOST_SHORTCUTS {
        let more = all.len() - MOST_SHORTCUTS;
        sentences.push(format!("`ralph report --json` has {more} more shortcuts."));
    }
    let unread = || stories.iter().filter(|(_, it)| it.opinion.unread.is_some());
    match (&state.runtime.review.opinion.unread, unread().next()) {
        (Some(cause), _) => sentences.push(messages::unread(cause)),
        (None, Some((_, record))) => {
            let keys: Vec<&str> = unread().map(|(key, _)| *key).collect();
            let cause = record.opinion.unread.as_deref().unwrap_or_default();
            sentences.push(format!("{}: {}", list(&keys), messages::unread(cause)));
        }
        (None, None) => {}
    }
    sentences
}

/// The reviews of the stories that `fit`, and that of the whole, each after the words that name it.
fn reviews<'a>(
    state: &'a Loop,
    stories: &'a Stories,
    fit: impl Fn(&StoryRecord) -> bool + 'a,
) -> impl Iterator<Item = (String, &'a Opinion, &'a Review)> {
    let of_stories = stories.iter().filter(move |(_, record)| fit(record));
    let named = of_stories.map(|(key, it)| (format!("{}: ", one_line(key, 80)), &it.opinion));
    let all = named.chain([(String::new(), &state.runtime.review.opinion)]);
    all.filter_map(|(name, opinion)| Some((name, opinion, opinion.review.as_ref()?)))
}

/// Each thing that the reviewer still holds against work that the loop has left undone. A review is
/// left out where the sentences that are `told` already have all of it.
pub fn open_problems(state: &Loop, stories: &Stories, told: &[&str]) -> Vec<String> {
    let is_left = move |record: &StoryRecord| match record.standing {
        Standing::SetAside | Standing::Blocked => true,
        Standing::Open => !state.status.is_going(),
        Standing::Passed | Standing::Skipped => false,
    };
    let is_whole_left = !state.status.is_going() && state.status != Status::Completed;
    let is_told = |review: &Review| {
        let texts = || {
            review
                .blocking()
                .map(|it| &it.text)
                .chain(review.unmet().map(|it| &it.evidence))
        };
        let has_all =
            |sentence: &&str| texts().all(|text| sentence.contains(text.trim_end_matches('.')));
        let refusal = messages::refusal(review);
        told.iter().filter(|it| it.contains(&refusal)).any(has_all)
    };
    let mut sentences = Vec::new();
    for (name, _, review) in reviews(state, stories, is_left) {
        if (!name.is_empty() || is_whole_left) && !is_told(review) {
            let describe =
                |problem: &String| format!("{name}The reviewer found: {}", sentence(problem));
            sentences.extend(messages::problems(review).iter().map(describe));
        }
    }
    sentences
}

pub fn remarks(state: &Loop, stories: &Stories) -> Vec<String> {
    let mut sentences = Vec::new();
    for (name, opinion, review) in reviews(state, stories, |it| it.standing == Standing::Passed) {
        if opinion.is_accepted() {
            sentences.extend(
                review
                    .remarks()
                    .map(|it| name.clone() + &messages::finding(it)),
            );
        }
    }
    sentences
}

/// What follows a passed story's grade in its row.
pub fn cell(record: &StoryRecord) -> String {
    let mut cell = String::new();
    if record.opinion.is_accepted() {
        cell.push_str(", reviewed");
    }
    if let Some(shortcuts @ [_, ..]) = record.opinion.shortcuts.as_deref() {
        cell = format!("{cell}, {}", counted(shortcuts.len(), "shortcut"));
    }
    cell
}

/// A review as `--json` gives it, or null.
pub fn review_json(opinion: &Opinion) -> Value {
    opinion.review.as_ref().map_or(Value::Null, |review| {
        json!({
            "verdict": review.verdict,
            "rounds": review.rounds,
            "criteria": review.criteria,
            "findings": review.findings,
            "question": review.question,
            "tokens": review.tokens,
            "cost_usd": review.cost_usd,
        })
    })
}
