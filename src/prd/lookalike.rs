//! Guesses what kind of file was given, when no stories could be read from the file.

use crate::prd::{checklist, markdown};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lookalike {
    /// Markdown that is mostly checkboxes.
    Checklist,
    /// Markdown that has checkboxes among much other text.
    ProseWithBoxes,
    Markdown,
    Yaml,
    JsonLines,
}

/// `extension` is the file's extension, in lower case.
pub fn of(text: &str, extension: &str) -> Option<Lookalike> {
    let lines = || text.lines().filter(|line| !line.trim().is_empty());
    if matches!(extension, "jsonl" | "ndjson") || is_json_lines(lines()) {
        return Some(Lookalike::JsonLines);
    }
    if is_yaml_extension(extension) || is_yaml(lines()) {
        return Some(Lookalike::Yaml);
    }
    if text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    // A document that is too large to read may well have stories.
    if !markdown::read(text).is_err_and(|problem| problem.message == markdown::NO_STORIES) {
        return Some(Lookalike::Markdown);
    }
    // An indented line belongs to the line above it.
    let statements = lines()
        .filter(|line| !line.starts_with([' ', '\t', '#']))
        .count();
    match checklist::read(text, false).boxes.len() {
        0 => text
            .trim_start()
            .starts_with('#')
            .then_some(Lookalike::Markdown),
        boxes if boxes * 2 >= statements => Some(Lookalike::Checklist),
        _ => Some(Lookalike::ProseWithBoxes),
    }
}

pub fn is_yaml_extension(extension: &str) -> bool {
    matches!(extension, "yaml" | "yml")
}

fn is_json_lines<'a>(mut lines: impl Iterator<Item = &'a str>) -> bool {
    let is_object = |line: &str| {
        line.trim_start().starts_with('{')
            && serde_json::from_str::<serde::de::IgnoredAny>(line).is_ok()
    };
    lines.next().is_some_and(is_object) && lines.next().is_some_and(is_object)
}

/// Whether every unindented line has a key, and some indented line has a key too.
fn is_yaml<'a>(lines: impl Iterator<Item = &'a str>) -> bool {
    let has_key = |line: &&str| {
        line.trim_start_matches([' ', '-'])
            .split_once(':')
            .is_some_and(|(key, value)| {
                key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
                    && (value.is_empty() || value.starts_with(' '))
            })
    };
    let content = lines.filter(|line| !line.starts_with('#') && line.trim_end() != "---");
    let (indented, at_margin): (Vec<&str>, Vec<&str>) =
        content.partition(|line| line.starts_with(' '));
    at_margin.iter().all(has_key) && indented.iter().any(has_key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_known_by_its_content_whatever_its_name() {
        for (text, expected) in [
            (
                "# Plan\nFor May.\n- [ ] 1. Dig\n  - deep\n  - wide\n- [x] 2. Fill",
                Some(Lookalike::Checklist),
            ),
            (
                "# Spec\nOne.\n\nTwo.\n\nThree.\n- [ ] Ship",
                Some(Lookalike::ProseWithBoxes),
            ),
            (
                "# Spec\nOwner: Ann\n\nSome prose.",
                Some(Lookalike::Markdown),
            ),
            (
                "---\n# Work\ntasks:\n  - title: Dig\n    done: false",
                Some(Lookalike::Yaml),
            ),
            ("- title: Dig\n  done: false", Some(Lookalike::Yaml)),
            ("{\"id\": 1}\n\n{\"id\": 2}\n", Some(Lookalike::JsonLines)),
            ("{\n\"tasks\": [\n{\"id\": 1}\n{\"id\": 2}]}", None),
            ("", None),
        ] {
            assert_eq!(of(text, "txt"), expected, "{text}");
        }
    }

    #[test]
    fn a_prd_that_is_refused_for_its_size_is_not_taken_for_a_checklist() {
        let story = "### US-1: Dig\n- [ ] It is deep\n";
        for text in [
            story.repeat(10_001),
            story.to_owned() + &"\n".repeat(1_000_001),
        ] {
            assert_eq!(of(&text, "md"), Some(Lookalike::Markdown));
        }
    }
}
