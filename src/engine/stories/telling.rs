//! What the user and the agent are told about stories.

use super::{Entry, Mark, Review};
use crate::engine::words::{self, list};

impl Review {
    /// "1 of 3 stories pass".
    pub fn tally(&self) -> String {
        let noun = if self.entries.len() == 1 { "story passes" } else { "stories pass" };
        format!("{} of {} {noun}", self.keys(Entry::passes).len(), self.entries.len())
    }

    /// What happened in this turn, for the user and the agent.
    pub fn news(&self) -> String {
        let current = self.notes.current.as_ref().map(|(key, _)| key.as_str());
        let describe = |entry: &Entry| {
            let (key, is_current) =
                (words::one_line(entry.story.key(), 80), current == Some(entry.story.key()));
            let what = match &entry.standing {
                Mark::Won if entry.story.verify.is_empty() => {
                    format!("{key} passed (the agent's word alone).")
                }
                Mark::Won if entry.ran_no_test => format!("{key} passed its check, which ran no test."),
                Mark::Won => format!("{key} passed its check."),
                Mark::Refused(why, _) => format!("{key} was sent back. {why}"),
                Mark::Claimed => format!("{key} is marked, but not checked yet."),
                Mark::Open if entry.is_deleted => {
                    format!("{key} is gone from the file or renamed, but still counts.")
                }
                Mark::Open if is_current => format!("{key} is not marked as passed."),
                _ => return None,
            };
            let aside = (is_current && self.is_set_aside(entry))
                .then(|| format!(" It is set aside after {}.", self.attempts()));
            Some(what + &aside.unwrap_or_default())
        };
        let mut news: Vec<String> = self.entries.iter().filter_map(describe).take(4).collect();
        news.push(format!("{}.", self.tally()));
        news.join(" ")
    }

    fn attempts(&self) -> String {
        words::counted(self.limit, "attempt")
    }

    /// What is left, where no story can be taken up.
    pub fn impasse(&self) -> Option<String> {
        let (aside, held) =
            (self.keys(|it| self.is_set_aside(it)), self.keys(|it| it.is_open() && !self.is_set_aside(it)));
        let groups = [("Set aside", aside), ("Held up by dependencies", held)];
        let left: Vec<String> = groups
            .iter()
            .filter(|(_, keys)| !keys.is_empty())
            .map(|(why, keys)| format!("{why}: {}.", list(keys)))
            .collect();
        let is_stuck = self.next().is_none()
            && !left.is_empty()
            && self.keys(|it| it.standing == Mark::Claimed).is_empty();
        is_stuck.then(|| left.join(" "))
    }

    /// What it rests on, if every story passes.
    pub fn grounds(&self) -> Option<String> {
        let (all, bare) = (self.entries.len(), self.keys(|entry| entry.story.verify.is_empty()));
        let pass = if all == 1 { "The story passes".to_owned() } else { format!("All {all} stories pass") };
        let mut grounds = match bare.len() {
            0 => format!("{pass}, and Ralph ran every story's check on the finished work."),
            count if count == all => format!("{pass} (the agent's word alone)."),
            _ => format!(
                "{pass}. Ralph ran their checks on the finished work; for {} it has the agent's word alone.",
                list(&bare)
            ),
        };
        let untested = self.keys(|entry| entry.ran_no_test);
        if !untested.is_empty() {
            grounds = format!("{grounds} The check for {} ran no test.", list(&untested));
        }
        let other = self.keys(|entry| entry.has_other_check);
        if !other.is_empty() {
            grounds = format!(
                "{grounds} Not run, as no person gave it: the check that the file now has for {}.",
                list(&other)
            );
        }
        (self.entries.iter().all(Entry::passes) && self.due.is_empty()).then_some(grounds)
    }

    /// What the agent is told of the turn's story. `file` is where the stories are.
    pub fn assignment(&self, file: &str) -> String {
        let Some(Entry { story, is_deleted, .. }) = self.next() else {
            return format!(
                "Every story in {file} that can be worked on is marked. Ralph checks when you stop."
            );
        };
        let mut parts =
            vec![format!("Work on this story, and no other: {}", story.heading()), story.description.clone()];
        if !story.criteria.is_empty() {
            parts.push("Acceptance criteria:".to_owned());
            parts.extend(story.criteria.iter().map(|criterion| format!("- {}", criterion.text)));
        }
        parts.extend((!story.notes.is_empty()).then(|| format!("Notes: {}", story.notes)));
        parts.extend(self.notes.refusals.get(story.key()).map(|why| format!("It was sent back: {why}")));
        let place = if *is_deleted {
            "you removed or renamed it: put it back".to_owned()
        } else {
            format!("line {}", story.line)
        };
        let check = (!story.verify.is_empty())
            .then(|| format!(" Ralph then runs {}.", words::commands(&story.verify)));
        parts.push(format!(
            "Only when it meets every criterion, set {} on it in {file} ({place}), and end your turn.{}",
            story.mark,
            check.unwrap_or_default()
        ));
        parts.retain(|part| !part.is_empty());
        parts.join("\n")
    }
}
