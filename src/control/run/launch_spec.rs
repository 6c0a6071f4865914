//! What an agent is started with.

use crate::loops::StoredLoop;

/// The commands that Ralph will run on the turn in progress.
pub fn current_checks(stored: &StoredLoop) -> Vec<String> {
    let contract = stored.contract().unwrap_or_default();
    let current = stored
        .state
        .runtime
        .stories
        .current
        .as_ref()
        .map(|(key, _)| key.as_str());
    let story = contract
        .stories
        .into_iter()
        .find(|story| Some(story.key()) == current);
    contract
        .verify
        .into_iter()
        .chain(story.into_iter().flat_map(|story| story.verify))
        .collect()
}
