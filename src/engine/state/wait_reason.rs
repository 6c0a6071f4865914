//! What a loop that is between turns waits for.

use serde::{Deserialize, Serialize};

use crate::engine::{Status, Time};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "for")]
pub enum WaitReason {
    Approval {
        requests: Vec<String>,
        /// Every task had moved, and only the contract kept the loop going.
        #[serde(default)]
        refused: bool,
    },
    Background {
        tasks: Vec<String>,
        until: Time,
    },
    /// The time to try again.
    Api {
        until: Time,
        /// The agent's process failed, and not the API.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        after_crash: bool,
    },
    /// A person paused the loop.
    Resume,
    /// The loop paused itself.
    Help,
}

impl WaitReason {
    pub fn status(&self) -> Status {
        if matches!(self, Self::Resume | Self::Help) {
            Status::Paused
        } else {
            Status::Waiting
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Approval { .. } => "approval",
            Self::Background { .. } => "background",
            Self::Api {
                after_crash: true, ..
            } => "retry",
            Self::Api { .. } => "api",
            Self::Resume => "resume",
            Self::Help => "help",
        }
    }
}
