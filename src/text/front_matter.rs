//! Splits the front matter from a Markdown document.

pub const FENCE: &str = "---";

pub enum Split<'a> {
    /// The document does not start with a fence.
    Absent,
    /// No line closes the front matter.
    Unclosed,
    Found {
        /// The lines between the fences.
        matter: &'a str,
        /// Everything after the three dashes of the closing fence.
        rest: &'a str,
    },
}

/// The front matter ends at the first line that starts with three dashes and whose remainder,
/// without trailing spaces, passes `may_follow_fence`.
pub fn split(text: &str, may_follow_fence: fn(&str) -> bool) -> Split<'_> {
    let text = text.trim_start();
    let (first, inside) = text.split_once('\n').unwrap_or((text, ""));
    if first.trim_end() != FENCE {
        return Split::Absent;
    }
    let mut end = 0;
    for line in inside.split_inclusive('\n') {
        if line
            .trim_end()
            .strip_prefix(FENCE)
            .is_some_and(may_follow_fence)
        {
            return Split::Found {
                matter: &inside[..end],
                rest: &inside[end + FENCE.len()..],
            };
        }
        end += line.len();
    }
    Split::Unclosed
}
