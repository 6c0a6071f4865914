//! Finds the lines that start a story. Several signs are tried, the surest first, and the first
//! sign that finds a story decides. That keeps a document's requirements, phases and checklists
//! from being taken for stories too.

mod id;
mod section;

use std::collections::{HashMap, HashSet};

use crate::prd::markdown::label::Field;
use crate::prd::markdown::lines::Kind;
use crate::prd::markdown::marker;
use crate::prd::markdown::marker::Class;
use crate::prd::markdown::outline::Node;

pub fn starts(nodes: &[Node]) -> Vec<usize> {
    let signs = [
        id::starts,
        section::starts,
        by_series,
        by_testable_requirement,
        by_criteria,
        by_sentence,
        by_work_id,
        by_requirement,
    ];
    signs
        .iter()
        .map(|sign| sign(nodes))
        .find(|starts| !starts.is_empty())
        .unwrap_or_default()
}

pub fn ancestors(nodes: &[Node], at: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(nodes[at].parent, |&parent| nodes[parent].parent)
}

/// The lines that fit, except the lines nested under another line that fits.
pub fn outermost(nodes: &[Node], fits: impl Fn(usize, &Node) -> bool) -> Vec<usize> {
    let mut covered = 0;
    let mut is_start = |&at: &usize| {
        let starts = at >= covered && fits(at, &nodes[at]);
        covered = if starts { nodes[at].end } else { covered };
        starts
    };
    (0..nodes.len()).filter(&mut is_start).collect()
}

/// Adds the headings that stand among the stories and also have criteria, whatever the headings are
/// called.
fn with_their_like(nodes: &[Node], mut starts: Vec<usize>) -> Vec<usize> {
    if starts.is_empty() {
        return starts;
    }
    let places: HashSet<_> = starts
        .iter()
        .map(|&at| (nodes[at].parent, nodes[at].line.kind))
        .collect();
    let families: HashSet<_> = starts
        .iter()
        .filter_map(|&at| Some(&nodes[at].marker.as_ref()?.family))
        .collect();
    let is_among = |node: &Node| {
        let is_beside = node.parent.is_some() && places.contains(&(node.parent, node.line.kind));
        if node.section == Some(Field::Stories) {
            is_beside || node.level().is_some()
        } else {
            is_beside && node.marker.is_some()
        }
    };
    let overlaps_a_story = |at: usize| {
        let next = starts.get(starts.partition_point(|&start| start < at));
        next.is_some_and(|&next| next < nodes[at].end)
            || ancestors(nodes, at).any(|above| starts.binary_search(&above).is_ok())
    };
    let like = outermost(nodes, |at, node| {
        let is_kin = node
            .marker
            .as_ref()
            .is_some_and(|it| families.contains(&it.family));
        node.holds.criteria == 1
            && node.is_title()
            && is_among(node)
            && !is_kin
            && !overlaps_a_story(at)
    });
    starts.extend(like);
    starts.sort_unstable();
    starts
}

fn is_free_title(node: &Node) -> bool {
    node.section.is_none() && node.is_title()
}

/// The id family and the kind of line, which all titles of one series share.
fn series_of(node: &Node) -> Option<(&str, Kind)> {
    let marker = node
        .marker
        .as_ref()
        .filter(|it| it.class != Class::Number && is_free_title(node))?;
    Some((&marker.family, node.line.kind))
}

/// Finds a series of titles, such as Kiro's requirements, in which at least half have criteria or a
/// sentence of their own.
fn by_series(nodes: &[Node]) -> Vec<usize> {
    let mut counts: HashMap<_, (usize, usize)> = HashMap::new();
    for (node, series) in nodes
        .iter()
        .filter_map(|node| Some((node, series_of(node)?)))
    {
        let is_full = matches!((node.holds.criteria, node.holds.sentences), (1, _) | (0, 1));
        let (full, all) = counts.entry(series).or_default();
        (*full, *all) = (*full + usize::from(is_full), *all + 1);
    }
    let starts = outermost(nodes, |_, node| {
        let count = series_of(node).map(|series| counts[&series]);
        count.is_some_and(|(full, all)| {
            full * 2 >= all && (full > 1 || node.class() == Some(Class::Work))
        })
    });
    with_their_like(nodes, starts)
}

/// Finds any titles that have criteria of their own.
fn by_criteria(nodes: &[Node]) -> Vec<usize> {
    // Reports and action lists have a line such as "Success criteria: met" as well.
    let is_remark = |node: &Node| {
        node.field() == Some(Field::Criteria)
            && !node.opens()
            && node.line.text.to_lowercase().contains("success")
    };
    let starts = outermost(nodes, |at, node| {
        let is_single = node.holds.criteria == 1 && node.holds.sentences <= 1;
        is_single
            && is_free_title(node)
            && (node.holds.sentences == 1 || !nodes[at..node.end].iter().any(is_remark))
    });
    match starts[..] {
        // A single heading with criteria more likely describes the whole feature, unless the
        // heading also has a story sentence.
        [only] if nodes[only].holds.sentences == 0 => Vec::new(),
        _ => starts,
    }
}

fn by_sentence(nodes: &[Node]) -> Vec<usize> {
    outermost(nodes, |_, node| node.is_sentence && node.section.is_none())
}

/// "Task 1" headings, or a checklist of "T001" items.
fn by_work_id(nodes: &[Node]) -> Vec<usize> {
    outermost(nodes, |_, node| {
        node.class() == Some(Class::Work)
            && node.section.is_none()
            && (node.level().is_some() || node.line.ticked.is_some())
    })
}

/// "FR-1" headings. A heading over several requirements with criteria is only their group.
fn by_requirement(nodes: &[Node]) -> Vec<usize> {
    let is_requirement = |node: &Node| {
        node.marker
            .as_ref()
            .is_some_and(|it| marker::is_requirement(&it.family))
            && is_free_title(node)
            && node.line.kind != Kind::Item
    };
    outermost(nodes, |at, node| {
        is_requirement(node)
            && (node.holds.criteria < 2 || !nodes[at + 1..node.end].iter().any(is_requirement))
    })
}

/// If some requirements have criteria, the requirements without criteria are stories too.
fn by_testable_requirement(nodes: &[Node]) -> Vec<usize> {
    let starts = by_requirement(nodes);
    if starts.iter().any(|&at| nodes[at].holds.criteria > 0) {
        with_their_like(nodes, starts)
    } else {
        Vec::new()
    }
}
