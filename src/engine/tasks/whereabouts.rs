//! Where a vault's tasks are.

use crate::engine::tasks::inbox;
use crate::engine::tasks::inbox::LeftOut;

/// Where each task is that the loop named, or saw at its last look, or sees now. A task's name is
/// its path from the source folder.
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
    /// The file is not one of the loop's tasks.
    LeftOut(LeftOut),
    /// A second entry for an open task: `count` files in Done and Rejected have its name, and the
    /// name is free with the number `free`.
    Namesakes {
        count: usize,
        free: usize,
    },
}

impl TaskFacts {
    pub fn at(&self, place: Whereabouts) -> Vec<String> {
        self.0
            .iter()
            .filter(|(_, found)| *found == place)
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// The tasks that are neither done, rejected nor missing.
    pub fn open(&self) -> Vec<String> {
        [
            Whereabouts::Source,
            Whereabouts::PendingApproval,
            Whereabouts::Approved,
        ]
        .map(|place| self.at(place))
        .concat()
    }

    /// The tasks, wherever they are.
    pub fn tasks(&self) -> impl Iterator<Item = &(String, Whereabouts)> {
        self.0.iter().filter(|(_, it)| {
            !matches!(it, Whereabouts::LeftOut(_) | Whereabouts::Namesakes { .. })
        })
    }

    /// Sentences that name the files that are left out, each after a space.
    pub fn left_out(&self, wanted: impl Fn(LeftOut) -> bool) -> String {
        let files = self.0.iter().filter_map(|(name, found)| match found {
            Whereabouts::LeftOut(reason) if wanted(*reason) => Some((name.clone(), *reason)),
            _ => None,
        });
        inbox::describe(&files.collect::<Vec<_>>(), MOST_NAMED)
            .iter()
            .flat_map(|line| [" ", line])
            .collect()
    }
}

/// How many files a prompt or an outcome names for one reason.
pub const MOST_NAMED: usize = 20;
