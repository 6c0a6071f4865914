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

    /// What a person should know before leaving this CLI to work unattended.
    fn notes(&self) -> Vec<&'static str> {
        Vec::new()
    }

    /// Whether the CLI says that it has no login, in this process's environment.
    fn is_logged_out(&self, _folder: &Path) -> bool {
        false
    }

    /// Builds the command for one turn. The caller writes `prompt` to the command's stdin.
    fn prepare(&mut self, spec: &LaunchSpec, prompt: &str) -> Result<Launch>;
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
