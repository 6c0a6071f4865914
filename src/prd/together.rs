//! Which stories can be worked on at the same time.

use std::collections::{HashMap, HashSet};

use crate::prd::Story;

/// The exclusive names of the stories that are being worked on.
#[derive(Default)]
pub struct Started<'a>(HashSet<&'a String>);

impl<'a> Started<'a> {
    pub fn add(&mut self, story: &'a Story) {
        self.0.extend(&story.exclusive);
    }

    /// Stories that share an exclusive name never run together.
    pub fn has_room_for(&self, story: &Story) -> bool {
        !story.exclusive.iter().any(|name| self.0.contains(name))
    }
}

/// The open stories that can all start now, by priority: their dependencies pass, and no two share
/// an exclusive name.
pub fn ready(stories: &[Story]) -> Vec<&Story> {
    stages(stories)
        .into_iter()
        .next()
        .map(apart)
        .unwrap_or_default()
}

/// The largest number of stories that are ready at one stage of the work.
pub fn most(stories: &[Story]) -> usize {
    let sizes = stages(stories).into_iter().map(|stage| apart(stage).len());
    sizes.max().unwrap_or(0)
}

/// The open stories in groups, each of which depends only on passed stories and earlier groups. A
/// story that waits for a skipped or missing story, or in a circle, is in none.
fn stages(stories: &[Story]) -> Vec<Vec<&Story>> {
    let passed = stories.iter().filter(|story| story.passes);
    let passed: HashSet<&str> = passed.map(Story::key).collect();
    let open: Vec<&Story> = stories.iter().filter(|story| story.is_open()).collect();
    let mut dependants: HashMap<&str, Vec<usize>> = HashMap::new();
    let mut unmet = vec![0_usize; open.len()];
    for (at, story) in open.iter().enumerate() {
        for key in story
            .depends_on
            .iter()
            .filter(|key| !passed.contains(key.as_str()))
        {
            dependants.entry(key).or_default().push(at);
            unmet[at] += 1;
        }
    }
    let mut stages = Vec::new();
    let mut stage: Vec<usize> = (0..open.len()).filter(|&at| unmet[at] == 0).collect();
    while !stage.is_empty() {
        let mut next = Vec::new();
        for &done in &stage {
            for at in dependants.remove(open[done].key()).unwrap_or_default() {
                unmet[at] -= 1;
                if unmet[at] == 0 {
                    next.push(at);
                }
            }
        }
        stages.push(stage.iter().map(|&at| open[at]).collect());
        next.sort_unstable();
        stage = next;
    }
    stages
}

/// Of stories that share an exclusive name, keeps the one with the best priority.
fn apart(mut stories: Vec<&Story>) -> Vec<&Story> {
    stories.sort_by(|a, b| a.rank().total_cmp(&b.rank()));
    let mut started = Started::default();
    stories.retain(|&story| {
        let is_free = started.has_room_for(story);
        if is_free {
            started.add(story);
        }
        is_free
    });
    stories
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each story is its id, then `+` if it passes, `-` if it is skipped, `!` if it comes first,
    /// `<ID` for a dependency and `@NAME` for an exclusive name.
    fn stories(text: &str) -> Vec<Story> {
        let story = |text: &str| {
            let words: Vec<&str> = text.split_whitespace().collect();
            let after = |sign| {
                let found = words.iter().filter_map(|word| word.strip_prefix(sign));
                found.map(str::to_owned).collect()
            };
            Story {
                id: words[0].to_owned(),
                passes: words.contains(&"+"),
                skipped: words.contains(&"-").then(|| "cancelled".to_owned()),
                priority: words.contains(&"!").then_some(0.0),
                depends_on: after('<'),
                exclusive: after('@'),
                ..Story::default()
            }
        };
        text.split(',').map(story).collect()
    }

    #[test]
    fn stories_run_together_unless_a_dependency_or_a_shared_name_parts_them() {
        for (text, now, at_most) in [
            ("A, B, C", "A B C", 3),
            ("A, B <A, C <A <A, D <B <C", "A", 2),
            ("A +, B <A, C <B", "B", 1),
            ("A +", "", 0),
            ("A -, B <A, C <Z, D <E, E <D", "", 0),
            ("A @db, B @db, C @lock", "A C", 2),
            ("A @db, B @db !", "B", 1),
            ("A @db, B @db @lock, C @lock", "A C", 2),
            ("A + @db, B @db @db", "B", 1),
            ("A, B <A @db, C <A @db", "A", 1),
        ] {
            let stories = stories(text);
            let ids: Vec<&str> = ready(&stories).into_iter().map(Story::key).collect();
            assert_eq!((&*ids.join(" "), most(&stories)), (now, at_most), "{text}");
        }
    }
}
