//! Any other agent: a shell line that reads the prompt on stdin, and replies on stdout.

use crate::agents::lines::Tail;
use crate::engine::run::without_echo;
use crate::sys::text;

/// How much of the end of its output is taken for its final message.
const KEPT: usize = 64 * 1024;

pub struct Reply {
    output: Tail,
    prompt: String,
}

impl Reply {
    pub fn new(prompt: &str) -> Self {
        Self {
            output: Tail::new(KEPT),
            prompt: text::plain(prompt),
        }
    }

    pub fn feed(&mut self, chunk: &[u8]) {
        self.output.feed(chunk);
    }

    pub fn message(&self) -> String {
        let text = without_echo(&self.output.text(KEPT), &self.prompt);
        // The cut may fall inside a code block, whose end would then seem to open one.
        let fences = text
            .lines()
            .filter(|line| line.trim_start().starts_with("```"))
            .count();
        if self.output.is_cut() && fences % 2 == 1 {
            format!("```\n{text}")
        } else {
            text
        }
    }

    /// Plain text has no result event. A last line that is one of Ralph's tags stands for it, unless it is an echo.
    pub fn has_signed_off(&self) -> bool {
        ends_with_tag(&self.output.text(2048)) && ends_with_tag(&self.message())
    }

    /// The command's stderr without an echo of the prompt, which may quote an error.
    pub fn stderr_tail(&self, stderr: &str) -> String {
        without_echo(stderr, &self.prompt)
    }
}

fn ends_with_tag(text: &str) -> bool {
    let last = text
        .trim_end()
        .lines()
        .last()
        .unwrap_or_default()
        .trim_start();
    ["promise", "blocked"]
        .iter()
        .any(|tag| last.starts_with(&format!("<{tag}>")) && last.ends_with(&format!("</{tag}>")))
}
