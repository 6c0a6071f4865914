//! Reads a Markdown document into a flat list of lines, each with its kind and depth. Tables become
//! nested lists.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::prd::bounds::MOST_LINES;
use crate::prd::checklist;
use crate::prd::markdown::vocabulary::Field;
use crate::prd::markdown::{emphasis, marker, sentence, spaces, vocabulary};
use crate::prd::position::Lines;

/// Deeper lists count as this deep, because each line is compared with every line that encloses it.
const DEEPEST: usize = 32;
/// A column's heading is repeated for each row, so only this many characters of the heading are
/// kept.
const LONGEST_HEADER: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Heading(usize),
    /// The first line of a list item, or a table's row.
    Item,
    /// The first line of a paragraph.
    Text,
    /// A later line of a list item or a paragraph.
    More,
    Code,
    Rule,
}

#[derive(Debug)]
pub struct Line {
    pub kind: Kind,
    /// How many lists enclose the line.
    pub depth: usize,
    /// The text as written, with its inline markup.
    pub text: String,
    pub number: usize,
    pub ticked: Option<bool>,
    /// The line's checkbox is `[-]`.
    pub has_dash_box: bool,
    pub in_table: bool,
    /// The language that a code block's fence names.
    pub language: String,
}

struct Reader<'a> {
    source: &'a str,
    positions: Lines,
    lines: Vec<Line>,
    depth: usize,
    /// The kind of the line being read, and its text so far.
    kind: Kind,
    span: Option<Range<usize>>,
    language: String,
    headers: Vec<String>,
    cells: Vec<String>,
}

/// Stops reading once there are more than `MOST_LINES` lines.
pub fn read(source: &str) -> Vec<Line> {
    let mut reader = Reader {
        source,
        positions: Lines::of(source),
        lines: Vec::new(),
        depth: 0,
        kind: Kind::Text,
        span: None,
        language: String::new(),
        headers: Vec::new(),
        cells: Vec::new(),
    };
    let mut code: Option<String> = None;
    for (event, range) in Parser::new_ext(source, Options::ENABLE_TABLES).into_offset_iter() {
        if reader.lines.len() > MOST_LINES {
            break;
        }
        match (event, &mut code) {
            (Event::Text(text), Some(code)) => code.push_str(&text),
            (Event::Start(Tag::CodeBlock(kind)), _) => {
                reader.flush(Kind::Text);
                if let CodeBlockKind::Fenced(info) = kind {
                    reader.language = info
                        .split_whitespace()
                        .next()
                        .unwrap_or_default()
                        .to_lowercase();
                }
                code = Some(String::new());
            }
            (Event::End(TagEnd::CodeBlock), _) => {
                reader.push(
                    Kind::Code,
                    0,
                    code.take().unwrap_or_default().trim_end(),
                    range.start,
                );
            }
            (event, _) => reader.take(&event, range),
        }
    }
    reader.lines
}

impl Reader<'_> {
    fn take(&mut self, event: &Event, range: Range<usize>) {
        match event {
            Event::Start(Tag::Heading { level, .. }) => self.flush(Kind::Heading(*level as usize)),
            Event::Start(Tag::Item) => self.flush(Kind::Item),
            Event::Start(Tag::Paragraph) if self.kind == Kind::Item && self.span.is_none() => {}
            Event::Start(Tag::List(_)) => {
                self.flush(Kind::Text);
                self.depth += 1;
            }
            Event::End(TagEnd::List(_)) => self.depth -= 1,
            Event::SoftBreak | Event::HardBreak if !matches!(self.kind, Kind::Heading(_)) => {
                self.flush(Kind::More);
            }
            Event::Rule => {
                self.flush(Kind::Text);
                self.push(Kind::Rule, 0, "", range.start);
            }
            Event::End(TagEnd::TableCell) => {
                let cell = self
                    .span
                    .take()
                    .map(|span| self.source[span].replace("\\|", "|"));
                self.cells.push(cell.unwrap_or_default());
            }
            Event::End(TagEnd::TableHead) => self.head(range.start),
            Event::End(TagEnd::TableRow) => self.row(range.start),
            // An opening mark of inline markup belongs to this line. The closing mark can be on a
            // later line.
            Event::Start(Tag::Emphasis | Tag::Strong | Tag::Link { .. } | Tag::Image { .. }) => {
                self.extend(range.start..range.start);
            }
            Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link | TagEnd::Image) => {
                self.extend(range.end..range.end);
            }
            Event::InlineHtml(html) if html.starts_with("<!--") => {}
            Event::Text(_) | Event::Code(_) | Event::InlineHtml(_) => self.extend(range),
            Event::Start(_) | Event::End(_) => self.flush(Kind::Text),
            _ => {}
        }
    }

    fn extend(&mut self, range: Range<usize>) {
        let span = self.span.get_or_insert(range.clone());
        span.end = span.end.max(range.end);
    }

    /// Ends the line being read. The following line is of kind `next`.
    fn flush(&mut self, next: Kind) {
        let kind = std::mem::replace(&mut self.kind, next);
        if let Some(span) = self.span.take() {
            let text = self.source[span.clone()]
                .split('\n')
                .map(str::trim)
                .collect::<Vec<_>>()
                .join(" ");
            self.push(kind, 0, &text, span.start);
        }
    }

    fn push(&mut self, kind: Kind, deeper: usize, text: &str, offset: usize) {
        let text = if kind == Kind::Code {
            text.to_owned()
        } else {
            spaces::plain(text)
        };
        let has_dash_box = text.starts_with("[-]");
        let (ticked, text) = match checklist::ticked(&text) {
            Some((done, rest)) if kind != Kind::Code => (Some(done), rest.to_owned()),
            _ => (None, text),
        };
        let (depth, number) = (self.depth.min(DEEPEST) + deeper, self.positions.at(offset));
        self.lines.push(Line {
            kind,
            depth,
            text,
            number,
            ticked,
            has_dash_box,
            in_table: deeper > 0,
            language: std::mem::take(&mut self.language),
        });
    }

    fn head(&mut self, offset: usize) {
        let cells = std::mem::take(&mut self.cells);
        // A table that describes a single story has the story's id in its header row.
        if let [name, id] = &cells[..]
            && vocabulary::field(name) == Some(Field::Id)
            && marker::read(id).is_some()
        {
            self.push(Kind::Text, 0, &cells.join(": "), offset);
        }
        self.headers = cells
            .iter()
            .map(|cell| cell.chars().take(LONGEST_HEADER).collect())
            .collect();
    }

    fn row(&mut self, offset: usize) {
        let mut cells: Vec<(String, String)> = self
            .headers
            .iter()
            .cloned()
            .zip(std::mem::take(&mut self.cells))
            .collect();
        if let [(_, name), (_, value)] = &cells[..]
            && vocabulary::field(name).is_some()
        {
            return self.cell(Kind::Text, 0, name, value, offset);
        }
        cells.retain(|(_, cell)| !cell.is_empty());
        let clauses: Vec<String> = cells
            .extract_if(.., |(header, _)| sentence::is_clause(header))
            .map(|(header, cell)| {
                format!(
                    "{} {cell}",
                    emphasis::plain(&header).trim_end_matches(['.', '…'])
                )
            })
            .collect();
        let mut take = |wanted: &dyn Fn(&str, &str) -> bool| {
            cells
                .iter()
                .position(|(header, cell)| wanted(header, cell))
                .map(|at| cells.remove(at))
        };
        let first = self.headers.first().cloned().unwrap_or_default();
        let id = take(&|header, cell| {
            let is_dotted =
                cell.contains('.') && cell.split('.').all(|part| part.parse::<u32>().is_ok());
            (header == first || vocabulary::field(header) == Some(Field::Id))
                && (is_dotted || marker::is_alone(cell))
        });
        take(&|header, cell| header == first && cell.parse::<u32>().is_ok());
        let title = Some(clauses.join(", "))
            .filter(|it| !it.is_empty())
            .or_else(|| {
                let by =
                    |field| move |header: &str, _: &str| vocabulary::field(header) == Some(field);
                let found = take(&by(Field::Title))
                    .or_else(|| take(&by(Field::Description)))
                    .or_else(|| take(&|_, cell| sentence::is_sentence(cell)));
                found.or_else(|| take(&|_, _| true)).map(|(_, cell)| cell)
            });
        let text: Vec<String> = id.map(|(_, id)| id).into_iter().chain(title).collect();
        self.push(Kind::Item, 1, &text.join(": "), offset);
        for (header, cell) in cells {
            self.cell(Kind::Item, 2, &header, &cell, offset);
        }
    }

    fn cell(&mut self, kind: Kind, deeper: usize, name: &str, value: &str, offset: usize) {
        let value = spaces::plain(value)
            .replace("<br/>", "<br>")
            .replace("<br />", "<br>")
            .replace("<li>", "<br>");
        let tidy = |part: &str| {
            marker::unbulleted(
                &part
                    .replace("</li>", "")
                    .replace("<ul>", "")
                    .replace("</ul>", ""),
            )
            .to_owned()
        };
        let parts: Vec<String> = value
            .split("<br>")
            .map(tidy)
            .filter(|part| !part.is_empty())
            .collect();
        let name = emphasis::plain(name);
        let name = name.trim_end_matches(':');
        if let [only] = &parts[..] {
            return self.push(kind, deeper, &format!("{name}: {only}"), offset);
        }
        self.push(kind, deeper, &format!("{name}:"), offset);
        for part in parts {
            self.push(Kind::Item, deeper + 1, &part, offset);
        }
    }
}
