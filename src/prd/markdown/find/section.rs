//! Stories that stand under a heading such as "User Stories".

use std::collections::HashSet;

use crate::prd::markdown::find::nesting::{ancestors, outermost};
use crate::prd::markdown::lines::Kind;
use crate::prd::markdown::marker::Class;
use crate::prd::markdown::outline::Node;
use crate::prd::markdown::sentence;
use crate::prd::markdown::vocabulary::Field;

/// Topics that often stand beside the stories, in bullets that look like stories.
const BACKGROUND: [&str; 6] = [
    "persona", "personas", "journey", "journeys", "flow", "flows",
];

pub fn starts(nodes: &[Node]) -> Vec<usize> {
    let parents = |fits: fn(&Node) -> bool| {
        nodes
            .iter()
            .filter(|it| fits(it))
            .map(|it| it.parent)
            .collect()
    };
    let search = Search {
        nodes,
        lists: parents(|it| it.is_sentence && it.line.kind == Kind::Item),
        series: parents(|it| it.is_title() && (it.is_sentence || holds_one_story(it))),
        is_background: nodes.iter().map(is_background).collect(),
    };
    without_details(nodes, outermost(nodes, |at, _| search.is_story(at)))
}

struct Search<'a> {
    nodes: &'a [Node],
    /// The parents of the lists that contain a story sentence.
    lists: HashSet<Option<usize>>,
    /// The parents of the titles that are surely stories.
    series: HashSet<Option<usize>>,
    is_background: Vec<bool>,
}

impl Search<'_> {
    fn is_story(&self, at: usize) -> bool {
        let (nodes, node) = (self.nodes, &self.nodes[at]);
        if node.section != Some(Field::Stories) {
            return false;
        }
        // A line under a label of any other kind is a part of that label's value.
        let labelled = ancestors(nodes, at).find(|&above| nodes[above].field().is_some());
        let Some(section) = labelled.filter(|&above| nodes[above].field() == Some(Field::Stories))
        else {
            return false;
        };
        let is_bare_story =
            || told(node) == 0 && (self.has_id(node, section) || self.is_listed(at, section));
        node.is_sentence || (node.is_title() && (holds_one_story(node) || is_bare_story()))
    }

    fn has_id(&self, node: &Node, section: usize) -> bool {
        node.marker
            .as_ref()
            .is_some_and(|it| match (node.line.kind, it.class) {
                (Kind::Item, Class::Number) => false,
                (Kind::Item, _) => it.is_set_apart && it.id.contains(['-', '.']),
                // Any heading can have a number.
                (_, Class::Number) => {
                    self.series.contains(&node.parent) || self.has_only_bare_stories(section)
                }
                _ => true,
            })
    }

    /// A plain bullet is a story if all of the bullets are plain, or if its list contains story
    /// sentences.
    fn is_listed(&self, at: usize, section: usize) -> bool {
        let (nodes, node) = (self.nodes, &self.nodes[at]);
        let is_among_sentences = self.lists.contains(&node.parent)
            && node.line.depth == 1
            && nodes[section].holds.criteria == 0;
        let mut groups = ancestors(nodes, at).take_while(|&above| above != section);
        node.line.kind == Kind::Item
            && !sentence::is_clause(&node.line.text)
            && !groups.any(|above| self.is_background[above])
            && (is_among_sentences || self.has_only_bare_stories(section))
    }

    fn has_only_bare_stories(&self, section: usize) -> bool {
        told(&self.nodes[section]) == 0 && !self.is_background[section]
    }
}

/// How many sentences and criteria labels are nested under a line.
fn told(node: &Node) -> usize {
    node.holds.sentences + node.holds.criteria
}

fn holds_one_story(node: &Node) -> bool {
    told(node) > 0 && node.holds.sentences <= 1 && node.holds.criteria <= 1
}

/// Whether a heading names personas, journeys or flows, alone or together with the stories.
fn is_background(node: &Node) -> bool {
    let is_heading = node.level().is_some() || node.opens();
    let words = || {
        node.line
            .text
            .split(|c: char| !c.is_alphabetic())
            .filter(|word| !word.is_empty())
    };
    let is_named = |word: &str| BACKGROUND.iter().any(|it| it.eq_ignore_ascii_case(word));
    // "Checkout flow" is a group of stories.
    let is_general = |word: &str| is_named(word) || word.eq_ignore_ascii_case("user");
    is_heading
        && words().any(is_named)
        && (node.field() == Some(Field::Stories) || words().all(is_general))
}

/// Drops the bullets that follow a story sentence written as a paragraph. Such bullets are details
/// of that story.
fn without_details(nodes: &[Node], mut starts: Vec<usize>) -> Vec<usize> {
    let mut paragraph: Option<&Node> = None;
    starts.retain(|&at| {
        let node = &nodes[at];
        if node.line.kind != Kind::Item {
            paragraph = Some(node).filter(|it| it.end == at + 1).or(paragraph);
            return true;
        }
        node.is_sentence || paragraph.is_none_or(|it| it.parent != node.parent)
    });
    starts
}
