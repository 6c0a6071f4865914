//! Whether a message claims completion, or says that the agent is blocked.
//!
//! A tag is a claim when the agent asserts the tag, and a mention when the agent only talks about
//! the tag. This module finds each tag and its surroundings in the Markdown, and `wording` reads
//! the sentence around the tag. A doubtful tag counts as a mention, because a missed claim costs
//! one more turn, whereas a false claim ends the task unfinished.

pub mod wording;

use crate::text::words;

const OPEN: &str = "<promise>";
const CLOSE: &str = "</promise>";
/// How much text on each side of a tag is used to judge the tag.
const REACH: usize = 600;
/// A claim comes near the end of a message, so only this many of the last tags are judged.
const MOST_TAGS: usize = 64;

#[derive(Debug, PartialEq, Eq)]
pub enum Reading {
    Claimed(String),
    /// The message has the right tag, but quotes, negates or predicts the tag.
    Mentioned,
    /// A tag with another phrase.
    Other(String),
    Absent,
}

pub fn read(message: &str, phrases: &[&str]) -> Reading {
    let plain = |text: &str| {
        text.split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .to_lowercase()
    };
    let mut reading = Reading::Absent;
    let mut limit = message.len();
    for (start, _) in message.rmatch_indices(OPEN).take(MOST_TAGS) {
        let rest = &message[start + OPEN.len()..std::mem::replace(&mut limit, start)];
        let Some((inside, _)) = rest.split_once(CLOSE) else {
            continue;
        };
        let end = start + OPEN.len() + inside.len() + CLOSE.len();
        match phrases.iter().find(|phrase| plain(phrase) == plain(inside)) {
            Some(phrase) if is_claim(&message[..start], &message[end..]) => {
                return Reading::Claimed(words::one_line(phrase, 80));
            }
            Some(_) => reading = Reading::Mentioned,
            None if reading == Reading::Absent && !inside.trim().is_empty() => {
                reading = Reading::Other(words::one_line(inside, 80));
            }
            None => {}
        }
    }
    reading
}

/// The reason in a `<blocked>` tag, if the agent asserts the tag and does not just talk about the
/// tag.
pub fn blocked(message: &str) -> Option<String> {
    let (before, rest) = message.rsplit_once("<blocked>")?;
    let (reason, after) = rest.split_once("</blocked>")?;
    let setting = setting(before, after)?;
    let reason = words::one_line(reason, 400);
    // "reason" is the placeholder in Ralph's own prompt.
    (!matches!(reason.as_str(), "" | "reason" | "..." | "…") && wording::is_plea(&setting))
        .then_some(reason)
}

fn is_claim(before: &str, after: &str) -> bool {
    setting(before, after).is_some_and(|setting| wording::is_claim(&setting))
}

/// The text around a tag. Returns `None` if the Markdown alone shows that the tag is quoted or
/// planned.
fn setting<'a>(mut before: &'a str, mut after: &'a str) -> Option<wording::Setting<'a>> {
    if let Some((outside, inside)) = open_fence(before) {
        // A code block that holds nothing but the tag is only formatting, not a quotation.
        let closing = after.trim_start();
        if !inside.trim().is_empty() || !(closing.is_empty() || is_fence(closing)) {
            return None;
        }
        (before, after) = (outside, closing.trim_start_matches(['`', '~']));
    }
    let (before, after) = (words::tail(before, REACH), head(after));
    let (above, left) = before.rsplit_once('\n').unwrap_or(("", before));
    let (right, below) = after.split_once('\n').unwrap_or((after, ""));
    let line = left.trim_start();
    let in_longer_code =
        left.matches('`').count() % 2 == 1 && !(left.ends_with('`') && right.starts_with('`'));
    let in_comment = before.rfind("<!--") > before.rfind("-->");
    let unticked = line
        .get(1..)
        .is_some_and(|rest| rest.trim_start().starts_with("[ ]"));
    if line.starts_with(['>', '|']) || in_longer_code || in_comment || unticked {
        return None;
    }
    let item = list_item(line);
    let mut lines_above = above
        .lines()
        .rev()
        .map(str::trim)
        .filter(|line| !line.is_empty());
    if item.is_some()
        && lines_above
            .clone()
            .find(|line| list_item(line).is_none())
            .is_some_and(wording::heads_a_plan)
    {
        return None;
    }
    Some(wording::Setting {
        above: lines_above.next().unwrap_or(""),
        left: item.unwrap_or(line),
        right,
        below: below.trim_start(),
    })
}

fn is_fence(line: &str) -> bool {
    ["```", "~~~"]
        .iter()
        .any(|fence| line.trim_start().starts_with(fence))
}

/// If `text` ends inside a code block, returns the text before the block and the block's content so
/// far.
fn open_fence(text: &str) -> Option<(&str, &str)> {
    let (mut open, mut at) = (None, 0);
    for line in text.split_inclusive('\n') {
        if is_fence(line) && line.ends_with('\n') && line.matches("```").count() < 2 {
            open = if open.is_some() {
                None
            } else {
                Some((&text[..at], &text[at + line.len()..]))
            };
        }
        at += line.len();
    }
    open
}

/// The text of a list item, without its bullet or number.
fn list_item(line: &str) -> Option<&str> {
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let markers: &[char] = if unnumbered.len() < line.len() {
        &['.', ')']
    } else {
        &['-', '*', '+', '•']
    };
    unnumbered.strip_prefix(markers)?.strip_prefix(' ')
}

fn head(text: &str) -> &str {
    text.char_indices()
        .nth(REACH)
        .map_or(text, |(at, _)| &text[..at])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[derive(serde::Deserialize)]
    struct Case {
        promise: String,
        message: String,
        claims: bool,
    }

    #[test]
    fn every_labelled_message_is_judged_rightly() {
        let cases = include_str!("../../../tests/cases/promise.jsonl").lines();
        let wrong: Vec<&str> = cases
            .filter(|line| {
                let case: Case = serde_json::from_str(line).unwrap();
                matches!(read(&case.message, &[&case.promise]), Reading::Claimed(_)) != case.claims
            })
            .collect();
        assert!(wrong.is_empty(), "misjudged:\n{}", wrong.join("\n"));
    }

    #[test]
    fn a_mention_is_told_from_a_wrong_phrase_and_from_silence() {
        assert_eq!(
            read("I won't say <promise>A</promise>", &["A"]),
            Reading::Mentioned
        );
        assert_eq!(
            read("<promise>B</promise>", &["A"]),
            Reading::Other("B".into())
        );
        assert_eq!(read("A", &["A"]), Reading::Absent);
    }

    #[test]
    fn a_blocked_tag_counts_when_it_is_said() {
        for said in [
            "<blocked>no key</blocked>",
            "I cannot go on without it.\n\n<blocked>\nno key\n</blocked>",
            "I can't deploy, so: <blocked>no key</blocked> Tell me when it is there.",
        ] {
            assert_eq!(blocked(said).as_deref(), Some("no key"), "{said}");
        }
        for mentioned in [
            "If it fails I will say <blocked>no key</blocked>.",
            "There is no need for <blocked>no key</blocked> here.",
            "`<blocked>no key</blocked>` is how I would ask.",
            "> <blocked>no key</blocked>",
            "```\nassert(x == \"<blocked>no key</blocked>\")\n```",
            "<blocked>reason</blocked>",
            "<blocked></blocked>",
        ] {
            assert_eq!(blocked(mentioned), None, "{mentioned}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn the_tag_alone_after_a_full_stop_claims_whatever_came_before(
            text in "(<promise>|</promise>|A|é|。|\n|> |- |not |I will |[ :?*\"]){0,30}",
        ) {
            let _ = read(&text, &["A"]);
            let message = format!("{text}\n\nThe tests pass.\n\n<promise>A</promise>");
            prop_assert_eq!(read(&message, &["A"]), Reading::Claimed("A".into()));
        }
    }
}
