//! One story, from the lines that belong to it. What is no other field stays in its description.

use super::label::{self, Field};
use super::lines::Kind;
use super::outline::Node;
use super::{command, marker};
use crate::prd::{Criterion, Problem, Story, is_done, rank};

#[derive(Default)]
pub struct Draft {
    pub story: Story,
    /// The text under its dependency labels.
    pub depends: String,
    pub doubts: Vec<Problem>,
}

/// The label whose lines are being read.
struct Part {
    field: Option<Field>,
    /// The label's own place.
    depth: usize,
    level: Option<usize>,
    is_item: bool,
    /// The depth of its first item.
    items: Option<usize>,
    /// Its criteria come in groups, under headings of their own.
    is_grouped: bool,
}

/// How many of `nodes`, which start with a story and end before the next, are that story's.
pub fn length(nodes: &[Node], under: usize) -> usize {
    let first = &nodes[0];
    if first.level().is_some() || first.is_caption() && !first.is_sentence && first.marker.is_some() {
        return under.min(nodes.len());
    }
    // Otherwise its fields can follow it as equals: "- ID: …", then "- Title: …".
    let mut is_open = first.line.kind != Kind::Item;
    let belongs = |(at, node): &(usize, &Node)| {
        let is_part = node.field().is_some_and(|field| !matches!(field, Field::Stories | Field::Excluded));
        let is_own_heading = node.level().is_some_and(|_| is_part && node.parent == first.parent);
        is_open |= is_part && *at >= under;
        *at < under.max(1)
            || is_own_heading
            || match node.line.kind {
                Kind::Heading(_) | Kind::Rule => false,
                Kind::Item => is_open || label::is_clause(&node.line.text),
                Kind::Text => {
                    is_part
                        || node.line.depth > 0
                        || (is_open
                            && (node.section == Some(Field::Criteria) || label::is_clause(&node.line.text)))
                }
                Kind::More | Kind::Code => true,
            }
    };
    nodes.iter().enumerate().take_while(belongs).count()
}

pub fn read(nodes: &[Node]) -> Draft {
    let first = &nodes[0];
    let mut reader = Reader {
        has_label: nodes.iter().any(|node| node.field() == Some(Field::Criteria)),
        ..Reader::default()
    };
    let title = first.marker.as_ref().map(|it| it.title.clone());
    let value = first.label.as_ref().filter(|it| it.field.is_some()).map(|it| it.value.clone());
    let mut title = title.or(value).unwrap_or_else(|| label::plain(&first.line.text));
    // A title that is a sentence can run over several lines.
    let is_rest = |node: &&Node| {
        node.label.is_none() && (node.line.kind == Kind::More || label::is_clause(&node.line.text))
    };
    let runs_on = first.level().is_none() && first.is_sentence;
    let rest: Vec<&Node> = nodes[1..].iter().take_while(|node| runs_on && is_rest(node)).collect();
    title.extend(rest.iter().flat_map(|node| [" ".to_owned(), label::plain(&node.line.text)]));
    let story = &mut reader.draft.story;
    (story.id, story.line) =
        (first.marker.as_ref().map(|it| it.id.clone()).unwrap_or_default(), first.line.number);
    set_title(story, &title);
    for node in &nodes[1 + rest.len()..] {
        reader.take(node, first.line.depth);
    }
    let Reader { mut draft, ticks, text, .. } = reader;
    let story = &mut draft.story;
    text.trim().clone_into(&mut story.description);
    if story.title.is_empty() {
        story.title =
            label::plain(story.description.split("\n\n").next().unwrap_or_default()).replace('\n', " ");
    }
    story.passes |=
        first.line.ticked.unwrap_or(!ticks.is_empty() && ticks.iter().all(|tick| *tick == Some(true)));
    draft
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
    /// The box of each criterion.
    ticks: Vec<Option<bool>>,
    has_label: bool,
    /// The last criterion was a paragraph or a scenario, and bullets under it are its steps.
    in_scenario: bool,
}

impl Reader {
    fn take(&mut self, node: &Node, base: usize) {
        let line = &node.line;
        if self.part.as_ref().is_some_and(|part| part.field == Some(Field::Criteria))
            && self.take_criterion(node)
        {
            return;
        }
        if node.label.is_some() || node.level().is_some() {
            let (depth, is_item) = (line.depth, line.kind == Kind::Item);
            self.part = Some(Part {
                field: node.field(),
                depth,
                level: node.level(),
                is_item,
                items: None,
                is_grouped: false,
            });
            self.in_scenario = false;
        } else if line.kind != Kind::More {
            self.part.take_if(|part| part.is_item && line.depth <= part.depth);
        }
        let value = node.label.as_ref().map_or(line.text.as_str(), |label| &label.value);
        let field = self.part.as_ref().and_then(|part| part.field);
        let story = &mut self.draft.story;
        match (field, node.label.is_some()) {
            (Some(Field::Criteria), true) if !value.is_empty() => self.add_criterion(node, value),
            (Some(Field::Criteria | Field::Verify | Field::Depends), true) if value.is_empty() => {}
            (Some(Field::Id), true) if node.marker.is_some() => {
                story.id = node.marker.iter().map(|it| it.id.as_str()).collect();
            }
            (Some(Field::Title), true) if story.title.is_empty() => set_title(story, &label::plain(value)),
            (Some(Field::Description), true) => self.add_text(Kind::Text, 0, value),
            (Some(Field::Verify), _) if !command::read(line.kind, value).is_empty() => {
                story.verify.extend(command::read(line.kind, value));
            }
            _ if line.ticked.is_some()
                && !self.has_label
                && field.is_none_or(|it| it == Field::Description) =>
            {
                self.add_criterion(node, value);
            }
            (field, is_label) => {
                match field {
                    Some(Field::Depends) => self.draft.depends.extend([value, "\n"]),
                    Some(Field::Priority) if is_label && value.contains(|c: char| c.is_ascii_digit()) => {
                        story.priority = rank(&label::plain(value));
                    }
                    Some(Field::Status) if is_label => {
                        story.passes = is_done(value.trim_matches(|c: char| !c.is_alphabetic()));
                    }
                    Some(Field::Verify) if is_label && line.text.to_lowercase().contains("verify") => {
                        self.draft.doubts.push(Problem::warning(
                            line.number,
                            "this is not a command in backticks, so it was kept as text",
                        ));
                    }
                    _ => {}
                }
                self.add_text(line.kind, line.depth.saturating_sub(base + 1), &line.text);
            }
        }
        // A value on the label's own line is all there is to it, but for criteria.
        if node
            .label
            .as_ref()
            .is_some_and(|it| !it.value.is_empty() && it.field.is_some_and(|field| field != Field::Criteria))
        {
            self.part = None;
        }
    }

    /// Takes a line that follows a criteria label, unless it ends the criteria.
    fn take_criterion(&mut self, node: &Node) -> bool {
        let awaits_steps = self.in_scenario && self.is_only_a_name();
        let (line, Some(part)) = (&node.line, &mut self.part) else { return false };
        let is_scenario = ["scenario", "given ", "ac"].iter().any(|lead| {
            let text = label::plain(&line.text).to_lowercase();
            text.strip_prefix(lead).is_some_and(|rest| {
                *lead != "ac" || rest.trim_start_matches(['-', ' ']).starts_with(|c: char| c.is_ascii_digit())
            })
        });
        let is_field = node.field().is_some_and(|field| match line.kind {
            Kind::Item if field == Field::Verify => {
                node.label.as_ref().is_some_and(|it| !command::read(line.kind, &it.value).is_empty())
            }
            Kind::Item => (part.is_item && line.depth <= part.depth) || field == Field::Depends,
            _ => field != Field::Criteria || node.level().is_some_and(|level| Some(level) <= part.level),
        });
        let is_heading = node.level().is_some()
            || node.label.as_ref().is_some_and(|label| label.value.is_empty() && line.kind != Kind::Item);
        let is_under = part.items.is_some_and(|items| line.depth >= items);
        if is_field || line.kind == Kind::Rule || node.level().is_some_and(|level| Some(level) <= part.level)
        {
            return false;
        }
        match line.kind {
            _ if is_scenario && line.kind != Kind::Item && !is_under && !awaits_steps => {
                self.add_criterion(node, &line.text);
                self.in_scenario = true;
            }
            _ if is_heading && !is_under => {
                part.is_grouped |= self.draft.story.criteria.is_empty()
                    || (node.level() > part.level && part.level.is_some());
                self.in_scenario = false;
                return part.is_grouped;
            }
            Kind::Item if part.items.is_some_and(|items| line.depth < items) => return false,
            Kind::Item if !self.in_scenario && *part.items.get_or_insert(line.depth) == line.depth => {
                self.add_criterion(node, &line.text);
            }
            Kind::Text | Kind::More if node.label.is_some() && !is_under && !self.in_scenario => {
                return false;
            }
            Kind::Text if !is_under && part.items.is_some() => return false,
            Kind::Text if !is_under && line.text.ends_with(':') => {}
            Kind::Text if !is_under && !awaits_steps => self.add_criterion(node, &line.text),
            Kind::Code if self.draft.story.criteria.is_empty() => {
                let mut scenarios = line
                    .text
                    .split("Scenario")
                    .map(str::trim)
                    .filter(|it| !it.is_empty() && !it.starts_with("Feature"));
                scenarios.by_ref().for_each(|it| {
                    self.add_criterion(
                        node,
                        &it.trim_start_matches([':', ' ']).split_whitespace().collect::<Vec<_>>().join(" "),
                    );
                });
            }
            // Lines that start with a box, a dot or a tick are a list to their writer.
            Kind::More
                if !is_under
                    && (line.ticked.is_some()
                        || line.text.starts_with(['•', '✅', '✓', '☐'])
                        || self.draft.story.criteria.is_empty()) =>
            {
                self.add_criterion(node, &line.text);
            }
            kind => {
                let Some(last) = self.draft.story.criteria.last_mut() else { return false };
                let joint = if kind == Kind::Item && !last.text.ends_with(':') { "; " } else { " " };
                last.text.extend([joint, &label::plain(&line.text)]);
                self.ticks.extend(line.ticked.map(Some));
            }
        }
        true
    }

    /// The last criterion is a scenario's name, with no steps yet.
    fn is_only_a_name(&self) -> bool {
        self.draft.story.criteria.last().is_some_and(|last| !last.text.to_lowercase().contains("then "))
    }

    fn add_criterion(&mut self, node: &Node, text: &str) {
        let text = label::plain(text);
        let text = if node.line.kind == Kind::Item { &text } else { marker::unbulleted(&text) };
        self.draft.story.criteria.push(Criterion { text: text.to_owned(), line: node.line.number });
        self.ticks.push(node.line.ticked);
    }

    fn add_text(&mut self, kind: Kind, indent: usize, text: &str) {
        let is_clause = label::is_clause(text);
        let added = match kind {
            Kind::Rule => return,
            _ if text.is_empty() => return,
            Kind::Code => format!("\n\n```\n{text}\n```"),
            Kind::More | Kind::Item if is_clause => format!(" {}", label::plain(text)),
            Kind::More => {
                format!("{}{}", if text.starts_with("**") { "\n" } else { " " }, label::plain(text))
            }
            Kind::Item => format!("\n{}- {}", "  ".repeat(indent.min(8)), label::plain(text)),
            Kind::Text | Kind::Heading(_) => format!("\n\n{}", label::plain(text)),
        };
        self.text.push_str(&added);
    }
}
