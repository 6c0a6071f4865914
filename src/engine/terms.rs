//! What goes into a contract, and which loops are refused before they start.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use crate::engine::state::notes::StoryNotes;
use crate::engine::{Contract, Loop, Strategy};
use crate::error::{Error, Result};
use crate::prd::{Prd, Story, skip};
use crate::text::words;

/// Refuses a loop that could never end. `by_person` tells that a person gave the flags.
pub fn ensure_endable(state: &Loop, contract: &Contract, by_person: bool) -> Result<()> {
    if state.strategy() == Strategy::Verify && contract.verify.is_empty() {
        let hint = if by_person {
            "Give it one with --verify \"COMMAND\"."
        } else {
            "Only a person can give it one, by typing /ralph-loop with --verify."
        };
        return Err(Error::usage("the verify strategy needs a check", hint));
    }
    match (state.min_iterations, state.limit()) {
        (Some(least), Some(most)) if least > most => Err(Error::usage(
            format!("--min-iterations {least} is above the limit of {most}"),
            "Raise --max-iterations.",
        )),
        _ => Ok(()),
    }
}

/// A digest of the commands that these stories would have Ralph run.
pub fn digest_of_checks<'a>(stories: impl IntoIterator<Item = &'a Story>) -> String {
    let commands: BTreeSet<&String> = stories.into_iter().flat_map(|it| &it.verify).collect();
    words::digest(serde_json::json!(commands).to_string().as_bytes())
}

/// Refuses a contract whose stories have other checks than those that a person was `shown`.
pub fn ensure_as_shown(contract: &Contract, shown: Option<&str>) -> Result<()> {
    let stories = contract.stories.iter().map(|story| &**story);
    match shown {
        Some(digest) if digest != digest_of_checks(stories) => Err(Error::refused(
            "the stories' checks are not the ones that were shown",
            "Either the PRD has just changed, or its branch has another version of it. \
             Look again, or give the PRD another branchName.",
        )),
        _ => Ok(()),
    }
}

/// The stories of a PRD that the loop is about: all, or the one that `--story` names.
pub fn own_stories(state: &Loop, mut stories: Vec<Story>) -> Vec<Story> {
    stories.retain(|story| state.story.as_ref().is_none_or(|key| key == story.key()));
    stories
}

/// What each story's prompt says about the feature as a whole. `file` is the PRD's name. Where the
/// text is long, the prompt has its start and says where the rest is.
pub fn shared_context(prd: &Prd, file: &str) -> String {
    const LONGEST: usize = 4000;
    let mut parts = Vec::new();
    let plain = |text: &str, most_words| {
        let words: Vec<&str> = text.split_whitespace().take(most_words).collect();
        words.join(" ").replace(['*', '_', '`'], "")
    };
    if !plain(&prd.context, usize::MAX).contains(&plain(&prd.description, 5)) {
        parts.push(prd.description.clone());
    }
    parts.push(prd.context.clone());
    let mut text = parts.join("\n").trim().to_owned();
    if text.chars().count() > LONGEST {
        text = text.chars().take(LONGEST / 4).collect::<String>()
            + &format!("…\nRead the rest at the top of {file} before you start.");
    }
    if let Some(source) = &prd.source {
        text = format!("{text}\nThe whole PRD is {}.", words::one_line(source, 300));
    }
    text.trim().to_owned()
}

/// The key of the story that `--story` names. A story whose turn has not come is refused.
pub fn choose_story<'a>(typed: &str, stories: &'a [Story]) -> Result<&'a str> {
    let find = |fits: fn(&str, &str) -> bool| stories.iter().find(|story| fits(story.key(), typed));
    let Some(story) = find(|a, b| a == b).or_else(|| find(str::eq_ignore_ascii_case)) else {
        let keys: Vec<&str> = stories.iter().map(Story::key).collect();
        let message = format!("there is no story {}", words::one_line(typed, 80));
        return Err(Error::usage(
            message,
            format!("The PRD has {}.", words::list(&keys)),
        ));
    };
    let key = words::one_line(story.key(), 80);
    if let Some(status) = &story.skipped {
        return Err(Error::refused(
            format!("{key} is marked \"{status}\""),
            "To build it, change that in the PRD.",
        ));
    }
    if story.passes && story.verify.is_empty() {
        return Err(Error::idle(
            format!("{key} passes already"),
            "There is nothing to do.",
        ));
    }
    let is_unmet =
        |other: &&Story| !other.passes && story.depends_on.iter().any(|it| it == other.key());
    let unmet: Vec<&str> = stories.iter().filter(is_unmet).map(Story::key).collect();
    if unmet.is_empty() {
        return Ok(story.key());
    }
    let hint = match skip::names(stories.iter().filter(is_unmet)).as_slice() {
        [] => "Run that first, or leave --story out.".to_owned(),
        skipped => format!(
            "{} skipped: reopen that, or remove the dependency.",
            words::list_is(skipped)
        ),
    };
    Err(Error::refused(
        format!("{key} depends on {}", words::list(&unmet)),
        hint,
    ))
}

/// Brings the contract up to a PRD that a person resumes the loop with. The contract gains new
/// stories, and a check for each story that had none. Every other term stays.
pub fn extend_stories(contract: &mut Contract, notes: &StoryNotes, file: Vec<Story>) {
    let keys = contract.stories.iter().map(|story| story.key().to_owned());
    let index: HashMap<String, usize> = keys.zip(0..).collect();
    for story in file {
        match index.get(story.key()).map(|&at| &mut contract.stories[at]) {
            Some(known) if known.verify.is_empty() => Arc::make_mut(known).verify = story.verify,
            Some(_) => {}
            None => {
                // A story that joined as work to do cannot be skipped by a later edit.
                let was_wanted = notes
                    .joined
                    .iter()
                    .any(|it| it.key() == story.key() && it.skipped.is_none());
                let skipped = if was_wanted { None } else { story.skipped };
                contract.stories.push(Arc::new(Story {
                    passes: false,
                    skipped,
                    ..story
                }));
            }
        }
    }
}

/// Gives each story that has lost its check the check that it had in the `earlier` contract, and
/// returns the keys of those stories.
pub fn restore_checks(stories: &mut [Arc<Story>], earlier: &[Arc<Story>]) -> Vec<String> {
    let earlier: HashMap<&str, &Story> = earlier
        .iter()
        .map(|story| (story.key(), &**story))
        .collect();
    let mut restored = Vec::new();
    for story in stories.iter_mut().filter(|story| story.verify.is_empty()) {
        if let Some(old) = earlier
            .get(story.key())
            .filter(|old| old.title == story.title && !old.verify.is_empty())
        {
            Arc::make_mut(story).verify.clone_from(&old.verify);
            restored.push(story.key().to_owned());
        }
    }
    restored
}

#[cfg(test)]
mod tests {
    use super::*;

    fn story(id: &str, check: &str, depends_on: &str) -> Story {
        let all = |text: &str| text.split_whitespace().map(String::from).collect();
        Story {
            id: id.into(),
            verify: all(check),
            depends_on: all(depends_on),
            ..Story::default()
        }
    }

    #[test]
    fn only_a_story_whose_turn_has_come_can_be_chosen() {
        let done = Story {
            passes: true,
            ..story("C", "", "")
        };
        let stories = [story("A", "", "C"), story("B", "", "A"), done];
        for (typed, expected) in [
            ("a", Ok("A")),
            ("B", Err("B depends on A")),
            ("C", Err("C passes already")),
            ("D", Err("there is no story D")),
        ] {
            let chosen = choose_story(typed, &stories).map_err(|error| error.to_string());
            assert_eq!(chosen, expected.map_err(String::from));
        }
    }

    #[test]
    fn a_resume_adds_stories_and_first_checks_and_changes_no_check() {
        let mut contract = Contract {
            stories: [story("A", "old", ""), story("B", "", "")]
                .map(Arc::new)
                .into(),
            ..Contract::default()
        };
        let marked = Story {
            passes: true,
            ..story("C", "c", "")
        };
        extend_stories(
            &mut contract,
            &StoryNotes::default(),
            vec![story("A", "new", ""), story("B", "b", ""), marked],
        );
        assert_eq!(
            contract.stories,
            [
                story("A", "old", ""),
                story("B", "b", ""),
                story("C", "c", "")
            ]
            .map(Arc::new)
        );
    }

    #[test]
    fn only_a_check_that_was_removed_is_restored() {
        let mut stories = [
            story("A", "", ""),
            story("B", "new", ""),
            story("C", "", ""),
        ]
        .map(Arc::new);
        let restored = restore_checks(
            &mut stories,
            &[story("A", "a", ""), story("B", "b", "")].map(Arc::new),
        );
        assert_eq!(restored, ["A"]);
        assert_eq!(
            stories,
            [
                story("A", "a", ""),
                story("B", "new", ""),
                story("C", "", "")
            ]
            .map(Arc::new)
        );
    }
}
