//! Text for the digests that Ralph stores. Release 0.1.0 hashed Rust's `{:?}` output, which a
//! compiler is free to change. These functions spell out the same form, so stored digests still
//! match.

use std::fmt::Write;

/// The text in double quotes, with quotes, backslashes and ASCII control characters escaped.
fn text(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            '\n' => quoted.push_str("\\n"),
            '\r' => quoted.push_str("\\r"),
            '\t' => quoted.push_str("\\t"),
            '\0' => quoted.push_str("\\0"),
            _ if character.is_ascii_control() => {
                _ = write!(quoted, "\\u{{{:x}}}", u32::from(character));
            }
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

/// How a digest's strings are spelt.
#[derive(Clone, Copy)]
pub enum Spelling {
    Stable,
    /// Release 0.1.0 also escaped invisible and combining characters, by its compiler's Unicode
    /// tables. This spelling is only compared with stored digests, and never stored.
    Released,
}

impl Spelling {
    pub const ALL: [Self; 2] = [Self::Stable, Self::Released];

    pub fn text(self, value: &str) -> String {
        match self {
            Self::Stable => text(value),
            Self::Released => format!("{value:?}"),
        }
    }

    pub fn optional(self, value: Option<&str>) -> String {
        value.map_or_else(
            || "None".to_owned(),
            |value| format!("Some({})", self.text(value)),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Loop;

    #[test]
    fn the_spelling_is_fixed() {
        assert_eq!(
            text("it's \"é\"\\\n\t\r\0\x1b\x7f\u{301}"),
            "\"it's \\\"é\\\"\\\\\\n\\t\\r\\0\\u{1b}\\u{7f}\u{301}\""
        );
    }

    #[test]
    fn a_subject_matches_what_release_0_1_0_stored() {
        for (prompt, stored) in [
            ("Say \"café\"\nnow", "202200e3e03f96cf"),
            ("a\u{a0}e\u{301} ⚠\u{fe0f}", "aa286f6712511149"),
        ] {
            let state = Loop {
                prompt: prompt.into(),
                prd_file: Some("prd.json".into()),
                ..Loop::default()
            };
            assert!(state.has_subject(stored), "{prompt}");
        }
    }
}
