//! What a verdict says of shortcuts.

use crate::engine::review::messages;
use crate::engine::state::opinion::Opinion;
use crate::engine::stories::StoryProgress;
use crate::engine::{Action, Facts, Loop, Verdict, WaitReason, Work};

/// Sentences to add to the verdict's reason, each after a space. A loop that ends or needs a person
/// names all the shortcuts that stand, and any other verdict names those of the work that it has
/// accepted. `whole` is this step's opinion on the loop's claim.
pub fn of_shortcuts(
    state: &Loop,
    facts: &Facts,
    stories: Option<&StoryProgress>,
    whole: Option<&Opinion>,
    verdict: &Verdict,
) -> String {
    let notes = stories.map_or(&state.runtime.stories, |it| &it.notes);
    let line = if matches!(
        verdict.action,
        Action::End(_) | Action::Wait(WaitReason::Help)
    ) {
        let whole = whole.unwrap_or(&state.runtime.review.opinion);
        messages::shortcuts_line(messages::standing(whole, notes))
    } else {
        let won = stories.into_iter().flat_map(StoryProgress::won);
        let records = won.filter_map(|story| notes.records.get(story.key()));
        let opinions = records.map(|record| &record.opinion).chain(whole);
        messages::shortcuts_line(opinions.flat_map(|it| it.shortcuts.iter().flatten()))
    };
    // A loop with no check, story or second opinion has nothing that a shortcut could get around.
    let is_checked = facts.contract.has_checks()
        || facts.contract.wants_second_opinion()
        || matches!(facts.work, Work::Stories(_));
    let unread = whole
        .and_then(|opinion| opinion.unread.as_deref())
        .filter(|_| is_checked && matches!(verdict.action, Action::End(_)));
    let sentences = line.into_iter().chain(unread.map(messages::unread));
    sentences
        .filter(|sentence| !verdict.reason.contains(sentence))
        .flat_map(|sentence| [" ".to_owned(), sentence])
        .collect()
}
