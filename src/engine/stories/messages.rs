//! What the user and the agent are told about stories.

use crate::engine::stories::{Entry, StoryProgress, StoryStatus};
use crate::prd::skip;
use crate::text::words;
use crate::text::words::list;

impl StoryProgress {
    /// "1 of 3 stories pass", and which stories are skipped.
    pub fn tally(&self) -> String {
        let noun = if self.entries.len() == 1 {
            "story passes"
        } else {
            "stories pass"
        };
        let tally = format!(
            "{} of {} {noun}",
            self.keys(Entry::passes).len(),
            self.entries.len()
        );
        match skip::names(self.skipped()).as_slice() {
            [] => tally,
            skipped => format!("{tally}; {} skipped", words::list_is(skipped)),
        }
    }

    /// The changes to the file that the loop does not follow.
    fn ignored_edits(&self) -> Vec<String> {
        let edited = self
            .entries
            .iter()
            .filter(|entry| !entry.edited.is_empty() && entry.status != StoryStatus::Skipped);
        let edited: Vec<String> = edited
            .map(|entry| {
                format!(
                    "{} ({})",
                    words::one_line(entry.story.key(), 60),
                    entry.edited.join(", ")
                )
            })
            .collect();
        let late = self.keys(|entry| entry.is_skipped_too_late);
        let mut sentences = Vec::new();
        if !edited.is_empty() {
            sentences.push(format!(
                "Edited during the loop, but the original holds: {}.",
                list(&edited)
            ));
        }
        if !late.is_empty() {
            sentences.push(format!(
                "Cancelled or deferred during the loop, but still to do: {}. Only a new loop skips such a story.",
                list(&late)
            ));
        }
        sentences
    }

    /// What happened in this turn, for the user and the agent.
    pub fn news(&self) -> String {
        let current = self.notes.current.as_ref().map(|(key, _)| key.as_str());
        let describe = |entry: &Entry| {
            let (key, is_current) = (
                words::one_line(entry.story.key(), 80),
                current == Some(entry.story.key()),
            );
            let what = match &entry.status {
                StoryStatus::Won if entry.story.verify.is_empty() => {
                    format!("{key} passed (the agent's word alone).")
                }
                StoryStatus::Won if entry.ran_no_test => {
                    format!("{key} passed its check, which ran no test.")
                }
                StoryStatus::Won => format!("{key} passed its check."),
                StoryStatus::Refused(why, _) => format!("{key} was sent back. {why}"),
                StoryStatus::Claimed => format!("{key} is marked, but not checked yet."),
                StoryStatus::Open if entry.is_deleted => {
                    format!("{key} is gone from the file or renamed, but still counts.")
                }
                StoryStatus::Open if is_current => format!("{key} is not marked as passed."),
                _ => return None,
            };
            let aside = (is_current && self.is_set_aside(entry))
                .then(|| format!(" It is set aside after {}.", self.attempts()));
            Some(what + &aside.unwrap_or_default())
        };
        let mut news: Vec<String> = self.entries.iter().filter_map(describe).take(4).collect();
        news.extend(self.ignored_edits());
        news.push(format!("{}.", self.tally()));
        news.join(" ")
    }

    fn attempts(&self) -> String {
        words::counted(self.limit, "attempt")
    }

    /// What is left, where no story can be taken up.
    pub fn impasse(&self) -> Option<String> {
        let (aside, held) = (
            self.keys(|it| self.is_set_aside(it)),
            self.keys(|it| it.is_open() && !self.is_set_aside(it)),
        );
        let groups = [("Set aside", aside), ("Held up by dependencies", held)];
        let mut left: Vec<String> = groups
            .iter()
            .filter(|(_, keys)| !keys.is_empty())
            .map(|(why, keys)| format!("{why}: {}.", list(keys)))
            .collect();
        let is_stuck = self.next().is_none()
            && !left.is_empty()
            && self.keys(|it| it.status == StoryStatus::Claimed).is_empty();
        if !is_stuck {
            return None;
        }
        let dependants = skip::dependants(self.entries.iter().map(|entry| &*entry.story));
        let clauses: Vec<String> = dependants
            .into_iter()
            .filter(|(story, _)| {
                !self
                    .notes
                    .accepted
                    .get(story.key())
                    .is_some_and(|&accepted| accepted)
            })
            .map(|(_, clause)| clause)
            .collect();
        if !clauses.is_empty() {
            left.push(format!(
                "{}. Reopen the skipped story and resume, or remove the dependency and start a new loop.",
                list(&clauses)
            ));
        }
        Some(left.join(" "))
    }

    /// What it rests on, if every story passes or is skipped.
    pub fn grounds(&self) -> Option<String> {
        if !self.entries.iter().all(Entry::is_settled) || !self.due.is_empty() {
            return None;
        }
        let (all, bare) = (
            self.keys(Entry::passes).len(),
            self.keys(|entry| entry.story.verify.is_empty()),
        );
        let skipped = skip::names(self.skipped());
        let pass = match (skipped.is_empty(), all) {
            (true, 1) => "The story passes".to_owned(),
            (true, _) => format!("All {all} stories pass"),
            (false, 0) => {
                return Some(format!(
                    "Nothing was built: {} skipped.",
                    words::list_is(&skipped)
                ));
            }
            (false, 1) => format!(
                "{} skipped. The other story passes",
                words::list_is(&skipped)
            ),
            (false, _) => format!(
                "{} skipped. The other {all} stories pass",
                words::list_is(&skipped)
            ),
        };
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
        let mut sentences = vec![grounds];
        sentences.extend(self.ignored_edits());
        if let Some(tag) = self
            .entries
            .first()
            .and_then(|entry| entry.story.tag.as_ref())
        {
            sentences.push(format!(
                "Tags other than \"{}\" were left out.",
                words::one_line(tag, 80)
            ));
        }
        Some(sentences.join(" "))
    }

    /// What the agent is told of the turn's story. `file` is where the stories are.
    pub fn assignment(&self, file: &str) -> String {
        let Some(Entry {
            story,
            is_deleted,
            edited,
            ..
        }) = self.next()
        else {
            return format!(
                "Every story in {file} that can be worked on is marked. Ralph checks when you stop."
            );
        };
        let mut parts = vec![
            format!("Work on this story, and no other: {}", story.heading()),
            story.description.clone(),
        ];
        parts.push(story.details.clone());
        if !story.criteria.is_empty() {
            parts.push("Acceptance criteria:".to_owned());
            parts.extend(
                story
                    .criteria
                    .iter()
                    .map(|criterion| format!("- {}", criterion.text)),
            );
        }
        if !story.test_strategy.is_empty() {
            parts.push(format!("Test strategy: {}", story.test_strategy));
        }
        if !edited.is_empty() {
            parts.push(format!(
                "The file's version of this story was edited ({}). The version above holds.",
                edited.join(", ")
            ));
        }
        parts.extend((!story.notes.is_empty()).then(|| format!("Notes: {}", story.notes)));
        parts.extend(
            self.notes
                .refusals
                .get(story.key())
                .map(|why| format!("It was sent back: {why}")),
        );
        let place = if *is_deleted {
            "you removed or renamed it: put it back".to_owned()
        } else if let Some(tag) = &story.tag {
            format!(
                "line {}, under the tag \"{}\" and no other",
                story.line,
                words::one_line(tag, 80)
            )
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
