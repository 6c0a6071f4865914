//! The `prd` strategy: which story a turn gets, and which of the agent's marks stand.

pub mod messages;

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::engine::state::notes::StoryNotes;
use crate::engine::{Checked, Facts, Loop, Phase, WaitReason, waits};
use crate::prd;
use crate::prd::Story;

const DEFAULT_ATTEMPTS: u32 = 3;

/// A story as the contract has it, with what the file now says of it.
#[expect(
    clippy::struct_excessive_bools,
    reason = "each is a fact of its own about the story"
)]
pub struct Entry {
    pub story: Story,
    pub status: StoryStatus,
    pub is_deleted: bool,
    /// The file gives it a check that is not the contract's.
    pub has_other_check: bool,
    /// Its check passed in this step, and ran no test.
    pub ran_no_test: bool,
    /// The parts, such as "criteria", that the file no longer has as the contract has them.
    pub edited: Vec<&'static str>,
    /// The file has come to call it cancelled or the like, which does not take it out of the loop.
    pub is_skipped_too_late: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StoryStatus {
    Open,
    /// Marked by the agent, and not yet checked.
    Claimed,
    /// It passed in this turn.
    Won,
    Passed,
    /// It was cancelled, deferred or the like when it came into the loop, and still is.
    Skipped,
    /// Sent back in this turn: why, and the check's output.
    Refused(String, String),
}

pub struct StoryProgress {
    pub entries: Vec<Entry>,
    /// The notes, once this turn is counted.
    pub notes: StoryNotes,
    /// The commands that must be run before there is a verdict.
    pub due: Vec<String>,
    limit: u32,
}

/// The stories of the contract, which hold whatever the file says, and then those that have joined.
fn roster(state: &Loop, contract: &[Story], file: &[Story]) -> Vec<Entry> {
    let mut in_file: HashMap<&str, (&Story, bool)> = HashMap::with_capacity(file.len());
    for story in file {
        in_file.entry(story.key()).or_insert((story, true)).1 &= story.passes;
    }
    let mut known: HashSet<&str> = contract.iter().map(Story::key).collect();
    let joined = state
        .runtime
        .stories
        .joined
        .iter()
        .chain(file)
        .filter(|story| known.insert(story.key()));
    let all = contract.iter().cloned().chain(joined.map(|it| Story {
        verify: Vec::new(),
        passes: false,
        ..it.clone()
    }));
    let entry = |mut story: Story| {
        // A mark on another story that has taken its id is not its own.
        let found = in_file
            .get(story.key())
            .filter(|(now, _)| now.title == story.title);
        let accepted = state
            .runtime
            .stories
            .accepted
            .get(story.key())
            .copied()
            .unwrap_or(story.passes);
        // Only the contract can skip a story. The file can only bring a skipped story back.
        let is_skipped_in_file = found.is_some_and(|(now, _)| now.skipped.is_some());
        if (found.is_some() && !is_skipped_in_file)
            || state.runtime.stories.revived.contains(story.key())
        {
            story.skipped = None;
        }
        let standing = match found {
            Some((_, true)) if accepted => StoryStatus::Passed,
            Some((_, true)) => StoryStatus::Claimed,
            _ if story.skipped.is_some() => StoryStatus::Skipped,
            _ => StoryStatus::Open,
        };
        if let Some((now, _)) = found {
            (story.priority, story.line, story.notes, story.mark) =
                (now.priority, now.line, now.notes.clone(), now.mark.clone());
            story.details.clone_from(&now.details);
            if story.test_strategy.is_empty() {
                story.test_strategy.clone_from(&now.test_strategy);
            }
        }
        let has_other_check = found.is_some_and(|(now, _)| now.verify != story.verify);
        Entry {
            edited: found
                .map(|(now, _)| edited_parts(&story, now))
                .unwrap_or_default(),
            is_skipped_too_late: is_skipped_in_file && story.skipped.is_none(),
            story,
            status: standing,
            is_deleted: found.is_none(),
            has_other_check,
            ran_no_test: false,
        }
    };
    all.map(entry).collect()
}

fn edited_parts(agreed: &Story, now: &Story) -> Vec<&'static str> {
    let has_same_criteria = agreed
        .criteria
        .iter()
        .map(|it| &it.text)
        .eq(now.criteria.iter().map(|it| &it.text));
    let parts = [
        ("description", agreed.description == now.description),
        ("criteria", has_same_criteria),
        ("test strategy", agreed.test_strategy == now.test_strategy),
        ("dependencies", agreed.depends_on == now.depends_on),
    ];
    parts
        .into_iter()
        .filter(|(_, is_same)| !is_same)
        .map(|(part, _)| part)
        .collect()
}

/// A story's first command that has not passed, and its result if it has one.
fn first_failing_check<'a>(
    story: &'a Story,
    facts: &'a Facts,
) -> Option<(&'a String, Option<&'a Checked>)> {
    let results = story
        .verify
        .iter()
        .map(|command| (command, facts.story_checks.get(command)));
    results
        .into_iter()
        .find(|(_, result)| !matches!(result, Some(Checked::Passed(_))))
}

/// `None` unless this is a loop on stories, and they could be read.
pub fn progress(state: &Loop, facts: &Facts) -> Option<StoryProgress> {
    let mut entries = roster(
        state,
        &facts.contract.stories,
        facts.stories.as_ref()?.as_ref().ok()?,
    );
    let mut due = Vec::new();
    for entry in entries
        .iter_mut()
        .filter(|entry| entry.status == StoryStatus::Claimed)
    {
        match first_failing_check(&entry.story, facts) {
            _ if facts.planning || facts.interrupted.is_some() => {}
            Some((command, None)) => due.push(command.clone()),
            // What the check needs may be what still runs in the background.
            Some(_)
                if matches!(
                    waits(state, facts),
                    Some((WaitReason::Background { .. }, _))
                ) => {}
            Some((_, Some(result))) => {
                entry.status = result
                    .refusal()
                    .map_or(StoryStatus::Claimed, |(why, output)| {
                        StoryStatus::Refused(why, output)
                    });
            }
            None => {
                entry.status = Checked::Tampered(facts.tampered.clone())
                    .refusal()
                    .map_or(StoryStatus::Won, |(why, how)| {
                        StoryStatus::Refused(why, how)
                    });
            }
        }
    }
    // A later story can break an earlier one. Where several share the check that fails, one goes back.
    if entries.iter().all(Entry::is_settled) && !facts.planning && facts.interrupted.is_none() {
        let mut blamed = HashSet::new();
        for entry in entries.iter_mut().filter(|entry| entry.passes()) {
            match first_failing_check(&entry.story, facts) {
                Some((command, None)) => due.push(command.clone()),
                Some((command, Some(result))) if blamed.insert(command.clone()) => {
                    let again = |(why, output)| {
                        StoryStatus::Refused(format!("It passed earlier. {why}"), output)
                    };
                    entry.status = result.refusal().map_or(StoryStatus::Claimed, again);
                }
                _ => {}
            }
        }
    }
    for entry in &mut entries {
        let mut results = entry
            .story
            .verify
            .iter()
            .filter_map(|command| facts.story_checks.get(command));
        entry.ran_no_test =
            results.any(|it| matches!(it, Checked::Passed(pass) if !pass.without_tests.is_empty()));
    }
    let limit = state.story_attempts.unwrap_or(DEFAULT_ATTEMPTS);
    Some(StoryProgress {
        notes: noted(state, facts, &entries),
        entries,
        due,
        limit,
    })
}

/// The same as if no turn were open, so that nothing is counted against a story.
pub fn progress_at_rest(state: &Loop, facts: &Facts) -> Option<StoryProgress> {
    facts.stories.as_ref()?;
    let mut resting = state.clone();
    resting.runtime.turn = Phase::Closed;
    progress(&resting, facts)
}

fn noted(state: &Loop, facts: &Facts, entries: &[Entry]) -> StoryNotes {
    let mut notes = state.runtime.stories.clone();
    notes.joined = entries[facts.contract.stories.len()..]
        .iter()
        .map(|entry| entry.story.clone())
        .collect();
    for (agreed, entry) in facts.contract.stories.iter().zip(entries) {
        if agreed.skipped.is_some() && entry.status != StoryStatus::Skipped {
            notes.revived.insert(agreed.key().to_owned());
        }
    }
    // A turn that ends in a wait has not had its chance yet.
    let counts = state.runtime.turn == Phase::Open
        && !facts.planning
        && facts.interrupted.is_none()
        && waits(state, facts).is_none();
    for Entry {
        story,
        status: standing,
        ..
    } in entries
    {
        let key = story.key();
        match standing {
            StoryStatus::Passed | StoryStatus::Claimed | StoryStatus::Skipped => continue,
            StoryStatus::Won => drop((notes.attempts.remove(key), notes.refusals.remove(key))),
            StoryStatus::Refused(why, output) => {
                drop(
                    notes
                        .refusals
                        .insert(key.to_owned(), format!("{why} {output}")),
                );
            }
            StoryStatus::Open => {}
        }
        if matches!(standing, StoryStatus::Refused(..))
            && notes.accepted.get(key).copied().unwrap_or(story.passes)
        {
            *notes.relapses.entry(key.to_owned()).or_default() += 1;
        }
        let accepted = *standing == StoryStatus::Won;
        if accepted == story.passes {
            notes.accepted.remove(key);
        } else {
            notes.accepted.insert(key.to_owned(), accepted);
        }
        if counts
            && !accepted
            && notes
                .current
                .as_ref()
                .is_some_and(|(current, _)| current == key)
        {
            *notes.attempts.entry(key.to_owned()).or_default() += 1;
        }
    }
    notes
}

impl Entry {
    pub fn passes(&self) -> bool {
        matches!(self.status, StoryStatus::Won | StoryStatus::Passed)
    }

    /// Whether the loop has nothing more to do for it.
    fn is_settled(&self) -> bool {
        self.passes() || self.status == StoryStatus::Skipped
    }

    fn is_open(&self) -> bool {
        matches!(self.status, StoryStatus::Open | StoryStatus::Refused(..))
    }
}

impl StoryProgress {
    /// The keys of the stories that `fit`. A skipped story is never among them.
    pub fn keys(&self, fit: impl Fn(&Entry) -> bool) -> Vec<&str> {
        let wanted = self
            .entries
            .iter()
            .filter(|entry| !matches!(entry.status, StoryStatus::Skipped));
        wanted
            .filter(|entry| fit(entry))
            .map(|entry| entry.story.key())
            .collect()
    }

    pub fn skipped(&self) -> impl Iterator<Item = &Story> {
        self.entries
            .iter()
            .filter(|entry| matches!(entry.status, StoryStatus::Skipped))
            .map(|entry| &entry.story)
    }

    pub fn has_new_marks(&self) -> bool {
        self.entries.iter().any(|entry| {
            !matches!(
                entry.status,
                StoryStatus::Open | StoryStatus::Passed | StoryStatus::Skipped
            )
        })
    }

    pub fn refused(&self) -> Vec<&str> {
        self.keys(|entry| matches!(entry.status, StoryStatus::Refused(..)))
    }

    pub fn is_set_aside(&self, entry: &Entry) -> bool {
        let is_spent = |counts: &BTreeMap<String, u32>| {
            counts
                .get(entry.story.key())
                .is_some_and(|&used| used >= self.limit)
        };
        self.limit > 0
            && entry.is_open()
            && (is_spent(&self.notes.attempts) || is_spent(&self.notes.relapses))
    }

    pub fn next(&self) -> Option<&Entry> {
        let mut unmet: HashSet<&str> = self.keys(Entry::is_open).into_iter().collect();
        unmet.extend(self.skipped().map(Story::key));
        let ready = self
            .entries
            .iter()
            .filter(|entry| entry.is_open() && !self.is_set_aside(entry));
        let story = prd::next(ready.map(|entry| &entry.story), |key| unmet.contains(key))?;
        self.entries
            .iter()
            .find(|entry| std::ptr::eq(&raw const entry.story, story))
    }
}
