//! What each line of a document is, and what stands under it.

use super::label::{self, Field, Label};
use super::lines::{Kind, Line};
use super::marker::{self, Class, Marker};

pub struct Node {
    pub line: Line,
    pub label: Option<Label>,
    pub marker: Option<Marker>,
    pub is_sentence: bool,
    /// The nearest line that this one stands under: a heading, a bold line, a label or a list item.
    pub parent: Option<usize>,
    /// The nearest of `Stories`, `Excluded`, `Criteria` and `Depends` that it stands under.
    pub section: Option<Field>,
    /// The first line that no longer stands under it.
    pub end: usize,
    /// How many of each stand under it.
    pub holds: Tally,
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub criteria: usize,
    pub sentences: usize,
    pub ids: usize,
}

impl Node {
    pub fn field(&self) -> Option<Field> {
        self.label.as_ref()?.field
    }

    /// The text after its label, or all of it.
    pub fn value(&self) -> &str {
        self.label.as_ref().map_or(&self.line.text, |label| &label.value)
    }

    /// A label whose value is on the lines that follow.
    pub fn opens(&self) -> bool {
        self.label.as_ref().is_some_and(|label| label.value.is_empty())
    }

    pub fn level(&self) -> Option<usize> {
        if let Kind::Heading(level) = self.line.kind { Some(level) } else { None }
    }

    pub fn class(&self) -> Option<Class> {
        self.marker.as_ref().map(|marker| marker.class)
    }

    /// A line of text that does a heading's job.
    pub fn is_caption(&self) -> bool {
        let has_id = self.marker.as_ref().is_some_and(|it| {
            it.is_set_apart
                && it.class != Class::Number
                && (it.class != Class::Unknown || self.line.text.starts_with("**"))
        });
        matches!(self.line.kind, Kind::Text | Kind::More)
            && self.field().is_none()
            && (label::is_bold(&self.line.text) || has_id)
    }

    /// Lines rank by list depth first. Within one depth: headings by level, then captions, then labels.
    fn rank(&self) -> Option<(usize, usize)> {
        let opens = self.opens();
        let within = match self.line.kind {
            Kind::Item => 0,
            Kind::Heading(level) => level,
            _ if self.field() == Some(Field::Stories) && opens => 7,
            _ if self.is_caption() => {
                if self.marker.is_some() {
                    8
                } else {
                    9
                }
            }
            _ if opens => 10,
            _ => return None,
        };
        Some((self.line.depth, within))
    }
}

pub fn of(lines: Vec<Line>) -> Vec<Node> {
    let count = lines.len();
    let mut nodes: Vec<Node> = Vec::with_capacity(count);
    let mut stack: Vec<(usize, (usize, usize))> = Vec::new();
    for (at, line) in lines.into_iter().enumerate() {
        let mut node = describe(line);
        // A line that follows an item with no gap is part of it in Markdown, but seldom in the writer's mind.
        if node.line.kind == Kind::More
            && node.label.is_some()
            && node.line.depth == 1
            && node.field() != Some(Field::Criteria)
            && stack.iter().any(|(open, _)| nodes[*open].field() == Some(Field::Criteria))
        {
            node.line.depth = 0;
        }
        let rank = node.rank();
        // A label with a value ends the label before it, and a rule ends a caption too.
        let reach = match (node.line.kind, &node.label) {
            (Kind::Rule, _) => Some((node.line.depth, 8)),
            (Kind::Text | Kind::More, Some(_)) if rank.is_none() => Some((node.line.depth, 10)),
            _ => rank,
        };
        let closes = |&mut (open, theirs): &mut (usize, (usize, usize))| {
            // Some writers put "Acceptance Criteria" at the level of the story's own heading.
            let is_its_part = Some(theirs) == rank
                && node.level().is_some()
                && nodes[open].class().is_some_and(|it| it != Class::Number)
                && nodes[open].holds.criteria == 0
                && matches!(node.field(), Some(Field::Criteria | Field::Description));
            theirs.0 > node.line.depth || (reach.is_some_and(|mine| theirs >= mine) && !is_its_part)
        };
        let mut ended = Vec::new();
        while let Some((open, _)) = stack.pop_if(closes) {
            ended.push(open);
        }
        for open in ended {
            nodes[open].end = at;
        }
        node.parent = stack.last().map(|(open, _)| *open);
        node.section = node.parent.and_then(|parent| {
            let sections = [Field::Stories, Field::Excluded, Field::Criteria, Field::Depends];
            nodes[parent].field().filter(|field| sections.contains(field)).or(nodes[parent].section)
        });
        node.is_sentence &= node.section != Some(Field::Criteria);
        node.end = if rank.is_some() { count } else { at + 1 };
        let is = |field| usize::from(node.field() == Some(field));
        for (open, _) in &stack {
            let tally = &mut nodes[*open].holds;
            tally.criteria += is(Field::Criteria) * usize::from(node.section != Some(Field::Criteria));
            tally.ids += is(Field::Id);
            tally.sentences += usize::from(node.is_sentence);
        }
        stack.extend(rank.map(|rank| (at, rank)));
        nodes.push(node);
    }
    nodes
}

fn describe(line: Line) -> Node {
    let is_prose = !matches!(line.kind, Kind::Code | Kind::Rule);
    let mut label = label::read(&line);
    let field = label.as_ref().and_then(|label| label.field);
    let marker = match (&label, field) {
        (Some(label), Some(Field::Id)) => {
            marker::read(&label.value).or_else(|| marker::read(&format!("{}.", label.value)))
        }
        _ => is_prose
            .then(|| marker::read(&line.text))
            .flatten()
            .filter(|it| field.is_none() || it.class == Class::Story),
    };
    if field != Some(Field::Id) && marker.as_ref().is_some_and(|it| it.class == Class::Story) {
        label = None;
    }
    // Japanese and Chinese have one word for a story and for stories.
    if let (Some(Label { field: field @ Some(Field::Description), value }), Kind::Heading(1 | 2)) =
        (&mut label, line.kind)
        && value.is_empty()
        && ["ストーリー", "故事", "스토리"].iter().any(|word| line.text.contains(word))
    {
        *field = Some(Field::Stories);
    }
    let said = [
        label.as_ref().map(|it| it.value.as_str()),
        marker.as_ref().map(|it| it.title.as_str()),
        Some(&line.text),
    ];
    let after_name = line.text.split_once([':', '：']).map(|(_, rest)| rest);
    let is_sentence = is_prose && said.into_iter().flatten().chain(after_name).any(label::is_sentence);
    Node { line, label, marker, is_sentence, parent: None, section: None, end: 0, holds: Tally::default() }
}
