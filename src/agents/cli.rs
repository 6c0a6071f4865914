//! What Ralph needs from an agent CLI.

use std::path::Path;
use std::process::Command;

use crate::agents::partial_report::PartialReport;
use crate::agents::{LaunchSpec, Observer};
use crate::error::Result;

/// One agent CLI: how to find the program, how to start a turn, and how to read the output.
///
/// A value serves all the turns of one agent, so it may cache what is slow to find out. An
/// implementation only describes the agent's process. `run_turn` starts, times and ends that
/// process in the same way for every CLI.
pub trait AgentCli {
    /// Fails if the CLI cannot be started in `folder`, with a hint on how to install the CLI.
    fn check_installed(&self, folder: &Path) -> Result<()>;

    /// Fails if the CLI has no way to follow this `--allow` rule.
    fn check_rule(&self, _rule: &str, _folder: &Path) -> Result<()> {
        Ok(())
    }

    /// Whether a reviewer is given a closed list of tools, none of which writes. The work of any
    /// other reviewer is looked through for changed files.
    fn has_only_reading_tools(&self) -> bool {
        false
    }

    /// What a person should know before leaving this CLI to work unattended.
    fn notes(&self, _spec: &LaunchSpec) -> Vec<&'static str> {
        Vec::new()
    }

    /// Whether the CLI says that it has no login, in this process's environment.
    fn is_logged_out(&self, _folder: &Path) -> bool {
        false
    }

    /// Builds the command for one turn. The caller writes `prompt` to the command's stdin.
    fn prepare(&mut self, spec: &LaunchSpec, prompt: &str) -> Result<Launch>;

    /// The prompt as this CLI needs it, with what the agent should know of its rights. Each turn
    /// calls this before `prepare`.
    fn prompt(&mut self, _spec: &LaunchSpec, prompt: String) -> String {
        prompt
    }
}

/// A command that is ready to start, and the reader for that command's stdout.
pub struct Launch {
    pub command: Command,
    pub reader: Box<dyn OutputReader>,
}

/// Reads the stdout of one agent process into a report, in bounded memory.
pub trait OutputReader {
    /// Reads the next chunk, which may end in the middle of a line or of a character.
    fn read(&mut self, chunk: &[u8], partial: &mut PartialReport, observer: &dyn Observer);

    /// Reads a line of stderr, and tells whether to show the line. The log has every line.
    fn shows_stderr(&mut self, _line: &str, _: &mut PartialReport, _: &dyn Observer) -> bool {
        true
    }

    /// Whether `shows_stderr` must get the lines even while the observer wants none.
    fn needs_stderr(&self) -> bool {
        false
    }

    /// Reads the exit code, after `finish`.
    fn exited(&mut self, _code: i32, _: &mut PartialReport) {}

    /// Whether the agent has given its result, so that the process should now exit.
    fn has_result(&self, partial: &PartialReport) -> bool;

    /// Completes the report once the process is gone.
    fn finish(&mut self, partial: &mut PartialReport, observer: &dyn Observer) -> LastOutput;
}

/// The end of an agent's plain output, which may explain a failing exit code.
pub struct LastOutput {
    pub stdout: String,
    pub stderr: String,
}
