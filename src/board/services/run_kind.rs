//! The kinds of run that a task can start.

use crate::engine::Mode;
use crate::error::Error;
use crate::store::board::Fields;

/// What a task's run does. A task in Ralph Mode can only plan or build, and any other task can only
/// take one turn.
#[derive(Clone, Copy, PartialEq)]
pub enum RunKind {
    Playbook(Mode),
    /// One turn of the agent, for an ordinary task.
    Turn {
        /// Only the agent's promise completes the loop. Otherwise a turn without trouble does.
        needs_promise: bool,
    },
}

impl RunKind {
    /// Returns the most iterations that this kind of run gets for the task.
    pub fn limit(self, task: &Fields) -> u32 {
        match self {
            Self::Playbook(mode @ Mode::Plan) => task.plan_iterations.unwrap_or(mode.iterations()),
            Self::Playbook(mode @ Mode::Build) => {
                task.build_iterations.unwrap_or(mode.iterations())
            }
            Self::Turn { .. } => 1,
        }
    }

    pub fn ensure_fits(self, task: &Fields) -> Result<(), Error> {
        match (self, task.ralph_enabled) {
            (Self::Turn { .. }, true) => Err(Error::usage(
                "this task is in Ralph Mode",
                "Use the Ralph controls, Start Plan and Start Build, in place of Run.",
            )),
            (Self::Playbook(_), false) => Err(Error::usage(
                "Ralph Mode is not enabled for this task",
                "Enable it there, or use Run.",
            )),
            _ => Ok(()),
        }
    }
}
