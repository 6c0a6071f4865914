//! A regular expression that is compiled when it is first used.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

pub struct Pattern {
    source: &'static str,
    compiled: OnceLock<Regex>,
}

/// Makes a `Pattern` of string literals that are joined.
macro_rules! pattern {
    ($($part:literal)+) => {
        $crate::engine::shortcuts::pattern::Pattern::new(concat!($($part),+))
    };
}

/// Declares a static `Pattern` for each name.
macro_rules! patterns {
    ($($(#[$doc:meta])* $name:ident = $($part:literal)+;)+) => {$(
        $(#[$doc])*
        static $name: $crate::engine::shortcuts::pattern::Pattern =
            $crate::engine::shortcuts::pattern::Pattern::new(concat!($($part),+));
    )+};
}

pub(super) use {pattern, patterns};

impl Pattern {
    pub const fn new(source: &'static str) -> Self {
        Self {
            source,
            compiled: OnceLock::new(),
        }
    }

    fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            let regex = RegexBuilder::new(self.source).unicode(false).build();
            regex.expect("the patterns are valid")
        })
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.regex().is_match(text.as_bytes())
    }

    pub fn all_in<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str> {
        let matches = self.regex().find_iter(text.as_bytes());
        matches.filter_map(|found| text.get(found.range()))
    }

    /// Whether a match begins outside the strings of a statement's text. So code that is only
    /// quoted, as in the input of a test, matches nothing.
    pub fn is_in_code(&self, statement: &str) -> bool {
        self.start_in_code(statement).is_some()
    }

    /// The first group that took part in the match that `is_in_code` finds.
    pub fn group_in_code<'a>(&self, statement: &'a str) -> Option<&'a str> {
        let start = self.start_in_code(statement)?;
        let groups = self.regex().captures_at(statement.as_bytes(), start)?;
        statement.get(groups.iter().skip(1).flatten().next()?.range())
    }

    fn start_in_code(&self, statement: &str) -> Option<usize> {
        let bytes = statement.as_bytes();
        let (mut counted, mut quotes) = (0, 0);
        let mut starts = self.regex().find_iter(bytes).map(|found| found.start());
        starts.find(|&start| {
            quotes += memchr::memchr_iter(b'"', &bytes[counted..start]).count();
            counted = start;
            quotes % 2 == 0
        })
    }
}
