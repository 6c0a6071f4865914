//! Reads one story from its lines. Text that belongs to no other field stays in the description.

use crate::prd::markdown::criteria::Criteria;
use crate::prd::markdown::lines::Kind;
use crate::prd::markdown::outline::Node;
use crate::prd::markdown::vocabulary::Field;
use crate::prd::markdown::{command, depends, emphasis, exclusive, sentence};
use crate::prd::{Problem, Story, is_done, is_task_id, rank, skip};

#[derive(Default)]
pub struct Draft {
    pub story: Story,
    /// The text under the story's dependency labels.
    pub depends: String,
    pub doubts: Vec<Problem>,
}

/// The label whose lines are being read.
struct Part {
    field: Option<Field>,
    /// The label's depth, if the label is a list item.
    item_depth: Option<usize>,
}

/// How many of `nodes` belong to the first story. `nodes` start with that story and end before the
/// next story.
pub fn length(nodes: &[Node], under: usize) -> usize {
    let first = &nodes[0];
    if first.level().is_some() || first.is_caption() && !first.is_sentence && first.marker.is_some()
    {
        return under.min(nodes.len());
    }
    // Otherwise the story's fields can follow at the same level: "- ID: …", then "- Title: …".
    let mut is_open = first.line.kind != Kind::Item;
    let belongs = |(at, node): &(usize, &Node)| {
        is_open |= is_field(node) && *at >= under;
        *at < under.max(1) || follows(first, node, is_open)
    };
    nodes.iter().enumerate().take_while(belongs).count()
}

fn is_field(node: &Node) -> bool {
    node.field()
        .is_some_and(|field| !matches!(field, Field::Stories | Field::Excluded))
}

/// Whether a line continues a story without being nested under the story. With `is_open`, any list
/// item does.
fn follows(first: &Node, node: &Node, is_open: bool) -> bool {
    let is_clause = || sentence::is_clause(&node.line.text) && !node.is_shared_role;
    match node.line.kind {
        Kind::Heading(_) => is_field(node) && node.parent == first.parent,
        Kind::Rule => false,
        Kind::Item => is_open || is_clause(),
        Kind::Text if is_field(node) || node.line.depth > 0 => true,
        Kind::Text => is_open && (node.section == Some(Field::Criteria) || is_clause()),
        Kind::More | Kind::Code => true,
    }
}

pub fn read(nodes: &[Node]) -> Draft {
    let first = &nodes[0];
    let mut reader = Reader {
        has_label: nodes
            .iter()
            .any(|node| node.field() == Some(Field::Criteria)),
        ..Reader::default()
    };
    let title = first.marker.as_ref().map(|it| it.title.clone());
    let value = first
        .label
        .as_ref()
        .filter(|it| it.field.is_some())
        .map(|it| it.value.clone());
    let mut title = title
        .or(value)
        .unwrap_or_else(|| emphasis::plain(&first.line.text));
    // A title that is a sentence or a task can run over several lines.
    let is_rest = |node: &&Node| {
        node.label.is_none()
            && (node.line.kind == Kind::More
                || (first.is_sentence && sentence::is_clause(&node.line.text)))
            && !node.is_shared_role
    };
    let is_task = first
        .marker
        .as_ref()
        .is_some_and(|marker| is_task_id(&marker.id));
    let runs_on = first.level().is_none() && (first.is_sentence || is_task);
    let rest: Vec<&Node> = nodes[1..]
        .iter()
        .take_while(|node| runs_on && is_rest(node))
        .collect();
    title.extend(
        rest.iter()
            .flat_map(|node| [" ".to_owned(), emphasis::plain(&node.line.text)]),
    );
    let story = &mut reader.draft.story;
    story.id = first
        .marker
        .as_ref()
        .map(|it| it.id.clone())
        .unwrap_or_default();
    story.line = first.line.number;
    set_title(story, &title);
    for node in &nodes[1 + rest.len()..] {
        reader.take(node, first.line.depth);
    }
    let Reader {
        mut draft,
        criteria,
        text,
        ..
    } = reader;
    let story = &mut draft.story;
    text.trim().clone_into(&mut story.description);
    if story.title.is_empty() {
        story.title = emphasis::plain(story.description.split("\n\n").next().unwrap_or_default())
            .replace('\n', " ");
    }
    story.passes |= first.line.ticked.unwrap_or(criteria.are_all_ticked());
    story.criteria = criteria.list;
    if story.passes {
        story.skipped = None;
    } else if is_struck_out(first) {
        story.skipped.get_or_insert_with(|| "cancelled".to_owned());
        story
            .title
            .replace("~~", "")
            .trim()
            .clone_into(&mut story.title);
    }
    draft
}

/// Whether a story's id, or all of its title, is struck through.
fn is_struck_out(first: &Node) -> bool {
    let title = first.marker.as_ref().map_or("", |marker| &marker.title);
    first.line.text.trim_start_matches('*').starts_with("~~")
        || (title.starts_with("~~") && title.ends_with("~~"))
}

fn set_title(story: &mut Story, written: &str) {
    let priority = written.rsplit_once('(').and_then(|(title, rest)| {
        let (inside, after) = rest.split_once(')')?;
        let value = inside
            .strip_prefix("Priority:")
            .or(Some(inside).filter(|it| it.len() == 2 && it.starts_with('P')))?;
        (after.len() < 16).then_some((title, rank(value)?))
    });
    story.priority = priority.map(|(_, rank)| rank);
    priority
        .map_or(written, |(title, _)| title)
        .trim_end_matches([' ', ':', '✅'])
        .clone_into(&mut story.title);
}

#[derive(Default)]
struct Reader {
    draft: Draft,
    text: String,
    part: Option<Part>,
    criteria: Criteria,
    /// The story has a criteria label. Without that label, the story's checkboxes are its criteria.
    has_label: bool,
}

impl Reader {
    fn take(&mut self, node: &Node, base: usize) {
        if self.criteria.take(node) {
            return;
        }
        self.enter_part(node);
        let (line, value) = (&node.line, node.value());
        let field = self.part.as_ref().and_then(|part| part.field);
        let commands = if field == Some(Field::Verify) {
            command::read(node)
        } else {
            Vec::new()
        };
        let is_listed = node.label.is_some() || line.kind == Kind::Item;
        let names = if field == Some(Field::Exclusive) && is_listed {
            exclusive::names(value)
        } else {
            None
        };
        let is_loose_box = line.ticked.is_some()
            && !self.has_label
            && field.is_none_or(|it| it == Field::Description);
        let story = &mut self.draft.story;
        match node.field() {
            Some(Field::Criteria) => self.criteria.open(node),
            Some(Field::Verify | Field::Depends | Field::Exclusive) if value.is_empty() => {}
            Some(Field::Id) if node.marker.is_some() => {
                story.id = node.marker.iter().map(|it| it.id.as_str()).collect();
            }
            Some(Field::Title) if story.title.is_empty() => {
                set_title(story, &emphasis::plain(value));
            }
            Some(Field::Description) => self.add_text(Kind::Text, 0, value),
            _ if !commands.is_empty() => story.verify.extend(commands),
            _ if names.is_some() => story.exclusive.extend(names.into_iter().flatten()),
            _ if field == Some(Field::Depends) && depends::is_only_ids(value) => {
                self.note(field, node);
            }
            _ if is_loose_box => self.criteria.add(node, value),
            _ => {
                self.note(field, node);
                self.add_text(line.kind, line.depth.saturating_sub(base + 1), &line.text);
            }
        }
        // A value on the label's own line is the whole value. Only criteria can continue on later
        // lines.
        if !value.is_empty() && node.field().is_some_and(|field| field != Field::Criteria) {
            self.part = None;
        }
    }

    /// A label or a heading starts a part. If the label is a list item, the part ends with that
    /// item.
    fn enter_part(&mut self, node: &Node) {
        let line = &node.line;
        let has_left = |part: &Part| part.item_depth.is_some_and(|depth| line.depth <= depth);
        if node.label.is_some() || node.level().is_some() {
            let item_depth = (line.kind == Kind::Item).then_some(line.depth);
            self.part = Some(Part {
                field: node.field(),
                item_depth,
            });
            self.criteria.close_at(node);
        } else if line.kind != Kind::More && self.part.as_ref().is_some_and(has_left) {
            self.part = None;
            self.criteria.close_at(node);
        }
    }

    /// Reads the fields that can also stay in the description.
    fn note(&mut self, field: Option<Field>, node: &Node) {
        let (draft, value) = (&mut self.draft, node.value());
        match field {
            Some(Field::Depends) => draft.depends.extend([value, "\n"]),
            _ if node.label.is_none() => {}
            Some(Field::Priority) if value.contains(|c: char| c.is_ascii_digit()) => {
                draft.story.priority = rank(&emphasis::plain(value));
            }
            Some(Field::Status) => {
                draft.story.passes = is_done(value.trim_matches(|c: char| !c.is_alphabetic()));
                draft.story.skipped = skip::status(value);
            }
            Some(Field::Exclusive) => {
                let message = "this is not a list of short names, so it was kept as text";
                draft
                    .doubts
                    .push(Problem::warning(node.line.number, message));
            }
            Some(Field::Verify) if node.line.text.to_lowercase().contains("verify") => {
                let message = "this is not a command in backticks, so it was kept as text";
                draft
                    .doubts
                    .push(Problem::warning(node.line.number, message));
            }
            _ => {}
        }
    }

    fn add_text(&mut self, kind: Kind, indent: usize, text: &str) {
        let is_clause = sentence::is_clause(text);
        let added = match kind {
            Kind::Rule => return,
            _ if text.is_empty() => return,
            Kind::Code => format!("\n\n```\n{text}\n```"),
            Kind::More | Kind::Item if is_clause => format!(" {}", emphasis::plain(text)),
            Kind::More => {
                format!(
                    "{}{}",
                    if text.starts_with("**") { "\n" } else { " " },
                    emphasis::plain(text)
                )
            }
            Kind::Item => format!(
                "\n{}- {}",
                "  ".repeat(indent.min(8)),
                emphasis::plain(text)
            ),
            Kind::Text | Kind::Heading(_) => format!("\n\n{}", emphasis::plain(text)),
        };
        self.text.push_str(&added);
    }
}
