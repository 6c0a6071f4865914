//! Searches by how lines are nested, which several signs of a story share.

use std::collections::HashSet;

use crate::prd::markdown::outline::Node;
use crate::prd::markdown::vocabulary::Field;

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
pub fn with_their_like(nodes: &[Node], mut starts: Vec<usize>) -> Vec<usize> {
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
