//! The line below a run's output, with the run's figures.

use crate::engine::jobs::wording;
use crate::engine::{Loop, Status, Usage, WaitReason, limits};
use crate::loops::Progress;
use crate::sys::clock::now;
use crate::text::words;

/// A copy of the loop as it was last read, from which the line is drawn without reading any file.
pub struct StatusLine {
    state: Loop,
    progress: Option<Progress>,
}

impl StatusLine {
    pub fn of(state: &Loop, progress: Option<Progress>) -> Self {
        Self {
            state: state.clone(),
            progress,
        }
    }

    pub fn state(&self) -> &Loop {
        &self.state
    }

    /// The heading that opens an iteration's output.
    pub fn heading(&self) -> String {
        let story = self
            .state
            .runtime
            .stories
            .current
            .as_ref()
            .map(|(_, heading)| words::one_line(heading, 80));
        let parts = [
            Some(self.state.position()),
            self.progress.map(|it| it.to_string()),
            story,
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }

    /// Under `--jobs`, a line for each worker and one for the queue.
    pub fn worker_lines(&self) -> Vec<String> {
        let jobs = self.state.runtime.jobs.iter();
        let lines = jobs.filter(|it| !it.is_finishing);
        lines
            .flat_map(|jobs| wording::lines(jobs, true, now()))
            .map(|(label, text)| format!("  {label:<10} {}", words::one_line(&text, 66)))
            .collect()
    }

    /// The text of the line. `usage` is what the current turn has used, which the state does not
    /// include yet.
    pub fn line(&self, usage: Usage, activity: &str) -> String {
        let mut state = self.state.clone();
        state.spend(usage);
        let activity = match &state.runtime.awaited {
            Some(WaitReason::Api { until, .. }) => {
                let left = u64::try_from((*until - now()).num_seconds() + 1).unwrap_or(0);
                format!(
                    "trying again in {}:{:02}:{:02}",
                    left / 3600,
                    left / 60 % 60,
                    left % 60
                )
            }
            Some(WaitReason::Approval { requests, .. }) => {
                format!("waiting for approval of {}", words::list(requests))
            }
            _ if state.status == Status::Paused => "paused".to_owned(),
            _ => activity.to_owned(),
        };
        let parts = [
            Some(activity),
            Some(state.position()),
            self.progress.map(|it| it.to_string()),
            Some(limits::spent(&state, now())),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }
}
