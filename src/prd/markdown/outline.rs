//! Classifies each line of a document, and finds the lines that are nested under each.

use std::collections::HashSet;

use crate::prd::markdown::label::Label;
use crate::prd::markdown::lines::{Kind, Line};
use crate::prd::markdown::marker::{Class, Marker};
use crate::prd::markdown::vocabulary::Field;
use crate::prd::markdown::{emphasis, label, marker, sentence};

/// A line's list depth, and its level within that depth. A line nests under a line of lower rank.
type Rank = (usize, usize);
/// The level of a "Stories" label. A list item has level 0, and headings have levels 1 to 6.
const STORIES_LABEL: usize = 7;
const CAPTION_WITH_ID: usize = 8;
const CAPTION: usize = 9;
const LABEL: usize = 10;

const LONGEST_ROLE: usize = 200;

pub struct Node {
    pub line: Line,
    pub label: Option<Label>,
    pub marker: Option<Marker>,
    pub is_sentence: bool,
    /// The line is a role such as "As a user:", above a list of wishes that are each a story.
    pub is_shared_role: bool,
    /// The index of the nearest enclosing heading, bold line, label or list item.
    pub parent: Option<usize>,
    /// The nearest enclosing `Stories`, `Excluded`, `Criteria` or `Depends` section.
    pub section: Option<Field>,
    /// The index of the first line that is no longer nested under this line.
    pub end: usize,
    /// Counts of what is nested under this line.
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

    /// The text after the line's label, or the whole text if there is no label.
    pub fn value(&self) -> &str {
        self.label
            .as_ref()
            .map_or(&self.line.text, |label| &label.value)
    }

    /// Whether the line is a label whose value is on the lines that follow.
    pub fn opens(&self) -> bool {
        self.label
            .as_ref()
            .is_some_and(|label| label.value.is_empty())
    }

    pub fn level(&self) -> Option<usize> {
        if let Kind::Heading(level) = self.line.kind {
            Some(level)
        } else {
            None
        }
    }

    pub fn class(&self) -> Option<Class> {
        self.marker.as_ref().map(|marker| marker.class)
    }

    /// The story id that the line defines. A mere mention of an id does not count.
    pub fn story_id(&self) -> Option<&Marker> {
        self.marker.as_ref().filter(|marker| {
            let is_listed_code = self.line.kind == Kind::Item && marker.id.contains('-');
            let stands_out = marker.is_set_apart || self.level().is_some() || is_listed_code;
            let is_story_field =
                self.field() == Some(Field::Id) && self.section == Some(Field::Stories);
            (marker.class == Class::Story && stands_out) || is_story_field
        })
    }

    /// Whether the line could be a story's title.
    pub fn is_title(&self) -> bool {
        (self.level().is_some() || self.is_caption() || self.line.kind == Kind::Item)
            && self.field().is_none()
            && self.class() != Some(Class::Other)
            && !self.is_shared_role
    }

    /// Whether the line is ordinary text that does a heading's job.
    pub fn is_caption(&self) -> bool {
        let has_id = self.marker.as_ref().is_some_and(|it| {
            it.is_set_apart
                && it.class != Class::Number
                && (it.class != Class::Unknown || self.line.text.starts_with("**"))
        });
        matches!(self.line.kind, Kind::Text | Kind::More)
            && self.field().is_none()
            && (emphasis::is_bold(&self.line.text) || has_id)
    }

    /// Returns `None` for a line under which nothing can be nested.
    fn rank(&self) -> Option<Rank> {
        let within = match self.line.kind {
            Kind::Item => 0,
            Kind::Heading(level) => level,
            _ if self.opens() && self.field() == Some(Field::Stories) => STORIES_LABEL,
            _ if self.is_caption() && self.marker.is_some() => CAPTION_WITH_ID,
            _ if self.is_caption() => CAPTION,
            _ if self.opens() => LABEL,
            _ => return None,
        };
        Some((self.line.depth, within))
    }

    /// The outermost rank that this line closes. A label with a value closes the previous label,
    /// and a horizontal rule closes a caption too.
    fn reach(&self) -> Option<Rank> {
        self.rank().or(match self.line.kind {
            Kind::Rule => Some((self.line.depth, CAPTION_WITH_ID)),
            _ => self.label.as_ref().map(|_| (self.line.depth, LABEL)),
        })
    }

    /// Some writers put "Acceptance Criteria" at the level of the story's own heading.
    fn is_level_part_of(&self, story: &Self) -> bool {
        self.level().is_some()
            && self.line.kind == story.line.kind
            && matches!(self.field(), Some(Field::Criteria | Field::Description))
            && story.class().is_some_and(|it| it != Class::Number)
            && story.holds.criteria == 0
    }

    /// A "Definition of Done" after a story's criteria is plain text. As a second set of criteria
    /// it would make the story look like two stories.
    fn set_aside_definition_of_done(&mut self) {
        if let Some(label) = self
            .label
            .as_mut()
            .filter(|it| it.field == Some(Field::Criteria))
            && self.line.text.to_lowercase().contains("definition of done")
        {
            label.field = Some(Field::Aside);
        }
    }

    /// Markdown joins a line to the list item directly above. If the line is a label, the writer
    /// seldom means that.
    fn may_leave_list(&self) -> bool {
        self.line.kind == Kind::More
            && self.line.depth == 1
            && self.label.is_some()
            && self.field() != Some(Field::Criteria)
    }
}

pub fn of(lines: Vec<Line>) -> Vec<Node> {
    let mut nodes: Vec<Node> = lines.into_iter().map(describe).collect();
    join_roles(&mut nodes);
    nest(&mut nodes);
    recognise_lettered_stories(&mut nodes);
    nodes
}

fn nest(nodes: &mut [Node]) {
    const SECTIONS: [Field; 4] = [
        Field::Stories,
        Field::Excluded,
        Field::Criteria,
        Field::Depends,
    ];
    let count = nodes.len();
    let mut stack: Vec<(usize, Rank)> = Vec::new();
    for at in 0..count {
        let (above, rest) = nodes.split_at_mut(at);
        let node = &mut rest[0];
        if node.may_leave_list()
            && stack
                .iter()
                .any(|(open, _)| above[*open].field() == Some(Field::Criteria))
        {
            node.line.depth = 0;
        }
        let (rank, reach) = (node.rank(), node.reach());
        while let Some(&(open, theirs)) = stack.last() {
            let is_outranked =
                reach.is_some_and(|mine| theirs >= mine) && !node.is_level_part_of(&above[open]);
            if theirs.0 <= node.line.depth && !is_outranked {
                break;
            }
            above[open].end = at;
            stack.pop();
        }
        node.parent = stack.last().map(|(open, _)| *open);
        node.section = node.parent.and_then(|parent| {
            above[parent]
                .field()
                .filter(|it| SECTIONS.contains(it))
                .or(above[parent].section)
        });
        if node
            .parent
            .is_some_and(|parent| above[parent].holds.criteria == 1)
        {
            node.set_aside_definition_of_done();
        }
        let in_criteria = node.section == Some(Field::Criteria);
        node.is_sentence &= !in_criteria;
        node.end = if rank.is_some() { count } else { at + 1 };
        for (open, _) in &stack {
            let tally = &mut above[*open].holds;
            tally.criteria += usize::from(node.field() == Some(Field::Criteria) && !in_criteria);
            tally.ids += usize::from(node.field() == Some(Field::Id));
            tally.sentences += usize::from(node.is_sentence);
        }
        stack.extend(rank.map(|rank| (at, rank)));
    }
}

/// Finds the sentences whose role is on one line, and whose wish is on the next or in a list under
/// it.
fn join_roles(nodes: &mut [Node]) {
    for at in 1..nodes.len() {
        let (above, below) = nodes.split_at_mut(at);
        let (role, next) = (&mut above[at - 1], &below[0].line);
        if role.line.kind == Kind::Code
            || !sentence::is_wish(&next.text)
            || !sentence::is_role(role.value())
        {
            continue;
        }
        let depth = next.depth;
        let is_item = |node: &Node| node.line.kind == Kind::Item && node.line.depth == depth;
        let is_list = next.kind == Kind::Item && depth > role.line.depth;
        let length = below
            .iter()
            .take_while(|node| is_list && node.line.depth >= depth)
            .count();
        let list = &mut below[..length];
        role.is_shared_role = is_list
            && list
                .iter()
                .all(|it| !is_item(it) || sentence::is_wish(&it.line.text));
        role.is_sentence = !role.is_shared_role;
        if role.is_shared_role {
            let name: String = emphasis::plain(role.value())
                .chars()
                .take(LONGEST_ROLE)
                .collect();
            for wish in list.iter_mut().filter(|it| is_item(it)) {
                wish.line.text = format!(
                    "{}, {}",
                    name.trim_end_matches([':', ',', '.', '…']),
                    wish.line.text
                );
                wish.is_sentence = true;
            }
        }
    }
}

/// "P1" is usually a priority and "Q1" a question. With a sentence and criteria of its own, such a
/// line is a story.
fn recognise_lettered_stories(nodes: &mut [Node]) {
    let is_lettered = |it: &Marker| it.class == Class::Other && it.family.len() == 1;
    let is_story =
        |node: &Node| node.marker.as_ref().is_some_and(is_lettered) && node.holds.sentences == 1;
    let owners = nodes
        .iter()
        .filter(|node| node.field() == Some(Field::Criteria))
        .filter_map(|node| node.parent);
    let stories: Vec<usize> = owners.filter(|&at| is_story(&nodes[at])).collect();
    let ids: HashSet<_> = stories
        .iter()
        .filter_map(|&at| Some(&nodes[at].marker.as_ref()?.id))
        .collect();
    // If several stories share an id, the "ids" are priorities after all.
    let are_ids = ids.len() == stories.len();
    for at in stories {
        if !are_ids {
            nodes[at].marker = None;
        } else if let Some(marker) = &mut nodes[at].marker {
            marker.class = Class::Unknown;
        }
    }
}

fn describe(line: Line) -> Node {
    let is_prose = !matches!(line.kind, Kind::Code | Kind::Rule);
    let mut label = label::read(&line);
    let field = label.as_ref().and_then(|label| label.field);
    let marker = match (&label, field) {
        (Some(label), Some(Field::Id)) => {
            marker::read(&label.value).or_else(|| marker::read(&format!("{}.", label.value)))
        }
        _ if is_prose => {
            marker::read(&line.text).filter(|it| field.is_none() || it.class == Class::Story)
        }
        _ => None,
    };
    if field != Some(Field::Id) && marker.as_ref().is_some_and(|it| it.class == Class::Story) {
        label = None;
    }
    // Japanese, Chinese and Korean have one word for a story and for stories.
    if let (
        Some(Label {
            field: field @ Some(Field::Description),
            value,
        }),
        Kind::Heading(1 | 2),
    ) = (&mut label, line.kind)
        && value.is_empty()
        && ["ストーリー", "故事", "스토리"]
            .iter()
            .any(|word| line.text.contains(word))
    {
        *field = Some(Field::Stories);
    }
    let said = [
        label.as_ref().map(|it| it.value.as_str()),
        marker.as_ref().map(|it| it.title.as_str()),
        Some(&line.text),
        if label.is_none() {
            line.text
                .split_once([':', '：'])
                .map(|(_, after_name)| after_name)
        } else {
            None
        },
    ];
    let is_sentence = is_prose && said.into_iter().flatten().any(sentence::is_sentence);
    let holds = Tally::default();
    Node {
        line,
        label,
        marker,
        is_sentence,
        is_shared_role: false,
        parent: None,
        section: None,
        end: 0,
        holds,
    }
}
