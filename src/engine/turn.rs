//! A turn's beginning and its end.

use serde_json::Value;

use crate::engine::tasks::history;
use crate::engine::{
    Action, Event, EventKind, Facts, Loop, Phase, RequestStatus, Status, Time, Usage, Verdict,
    WaitReason, boxes, prompt, stories, struggle,
};
use crate::text::words;

/// How many files and errors an iteration's record names.
const MOST_FILES: usize = 20;
const MOST_ERRORS: usize = 5;

impl Loop {
    /// Starts the next turn, or starts again one that was cut short.
    pub fn open_turn(&mut self, facts: &Facts, now: Time) {
        let (requests, progress) = (&facts.requests, stories::progress_at_rest(self, facts));
        if let Some(progress) = &progress {
            self.runtime.stories.current = progress
                .next()
                .map(|it| (it.story.key().to_owned(), it.story.heading()));
        }
        // A playbook's prompt says for itself which task to take.
        if let Some(assignment) =
            prompt::assignment(progress.as_ref(), facts).filter(|_| self.playbook.is_none())
        {
            self.runtime.assignment = assignment;
        }
        if self.runtime.turn == Phase::Closed {
            self.current_iteration = Some(self.iteration().saturating_add(1));
        }
        // A fresh agent has heard nothing.
        if std::mem::take(&mut self.runtime.context_heard) && self.runtime.run.is_none() {
            self.runtime.context.clear();
        }
        self.status = Status::Running;
        self.runtime.prompt_id = None;
        self.runtime.plan.clone_from(&facts.plan);
        self.runtime.turn = Phase::Open;
        self.runtime.turn_began = Some(now);
        self.runtime.suspended_ms = None;
        self.runtime.awaited = None;
        self.runtime.woken = false;
        self.runtime.briefing = prompt::briefing(requests);
        self.runtime.on_approval = requests
            .iter()
            .any(|request| request.status == RequestStatus::Approved);
    }

    /// Adds a person's words to the turn that has just opened.
    pub fn add_context(&mut self, text: &str) {
        format!("{}\n\n{}", self.runtime.context, text.trim())
            .trim()
            .clone_into(&mut self.runtime.context);
    }

    /// Applies a verdict. If a turn was open, it is counted, and its record is kept in `own.last_record`.
    pub fn apply(&mut self, facts: &Facts, verdict: &Verdict) {
        if let Some(at) = facts.interrupted {
            self.cut_short(at);
        }
        let (judged, progress) = (self.is_judged_by(verdict), stories::progress(self, facts));
        if judged {
            (self.struggle, self.runtime.streaks) = struggle::counted(self, facts);
            self.runtime.streaks.challenged |= verdict.challenges;
            self.spend(facts.usage);
            self.runtime.transcript.clone_from(&facts.transcript);
        }
        self.runtime.planning = facts.planning;
        self.runtime.prompt_id = None;
        if let Some(Ok(tasks)) = &facts.tasks {
            history::note_whereabouts(self, tasks);
        }
        if let Some(progress) = progress {
            self.runtime.stories = progress.notes;
        }
        if let Some(Ok(plan)) = &facts.boxes {
            boxes::note_boxes(self, facts, plan);
        }
        if facts.message.is_some() {
            self.runtime
                .waited_for
                .retain(|id| facts.background.iter().any(|task| task.id == *id));
        }
        self.follow(verdict, facts.now);
        if judged {
            self.keep_record(verdict.action.name(), facts);
        } else if let (Some(message), Phase::Open) = (&facts.message, self.runtime.turn) {
            words::tail(message, 2000).clone_into(&mut self.runtime.last_words);
        }
    }

    /// Whether the verdict ends a turn. While the agent's background tasks run its turn goes on, because
    /// the host hands it their results with no prompt from Ralph.
    fn is_judged_by(&self, verdict: &Verdict) -> bool {
        self.runtime.turn == Phase::Open
            && !matches!(verdict.action, Action::Wait(WaitReason::Background { .. }))
    }

    /// Applies the verdict on an API error. The turn is not counted.
    pub fn fail(&mut self, verdict: &Verdict, now: Time) {
        self.cut_short(now);
        self.runtime.streaks.api_failures = self.runtime.streaks.api_failures.saturating_add(1);
        self.follow(verdict, now);
    }

    fn follow(&mut self, verdict: &Verdict, now: Time) {
        self.runtime.feedback.clone_from(&verdict.feedback);
        self.reason.clone_from(&verdict.reason);
        match &verdict.action {
            Action::Continue => self.status = Status::Running,
            Action::Wait(awaited) => {
                if let WaitReason::Background { tasks, .. } = awaited {
                    self.runtime.waited_for.retain(|id| !tasks.contains(id));
                    self.runtime.waited_for.extend(tasks.iter().cloned());
                }
                self.status = awaited.status();
                self.runtime.awaited = Some(awaited.clone());
            }
            Action::End(status) => self.end(*status, &verdict.reason, now),
        }
    }

    /// Notes that the agent could not work for at least this long in the turn in progress.
    pub fn note_suspension(&mut self, time: std::time::Duration) {
        // Whole seconds, because two clocks never quite agree.
        if self.runtime.turn_began.is_some() && time.as_secs() > 0 {
            self.runtime.suspended_ms = self
                .runtime
                .suspended_ms
                .max(Some(time.as_secs().saturating_mul(1000)));
        }
    }

    /// Keeps the latest errors in `errors`, where people's scripts look. Entries of other origins stay.
    fn note_errors(&mut self, errors: &[String]) {
        let iteration = self.iteration();
        self.errors.extend(
            errors
                .iter()
                .map(|error| format!("Iteration {iteration}: {error}").into()),
        );
        let is_turns = |entry: &Value| {
            entry
                .as_str()
                .is_some_and(|text| text.starts_with("Iteration "))
        };
        let excess = self
            .errors
            .iter()
            .filter(|entry| is_turns(entry))
            .count()
            .saturating_sub(2 * MOST_ERRORS);
        self.errors
            .extract_if(.., |entry| is_turns(entry))
            .take(excess)
            .for_each(drop);
    }

    pub fn keep_record(&mut self, verdict: &str, facts: &Facts) {
        let mut errors: Vec<String> = struggle::all_errors(facts)
            .iter()
            .map(|it| words::one_line(it, 200))
            .collect();
        errors.dedup();
        let errors = errors.split_off(errors.len().saturating_sub(MOST_ERRORS));
        self.note_errors(&errors);
        let story = self.runtime.stories.current.clone();
        let story = story.as_ref();
        let last_words = std::mem::take(&mut self.runtime.last_words);
        let files = facts.changes.as_ref().map(|changes| &changes.files);
        self.runtime.last_record = Some(Event {
            verdict: Some(verdict.to_owned()),
            duration_ms: self.stop_clock(facts.now),
            files_changed: files.map(Vec::len),
            files: files
                .into_iter()
                .flatten()
                .take(MOST_FILES)
                .cloned()
                .collect(),
            errors,
            tokens: Some(facts.usage.tokens).filter(|&tokens| tokens > 0),
            cost_usd: Some(facts.usage.cost).filter(|&cost| cost > 0.0),
            struggle: self.struggle,
            story: story.map(|(key, _)| key.clone()),
            task: story.map_or_else(
                || self.title(),
                |(_, heading)| words::one_line(heading, 100),
            ),
            ..Event::new(EventKind::Iteration, self, facts.now)
                .with_message(facts.message.as_ref().unwrap_or(&last_words))
        });
        self.runtime.turn = Phase::Closed;
        self.runtime.woken = false;
        self.runtime.on_approval = false;
        self.runtime.context.clear();
    }

    pub fn spend(&mut self, usage: Usage) {
        self.runtime.tokens = self.runtime.tokens.saturating_add(usage.tokens);
        // Rounded, so that sums stay the figures that people expect.
        self.runtime.cost = ((self.runtime.cost + usage.cost) * 1e6).round() / 1e6;
    }
}
