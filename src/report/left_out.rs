//! What a new loop says about the parts of its PRD that it will not build.

use std::collections::HashSet;

use crate::engine::Contract;
use crate::error::{Error, Result};
use crate::evidence::work_file;
use crate::prd;
use crate::prd::{Story, skip};
use crate::text::words::{list, list_is, one_line};

/// The notes for whoever starts the loop. Refuses a PRD whose skipped stories leave nothing to do.
pub fn notes(contract: &Contract, name: &str) -> Result<Vec<String>> {
    let stories: Vec<&Story> = contract.stories.iter().map(|story| &**story).collect();
    let mut notes = Vec::new();
    if let Some(path) = &contract.source
        && stories.iter().any(|story| story.tag.is_some())
        && let Some(choice) = work_file::stories(path)?.tag_choice()
    {
        notes.push(format!("In {name}, {}.", one_line(&choice, 400)));
    }
    let skipped = skip::names(stories.iter().copied());
    if skipped.is_empty() {
        return Ok(notes);
    }
    let unmet: HashSet<&str> = stories
        .iter()
        .filter(|story| !story.passes)
        .map(|story| story.key())
        .collect();
    let next = prd::next(
        stories.iter().copied().filter(|story| story.is_open()),
        |key| unmet.contains(key),
    );
    let stored: Vec<String> = skip::dependants(stories.iter().copied())
        .into_iter()
        .map(|(_, clause)| clause)
        .collect();
    let has_marks_to_check = stories
        .iter()
        .any(|story| story.passes && !story.verify.is_empty());
    match (next, stored.as_slice()) {
        (None, []) if !has_marks_to_check => {
            let message = format!(
                "no story in {name} is open, and {} skipped",
                list_is(&skipped)
            );
            return Err(Error::idle(
                message,
                "To build a skipped story, change its status.",
            ));
        }
        (_, []) => {}
        (None, stored) => {
            let message = format!("no story in {name} can be taken up: {}", list(stored));
            return Err(Error::refused(
                message,
                "Reopen the skipped story, or remove the dependency.",
            ));
        }
        (Some(_), stored) => {
            notes.push(format!(
                "{}, so the loop will pause with that work undone.",
                list(stored)
            ));
        }
    }
    Ok(notes)
}
