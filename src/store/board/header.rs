//! A task file's front matter. The text is read and changed line by line, so that lines which Ralph
//! does not know, such as comments and a note-taking program's tags, stay as they were written.

use std::ops::Range;

use crate::text::front_matter;
use crate::text::front_matter::{FENCE, Split};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Header(Vec<String>);

impl Header {
    /// Returns the front matter, which may be empty, and the rest of the text.
    pub fn split(text: &str) -> Result<(Self, &str), String> {
        match front_matter::split(text, str::is_empty) {
            Split::Absent => Ok((Self::default(), text)),
            Split::Unclosed => Err(format!("its front matter has no closing {FENCE}")),
            Split::Found { matter, rest } => {
                let lines = matter.split_terminator('\n').map(str::to_owned).collect();
                Ok((
                    Self(lines),
                    rest.split_once('\n').map_or("", |(_, body)| body),
                ))
            }
        }
    }

    /// The range of a key's line and of the indented lines that continue the value.
    fn find(&self, key: &str) -> Option<Range<usize>> {
        let names_it = |line: &String| {
            line.split_once(':')
                .is_some_and(|(name, _)| name.trim_end().eq_ignore_ascii_case(key))
        };
        let start = self.0.iter().position(names_it)?;
        let more = self.0[start + 1..]
            .iter()
            .take_while(|line| line.starts_with([' ', '\t']))
            .count();
        Some(start..start + 1 + more)
    }

    /// A value that is text, in which `#` starts no comment.
    pub fn text(&self, key: &str) -> Option<String> {
        let joined = self.0[self.find(key)?]
            .iter()
            .map(|line| line.trim())
            .collect::<Vec<_>>()
            .join(" ");
        let value = joined.split_once(':')?.1.trim();
        let value = [">- ", "|- ", "> ", "| "]
            .iter()
            .find_map(|it| value.strip_prefix(it))
            .unwrap_or(value);
        let single = || {
            Some(
                value
                    .strip_prefix('\'')?
                    .strip_suffix('\'')?
                    .replace("''", "'"),
            )
        };
        let text = serde_json::from_str(value)
            .ok()
            .or_else(single)
            .unwrap_or_else(|| value.to_owned());
        Some(text).filter(|text| !text.is_empty())
    }

    /// A value that is a word or a number. An error names the line.
    pub fn parsed<T>(
        &self,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T, &'static str>,
    ) -> Result<Option<T>, String> {
        let (Some(lines), Some(text)) = (self.find(key), self.text(key)) else {
            return Ok(None);
        };
        match text
            .split('#')
            .next()
            .unwrap_or_default()
            .trim()
            .trim_matches(['"', '\''])
        {
            "" | "null" | "~" => Ok(None),
            value => parse(value)
                .map(Some)
                .map_err(|cause| format!("line {}: {key}: {cause}", lines.start + 2)),
        }
    }

    /// Sets a key to `value`, without adding quotes. `None` removes the key.
    pub fn set(&mut self, key: &str, value: Option<&str>) {
        let lines = self.find(key).unwrap_or(self.0.len()..self.0.len());
        self.0
            .splice(lines, value.map(|value| format!("{key}: {value}")));
    }
}

impl std::fmt::Display for Header {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{FENCE}\n{}\n{FENCE}", self.0.join("\n"))
    }
}

/// Quotes any text as a value. A JSON string is also a valid YAML string.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
