//! The stories that the text under a "Depends on" label names.

use std::collections::{HashMap, HashSet};

use crate::prd::markdown::marker::Class;
use crate::prd::markdown::{emphasis, marker};

/// The stories that follow any of these words on a line are not dependencies.
const TURNS: [&str; 14] = [
    "none",
    "no",
    "not",
    "nothing",
    "blocks",
    "blocking",
    "unblocks",
    "enables",
    "before",
    "parallel",
    "independent",
    "related",
    "downstream",
    "dependents",
];
/// These words have the same effect before "by". "Required by US-4" names no dependency, whereas
/// "blocked by US-4" does.
const TURNS_WITH_BY: [&str; 4] = ["required", "needed", "used", "consumed"];
const RANGES: [&str; 4] = ["to", "through", "thru", "-"];
/// Only the two ends of a longer range count, so that the output stays in proportion to the input.
const LONGEST_RANGE: usize = 100;

/// The ids of a document's stories.
pub struct Known {
    ids: Vec<String>,
    places: HashMap<String, usize>,
    families: HashSet<String>,
}

/// A list of ids without repeats, in order. Repeating a range in the text takes no more memory.
#[derive(Default)]
struct Found {
    ids: Vec<String>,
    seen: HashSet<String>,
    mentions: usize,
}

impl Found {
    fn add<'a>(&mut self, ids: impl IntoIterator<Item = &'a String>) {
        for id in ids {
            self.mentions += 1;
            if !self.seen.contains(id) {
                self.seen.insert(id.clone());
                self.ids.push(id.clone());
            }
        }
    }
}

impl Known {
    pub fn new(ids: Vec<String>) -> Self {
        let places = ids
            .iter()
            .enumerate()
            .map(|(at, id)| (marker::normal(id), at))
            .collect();
        let families = ids
            .iter()
            .filter_map(|id| Some(marker::read(id)?.family))
            .collect();
        Self {
            ids,
            places,
            families,
        }
    }

    /// The ids that `text` names. An id that fits the series but belongs to no story is kept, so
    /// that the lint can report the id.
    pub fn named_in(&self, text: &str, own: &str) -> Vec<String> {
        let series = own.trim_end_matches(|c: char| c.is_numeric() || c == '.');
        let mut found = Found::default();
        for line in text.lines().map(emphasis::plain) {
            let line = line
                .replace("n/a", "none")
                .replace("N/A", "none")
                .replace(['–', '~'], " - ")
                .replace("..", " - ");
            let earlier = found.mentions;
            for phrase in line.split([',', ';', '(', ')', '[', ']', '、', '/', '&', '+']) {
                let words: Vec<&str> = phrase
                    .split_whitespace()
                    .map(|it| it.trim_matches(['.', ':', '`', '#']))
                    .collect();
                let first_id = words
                    .iter()
                    .position(|word| word.contains(char::is_numeric));
                let is_named =
                    |at| found.mentions > earlier || first_id.is_some_and(|first| first < at);
                let turn = (0..words.len()).find(|&at| turns(&words[..=at], is_named(at)));
                self.read(&words[..turn.unwrap_or(words.len())], series, &mut found);
                if turn.is_some() {
                    break;
                }
            }
        }
        found.ids
    }

    fn read(&self, words: &[&str], series: &str, found: &mut Found) {
        // The index of the last word of the previous mention, and the index of the story that was
        // mentioned.
        let mut last: Option<(usize, usize)> = None;
        for end in (0..words.len()).filter(|&end| words[end].contains(char::is_numeric)) {
            let names: Vec<String> = (end.saturating_sub(2)..=end)
                .map(|start| words[start..=end].join(" "))
                .collect();
            let bare = is_bare_id(words, end).then(|| format!("{series}{}", words[end]));
            let is_alone = |name: &&String| {
                *name != words[end] || bare.is_some() || name.contains(char::is_alphabetic)
            };
            let mut ways = names.iter().filter(is_alone).chain(&bare);
            let Some(&place) = ways.find_map(|name| self.places.get(&marker::normal(name))) else {
                found.add(names.iter().find(|name| self.is_kin(name)));
                continue;
            };
            let range = last.filter(|&(word, from)| {
                RANGES.contains(&words[word + 1])
                    && end - word <= 4
                    && from < place
                    && place - from <= LONGEST_RANGE
            });
            found.add(&self.ids[range.map_or(place, |(_, from)| from)..=place]);
            last = Some((end, place));
        }
    }

    fn is_kin(&self, name: &str) -> bool {
        marker::read(name).is_some_and(|it| {
            it.id == name && it.class != Class::Number && self.families.contains(&it.family)
        })
    }
}

/// Whether the last of these words means that the stories after it are not dependencies.
fn turns(words: &[&str], has_named_one: bool) -> bool {
    let is = |word: &str, list: &[&str]| list.iter().any(|it| it.eq_ignore_ascii_case(word));
    match words {
        [.., verb, "by"] => is(verb, &TURNS_WITH_BY),
        // In "US-1 (not started), US-2", the word "not" only describes US-1.
        [.., word] if has_named_one && is(word, &["no", "not", "before"]) => false,
        [.., word] => is(word, &TURNS),
        [] => false,
    }
}

/// Whether a bare number names a story. The numbers in "1, 2" and "Stories 1.1 and 1.2" do. The
/// numbers in "2 days" and "Node 20" do not.
fn is_bare_id(words: &[&str], at: usize) -> bool {
    let is_joint = |word: &str| word == "and" || RANGES.contains(&word);
    let before = at.checked_sub(1).map(|before| words[before].to_lowercase());
    let is_led = before.is_none_or(|word| is_joint(&word) || word == "stories" || word == "story");
    is_led && (words[at].contains('.') || words.get(at + 1).is_none_or(|next| is_joint(next)))
}

/// Whether the text has only ids, so that `dependsOn` loses nothing of the text.
pub fn is_only_ids(text: &str) -> bool {
    let mut words = text
        .split([' ', ',', ';'])
        .map(|word| word.trim_matches(['.', '`', '*']).to_lowercase());
    words.all(|word| {
        word.contains(char::is_numeric)
            || ["", "and", "none", "story", "-"].contains(&word.as_str())
    })
}
