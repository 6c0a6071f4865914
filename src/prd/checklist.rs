//! The checkboxes of a plan.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::{bounds, fence};

#[derive(Clone, Debug, PartialEq)]
pub struct Checkbox {
    pub line: usize,
    pub text: String,
    pub done: bool,
}

/// Every box at any depth, outside code fences and comments. Lines are read by themselves, because a box
/// that is indented too far to be Markdown is still work to do.
pub fn read(plan: &str) -> Vec<Checkbox> {
    let plan = fence::removed(plan, &fence::MARKDOWN);
    let is_hidden = |(event, range): &(Event, std::ops::Range<usize>)| match event {
        // One that is never closed would hide all the rest of the plan.
        Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => plan[range.clone()]
            .trim_end()
            .rsplit_once('\n')
            .is_some_and(|(_, last)| last.ends_with("```") || last.ends_with("~~~")),
        Event::Start(Tag::HtmlBlock) => {
            plan[range.clone()].trim_start().starts_with("<!--") && plan[range.clone()].contains("-->")
        }
        _ => false,
    };
    let flat = bounds::flattened(&plan);
    let mut hidden =
        Parser::new(&flat).into_offset_iter().filter(is_hidden).map(|(_, range)| range).peekable();
    let (mut boxes, mut end) = (Vec::new(), 0);
    for (index, line) in plan.split_inclusive('\n').enumerate() {
        let start = end + line.len() - line.trim_start().len();
        end += line.len();
        while hidden.next_if(|range| range.end <= start).is_some() {}
        let rest = line
            .trim_start_matches(|c: char| c.is_whitespace() || c.is_ascii_digit() || "->*+#.)".contains(c));
        let has_bullet = line[..line.len() - rest.len()].contains(['-', '*', '+', '#', '.', ')']);
        if let Some((done, text)) =
            ticked(rest).filter(|_| has_bullet && hidden.peek().is_none_or(|it| it.start > start))
        {
            boxes.push(Checkbox { line: index + 1, text: text.to_owned(), done });
        }
    }
    boxes
}

/// The box that `text` starts with, and what follows it. Work in progress is open, and `[-]`, dropped work, is no box.
pub(super) fn ticked(text: &str) -> Option<(bool, &str)> {
    let (inside, rest) = text.strip_prefix('[')?.split_once(']').filter(|(inside, _)| inside.len() <= 6)?;
    let done = match inside.trim() {
        "x" | "X" | "✓" | "✔" | "✅" => true,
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
        let found: Vec<_> =
            read(plan).into_iter().map(|it| format!("{}{}{}", it.line, it.text, u8::from(it.done))).collect();
        assert_eq!(found, ["1a1", "2b0", "4c1", "5d0", "6e0", "20f0"]);
    }

    #[test]
    fn a_dropped_box_is_none_and_a_fence_left_open_hides_none() {
        let texts: Vec<String> =
            read("- [-] a\n\n```sh\nmake\n- [ ] b").into_iter().map(|it| it.text).collect();
        assert_eq!(texts, ["b"]);
    }
}
