//! `--agent-command`: a shell line that reads the prompt on stdin and replies on stdout.

use std::path::Path;

use crate::agents::cli::{LastOutput, Launch, OutputReader};
use crate::agents::lines::{ShownLines, Tail};
use crate::agents::partial_report::PartialReport;
use crate::agents::{Activity, AgentCli, LaunchSpec, Observer, codex, gemini};
use crate::engine::run::without_echo;
use crate::error::{Error, Result};
use crate::evidence::checks;
use crate::sys::{platform, text};
use crate::text::words;

/// How many bytes at the end of stdout count as the agent's reply.
const REPLY_KEPT: usize = 64 * 1024;

pub struct ShellCommand {
    line: String,
}

impl ShellCommand {
    pub fn new(line: &str) -> Self {
        Self {
            line: line.to_owned(),
        }
    }
}

impl AgentCli for ShellCommand {
    fn check_installed(&self, folder: &Path) -> Result<()> {
        let Some(program) = checks::missing_program(&self.line, folder) else {
            return Ok(());
        };
        let hint = match program.as_str() {
            "codex" => codex::PROGRAM.install_hint(),
            "gemini" => gemini::PROGRAM.install_hint(),
            _ => format!(
                "Install it, or check its path and that it is executable. It is run from {}.",
                folder.display()
            ),
        };
        Err(Error::usage(
            format!(
                "--agent-command cannot run {}",
                words::one_line(&program, 120)
            ),
            hint,
        ))
    }

    fn prepare(&mut self, spec: &LaunchSpec, prompt: &str) -> Result<Launch> {
        Ok(Launch {
            command: platform::shell_with(&self.line, &spec.agent.arguments),
            reader: Box::new(PlainReply {
                output: Tail::new(REPLY_KEPT),
                shown: ShownLines::new(|line| Activity::Text(line)),
                prompt: text::plain(prompt),
            }),
        })
    }
}

/// Reads stdout as the agent's reply. Some commands echo the prompt, which may quote a promise or
/// an error, so an echo is removed from both stdout and stderr.
struct PlainReply {
    output: Tail,
    shown: ShownLines,
    prompt: String,
}

impl OutputReader for PlainReply {
    fn read(&mut self, chunk: &[u8], _: &mut PartialReport, observer: &dyn Observer) {
        self.output.feed(chunk);
        self.shown.feed(chunk, observer);
    }

    /// Plain text has no result event. A `<promise>` or `<blocked>` on the last line counts as the
    /// result, unless that line is an echo of the prompt.
    fn has_result(&self, _: &PartialReport) -> bool {
        ends_with_tag(&self.output.last_text(2048)) && ends_with_tag(&self.message())
    }

    fn finish(&mut self, partial: &mut PartialReport, observer: &dyn Observer) -> LastOutput {
        self.shown.finish(observer);
        partial.report.message = self.message();
        LastOutput {
            stdout: partial.report.message.clone(),
            stderr: without_echo(&partial.stderr_tail.text(), &self.prompt),
        }
    }
}

impl PlainReply {
    fn message(&self) -> String {
        let text = without_echo(&self.output.text(), &self.prompt);
        // The kept text may start inside a code block. That block is opened again, so that its
        // closing fence is not read as an opening fence.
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
