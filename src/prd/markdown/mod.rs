//! A PRD in Markdown, as people and their tools write it.

mod command;
mod context;
mod criteria;
mod depends;
pub mod emphasis;
mod exclusive;
mod feature;
mod find;
mod label;
mod lines;
mod marker;
mod outline;
mod scenario;
mod sentence;
mod spaces;
pub mod story;
mod strays;
mod tasks;
pub mod vocabulary;

use std::borrow::Cow;
use std::collections::HashMap;

use crate::prd::{MOST_STORIES, Prd, Problem, Story, bounds, fence};
use crate::text::front_matter;
use crate::text::front_matter::Split;

pub const FORM: &str = "\
### US-001: A short title
**Description:** As a user, I want to do something, so that I get some benefit.
**Acceptance Criteria:**
- [ ] Something that can be seen or run
**Verify:** `npm test`";

/// The refusal of a document that was read to its end. Every other refusal is for its size.
pub const NO_STORIES: &str = "it has no stories";

pub fn read(text: &str) -> Result<Prd, Problem> {
    bounds::ensure_few_lines(text)?;
    bounds::ensure_few_marks(text)?;
    let text = fence::removed(text, &fence::MARKDOWN);
    let (matter, body) = take_front_matter(&text);
    let body = spaces::mended(&body);
    let lines = lines::read(&bounds::flattened(&body));
    if lines.len() > bounds::MOST_LINES {
        return Err(bounds::too_long());
    }
    let nodes = outline::of(lines);
    let starts = find::starts(&nodes);
    if let Some(prd) = tasks::read(&nodes, &starts, matter) {
        return prd.sized(NO_STORIES);
    }
    let (mut drafts, mut is_read) = (Vec::new(), vec![false; nodes.len()]);
    for (index, &at) in starts.iter().enumerate().take(MOST_STORIES + 1) {
        let until_next = &nodes[at..starts.get(index + 1).copied().unwrap_or(nodes.len())];
        let length = story::length(until_next, nodes[at].end - at);
        is_read[at..at + length].fill(true);
        drafts.push(story::read(&until_next[..length]));
    }
    let mut ids: HashMap<String, String> = drafts
        .iter()
        .map(|it| (marker::normal(&it.story.id), it.story.id.clone()))
        .collect();
    let mut doubts = strays::unread(&nodes, &is_read, &ids);
    doubts.extend(strays::beside(&nodes, &starts, &is_read));
    doubts.extend(strays::unparsed(&body, &nodes, &ids));
    let mut numbers = (1..).map(|number| format!("US-{number:03}"));
    for story in drafts
        .iter_mut()
        .map(|it| &mut it.story)
        .filter(|story| story.id.is_empty())
    {
        story.id = numbers
            .find(|id| !ids.contains_key(&marker::normal(id)))
            .unwrap_or_default();
        ids.insert(marker::normal(&story.id), story.id.clone());
    }
    // Priorities count only if every story has one. Otherwise the ranked stories would run before
    // the stories that they build on.
    let is_ranked = drafts.iter().all(|it| it.story.priority.is_some());
    let known = depends::Known::new(drafts.iter().map(|it| it.story.id.clone()).collect());
    let finish = |mut draft: story::Draft| {
        doubts.append(&mut draft.doubts);
        let depends_on = known.named_in(&draft.depends, &draft.story.id);
        Story {
            depends_on,
            priority: if is_ranked {
                draft.story.priority
            } else {
                None
            },
            ..draft.story
        }
    };
    let stories = drafts.into_iter().map(finish).collect();
    let head = &nodes[..starts.first().copied().unwrap_or(0)];
    Prd {
        stories,
        doubts,
        context: context::read(&body, &nodes, &is_read),
        ..feature::read(head, &nodes, matter)
    }
    .sized(NO_STORIES)
}

/// The front matter, and the document with blank lines in its place.
fn take_front_matter(text: &str) -> (&str, Cow<'_, str>) {
    // A document can also open with a horizontal rule, so the first line must look like a key.
    let is_key = |line: &str| line.contains(':') && !line.starts_with(['#', '*']);
    match front_matter::split(text, |_| true) {
        Split::Found { matter, rest } if matter.lines().next().is_some_and(is_key) => {
            let lines = text[..text.len() - rest.len()].matches('\n').count();
            (matter, ("\n".repeat(lines) + rest).into())
        }
        _ => ("", text.into()),
    }
}

#[cfg(test)]
mod tests;
