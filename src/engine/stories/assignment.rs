//! What the agent is told of the turn's story or box. It is written for an agent that knows nothing
//! else.

use crate::engine::Facts;
use crate::engine::stories::progress::{ListKind, StoryProgress};
use crate::engine::stories::roster::{Entry, StoryStatus};
use crate::text::words;

const CARE: &str = "Leave no placeholder, and never weaken, skip or delete a test to get it to pass. If you cannot \
    do the work properly, saying <blocked> is better than forcing a check.";

pub fn assignment(progress: &StoryProgress, facts: &Facts) -> String {
    let file = &facts.names.work;
    let mut parts = match (progress.kind, progress.next()) {
        (ListKind::Playbook, _) => about_playbook(progress),
        (ListKind::Stories, None) => vec![format!(
            "Every story in {file} that can be worked on is marked. Ralph checks when you stop."
        )],
        (ListKind::Boxes, None) => Vec::new(),
        (_, Some(entry)) if entry.status == StoryStatus::Claimed => vec![format!(
            "{} is marked in {file}, but Ralph has not accepted{} it yet. Start nothing else. \
             Mend what stands in the way, if anything does, and end your turn.",
            entry.story.heading(),
            if progress.makes_commits {
                " and committed"
            } else {
                ""
            }
        )],
        (ListKind::Stories, Some(entry)) => about_story(progress, entry, facts),
        (ListKind::Boxes, Some(entry)) => about_box(progress, entry, facts),
    };
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

fn about_story(progress: &StoryProgress, entry: &Entry, facts: &Facts) -> Vec<String> {
    let story = &entry.story;
    let mut parts = Vec::new();
    if !facts.contract.context.is_empty() {
        parts.push(format!(
            "Background for every story of this feature:\n{}\n",
            facts.contract.context
        ));
    }
    parts.extend([
        format!("Work on this story, and no other: {}", story.heading()),
        story.description.clone(),
        story.details.clone(),
    ]);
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
    if !entry.edited.is_empty() {
        parts.push(format!(
            "The file's version of this story was edited ({}). The version above holds.",
            entry.edited.join(", ")
        ));
    }
    if !story.notes.is_empty() {
        parts.push(format!("Notes: {}", story.notes));
    }
    parts.extend(history(progress, entry));
    let place = if entry.is_deleted {
        "you removed or renamed it: put it back".to_owned()
    } else if let Some(tag) = &story.tag {
        format!(
            "line {}, under the tag \"{}\" and no other",
            story.line,
            words::one_line(tag, 80)
        )
    } else {
        format!("it starts at line {}", story.line)
    };
    let mut finish = format!(
        "Only when it meets every criterion, set {} on it in {} ({place}), and end your turn.",
        story.mark, facts.names.work
    );
    if !story.verify.is_empty() {
        finish = format!(
            "{finish} Ralph then runs {}.",
            words::commands(&story.verify)
        );
    }
    if progress
        .record(entry)
        .is_some_and(|record| record.was_green_before == Some(true))
    {
        finish.push_str(
            " That check passed before any work on this story, so it proves nothing yet: build the \
            story, and add a test that fails without it.",
        );
    }
    parts.extend([
        finish + &gate(progress, facts, &story.verify),
        CARE.to_owned(),
    ]);
    parts
}

fn about_box(progress: &StoryProgress, entry: &Entry, facts: &Facts) -> Vec<String> {
    let (file, story) = (&facts.names.work, &entry.story);
    let others = left_alone(progress);
    let which = if others.is_empty() {
        "first open"
    } else {
        "next"
    };
    let mut parts = vec![format!(
        "The {which} box in {file} is at line {}: {}",
        story.line, story.description
    )];
    parts.extend(history(progress, entry));
    parts.extend([
        format!(
            "Do that, tick it once it is really done, and end your turn.{}",
            gate(progress, facts, &[])
        ),
        others,
        CARE.to_owned(),
    ]);
    parts
}

/// A playbook's own prompt says which box to take, so this says only what that prompt cannot know.
fn about_playbook(progress: &StoryProgress) -> Vec<String> {
    let mut parts = vec![left_alone(progress)];
    for entry in progress
        .entries
        .iter()
        .filter(|it| it.is_open() && !progress.is_parked(it))
    {
        let earlier = earlier_turns(progress, entry);
        if !earlier.is_empty() && parts.len() < 12 {
            parts.push(format!("About the box \"{}\":", entry.key()));
            parts.extend(earlier);
        }
    }
    parts
}

fn left_alone(progress: &StoryProgress) -> String {
    let parked = progress
        .entries
        .iter()
        .filter(|it| progress.is_parked(it) || it.status == StoryStatus::Skipped);
    let lines = parked
        .map(|entry| format!("\n- line {}: {}", entry.story.line, entry.key()))
        .collect::<Vec<_>>()
        .concat();
    if lines.is_empty() {
        lines
    } else {
        format!("These boxes wait for a person, so leave them open:{lines}")
    }
}

/// The attempt's number, and what happened in the story's earlier turns.
fn history(progress: &StoryProgress, entry: &Entry) -> Vec<String> {
    let used = progress
        .notes
        .attempts
        .get(entry.key())
        .copied()
        .unwrap_or(0);
    let most = if progress.limit > 0 {
        format!(" of {}", progress.limit)
    } else {
        String::new()
    };
    let mut number = format!("This is attempt {}{most}.", used + 1);
    let earlier = earlier_turns(progress, entry);
    if used > 0 && earlier.is_empty() {
        number.push_str(
            " The last attempt ended with no mark, and what it wrote is still in the files.",
        );
    }
    [vec![number], earlier].concat()
}

fn earlier_turns(progress: &StoryProgress, entry: &Entry) -> Vec<String> {
    let mut parts = Vec::new();
    if let Some(why) = progress.notes.refusals.get(entry.key()) {
        parts.push(format!("It was sent back: {why}"));
    }
    let Some(record) = progress.record(entry) else {
        return parts;
    };
    if let Some(question) = &record.question {
        parts.push(format!(
            "An earlier attempt was blocked on this: {question}"
        ));
    }
    if let Some(note) = &record.note {
        parts.push(format!("The user added this for it:\n{note}"));
    }
    if let Some(name) = &record.attempt_ref {
        let whereabouts = if progress.makes_commits {
            " was taken out of the files, and"
        } else {
            ""
        };
        parts.push(format!(
            "The work of an earlier attempt{whereabouts} can be read with `git show {name}`."
        ));
    }
    parts
}

/// Sentences about the loop's own checks other than those that are `named` already, each after a
/// space.
fn gate(progress: &StoryProgress, facts: &Facts, named: &[String]) -> String {
    let that_are = |is_green: bool| -> Vec<&String> {
        let fits = |command: &&String| {
            !named.contains(command)
                && progress
                    .notes
                    .has_been_green
                    .get(*command)
                    .is_none_or(|it| *it)
                    == is_green
        };
        facts.contract.verify.iter().filter(fits).collect()
    };
    let mut sentences = Vec::new();
    if let green @ [_, ..] = that_are(true).as_slice() {
        sentences.push(format!(" {} must still pass too.", words::commands(green)));
    }
    if let red @ [_, ..] = that_are(false).as_slice() {
        sentences.push(format!(
            " {} failed before the loop began, and must pass by its end.",
            words::commands(red)
        ));
    }
    sentences.concat()
}
