//! Finds stories with an id such as US-001. A table of contents or a status list only repeats ids,
//! and adds no story.

use std::collections::HashMap;

use crate::prd::markdown::find::nesting::{ancestors, with_their_like};
use crate::prd::markdown::lines::Kind;
use crate::prd::markdown::marker;
use crate::prd::markdown::marker::Class;
use crate::prd::markdown::outline::Node;
use crate::prd::markdown::vocabulary::Field;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    Row,
    Item,
    Paragraph,
    Heading,
}

/// How a line is written. Of several lines with the same id, the line with the greatest form is the
/// story.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Weight {
    is_outside_criteria: bool,
    is_full: bool,
    form: Form,
}

fn weight(node: &Node) -> Weight {
    let form = match node.line.kind {
        Kind::Heading(_) => Form::Heading,
        _ if node.line.in_table => Form::Row,
        Kind::Item => Form::Item,
        _ => Form::Paragraph,
    };
    // The line "ID: US-1" has the story's other fields beside it. "ID: US-1, Title: …" is a line of
    // an index.
    let is_only_an_id = node.field() == Some(Field::Id)
        && node.marker.as_ref().is_some_and(|it| it.title.is_empty());
    let is_full = node.holds.criteria > 0 || is_only_an_id;
    Weight {
        is_outside_criteria: node.section != Some(Field::Criteria),
        is_full,
        form,
    }
}

pub fn starts(nodes: &[Node]) -> Vec<usize> {
    let candidates: Vec<(usize, String)> = (0..nodes.len())
        .filter_map(|at| candidate(nodes, at))
        .collect();
    let mut best: HashMap<&str, usize> = HashMap::new();
    for (at, id) in &candidates {
        let best = best.entry(id).or_insert(*at);
        if weight(&nodes[*at]) > weight(&nodes[*best]) {
            *best = *at;
        }
    }
    let fullest = candidates
        .iter()
        .map(|(at, _)| weight(&nodes[*at]).form)
        .max();
    let is_story = |(at, id): &&(usize, String)| {
        let (node, best) = (&nodes[*at], best[id.as_str()]);
        let Weight { is_full, form, .. } = weight(node);
        let is_placed = match node.section {
            None => Some(form) == fullest && !is_remark(nodes, *at, candidates.len()),
            section => section == Some(Field::Stories),
        };
        (*at == best || is_rival(nodes, node, &nodes[best]))
            && (is_full || form == Form::Heading || is_placed)
    };
    let mut starts: Vec<usize> = candidates
        .iter()
        .filter(is_story)
        .map(|(at, _)| *at)
        .collect();
    starts.sort_unstable();
    starts.dedup();
    with_their_like(nodes, without_groups(nodes, &starts))
}

/// If this line has a story's id, returns the line at which that story would start, and the id.
fn candidate(nodes: &[Node], at: usize) -> Option<(usize, String)> {
    let node = &nodes[at];
    if node.section == Some(Field::Depends) {
        return None;
    }
    let marker = node.story_id()?;
    // A line nested under a story is part of that story, unless the line is a heading or has
    // criteria of its own.
    let is_part_of = |owner: &Node| {
        node.level().is_none() && (node.holds.criteria == 0 || owner.holds.criteria == 1)
    };
    let owner = ancestors(nodes, at)
        .map(|above| &nodes[above])
        .find(|above| above.story_id().is_some());
    if owner.is_some_and(is_part_of) {
        return None;
    }
    let title = node
        .parent
        .filter(|&above| node.field() == Some(Field::Id) && titles_one_story(&nodes[above]));
    Some((title.unwrap_or(at), marker::normal(&marker.id)))
}

fn titles_one_story(node: &Node) -> bool {
    let is_document = node.parent.is_none() && node.level() == Some(1);
    node.is_title() && node.holds.ids == 1 && (!is_document || node.holds.criteria == 1)
}

/// Whether `node` is a different story with the same id as `first`, and not a repeat. The lint
/// reports such duplicates.
fn is_rival(nodes: &[Node], node: &Node, first: &Node) -> bool {
    let (mine, title) = (weight(node), |it: &Node| {
        it.marker.as_ref().map(|it| it.title.clone())
    });
    let is_in_epic = |it: &Node| {
        it.parent
            .is_some_and(|above| nodes[above].class() == Some(Class::Other))
    };
    let counts_anew = || is_in_epic(node) && is_in_epic(first) && title(node) != title(first);
    let are_like_headings = mine.form == Form::Heading && node.section == first.section;
    mine == weight(first)
        && (mine.is_full || node.parent == first.parent || are_like_headings || counts_anew())
}

/// Whether the line only remarks on a story that is told elsewhere, as in a review or a list of
/// references.
fn is_remark(nodes: &[Node], at: usize, candidates: usize) -> bool {
    let node = &nodes[at];
    let is_bare = node.end == at + 1 && !node.is_sentence && node.line.ticked.is_none();
    let parent = node.parent.map(|above| &nodes[above]);
    let is_under_a_point =
        parent.is_some_and(|it| it.line.kind == Kind::Item && it.class() != Some(Class::Other));
    // "Story 3 (the form) is small" is a sentence about a story.
    let is_subject = node.marker.as_ref().is_some_and(|it| {
        let after = it
            .title
            .strip_prefix('(')
            .and_then(|rest| rest.split_once(") "));
        after.is_some_and(|(_, after)| after.starts_with(char::is_lowercase))
    });
    is_bare && node.line.kind == Kind::Item && (candidates == 1 || is_under_a_point || is_subject)
}

/// Drops each story that only contains further stories, because such a story is a group.
fn without_groups(nodes: &[Node], starts: &[usize]) -> Vec<usize> {
    let is_group = |index: usize| {
        let own = starts
            .get(index + 1)
            .filter(|&&next| next < nodes[starts[index]].end)
            .map(|&next| &nodes[starts[index]..next]);
        own.is_some_and(|own| !own.iter().any(|node| node.field() == Some(Field::Criteria)))
    };
    (0..starts.len())
        .filter(|&index| !is_group(index))
        .map(|index| starts[index])
        .collect()
}
