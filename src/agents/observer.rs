//! How the caller learns what an agent does while the agent works.

use crate::engine::{Denial, Usage};

/// Something that happened during a turn.
#[derive(Clone, Copy)]
pub enum Activity<'a> {
    /// A part of the agent's reply.
    Text(&'a str),
    /// A line that the process wrote to stderr.
    Stderr(&'a str),
    /// A tool call. `summary` describes the call in one line, such as `Bash: npm test`.
    ToolCall { name: &'a str, summary: &'a str },
    /// The end of a tool's error, in one line.
    ToolError(&'a str),
    /// The CLI refused a tool call. A repeat of the same refusal in a turn is not reported.
    Denied(&'a Denial),
    /// A sentence about what the CLI itself is doing, such as trying the API again.
    CliNote(&'a str),
    /// A problem with the CLI's set-up. The warning comes again in every turn.
    Warning(&'a str),
    /// What the turn has used so far. This comes several times a second, even in silence.
    Usage(Usage),
    /// The agent gave its result but did not exit, so its process was ended.
    Lingered,
}

/// Receives a turn's activity, on the thread that called `run_turn`.
///
/// An observer has no effect on the turn's report or on the log, so it may ignore anything.
pub trait Observer {
    fn observe(&self, activity: Activity);

    /// While this is false, plain output is not split into lines for the observer. That saves time
    /// when an agent prints without end.
    fn wants_lines(&self) -> bool;
}
