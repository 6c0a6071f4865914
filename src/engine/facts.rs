//! What was found out about a turn, for the engine to judge.

use super::Cursor;

#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// The agent's final message. Empty when it gave none.
    pub message: String,
    /// Present under `file_movement`. An error tells why the folders could not be read.
    pub tasks: Option<Result<TaskFacts, String>>,
    pub names: Names,
    /// Stops in a row, this one included, with no tool call between them.
    pub idle_stops: u32,
    /// How many such Stops the host lets a hook refuse before it ends the turn by itself.
    pub host_patience: Option<u32>,
    pub transcript: Option<Cursor>,
}

/// The loop's folders and files, as the agent would type them.
#[derive(Clone, Debug, Default)]
pub struct Names {
    pub source: String,
    pub target: String,
    pub progress: String,
}

/// Where each task is that the loop named, or saw at its last look, or sees now.
#[derive(Clone, Debug, Default)]
pub struct TaskFacts(pub Vec<(String, Whereabouts)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Whereabouts {
    Source,
    Done,
    Rejected,
    PendingApproval,
    Approved,
    Missing,
}

impl TaskFacts {
    pub fn at(&self, place: Whereabouts) -> Vec<String> {
        self.0.iter().filter(|(_, found)| *found == place).map(|(name, _)| name.clone()).collect()
    }

    /// The tasks that are neither done, rejected nor missing.
    pub fn open(&self) -> Vec<String> {
        [Whereabouts::Source, Whereabouts::PendingApproval, Whereabouts::Approved]
            .map(|place| self.at(place))
            .concat()
    }
}
