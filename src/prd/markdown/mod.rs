//! A PRD in Markdown, as people and their tools write it.

mod command;
mod criteria;
mod depends;
mod find;
mod label;
mod lines;
mod marker;
mod outline;
mod scenario;
mod sentence;
mod story;
mod strays;

use std::borrow::Cow;
use std::collections::HashMap;

use self::label::Field;
use self::lines::Kind;
use self::outline::Node;
use super::{Prd, Problem, Story};

pub const FORM: &str = "\
### US-001: A short title
**Description:** As a user, I want to do something, so that I get some benefit.
**Acceptance Criteria:**
- [ ] Something that can be seen or run
**Verify:** `npm test`";

pub fn read(text: &str) -> Result<Prd, Problem> {
    let text = unfenced(text);
    let (matter, body) = front_matter(&text);
    let nodes = outline::of(lines::read(&body));
    let starts = find::starts(&nodes);
    let (mut drafts, mut is_read) = (Vec::new(), vec![false; nodes.len()]);
    for (index, &at) in starts.iter().enumerate() {
        let until_next = &nodes[at..starts.get(index + 1).copied().unwrap_or(nodes.len())];
        let length = story::length(until_next, nodes[at].end - at);
        is_read[at..at + length].fill(true);
        drafts.push(story::read(&until_next[..length]));
    }
    let mut ids: HashMap<String, String> =
        drafts.iter().map(|it| (marker::normal(&it.story.id), it.story.id.clone())).collect();
    let mut doubts = strays::unread(&nodes, &is_read, &ids);
    doubts.extend(strays::beside(&nodes, &starts, &is_read));
    doubts.extend(strays::unparsed(&body, &nodes, &ids));
    let mut numbers = (1..).map(|number| format!("US-{number:03}"));
    for story in drafts.iter_mut().map(|it| &mut it.story).filter(|story| story.id.is_empty()) {
        story.id = numbers.find(|id| !ids.contains_key(&marker::normal(id))).unwrap_or_default();
        ids.insert(marker::normal(&story.id), story.id.clone());
    }
    // Priorities that only some stories have would pull those ahead of what they build on.
    let is_ranked = drafts.iter().all(|it| it.story.priority.is_some());
    let known = depends::Known::new(drafts.iter().map(|it| it.story.id.clone()).collect());
    let finish = |mut draft: story::Draft| {
        doubts.append(&mut draft.doubts);
        let depends_on = known.named_in(&draft.depends, &draft.story.id);
        Story { depends_on, priority: draft.story.priority.filter(|_| is_ranked), ..draft.story }
    };
    let stories = drafts.into_iter().map(finish).collect();
    let head = &nodes[..starts.first().copied().unwrap_or(0)];
    Prd { stories, doubts, ..about(head, &nodes, matter) }.sized("it has no stories")
}

/// A whole document that was pasted in a code fence, without that fence. Lines keep their numbers.
pub(super) fn unfenced(text: &str) -> Cow<'_, str> {
    let inside =
        ["```markdown\n", "```md\n", "````markdown\n"].iter().find_map(|fence| text.strip_prefix(fence));
    let body = inside.map(str::trim_end).filter(|body| body.ends_with("\n```") || body.ends_with("\n````"));
    body.map_or(text.into(), |body| format!("\n{}", body.trim_end_matches('`')).into())
}

/// The front matter, and the document with blank lines in its place.
fn front_matter(text: &str) -> (&str, Cow<'_, str>) {
    let split = text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---"));
    match split.filter(|(matter, _)| {
        matter.lines().next().is_some_and(|it| it.contains(':') && !it.starts_with(['#', '*']))
    }) {
        Some((matter, body)) => (matter, ("\n".repeat(matter.lines().count() + 1) + body).into()),
        None => ("", text.into()),
    }
}

/// The feature's name, branch and description. `head` is what comes before the first story.
fn about(head: &[Node], nodes: &[Node], matter: &str) -> Prd {
    const KINDS: [&str; 7] = [
        "prd",
        "product requirements document",
        "product requirements",
        "feature specification",
        "requirements document",
        "requirements",
        "spec",
    ];
    let given = |field| {
        let mut pairs = matter.lines().filter_map(|line| line.split_once(':'));
        pairs
            .find(|(name, _)| label::field(name) == Some(field))
            .map(|(_, value)| value.trim_matches([' ', '"', '\'']).to_owned())
    };
    let title = nodes
        .iter()
        .find(|node| node.level().is_some())
        .filter(|node| node.level() == Some(1) || node.field().is_none());
    let mut project = given(Field::Title)
        .or(title.map(|node| label::plain(&node.line.text)))
        .unwrap_or_default()
        .replace(" (PRD)", "");
    for kind in KINDS {
        let is_joint = |c: char| c.is_whitespace() || ":-–—".contains(c);
        let (name, length) = (project.trim_matches(is_joint), kind.len());
        let is_kind = |at: usize| name.get(at..at + length).is_some_and(|it| it.eq_ignore_ascii_case(kind));
        let rest = [
            is_kind(0).then(|| &name[length..]),
            name.len().checked_sub(length).filter(|&at| is_kind(at)).map(|at| &name[..at]),
        ];
        let rest =
            rest.into_iter().flatten().find(|rest| rest.is_empty() || rest.trim_matches(is_joint) != *rest);
        project = String::from(rest.unwrap_or(name).trim_matches(is_joint));
    }
    // A document with a branch for each phase names none for the whole.
    let branches: Vec<&Node> = nodes.iter().filter(|node| node.field() == Some(Field::Branch)).collect();
    let branch = branches
        .first()
        .filter(|_| branches.len() == 1)
        .and_then(|node| node.label.as_ref())
        .map(|it| it.value.trim_matches('`').to_owned());
    let is_prose = |node: &&Node| {
        node.line.depth == 0 && node.label.is_none() && matches!(node.line.kind, Kind::Text | Kind::More)
    };
    let mut prose = head.iter().skip_while(|node| !is_prose(node) || node.line.kind == Kind::More);
    let first = prose
        .next()
        .into_iter()
        .chain(prose.take_while(|node| is_prose(node) && node.line.kind == Kind::More));
    Prd {
        project,
        branch: given(Field::Branch).or(branch).filter(|it| !it.is_empty() && !it.contains([' ', '['])),
        description: first.map(|node| label::plain(&node.line.text)).collect::<Vec<_>>().join(" "),
        ..Prd::default()
    }
}

#[cfg(test)]
mod tests;
