//! The checkboxes of a plan.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::prd::{bounds, fence};

const TICKS: [char; 5] = ['x', 'X', '✓', '✔', '✅'];

#[derive(Clone, Debug, PartialEq)]
pub struct Checkbox {
    pub line: usize,
    pub text: String,
    pub done: bool,
}

/// A plan's checkboxes, and the boxes that look like work but do not count.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub boxes: Vec<Checkbox>,
    /// Boxes with a mark that is neither open nor ticked, such as `[-]`.
    pub skipped: Vec<Checkbox>,
    /// Open boxes in code blocks and comments.
    pub hidden: Vec<Checkbox>,
}

/// Reads every box at any depth. Each line is read by itself, because a box that is indented too
/// far to be Markdown is still work to do. `is_in_kiro` says that the file is in Kiro's folder.
pub fn read(text: &str, is_in_kiro: bool) -> Plan {
    let text = fence::removed(text, &fence::MARKDOWN);
    // Kiro marks a task in progress with `[-]`, and ends its tasks with the requirements that they
    // meet.
    let is_kiros = is_in_kiro || text.contains("_Requirements:");
    let mut hidden = hidden_ranges(&text).into_iter().peekable();
    let (mut plan, mut end) = (Plan::default(), 0);
    for (index, line) in text.split_inclusive('\n').enumerate() {
        let start = end + line.len() - line.trim_start().len();
        end += line.len();
        while hidden.next_if(|range| range.end <= start).is_some() {}
        let is_hidden = hidden.peek().is_some_and(|range| range.start <= start);
        let rest = line.trim_start_matches(|c: char| {
            c.is_whitespace() || c.is_ascii_digit() || "->*+#.)".contains(c)
        });
        if !line[..line.len() - rest.len()].contains(['-', '*', '+', '#', '.', ')']) {
            continue;
        }
        let checkbox = |done, text: &str| Checkbox {
            line: index + 1,
            text: text.to_owned(),
            done,
        };
        match (ticked(rest), other_mark(rest), is_hidden) {
            (Some((done, text)), _, false) => plan.boxes.push(checkbox(done, text)),
            (Some((false, text)), _, true) => plan.hidden.push(checkbox(false, text)),
            (None, Some(('-', text)), false) if is_kiros => plan.boxes.push(checkbox(false, text)),
            (None, Some((_, text)), false) => plan.skipped.push(checkbox(false, text)),
            _ => {}
        }
    }
    plan
}

/// The edits that open the ticked boxes on these lines, in the order of the text. The text may
/// have colour codes, and keeps them.
pub fn untick(text: &str, lines: &[usize]) -> Vec<(Range<usize>, String)> {
    let (mut edits, mut start) = (Vec::new(), 0);
    for (index, line) in text.split_inclusive('\n').enumerate() {
        let is_ticked = || {
            let bare = anstream::adapter::strip_str(line).to_string();
            let from_box = bare.find('[').map(|open| &bare[open..]);
            from_box.and_then(ticked).is_some_and(|(done, _)| done)
        };
        if lines.contains(&(index + 1))
            && is_ticked()
            && let Some((at, tick)) = line.match_indices(TICKS).next()
        {
            edits.push((start + at..start + at + tick.len(), " ".to_owned()));
        }
        start += line.len();
    }
    edits
}

/// Where the code blocks and comments are, in order.
fn hidden_ranges(text: &str) -> Vec<Range<usize>> {
    let hidden_part = |(event, range): (Event, Range<usize>)| {
        let block = &text[range.clone()];
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                Some(range.start + start_of_code(block)?..range.end)
            }
            Event::Start(Tag::HtmlBlock)
                if block.trim_start().starts_with("<!--") && block.contains("-->") =>
            {
                Some(range)
            }
            _ => None,
        }
    };
    Parser::new(&bounds::flattened(text))
        .into_offset_iter()
        .filter_map(hidden_part)
        .collect()
}

/// The offset at which the code of a fenced block really starts. A fence that was left open hides
/// no boxes. Markdown runs such a block to the end of the plan, or up to the next opening fence
/// that names a language.
fn start_of_code(block: &str) -> Option<usize> {
    let (_, last) = block.trim_end().rsplit_once('\n')?;
    if !last.ends_with("```") && !last.ends_with("~~~") {
        return None;
    }
    let opening = block.trim_start();
    let fence = &opening[..opening.find(|c| c != '`' && c != '~')?];
    let (mut start, mut at) = (0, 0);
    for line in block.split_inclusive('\n') {
        if line
            .trim_start()
            .strip_prefix(fence)
            .is_some_and(|rest| rest.starts_with(char::is_alphabetic))
        {
            start = at;
        }
        at += line.len();
    }
    Some(start)
}

/// The character in the box that `text` starts with, and the text after the box. A digit in
/// brackets is a citation, not a box.
fn other_mark(text: &str) -> Option<(char, &str)> {
    let mut rest = text.strip_prefix('[')?.chars();
    let mark = rest.next().filter(|mark| !mark.is_ascii_digit())?;
    let after = rest
        .as_str()
        .trim_start_matches('\u{fe0f}')
        .strip_prefix(']')?;
    after
        .trim_start_matches('*')
        .starts_with(char::is_whitespace)
        .then(|| (mark, after.trim()))
}

/// Whether the box that `text` starts with is ticked, and the text after the box. Work in progress
/// counts as open. `[-]` marks dropped work, and gives `None`.
pub fn ticked(text: &str) -> Option<(bool, &str)> {
    let (inside, rest) = text
        .strip_prefix('[')?
        .split_once(']')
        .filter(|(inside, _)| inside.len() <= 6)?;
    let done = match inside.trim() {
        mark if mark.strip_prefix(TICKS) == Some("") => true,
        "" | "~" | "/" | ">" | "!" | "?" => false,
        _ => return None,
    };
    (!rest.starts_with(['(', '[', ':'])).then(|| (done, rest.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boxes_count_at_any_depth_but_not_in_code_or_comments() {
        let plan = "- [x] a\n            - [ ] b\n\n1. [X] c\n> * [~] d\n### [ ] e\n- [x](link)\n[ ] prose\n\n\
                    ```\n- [ ] code\n```\n<!--\n- [ ] old\n-->\n- item\n  ~~~\n  - [ ] code\n  ~~~\n+ [ ]\u{a0}f";
        let found: Vec<_> = read(plan, false)
            .boxes
            .into_iter()
            .map(|it| format!("{}{}{}", it.line, it.text, u8::from(it.done)))
            .collect();
        assert_eq!(found, ["1a1", "2b0", "4c1", "5d0", "6e0", "20f0"]);
    }

    /// The texts of the boxes that count, that are skipped, and that are hidden.
    fn sorted(text: &str, is_in_kiro: bool) -> [String; 3] {
        let Plan {
            boxes,
            skipped,
            hidden,
        } = read(text, is_in_kiro);
        [boxes, skipped, hidden].map(|boxes| boxes.into_iter().map(|it| it.text).collect())
    }

    #[test]
    fn a_dash_is_work_in_progress_to_kiro_and_skipped_work_to_others() {
        assert_eq!(
            sorted("- [-] a\n- [o] b\n- [1] c\n- [-](d)", false),
            ["", "ab", ""]
        );
        assert_eq!(sorted("- [-] a\n- [o] b", true), ["a", "b", ""]);
        assert_eq!(
            sorted("- [-] a\n  - _Requirements: 1.1_", false),
            ["a", "", ""]
        );
    }

    #[test]
    fn a_fence_left_open_hides_no_box_and_a_closed_one_hides_none_in_silence() {
        for (text, expected) in [
            ("```sh\nmake\n- [ ] a", ["a", "", ""]),
            (
                "```\n- [ ] a\n\n```sh\n- [ ] b\n```\n- [ ] c",
                ["ac", "", "b"],
            ),
            (
                "````md\n- [ ] a\n```sh\nmake\n```\n````\n- [ ] b",
                ["b", "", "a"],
            ),
            (
                "```\n- [ ] a\n- [x] b\n```\nmake\n```\n- [ ] c",
                ["c", "", "a"],
            ),
            ("<!--\n- [ ] a\n-->", ["", "", "a"]),
        ] {
            assert_eq!(sorted(text, false), expected, "{text}");
        }
    }
}
