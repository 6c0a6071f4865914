//! A PRD in Markdown, as people and their tools write it.

mod command;
mod criteria;
mod depends;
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

use std::borrow::Cow;
use std::collections::HashMap;

use crate::prd::{MOST_STORIES, Prd, Problem, Story, bounds, fence};

pub const FORM: &str = "\
### US-001: A short title
**Description:** As a user, I want to do something, so that I get some benefit.
**Acceptance Criteria:**
- [ ] Something that can be seen or run
**Verify:** `npm test`";

pub fn read(text: &str) -> Result<Prd, Problem> {
    bounds::ensure_few_lines(text)?;
    bounds::ensure_few_marks(text)?;
    let text = fence::removed(text, &fence::MARKDOWN);
    let (matter, body) = front_matter(&text);
    let body = spaces::mended(&body);
    let lines = lines::read(&bounds::flattened(&body));
    if lines.len() > bounds::MOST_LINES {
        return Err(bounds::too_long());
    }
    let nodes = outline::of(lines);
    let starts = find::starts(&nodes);
    if let Some(prd) = tasks::read(&nodes, &starts, matter) {
        return prd.sized("it has no stories");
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
            priority: draft.story.priority.filter(|_| is_ranked),
            ..draft.story
        }
    };
    let stories = drafts.into_iter().map(finish).collect();
    let head = &nodes[..starts.first().copied().unwrap_or(0)];
    Prd {
        stories,
        doubts,
        ..feature::read(head, &nodes, matter)
    }
    .sized("it has no stories")
}

/// The front matter, and the document with blank lines in its place.
fn front_matter(text: &str) -> (&str, Cow<'_, str>) {
    let opened = text
        .trim_start()
        .split_once('\n')
        .filter(|(first, _)| first.trim_end() == "---");
    match opened
        .and_then(|(_, rest)| rest.split_once("\n---"))
        .filter(|(matter, _)| {
            matter
                .lines()
                .next()
                .is_some_and(|it| it.contains(':') && !it.starts_with(['#', '*']))
        }) {
        Some((matter, body)) => {
            let lines = text[..text.len() - body.len()].matches('\n').count();
            (matter, ("\n".repeat(lines) + body).into())
        }
        None => ("", text.into()),
    }
}

#[cfg(test)]
mod tests;
