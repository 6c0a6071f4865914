//! Any other agent: a shell line that reads the prompt on stdin, and replies on stdout.

use super::lines::Tail;

/// How much of the end of its output is taken for its final message.
const KEPT: usize = 64 * 1024;

pub struct Reply(Tail);

impl Default for Reply {
    fn default() -> Self {
        Self(Tail::new(KEPT))
    }
}

impl Reply {
    pub fn feed(&mut self, chunk: &[u8]) {
        self.0.feed(chunk);
    }

    pub fn message(&self) -> String {
        let text = self.0.text(KEPT);
        // The cut may fall inside a code block, whose end would then seem to open one.
        let fences = text.lines().filter(|line| line.trim_start().starts_with("```")).count();
        if self.0.is_cut() && fences % 2 == 1 { format!("```\n{text}") } else { text }
    }

    /// Plain text has no result event. A last line that is one of Ralph's tags stands for it.
    pub fn has_signed_off(&self) -> bool {
        let end = self.0.text(2048);
        let last = end.trim_end().lines().last().unwrap_or_default().trim_start();
        ["promise", "blocked"]
            .iter()
            .any(|tag| last.starts_with(&format!("<{tag}>")) && last.ends_with(&format!("</{tag}>")))
    }
}
