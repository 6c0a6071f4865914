//! Finds the lines that start a story. Several signs are tried, the surest first, and the first
//! sign that finds a story decides. That keeps a document's requirements, phases and checklists
//! from being taken for stories too.

mod id;
pub mod nesting;
mod section;

use std::collections::HashMap;

use self::nesting::{outermost, with_their_like};
use crate::prd::markdown::lines::Kind;
use crate::prd::markdown::marker;
use crate::prd::markdown::marker::Class;
use crate::prd::markdown::outline::Node;
use crate::prd::markdown::vocabulary::Field;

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
        *full += usize::from(is_full);
        *all += 1;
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
