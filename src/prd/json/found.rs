//! A story as the JSON reader first finds it.

use std::ops::Range;

use crate::prd::{Problem, Story};

pub struct Found {
    pub story: Story,
    pub flag: Flag,
    /// The story's dependencies were not under `dependsOn`, so an unknown dependency is only a
    /// warning.
    pub loosely: bool,
    pub doubts: Vec<Problem>,
}

/// The edit that marks a story as not passed: a range of the text, and its replacement.
pub type Unmark = Option<(Range<usize>, String)>;

/// Where a story's mark is, or would go.
pub struct Flag {
    pub unmark: Unmark,
    /// The offset just inside the story's opening brace.
    pub inside: usize,
}
