//! What the user and the builder are told of a second opinion.

use crate::engine::review::judged::Objection;
use crate::engine::shortcuts::{Shortcut, ShortcutKind};
use crate::engine::state::notes::StoryNotes;
use crate::engine::state::opinion::{CriterionAnswer, Finding, Opinion, Review};
use crate::text::words::{counted, one_line, sentence};

/// How many shortcuts or problems a sentence names, and how many characters it spends on them.
const MOST_NAMED: usize = 3;
const ROOM: usize = 240;
/// How many shortcuts a list names.
const MOST_LISTED: usize = 30;

/// "a; b; and 2 more." The first item is always named, and the next as long as they fit.
fn first_few(items: &[String]) -> String {
    let (mut parts, mut used) = (Vec::new(), 0);
    for item in items.iter().take(MOST_NAMED) {
        used += item.chars().count();
        if used > ROOM && !parts.is_empty() {
            break;
        }
        parts.push(one_line(item, ROOM).trim_end_matches('.').to_owned());
    }
    if items.len() > parts.len() {
        parts.push(format!("and {} more", items.len() - parts.len()));
    }
    sentence(&parts.join("; "))
}

pub fn bullets(items: impl IntoIterator<Item = String>) -> String {
    let lines: Vec<String> = items.into_iter().map(|it| format!("- {it}")).collect();
    lines.join("\n")
}

/// The line that an outcome with shortcuts has.
pub fn shortcuts_line<'a>(shortcuts: impl IntoIterator<Item = &'a Shortcut>) -> Option<String> {
    let shown: Vec<String> = shortcuts.into_iter().map(Shortcut::to_string).collect();
    (!shown.is_empty()).then(|| format!("Shortcuts: {}", first_few(&shown)))
}

pub fn shortcuts_list(shortcuts: &[Shortcut]) -> String {
    let listed = shortcuts.iter().take(MOST_LISTED).map(Shortcut::to_string);
    let more = shortcuts.len().saturating_sub(MOST_LISTED);
    bullets(listed.chain((more > 0).then(|| format!("and {more} more"))))
}

pub fn unread(cause: &str) -> String {
    format!(
        "Ralph could not look for shortcuts: {}",
        sentence(&one_line(cause, 200))
    )
}

/// The shortcuts that stand in a loop's work, each once. Those of the stories are kept beside those
/// of the `whole`, because a test that one story adds and the next deletes does not show in the
/// whole change. A stub does show there for as long as it stands.
pub fn standing<'a>(whole: &'a Opinion, stories: &'a StoryNotes) -> Vec<&'a Shortcut> {
    let mut records: Vec<_> = stories.records.values().collect();
    records.sort_by_key(|record| record.position);
    let of_stories = records
        .into_iter()
        .flat_map(|record| record.opinion.shortcuts.iter().flatten())
        .filter(|it| it.kind != ShortcutKind::StubLeft || whole.shortcuts.is_none());
    let mut all: Vec<&Shortcut> = whole.shortcuts.iter().flatten().collect();
    for shortcut in of_stories {
        if !all.iter().any(|known| is_same(known, shortcut)) {
            all.push(shortcut);
        }
    }
    all
}

/// The line is not compared, because later work moves lines.
pub fn is_same(one: &Shortcut, other: &Shortcut) -> bool {
    (one.kind, &one.file, &one.text) == (other.kind, &other.file, &other.text)
}

pub fn against_shortcuts(shortcuts: &[Shortcut]) -> Objection {
    Objection {
        why: format!(
            "--strict allows no shortcut. {}",
            shortcuts_line(shortcuts).unwrap_or_default()
        ),
        advice: format!(
            "Take back each of these, and do the work that it stood in for:\n{}\n\
             If the task itself needs one of them, end with <blocked>why</blocked>.",
            shortcuts_list(shortcuts)
        ),
    }
}

/// "src/cli.js:3: the flag is never read"
pub fn finding(finding: &Finding) -> String {
    let place = match (&finding.file, finding.line) {
        (Some(file), Some(line)) => format!("{file}:{line}: "),
        (Some(file), None) => format!("{file}: "),
        (None, _) => String::new(),
    };
    one_line(&(place + &finding.text), 1300)
}

fn unmet(criterion: &CriterionAnswer, with_text: bool) -> String {
    let mut line = format!("criterion {}", criterion.number);
    if with_text {
        line = format!("{line} (\"{}\")", criterion.text);
    }
    line.push_str(" is not met");
    if !criterion.evidence.is_empty() {
        line = format!("{line}: {}", criterion.evidence);
    }
    one_line(&line, 1300)
}

/// Each thing that keeps the work from being accepted.
pub fn problems(review: &Review) -> Vec<String> {
    let criteria = review.unmet().map(|criterion| unmet(criterion, true));
    criteria.chain(review.blocking().map(finding)).collect()
}

pub fn refusal(review: &Review) -> String {
    let criteria = review.unmet().map(|criterion| unmet(criterion, false));
    let problems: Vec<String> = review.blocking().map(finding).chain(criteria).collect();
    format!("The reviewer refused the work: {}", first_few(&problems))
}

/// The objection to work that has not changed since the reviewer refused it.
pub fn repeated(objection: &Objection) -> Objection {
    Objection {
        why: format!(
            "Nothing has changed since the last review. {}",
            objection.why
        ),
        advice: objection.advice.clone(),
    }
}

pub fn question(review: &Review) -> String {
    let question = review.question.as_deref().unwrap_or_default();
    format!("The reviewer asks: {}", sentence(&one_line(question, 1000)))
}

/// What the builder is to do about a review. It is empty where nothing blocks.
pub fn to_mend(review: &Review) -> String {
    match problems(review) {
        problems if problems.is_empty() => String::new(),
        problems => format!(
            "All that it found:\n{}\nMend each of these, and then claim the work again. If you are \
             sure that the reviewer is wrong, end with <blocked>why</blocked>.",
            bullets(problems)
        ),
    }
}

pub fn acceptance(review: &Review) -> String {
    format!("The reviewer accepted the work{}.", circumstances(review))
}

/// For the review of all the work, which follows the reviews of its stories.
pub fn acceptance_of_whole(review: &Review) -> String {
    format!(
        "The reviewer accepted the work as a whole{}.",
        circumstances(review)
    )
}

/// " in round 2, with 1 note", or nothing.
fn circumstances(review: &Review) -> String {
    let round = (review.rounds > 1).then(|| format!(" in round {}", review.rounds));
    let count = review.remarks().count();
    let notes = (count > 0).then(|| format!(", with {}", counted(count, "note")));
    round.into_iter().chain(notes).collect()
}

/// The paragraphs that a commit's body gets about the work that it holds.
pub fn for_commit(opinion: &Opinion) -> Vec<String> {
    let mut paragraphs = Vec::new();
    if let Some(review) = opinion.review.as_ref().filter(|_| opinion.is_accepted()) {
        let remarks = bullets(review.remarks().map(finding));
        let text = format!("Review: accepted{}.\n{remarks}", circumstances(review));
        paragraphs.push(text.trim_end().to_owned());
    }
    if let Some(shortcuts @ [_, ..]) = opinion.shortcuts.as_deref() {
        paragraphs.push(format!("Shortcuts:\n{}", shortcuts_list(shortcuts)));
    }
    paragraphs
}
