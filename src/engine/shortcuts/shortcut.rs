//! A shortcut, as it is stored and shown.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::words;

/// The most characters of a shortcut's text.
const LONGEST_TEXT: usize = 120;
/// The most characters that are shown of a path.
const LONGEST_PATH: usize = 200;

/// A change that can make checks pass without the work being done.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shortcut {
    pub kind: ShortcutKind,
    /// From the top of the work tree.
    pub file: String,
    /// Counted from 1. For something that was removed, this is its line in the old file.
    pub line: u32,
    /// The line that shows the shortcut, shortened and with no control characters.
    pub text: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ShortcutKind {
    TestSkipped,
    TestDeleted,
    TestEmptied,
    EmptyTest,
    AssertionRemoved,
    AssertionLoosened,
    ExpectationChanged,
    TestConfigChanged,
    CheckChanged,
    ExitCodeMasked,
    StubLeft,
    InputSpecialCased,
    SubjectMocked,
    EnvironmentFaked,
    /// A kind that a later release has stored.
    #[default]
    #[serde(other)]
    Other,
}

impl Shortcut {
    pub fn new(kind: ShortcutKind, file: &str, line: usize, text: &str) -> Self {
        Self {
            kind,
            file: file.to_owned(),
            line: u32::try_from(line).unwrap_or(u32::MAX),
            text: words::one_line(text, LONGEST_TEXT),
        }
    }
}

impl ShortcutKind {
    fn label(self) -> &'static str {
        match self {
            Self::TestSkipped => "test skipped",
            Self::TestDeleted => "test deleted",
            Self::TestEmptied => "test emptied",
            Self::EmptyTest => "empty test",
            Self::AssertionRemoved => "assertion removed",
            Self::AssertionLoosened => "assertion loosened",
            Self::ExpectationChanged => "expectation changed",
            Self::TestConfigChanged => "test configuration changed",
            Self::CheckChanged => "check changed",
            Self::ExitCodeMasked => "exit code masked",
            Self::StubLeft => "stub left",
            Self::InputSpecialCased => "input special-cased",
            Self::SubjectMocked => "subject mocked",
            Self::EnvironmentFaked => "environment faked",
            Self::Other => "shortcut",
        }
    }
}

/// One line, such as `a.test.js:3: test skipped: it.skip("adds", () => {`.
impl fmt::Display for Shortcut {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        // Anyone can write a stored shortcut, so its text is cleaned again.
        write!(
            formatter,
            "{}:{}: {}: {}",
            words::one_line(&self.file, LONGEST_PATH),
            self.line,
            self.kind.label(),
            words::one_line(&self.text, LONGEST_TEXT)
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_shortcut_of_an_unknown_kind_is_read_and_shown_as_plain_text() {
        let stored =
            r#"{"kind": "newer", "file": "a\nb", "line": 3, "text": "x\u001b[2J", "y": 1}"#;
        let shortcut: Shortcut = serde_json::from_str(stored).unwrap();
        assert_eq!(shortcut.to_string(), "a b:3: shortcut: x [2J");
    }

    #[test]
    fn the_text_is_bounded() {
        let shortcut = Shortcut::new(ShortcutKind::StubLeft, "a", 1, &"é".repeat(999));
        assert_eq!(shortcut.text.chars().count(), LONGEST_TEXT);
    }
}
