//! What is done before the agent gets a turn on a work list: the checks before the work, and the
//! checkpoint from which a story begins.

use std::collections::BTreeSet;

use crate::engine::state::branch::Piece;
use crate::engine::stories::{StoryProgress, StoryStatus};
use crate::engine::{Checked, Facts, Loop, Time, prompt, stories};
use crate::text::words;

/// The slow work that a turn still needs before its prompt.
#[derive(Debug, Default)]
pub struct Due {
    /// The loop's own checks that have not been run in this loop.
    pub loop_checks: Vec<String>,
    /// The check of a story that is about to get its first turn.
    pub story_checks: Vec<String>,
    /// The story that begins with this turn, and needs a checkpoint.
    pub begins: Option<String>,
    /// The branch's commit must be noted, so that the agent's commits can be told from others.
    pub notes_head: bool,
}

impl Due {
    /// For a loop whose turn has just opened.
    pub fn of(state: &Loop, facts: &Facts, progress: &StoryProgress) -> Self {
        if facts.planning {
            return Self::default();
        }
        let notes = &state.runtime.stories;
        let is_new = |command: &&String| !notes.has_been_green.contains_key(*command);
        let mut due = Self {
            loop_checks: facts
                .contract
                .verify
                .iter()
                .filter(is_new)
                .cloned()
                .collect(),
            ..Self::default()
        };
        // A loop that waits for its first session has no agent yet, and whatever happens until then
        // is a person's.
        if state.session_id.is_none() {
            return due;
        }
        due.notes_head = progress.makes_commits;
        if let Some(entry) = progress
            .next()
            .filter(|entry| entry.status != StoryStatus::Claimed)
        {
            let record = notes.records.get(entry.key());
            let is_first_turn = record.is_none_or(|it| {
                it.was_green_before.is_none() && (it.spent.turns == 0 || it.reverted_by.is_some())
            });
            if is_first_turn {
                due.story_checks.clone_from(&entry.story.verify);
            }
            let piece = state.runtime.branch.piece.as_ref();
            if facts.is_in_git && piece.is_none_or(|piece| piece.key != entry.key()) {
                due.begins = Some(entry.key().to_owned());
            }
        }
        due
    }

    pub fn has_checks(&self) -> bool {
        !self.loop_checks.is_empty() || !self.story_checks.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        !self.has_checks() && self.begins.is_none() && !self.notes_head
    }
}

/// What git says of the tree before the turn.
#[derive(Default)]
pub struct TreeBefore {
    pub head: Option<String>,
    /// `None` where none was due, or none could be taken.
    pub checkpoint: Option<String>,
    /// The paths that have uncommitted changes, where git was asked.
    pub dirty: Option<BTreeSet<String>>,
}

/// Notes the results of the work that was `due`. The results of
/// the checks are among the facts. Returns sentences for the user.
pub fn note(
    state: &mut Loop,
    facts: &Facts,
    due: &Due,
    tree: &TreeBefore,
    now: Time,
) -> Vec<String> {
    let (runtime, results) = (&mut state.runtime, facts.results());
    let mut said = Vec::new();
    for command in &due.loop_checks {
        let result = results.get(command);
        runtime
            .stories
            .has_been_green
            .insert(command.clone(), result.is_some_and(Checked::is_pass));
        if let Some(Checked::Failed { fault, output, .. }) = result {
            said.push(format!(
                "{} That is before any work, so it is required only at the end, or once it has passed.{}",
                fault.describe(command),
                words::ending_of(output)
            ));
        }
    }
    if let Some((key, _)) = &runtime.stories.current
        && !due.story_checks.is_empty()
    {
        let is_green = due
            .story_checks
            .iter()
            .all(|it| results.get(it).is_some_and(Checked::is_pass));
        runtime
            .stories
            .records
            .entry(key.clone())
            .or_default()
            .was_green_before = Some(is_green);
        if is_green {
            said.push(format!(
                "The check for {} passes before any work, so it proves nothing yet.",
                words::one_line(key, 80)
            ));
        }
    }
    if let Some(key) = &due.begins {
        if let Some(dirty) = &tree.dirty {
            runtime
                .branch
                .kept_apart
                .retain(|name, _| name.ends_with('/') || dirty.contains(name));
        }
        runtime.branch.piece = Some(Piece {
            key: key.clone(),
            checkpoint: tree.checkpoint.clone(),
            head: tree.head.clone(),
        });
    }
    if due.notes_head {
        runtime.branch.commits_stories = true;
        if runtime.branch.turn_head.is_none() {
            runtime.branch.turn_head.clone_from(&tree.head);
        }
    }
    // The checks are not the agent's working time.
    if runtime.turn_began.is_some() {
        runtime.turn_began = Some(now);
    }
    said
}

/// Writes the assignment of a turn that has just opened, with what `note` has added.
pub fn reassign(state: &mut Loop, facts: &Facts, progress: &StoryProgress) {
    let progress = StoryProgress {
        notes: state.runtime.stories.clone(),
        ..progress.clone()
    };
    let assignment = stories::assignment(&progress, facts);
    state.runtime.assignment = prompt::with_patterns(state, facts, assignment);
}
