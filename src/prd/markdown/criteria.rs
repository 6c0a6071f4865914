//! A story's acceptance criteria: the items, paragraphs or scenarios under its label.

use crate::prd::markdown::lines::Kind;
use crate::prd::markdown::outline::Node;
use crate::prd::markdown::vocabulary::Field;
use crate::prd::markdown::{command, emphasis, marker, scenario};
use crate::prd::{Criterion, checklist};

#[derive(Default)]
pub struct Criteria {
    pub list: Vec<Criterion>,
    /// The checkbox of each criterion, if the criterion has a checkbox.
    ticks: Vec<Option<bool>>,
    /// The label whose lines are being read.
    section: Option<Section>,
    /// The last criterion has its "Then" step, so the scenario is complete.
    has_outcome: bool,
}

#[derive(Clone, Copy)]
struct Section {
    /// The list depth of the label.
    depth: usize,
    level: Option<usize>,
    is_item: bool,
    /// The list depth of the section's first item.
    items: Option<usize>,
    /// The section's criteria come in groups, under headings of their own.
    is_grouped: bool,
    /// The last criterion was a scenario, so the bullets under that criterion are its steps.
    in_scenario: bool,
}

impl Section {
    /// Whether `node` starts another field or part of the story.
    fn ends_at(&self, node: &Node) -> bool {
        let line = &node.line;
        let is_field = node.field().is_some_and(|field| match (line.kind, field) {
            (Kind::Item, Field::Verify) => !command::read(node).is_empty(),
            (Kind::Item, Field::Depends) if node.opens() || names_stories(node.value()) => true,
            (Kind::Item, Field::Exclusive) if line.text.starts_with("**") => true,
            (Kind::Item, _) => self.is_item && line.depth <= self.depth,
            _ => field != Field::Criteria,
        });
        let is_peer = node.level().is_some_and(|level| Some(level) <= self.level);
        is_field || is_peer || line.kind == Kind::Rule
    }
}

impl Criteria {
    pub fn are_all_ticked(&self) -> bool {
        !self.ticks.is_empty() && self.ticks.iter().all(|tick| *tick == Some(true))
    }

    /// Starts to read the lines under a criteria label.
    pub fn open(&mut self, label: &Node) {
        self.section = Some(Section {
            depth: label.line.depth,
            level: label.level(),
            is_item: label.line.kind == Kind::Item,
            items: None,
            is_grouped: false,
            in_scenario: false,
        });
        if !label.value().is_empty() {
            self.add(label, label.value());
        }
    }

    /// Ends the criteria at another part of the story, unless `node` is only an item in the list of
    /// criteria.
    pub fn close_at(&mut self, node: &Node) {
        let is_one_item = node.line.kind == Kind::Item && node.field().is_some() && !node.opens();
        self.section
            .take_if(|section| !(is_one_item && section.items == Some(node.line.depth)));
    }

    /// Consumes a line that is under a criteria label and is part of a criterion. Returns whether
    /// the line was consumed.
    pub fn take(&mut self, node: &Node) -> bool {
        let Some(mut section) = self.section.filter(|section| !section.ends_at(node)) else {
            return false;
        };
        let is_taken = self.take_in(&mut section, node);
        self.section = Some(section);
        is_taken
    }

    fn take_in(&mut self, section: &mut Section, node: &Node) -> bool {
        let line = &node.line;
        let is_in_item = section.items.is_some_and(|items| line.depth >= items);
        let awaits_steps = section.in_scenario && !self.has_outcome;
        let is_heading = node.level().is_some() || (node.opens() && line.kind != Kind::Item);
        match line.kind {
            Kind::Item if section.items.is_some_and(|items| line.depth < items) => return false,
            Kind::Item
                if !section.in_scenario
                    && *section.items.get_or_insert(line.depth) == line.depth =>
            {
                self.add(node, &line.text);
            }
            Kind::Item => return self.extend(node),
            _ if is_in_item => return self.extend(node),
            Kind::Code
                if !awaits_steps && (self.list.is_empty() || scenario::is_start(&line.text)) =>
            {
                for text in scenario::split(&line.text) {
                    self.add(node, &text);
                }
            }
            Kind::Code => return self.extend(node),
            _ if scenario::is_name(&line.text)
                || (scenario::is_start(&line.text) && !awaits_steps) =>
            {
                self.add(node, &line.text);
                section.in_scenario = true;
                section.items = None;
            }
            _ if section.in_scenario && scenario::is_later_step(&line.text) => {
                return self.extend(node);
            }
            _ if is_heading => {
                let is_subheading = section.level.is_some() && node.level() > section.level;
                section.is_grouped |= self.list.is_empty() || is_subheading;
                section.in_scenario = false;
                return section.is_grouped;
            }
            _ if node.label.is_some() && !section.in_scenario => return false,
            Kind::Text if section.items.is_some() => return false,
            Kind::Text if line.text.ends_with(':') => {}
            Kind::Text if !awaits_steps => self.add(node, &line.text),
            Kind::More if self.list.is_empty() || looks_listed(node) => self.add(node, &line.text),
            _ => return self.extend(node),
        }
        true
    }

    pub fn add(&mut self, node: &Node, text: &str) {
        let text = emphasis::plain(text);
        let text = if node.line.kind == Kind::Item {
            &text
        } else {
            marker::unbulleted(&text)
        };
        // The text still has its checkbox if the box followed a label, or a bullet that Markdown
        // does not know.
        let (ticked, text) = match checklist::ticked(text) {
            Some((done, rest)) if node.line.ticked.is_none() => (Some(done), rest),
            _ => (node.line.ticked, text),
        };
        self.has_outcome = scenario::has_outcome(text);
        self.list.push(Criterion {
            text: text.to_owned(),
            line: node.line.number,
        });
        self.ticks.push(ticked);
    }

    /// Adds a line to the last criterion. Returns false if there is no criterion yet.
    fn extend(&mut self, node: &Node) -> bool {
        let (line, Some(last)) = (&node.line, self.list.last_mut()) else {
            return false;
        };
        let joint = if line.kind == Kind::Item && !last.text.ends_with(':') {
            "; "
        } else {
            " "
        };
        let text = emphasis::plain(&line.text);
        self.has_outcome |= scenario::has_outcome(&text);
        last.text.extend([joint, &text]);
        self.ticks.extend(line.ticked.map(Some));
        true
    }
}

/// "Requires: US-2" is a dependency, and "Requires: a login" a criterion.
fn names_stories(text: &str) -> bool {
    text.contains(char::is_numeric) || text.to_lowercase().starts_with("none")
}

/// Whether the writer meant the line as a list item: the line starts with a box, a dot, a tick or
/// "2:".
fn looks_listed(node: &Node) -> bool {
    let text = &node.line.text;
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_numbered =
        rest.len() < text.len() && (rest.starts_with(": ") || rest.starts_with(['、', '：']));
    node.line.ticked.is_some() || text.starts_with(['•', '✅', '✓', '☐']) || is_numbered
}
