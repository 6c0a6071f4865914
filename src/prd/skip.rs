//! Stories that their file says are not to be built, and the stories that depend on them.

use std::collections::HashMap;

use crate::prd::Story;

/// The statuses that take a story out of the work. "Blocked" and "rejected" are not here, because
/// work with such a status is still wanted.
const STATUSES: [&str; 26] = [
    "cancelled",
    "canceled",
    "deferred",
    "postponed",
    "on hold",
    "skipped",
    "skip",
    "won't do",
    "won't fix",
    "won't implement",
    "will not do",
    "will not fix",
    "not planned",
    "not needed",
    "not applicable",
    "out of scope",
    "descoped",
    "dropped",
    "removed",
    "abandoned",
    "withdrawn",
    "obsolete",
    "deprecated",
    "superseded",
    "duplicate",
    "archived",
];

/// The status that `text` starts with, if that status takes a story out of the work. `WONT_DO` and
/// "Won't do (see the notes)" both give "won't do".
pub fn status(text: &str) -> Option<String> {
    let mut start = String::new();
    for word in text
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| !word.is_empty())
        .take(3)
    {
        start.push_str(&word.to_ascii_lowercase());
        let is_spelt = |status: &&&str| {
            status
                .bytes()
                .filter(u8::is_ascii_alphabetic)
                .eq(start.bytes())
        };
        if let Some(status) = STATUSES.iter().find(is_spelt) {
            return Some((*status).to_owned());
        }
    }
    None
}

/// Each skipped story, as in "US-002 (cancelled)".
pub fn names<'a>(stories: impl IntoIterator<Item = &'a Story>) -> Vec<String> {
    let name = |story: &Story| {
        story
            .skipped
            .as_ref()
            .map(|status| format!("{} ({status})", story.key()))
    };
    stories.into_iter().filter_map(name).collect()
}

/// Each open story that depends on a skipped story, with a clause that says so.
pub fn dependants<'a>(
    stories: impl Iterator<Item = &'a Story> + Clone,
) -> Vec<(&'a Story, String)> {
    let skipped: HashMap<&str, &String> = stories
        .clone()
        .filter_map(|story| Some((story.key(), story.skipped.as_ref()?)))
        .collect();
    let describe = |story: &'a Story| {
        let (key, status) = story
            .depends_on
            .iter()
            .find_map(|key| skipped.get_key_value(key.as_str()))?;
        Some((
            story,
            format!("{} depends on {key} ({status})", story.key()),
        ))
    };
    stories
        .filter(|story| story.is_open())
        .filter_map(describe)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_is_known_however_it_is_spelt() {
        for (text, expected) in [
            ("Cancelled", "cancelled"),
            ("WONT_DO", "won't do"),
            ("Won’t do (see the notes)", "won't do"),
            ("wontfix", "won't fix"),
            ("⏸ Deferred to v2", "deferred"),
            ("out-of-scope", "out of scope"),
        ] {
            assert_eq!(status(text).as_deref(), Some(expected), "{text}");
        }
        for text in [
            "",
            "pending",
            "blocked",
            "not started",
            "not cancelled",
            "skipping",
            "on track",
        ] {
            assert_eq!(status(text), None, "{text}");
        }
    }
}
