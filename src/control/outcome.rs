//! What an operation has to say.

/// What an operation has to say.
#[derive(Debug, Default)]
pub struct Outcome {
    /// For the user.
    pub notice: String,
    /// For the agent, when it is to take a turn.
    pub prompt: Option<String>,
}

impl Outcome {
    /// Adds a line to the notice for each note.
    pub fn add_notes(&mut self, notes: &[String]) {
        let lines = notes.iter().map(|note| format!("\nNote: {note}"));
        self.notice.extend(lines);
    }

    pub fn notice(notice: impl Into<String>) -> Self {
        Self {
            notice: notice.into(),
            prompt: None,
        }
    }
}
