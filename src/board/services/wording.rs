//! Adapts messages that were written for a terminal to the page.

use crate::control::Outcome;

/// Returns the outcome's notice without the "Ralph: " that a terminal needs.
pub fn without_speaker(outcome: &Outcome) -> String {
    outcome
        .notice
        .strip_prefix("Ralph: ")
        .unwrap_or(&outcome.notice)
        .to_owned()
}

/// Capitalises a message. Ralph's messages start in lower case, because a terminal shows them after
/// "Ralph: ".
pub fn sentence(message: &str) -> String {
    let mut characters = message.chars();
    characters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(characters)
        .collect()
}
