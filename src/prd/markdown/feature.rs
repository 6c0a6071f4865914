//! What a document says of the feature as a whole: its name, branch and description.

use crate::prd::Prd;
use crate::prd::markdown::lines::Kind;
use crate::prd::markdown::outline::Node;
use crate::prd::markdown::vocabulary::Field;
use crate::prd::markdown::{emphasis, vocabulary};

/// Words in a title that name the kind of document, and are not part of the feature's name.
const KINDS: [&str; 7] = [
    "prd",
    "product requirements document",
    "product requirements",
    "feature specification",
    "requirements document",
    "requirements",
    "spec",
];

/// `head` is what comes before the first story.
pub fn read(head: &[Node], nodes: &[Node], front_matter: &str) -> Prd {
    let given = |field| {
        let mut pairs = front_matter.lines().filter_map(|line| line.split_once(':'));
        let (_, value) = pairs.find(|(name, _)| vocabulary::field(name) == Some(field))?;
        Some(value.trim_matches([' ', '"', '\'']).to_owned())
    };
    let title = given(Field::Title)
        .or_else(|| title(nodes))
        .unwrap_or_default()
        .replace(" (PRD)", "");
    let branch = given(Field::Branch).or_else(|| branch(nodes));
    Prd {
        project: KINDS
            .into_iter()
            .fold(title.as_str(), without_kind)
            .to_owned(),
        branch: branch.filter(|it| !it.is_empty() && !it.contains([' ', '['])),
        description: first_paragraph(head),
        ..Prd::default()
    }
}

fn title(nodes: &[Node]) -> Option<String> {
    let first = nodes.iter().find(|node| node.level().is_some())?;
    (first.level() == Some(1) || first.field().is_none()).then(|| emphasis::plain(&first.line.text))
}

/// "PRD: Email flow" and "Email flow - PRD" are both "Email flow".
fn without_kind<'a>(title: &'a str, kind: &str) -> &'a str {
    let is_joint = |c: char| c.is_whitespace() || ":-–—".contains(c);
    let title = title.trim_matches(is_joint);
    let leading = title.split_at_checked(kind.len());
    let trailing = title
        .len()
        .checked_sub(kind.len())
        .and_then(|at| title.split_at_checked(at));
    let mut ways = leading
        .into_iter()
        .chain(trailing.map(|(rest, end)| (end, rest)));
    let stands_apart = |rest: &str| rest.is_empty() || rest.trim_matches(is_joint) != rest;
    let found = ways.find(|(word, rest)| word.eq_ignore_ascii_case(kind) && stands_apart(rest));
    found.map_or(title, |(_, rest)| rest.trim_matches(is_joint))
}

/// The feature's branch. A document that names several branches, such as one for each phase, gives
/// `None`.
fn branch(nodes: &[Node]) -> Option<String> {
    let mut branches = nodes
        .iter()
        .filter(|node| node.field() == Some(Field::Branch));
    let (Some(only), None) = (branches.next(), branches.next()) else {
        return None;
    };
    Some(only.value().trim_matches('`').to_owned())
}

fn first_paragraph(head: &[Node]) -> String {
    let is_prose =
        |node: &Node, kind| node.line.kind == kind && node.line.depth == 0 && node.label.is_none();
    let mut lines = head.iter().skip_while(|node| !is_prose(node, Kind::Text));
    let paragraph = lines
        .next()
        .into_iter()
        .chain(lines.take_while(|node| is_prose(node, Kind::More)));
    paragraph
        .map(|node| emphasis::plain(&node.line.text))
        .collect::<Vec<_>>()
        .join(" ")
}
