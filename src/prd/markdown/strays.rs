//! Warnings about text that looks like a story but was not read as a story.

use std::collections::{HashMap, HashSet};

use crate::prd::Problem;
use crate::prd::markdown::marker;
use crate::prd::markdown::marker::Class;
use crate::prd::markdown::outline::Node;
use crate::prd::markdown::vocabulary::Field;

/// Warns of lines that look like a story or a part of a story, but belong to no story that was
/// read.
pub fn unread(nodes: &[Node], is_read: &[bool], ids: &HashMap<String, String>) -> Vec<Problem> {
    let (mut reported, mut has_reported_criteria) = (HashSet::new(), false);
    let mut describe = |node: &Node, is_read: bool| {
        if let Some(marker) = node.story_id() {
            let id = marker::normal(&marker.id);
            // A line inside a story is suspect only if the line is a full "As a user" sentence.
            let is_suspect = (!is_read || node.is_sentence) && node.holds.criteria < 2;
            let is_new = is_suspect && !ids.contains_key(&id) && reported.insert(id);
            is_new.then(|| {
                format!(
                    "{} is only mentioned here, so it was not made a story",
                    marker.id
                )
            })
        } else if is_read {
            None
        } else if node.field() == Some(Field::Criteria) && node.section != Some(Field::Criteria) {
            // A feature's success criteria belong to no single story. Other stray criteria get only
            // one warning.
            let is_first = !node.line.text.to_lowercase().contains("success")
                && !std::mem::replace(&mut has_reported_criteria, true);
            is_first.then(|| {
                "these criteria belong to no story, so the loop will not see them or others like them"
                    .to_owned()
            })
        } else {
            let is_listed = node.section == Some(Field::Stories) && node.line.ticked.is_some();
            (node.is_sentence || is_listed)
                .then(|| "this reads like a story, but was not made one".to_owned())
        }
    };
    let warn = |(node, is_read): (&Node, &bool)| {
        Some(Problem::warning(
            node.line.number,
            describe(node, *is_read)?,
        ))
    };
    nodes.iter().zip(is_read).filter_map(warn).collect()
}

/// Warns of headings that were not read, in a numbered series whose other headings are mostly
/// stories.
pub fn beside(nodes: &[Node], starts: &[usize], is_read: &[bool]) -> Vec<Problem> {
    let mut series: HashMap<_, Vec<usize>> = HashMap::new();
    for (at, node) in nodes
        .iter()
        .enumerate()
        .filter(|(_, node)| node.level().is_some() && node.is_title())
    {
        if let Some(marker) = node.marker.as_ref().filter(|it| it.class != Class::Story) {
            series
                .entry((node.parent, &marker.family))
                .or_default()
                .push(at);
        }
    }
    let is_mostly_stories = |all: &Vec<usize>| {
        all.iter()
            .filter(|at| starts.binary_search(at).is_ok())
            .count()
            * 2
            > all.len()
    };
    let is_left_out = |at: &usize| !is_read[*at..nodes[*at].end].contains(&true);
    let mut odd: Vec<usize> = series
        .into_values()
        .filter(is_mostly_stories)
        .flatten()
        .filter(is_left_out)
        .collect();
    odd.sort_unstable();
    let message =
        "this stands among stories but has no criteria like theirs, so it was not made one";
    odd.into_iter()
        .map(|at| Problem::warning(nodes[at].line.number, message))
        .collect()
}

/// Warns of stories that Markdown hides: in HTML, in a code block, or behind a `#` with no space
/// after the `#`.
pub fn unparsed(text: &str, nodes: &[Node], ids: &HashMap<String, String>) -> Vec<Problem> {
    let seen: HashSet<usize> = nodes
        .iter()
        .filter(|node| node.marker.is_some())
        .map(|node| node.line.number)
        .collect();
    let hidden = text.lines().zip(1..).filter(|(line, number)| {
        line.trim_start().starts_with(['#', '<']) && !seen.contains(number)
    });
    let describe = |(line, number): (&str, usize)| {
        let marker = line
            .split('>')
            .filter_map(marker::read)
            .find(|it| it.class == Class::Story && !ids.contains_key(&marker::normal(&it.id)))?;
        Some(Problem::warning(
            number,
            format!(
                "{} is in code or HTML, so it was not made a story",
                marker.id
            ),
        ))
    };
    hidden.filter_map(describe).collect()
}
