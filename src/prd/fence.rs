//! Removes the code fence around a whole document that was pasted from a chat.

use std::borrow::Cow;

pub const MARKDOWN: [&str; 2] = ["markdown", "md"];
pub const JSON: [&str; 3] = ["json", "jsonc", ""];

/// The text with spaces in place of a fence in one of these `languages`, so every offset stays as
/// it was.
pub fn removed<'a>(text: &'a str, languages: &[&str]) -> Cow<'a, str> {
    let is_ending = |c| matches!(c, '\n' | '\r');
    let parts = text
        .trim()
        .split_once(is_ending)
        .and_then(|(first, rest)| Some((first, rest.rsplit_once(is_ending)?.1)));
    let Some((first, last)) = parts.filter(|(first, last)| {
        let language = first.trim_start_matches('`').trim();
        first.starts_with("```")
            && languages.iter().any(|it| it.eq_ignore_ascii_case(language))
            && last.starts_with("```")
            && last.bytes().all(|c| c == b'`')
    }) else {
        return text.into();
    };
    let (start, end) = (text.len() - text.trim_start().len(), text.trim_end().len());
    let mut bare = text.to_owned();
    for range in [start..start + first.len(), end - last.len()..end] {
        bare.replace_range(range.clone(), &" ".repeat(range.len()));
    }
    bare.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_fence_around_everything_goes_and_nothing_moves() {
        assert_eq!(
            removed("\n```JSON \r\n{}\r\n```\r\n", &JSON),
            "\n        \r\n{}\r\n   \r\n"
        );
        for text in [
            "```sh\nls\n```",
            "```md\n# A\n```\nMore",
            "```md\n# A",
            "```md",
        ] {
            assert_eq!(removed(text, &MARKDOWN), text);
        }
    }
}
