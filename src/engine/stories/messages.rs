//! What the user and the agent are told about the last turn's stories.

use crate::engine::Parked;
use crate::engine::review::messages;
use crate::engine::state::records::Standing;
use crate::engine::stories::{Entry, ListKind, StoryProgress, StoryStatus};
use crate::prd::{Story, skip};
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
        self.news_of(|_| true)
    }

    /// A reason that holds the news, for an agent that starts on another story: with nothing of
    /// what went wrong with the last.
    pub fn without_bad_news(&self, reason: &str) -> String {
        let good_news = self.news_of(|entry| entry.passes() || entry.is_deleted);
        reason
            .replacen(&self.news(), &good_news, 1)
            .trim_start()
            .to_owned()
    }

    fn news_of(&self, is_told: impl Fn(&Entry) -> bool) -> String {
        let told = self.entries.iter().filter(|entry| is_told(entry));
        let mut news: Vec<String> = told
            .filter_map(|entry| self.news_about(entry))
            .take(4)
            .collect();
        if self.kind == ListKind::Stories {
            news.extend(self.ignored_edits());
            news.extend((!self.is_one_of_many).then(|| format!("{}.", self.tally())));
        }
        news.join(" ")
    }

    fn news_about(&self, entry: &Entry) -> Option<String> {
        let (key, is_current) = (self.name(entry), self.is_current(entry));
        let is_prd = self.kind == ListKind::Stories;
        let record = self.record(entry);
        let mut sentences = vec![match &entry.status {
            StoryStatus::Won if !is_prd => String::new(),
            StoryStatus::Won if entry.story.verify.is_empty() && self.is_reviewed(entry) => {
                format!("{key} passed, with no check.")
            }
            StoryStatus::Won if entry.story.verify.is_empty() => {
                format!("{key} passed (the agent's word alone).")
            }
            StoryStatus::Won if record.is_some_and(|it| it.ran_no_test) => {
                format!("{key} passed its check, which ran no test.")
            }
            StoryStatus::Won if record.is_some_and(|it| it.was_green_before == Some(true)) => {
                format!("{key} passed its check, which was green before the work too.")
            }
            StoryStatus::Won => format!("{key} passed its check."),
            StoryStatus::Refused(refusal) => format!("{key} was sent back. {}", refusal.why),
            StoryStatus::Claimed if self.is_uncommitted => format!("{key} is ready."),
            StoryStatus::Claimed => format!("{key} is marked, but not accepted yet."),
            StoryStatus::Open if entry.is_deleted => {
                format!("{key} is gone from the file or renamed, but still counts.")
            }
            StoryStatus::Open if is_current && is_prd && self.question.is_none() => {
                format!("{key} is not marked as passed.")
            }
            StoryStatus::Skipped if is_current => format!("{key} is left out."),
            StoryStatus::Open if is_current => String::new(),
            _ => return None,
        }];
        let review = record.and_then(|record| record.opinion.review.as_ref());
        if let (StoryStatus::Won, Some(review)) = (&entry.status, review)
            && (is_prd || self.won().next().map(Story::key) == Some(entry.key()))
        {
            sentences.push(messages::acceptance(review));
        }
        if self.second.sent_back.contains(entry.key()) && self.is_out_of_rounds(entry) {
            let refusals = words::counted(self.review_rounds, "refusal");
            sentences.push(format!("It is set aside after {refusals}."));
        } else if is_current {
            let subject = if sentences[0].is_empty() { &key } else { "It" };
            sentences.push(match self.question.as_deref() {
                Some(question) if self.is_blocked(entry) => {
                    format!("{key} is blocked: {}", words::sentence(question))
                }
                Some(question) => format!(
                    "The agent also said that it is blocked: {}",
                    words::sentence(question)
                ),
                None if self.is_set_aside(entry) => {
                    format!(
                        "{subject} is set aside after {}.",
                        words::counted(self.limit, "attempt")
                    )
                }
                None => String::new(),
            });
        }
        if let Some((_, parked)) = self.parked.as_ref().filter(|(key, _)| key == entry.key()) {
            sentences.push(describe_parked(parked));
        }
        sentences.retain(|sentence| !sentence.is_empty());
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }

    /// A sentence after a space about the reviews of the stories that pass, or nothing.
    pub fn reviews(&self) -> String {
        let all = self.keys(Entry::passes).len();
        let unreviewed = self.keys(|entry| entry.passes() && !self.is_reviewed(entry));
        match unreviewed.len() {
            count if count == all => String::new(),
            0 if all == 1 => " The reviewer accepted it.".to_owned(),
            0 => " The reviewer accepted each.".to_owned(),
            _ => format!(
                " The reviewer accepted all but {}, which had passed before the loop had a reviewer.",
                list(&unreviewed)
            ),
        }
    }

    fn is_reviewed(&self, entry: &Entry) -> bool {
        self.record(entry)
            .is_some_and(|it| it.opinion.is_accepted())
    }

    /// How a sentence names a story or a box.
    fn name(&self, entry: &Entry) -> String {
        match self.kind {
            ListKind::Stories => words::one_line(entry.key(), 80),
            _ => format!("The box \"{}\"", entry.key()),
        }
    }

    /// A sentence after a space that names the stories that can still get a turn, or nothing.
    pub fn still_open(&self) -> String {
        match self
            .keys(|entry| !entry.passes() && !self.is_parked(entry))
            .as_slice()
        {
            _ if self.is_one_of_many => String::new(),
            open if open.is_empty() || self.kind != ListKind::Stories => String::new(),
            open => format!(" Open: {}.", list(open)),
        }
    }

    /// Why no further turn would help, if none would.
    pub fn standstill(&self) -> Option<String> {
        let failure = self
            .parked
            .as_ref()
            .is_some_and(|(_, parked)| parked.failure.is_some());
        if failure && self.makes_commits {
            return Some(
                "The loop pauses, so that this work gets into no other story's commit.".to_owned(),
            );
        }
        self.broken.clone().or_else(|| self.impasse())
    }

    /// What is left, where no story can be taken up.
    fn impasse(&self) -> Option<String> {
        if self.next().is_some()
            || self
                .entries
                .iter()
                .any(|it| it.status == StoryStatus::Claimed)
        {
            return None;
        }
        // The news has told of a worker's one story already.
        if self.is_one_of_many {
            return self.entries.iter().any(Entry::is_open).then(String::new);
        }
        let groups = [
            (
                "Set aside",
                self.keys(|it| self.standing(it) == Standing::SetAside),
            ),
            (
                "Held up by dependencies",
                self.keys(|it| it.is_open() && !self.is_parked(it)),
            ),
        ];
        let mut left: Vec<String> = groups
            .iter()
            .filter(|(_, keys)| !keys.is_empty())
            .map(|(why, keys)| format!("{why}: {}.", list(keys)))
            .collect();
        let is_told = |entry: &Entry| {
            (self.is_current(entry) && self.question.is_some())
                || self.second.sent_back.contains(entry.key())
        };
        let blocked: Vec<&Entry> = self
            .entries
            .iter()
            .filter(|it| self.is_blocked(it))
            .collect();
        if left.is_empty() && blocked.is_empty() {
            return None;
        }
        for entry in blocked.into_iter().filter(|entry| !is_told(entry)).take(3) {
            let question = self
                .record(entry)
                .and_then(|it| it.question.as_deref())
                .unwrap_or_default();
            left.push(format!(
                "{} is blocked: {}",
                self.name(entry),
                words::sentence(question)
            ));
        }
        let is_new = |entry: &Entry| {
            self.parked
                .as_ref()
                .is_some_and(|(key, _)| key == entry.key())
        };
        let earlier = self
            .entries
            .iter()
            .filter(|entry| self.is_parked(entry) && !is_new(entry));
        let attempts = earlier.filter_map(|entry| self.record(entry)?.attempt_ref.as_ref());
        left.extend(
            attempts
                .take(3)
                .map(|name| format!("`git show {name}` shows an attempt.")),
        );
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

    /// What it rests on, if every story passes or is skipped, and what became of a story that was
    /// skipped just now.
    pub fn grounds(&self) -> Option<String> {
        let parked = self
            .parked
            .as_ref()
            .and_then(|(key, _)| self.news_about(self.find(key)?));
        let grounds = self.evidence()?;
        Some(parked.map_or_else(|| grounds.clone(), |news| format!("{news} {grounds}")))
    }

    fn evidence(&self) -> Option<String> {
        if !self.entries.iter().all(Entry::is_settled) || self.need.is_some() {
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
        let on_word = self.keys(|entry| entry.story.verify.is_empty() && !self.is_reviewed(entry));
        let mut grounds = match bare.len() {
            0 => format!("{pass}, and Ralph ran every story's check on the finished work."),
            _ if on_word.len() == all => format!("{pass} (the agent's word alone)."),
            count if count == all => format!("{pass}, with no check."),
            count if count == on_word.len() => format!(
                "{pass}. Ralph ran their checks on the finished work; for {} it has the agent's word alone.",
                list(&bare)
            ),
            _ => format!(
                "{pass}. Ralph ran their checks on the finished work; there is none for {}.",
                list(&bare)
            ),
        };
        grounds += &self.reviews();
        let untested = self.keys(|entry| self.record(entry).is_some_and(|it| it.ran_no_test));
        if !untested.is_empty() {
            grounds = format!("{grounds} The check for {} ran no test.", list(&untested));
        }
        let green = self.keys(|entry| {
            self.record(entry)
                .is_some_and(|it| it.was_green_before == Some(true))
        });
        if !green.is_empty() {
            grounds = format!(
                "{grounds} The check for {} was green before the work.",
                list(&green)
            );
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
}

/// Sentences about what became of a story's unfinished work, or nothing.
pub fn describe_parked(parked: &Parked) -> String {
    let mut sentences = Vec::new();
    if let Some(name) = &parked.attempt_ref {
        let taken = if parked.has_restored {
            " and taken out of the files"
        } else {
            ""
        };
        sentences.push(format!("Its work is saved{taken}: `git show {name}`."));
    }
    if !parked.left_behind.is_empty() {
        let names: Vec<&String> = parked.left_behind.keys().collect();
        let opening = if parked.has_restored {
            "But its"
        } else {
            "Its"
        };
        sentences.push(format!(
            "{opening} changes to {} are still there.",
            list(&names)
        ));
    }
    if let Some(cause) = &parked.failure {
        sentences.push(format!(
            "Its work could not be put aside: {}",
            words::sentence(cause)
        ));
    }
    sentences.join(" ")
}
