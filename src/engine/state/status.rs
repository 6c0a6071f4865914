//! Where a loop stands.

use serde::{Deserialize, Deserializer, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Running,
    Waiting,
    Paused,
    Completed,
    LimitReached,
    Cancelled,
    Error,
}

impl Status {
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Running | Self::Waiting | Self::Paused)
    }

    /// Neither paused nor finished.
    pub fn is_going(self) -> bool {
        matches!(self, Self::Running | Self::Waiting)
    }

    pub fn can_resume(self) -> bool {
        !matches!(self, Self::Completed | Self::Cancelled)
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Waiting => "waiting",
            Self::Paused => "paused",
            Self::Completed => "completed",
            Self::LimitReached => "limit reached",
            Self::Cancelled => "cancelled",
            Self::Error => "failed",
        }
    }

    /// Reads Ralph's own words and those of other orchestrators. A word that tells of no ending is
    /// `Running`.
    fn from_word(word: &str) -> Self {
        const STEMS: [(Status, &[&str]); 5] = [
            (Status::Paused, &["pause", "suspend"]),
            (Status::Completed, &["complet", "done", "finish", "succe"]),
            (
                Status::LimitReached,
                &["limit", "max", "exhaust", "timeout", "timed", "expire"],
            ),
            (
                Status::Cancelled,
                &[
                    "cancel", "abort", "stop", "end", "idle", "inactive", "reject", "terminat",
                ],
            ),
            (Status::Error, &["error", "fail"]),
        ];
        let word = word.trim().to_lowercase();
        if word == "waiting" {
            return Self::Waiting;
        }
        let found = STEMS
            .iter()
            .find(|(_, stems)| stems.iter().any(|stem| word.starts_with(stem)));
        found.map_or(Self::Running, |(status, _)| *status)
    }
}

impl<'de> Deserialize<'de> for Status {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Option::<String>::deserialize(deserializer)?
            .map_or(Self::Running, |word| Self::from_word(&word)))
    }
}

#[cfg(test)]
mod tests {
    use crate::engine::Status;
    use crate::engine::state::status::Status::{
        Cancelled, Completed, Error, LimitReached, Paused, Running, Waiting,
    };

    #[test]
    fn every_status_reads_back_as_itself() {
        for status in [
            Running,
            Waiting,
            Paused,
            Completed,
            LimitReached,
            Cancelled,
            Error,
        ] {
            assert_eq!(
                serde_json::from_value::<Status>(serde_json::json!(status)).unwrap(),
                status
            );
        }
    }

    #[test]
    fn other_orchestrators_words_are_understood() {
        assert_eq!(Status::from_word("max_iterations_reached"), LimitReached);
        assert_eq!(Status::from_word("DONE"), Completed);
        assert_eq!(Status::from_word("failed"), Error);
        assert_eq!(Status::from_word("stopped"), Cancelled);
        for word in ["in_progress", "active", "pending", "incomplete", ""] {
            assert_eq!(Status::from_word(word), Running);
        }
    }
}
