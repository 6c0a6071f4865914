//! The gate: which of the agent's marks stand.
//!
//! A story passes when its own check passes, and so does each of the loop's checks that has been
//! green in this loop. A check that was green, and now also fails on the files with which it
//! passed, shows that the environment has broken. No story is blamed for that.

use std::collections::HashSet;

use crate::engine::stories::roster::{Entry, Refusal, StoryStatus};
use crate::engine::{CheckFailure, Checked, Facts, Loop, Need};
use crate::text::words;

/// Holds stories to their checks, and collects what that still needs.
pub struct Gate<'a> {
    state: &'a Loop,
    facts: &'a Facts,
    /// The commands that have no result yet.
    due: Vec<String>,
    when_good: Option<Need>,
    /// A sentence about the check that shows the environment to have broken.
    pub broken: Option<String>,
}

/// Who is at fault for a check that was green.
enum Fault {
    /// With the commits that have come since the check passed.
    Work(Vec<String>),
    /// The environment is, or that is not known yet.
    Other,
}

impl<'a> Gate<'a> {
    pub fn new(state: &'a Loop, facts: &'a Facts) -> Self {
        Self {
            state,
            facts,
            due: Vec::new(),
            when_good: None,
            broken: None,
        }
    }

    /// The evidence that is still missing.
    pub fn need(&self) -> Option<Need> {
        if self.due.is_empty() {
            self.when_good.clone()
        } else {
            Some(Need::StoryChecks(self.due.clone()))
        }
    }

    /// Accepts or refuses each new mark. While the agent `is_busy` in the background, a failing
    /// check refuses nothing, because the check may need what is still running.
    pub fn judge_claims(&mut self, entries: &mut [Entry], is_busy: bool) {
        for entry in entries
            .iter_mut()
            .filter(|entry| entry.status == StoryStatus::Claimed)
        {
            entry.status = self
                .judge_claim(entry, is_busy)
                .unwrap_or(StoryStatus::Claimed);
        }
    }

    /// `None` leaves the claim undecided.
    fn judge_claim(&mut self, entry: &Entry, is_busy: bool) -> Option<StoryStatus> {
        let (state, facts) = (self.state, self.facts);
        let notes = &state.runtime.stories;
        let was_green_before = notes
            .records
            .get(entry.key())
            .is_some_and(|it| it.was_green_before == Some(true));
        let own = entry.story.verify.iter().map(|command| (command, true));
        let of_loop = facts.contract.verify.iter().map(|command| (command, false));
        for (command, is_own) in own.chain(of_loop) {
            let Some(result) = facts.story_checks.get(command) else {
                self.due.push(command.clone());
                return None;
            };
            let is_green_in_loop = notes.has_been_green.get(command) == Some(&true);
            // A check of the loop's that has never passed is required only at the end.
            if result.is_pass() || !(is_own || is_green_in_loop) {
                continue;
            }
            let (mut why, advice) = result.refusal().filter(|_| !is_busy)?;
            if is_green_in_loop || was_green_before {
                let good = state
                    .runtime
                    .branch
                    .piece
                    .as_ref()
                    .and_then(|it| it.checkpoint.as_ref());
                let Fault::Work(_) = self.fault(command, result, good) else {
                    return None;
                };
            }
            if !is_own {
                why.push_str(" It has passed earlier in this loop.");
            }
            let broke = (!is_own).then(|| command.clone());
            return Some(StoryStatus::Refused(Refusal { why, advice, broke }));
        }
        let seal = Checked::Tampered(facts.tampered.clone().unwrap_or_default());
        Some(seal.refusal().map_or(StoryStatus::Won, |(why, advice)| {
            StoryStatus::Refused(Refusal {
                why,
                advice,
                broke: None,
            })
        }))
    }

    /// Runs the passed stories' checks on the files as they stand, because a later story can break
    /// an earlier one. Where several stories share the check that fails, only the first goes back.
    pub fn check_again(&mut self, entries: &mut [Entry]) {
        let (state, results) = (self.state, self.facts.results());
        let mut blamed = HashSet::new();
        for entry in entries.iter_mut().filter(|entry| entry.passes()) {
            let is_unsettled =
                |command: &&String| !results.get(*command).is_some_and(Checked::is_pass);
            let Some(command) = entry.story.verify.iter().find(is_unsettled) else {
                continue;
            };
            let Some(result) = results.get(command) else {
                self.due.push(command.clone());
                continue;
            };
            if !blamed.insert(command.clone()) {
                continue;
            }
            let Some((why, advice)) = result.refusal() else {
                entry.status = StoryStatus::Claimed;
                continue;
            };
            let record = state.runtime.stories.records.get(entry.key());
            let good = record.and_then(|record| record.checkpoint.as_ref());
            // A mark from before the loop has never been checked.
            let fault = match record.and_then(|record| record.grade) {
                Some(_) => self.fault(command, result, good),
                None => Fault::Work(Vec::new()),
            };
            if let Fault::Work(commits) = fault {
                entry.status = StoryStatus::Refused(Refusal {
                    why: format!("It passed earlier. {why}"),
                    advice: with_commits(&advice, &commits),
                    broke: None,
                });
            }
        }
    }

    /// Runs the loop's green checks once failed work has left the tree. A story that fails its own
    /// check never gets as far as those, so a broken environment would otherwise cost every story
    /// its attempts.
    pub fn check_environment(&mut self) {
        let has_been_green = &self.state.runtime.stories.has_been_green;
        for command in self
            .facts
            .contract
            .verify
            .iter()
            .filter(|it| has_been_green.get(*it) == Some(&true))
        {
            match self.facts.results().get(command) {
                None => return self.due.push(command.clone()),
                Some(Checked::Failed { fault, output, .. }) => {
                    self.broken = Some(format!(
                        "{} It passed earlier, and fails without that story's work too, so the environment has broken.{}",
                        fault.describe(command),
                        words::ending_of(output)
                    ));
                    return;
                }
                Some(_) => {}
            }
        }
    }

    /// `good` is the checkpoint of the files with which the check passed.
    fn fault(&mut self, command: &str, result: &Checked, good: Option<&String>) -> Fault {
        let Checked::Failed { fault, output, .. } = result else {
            return Fault::Work(Vec::new());
        };
        let sign = match (self.facts.when_good.get(command), good) {
            (Some(then), _) if then.fails_too => "It also fails on the files with which it passed",
            (Some(then), _) => return Fault::Work(then.commits_since.clone()),
            (None, Some(checkpoint)) => {
                self.when_good.get_or_insert(Need::WhenGood {
                    command: command.to_owned(),
                    checkpoint: checkpoint.clone(),
                });
                return Fault::Other;
            }
            (None, None) if matches!(fault, CheckFailure::CannotRun(_)) => "It ran earlier",
            (None, None) => return Fault::Work(Vec::new()),
        };
        let last_words = words::ending_of(output);
        self.broken = Some(format!(
            "{} {sign}, so the environment has broken, and no story is blamed.{last_words}",
            fault.describe(command)
        ));
        Fault::Other
    }
}

fn with_commits(advice: &str, commits: &[String]) -> String {
    if commits.is_empty() {
        return advice.to_owned();
    }
    format!(
        "{advice}\nThese commits have come since it passed. Mend the story without undoing them:\n{}",
        words::fenced(&commits.join("\n"))
    )
}
