//! A turn's beginning and its end.

use std::time::Duration;

use crate::engine::review::notes;
use crate::engine::stories::{StoryProgress, steering};
use crate::engine::tasks::history;
use crate::engine::{
    Action, Facts, Loop, Phase, RequestStatus, Status, Time, Usage, Verdict, WaitReason,
    box_roster, boxes, branch, opening, prompt, record, stories,
};
use crate::text::words;

impl Loop {
    /// Starts the next turn, or starts again a turn that was cut short. `slept` is how long the
    /// machine has slept since it started.
    pub fn open_turn(
        &mut self,
        facts: &Facts,
        stories: Option<&StoryProgress>,
        now: Time,
        slept: Duration,
    ) {
        if self.runtime.turn == Phase::Closed {
            self.current_iteration = Some(self.iteration().saturating_add(1));
        }
        self.status = Status::Running;
        if let Some(stories) = stories {
            self.take_up(stories);
            opening::reassign(self, facts, stories);
        }
        let runtime = &mut self.runtime;
        // A conversation still holds the context from the attempt that was cut short. A run's next
        // agent starts afresh, and needs the context again.
        if std::mem::take(&mut runtime.context_heard) && runtime.run.is_none() {
            runtime.context.clear();
        }
        runtime.review.held_claim = None;
        runtime.turn = Phase::Open;
        runtime.turn_began = Some(now);
        runtime.slept_before_ms = slept.as_millis().try_into().ok();
        runtime.suspended_ms = None;
        runtime.awaited = None;
        runtime.woken = false;
        runtime.prompt_id = None;
        runtime.plan.clone_from(&facts.plan_digest);
        runtime.briefing = prompt::briefing(&facts.requests);
        runtime.on_approval = facts
            .requests
            .iter()
            .any(|it| it.status == RequestStatus::Approved);
        runtime.requests_before.clone_from(&facts.pending);
        runtime.requests_since = Some(now);
    }

    /// Makes the next story the turn's. A story starts clean, with no sign of another story's
    /// struggle.
    fn take_up(&mut self, stories: &StoryProgress) {
        if stories.moves_on() {
            self.struggle = false;
            self.runtime.streaks.errors.clear();
            self.runtime.streaks.repeated = None;
        }
        let next = stories.next();
        let current = next.map(|entry| (entry.key().to_owned(), entry.story.heading()));
        let notes = std::mem::take(&mut self.runtime.stories);
        self.runtime.stories = stories::with_current(stories, notes, current);
    }

    /// Adds a person's words to the turn that has just opened. `stamp` is that of context.md.
    pub fn add_context(&mut self, text: &str, stamp: String) {
        let all = format!("{}\n\n{}", self.runtime.context, text.trim());
        all.trim().clone_into(&mut self.runtime.context);
        self.runtime.context_taken = stamp;
        notes::note_context(&mut self.runtime.review, text.trim());
        steering::share_answer(&mut self.runtime.stories, text.trim());
    }

    /// Notes how the prompt of the turn that has just opened reaches a person's session.
    pub fn note_delivery(&mut self, delivery: Delivery) {
        match delivery {
            Delivery::Typed(prompt_id) => self.runtime.prompt_id = prompt_id,
            Delivery::Queued => self.runtime.woken = true,
        }
    }

    /// Applies a verdict. An open turn is counted, and its record is kept in the state.
    pub fn apply(&mut self, facts: &Facts, verdict: &Verdict) {
        if let Some(at) = facts.turn.interrupted {
            self.cut_short(at);
        }
        // While the agent's background tasks run its turn goes on, because the host hands the agent
        // their results with no prompt from Ralph.
        let ends_turn = self.runtime.turn == Phase::Open
            && !matches!(verdict.action, Action::Wait(WaitReason::Background { .. }));
        if ends_turn && let Some(assessment) = &verdict.assessment {
            self.struggle = assessment.is_struggling;
            self.runtime.streaks.clone_from(&assessment.streaks);
            self.runtime.transcript.clone_from(&facts.turn.transcript);
            self.spend(facts.turn.usage);
        }
        self.note_work(facts, verdict);
        if !ends_turn && let Some(assessment) = &verdict.assessment {
            self.runtime.streaks.failed_commits = assessment.streaks.failed_commits;
        }
        self.runtime.planning = facts.planning;
        self.runtime.prompt_id = None;
        self.runtime.requests_before.clone_from(&facts.pending);
        if facts.turn.has_ended {
            let is_running = |id: &String| facts.turn.background.iter().any(|task| task.id == *id);
            self.runtime.waited_for.retain(is_running);
        }
        self.follow(verdict, facts.now);
        if ends_turn {
            let took = self.stop_clock(facts.now);
            record::close_turn(self, &verdict.action, facts, took);
        } else if facts.turn.has_ended && self.runtime.turn == Phase::Open {
            words::tail(&facts.turn.message, 2000).clone_into(&mut self.runtime.last_words);
        }
        if verdict.action != Action::Continue && self.runtime.turn != Phase::Open {
            self.runtime.branch.begin_rest(facts.now);
        }
    }

    /// For a verdict that is not applied, because a cancel or an interruption came first: notes the
    /// commits and the restoring that have happened all the same. Returns whether there were any.
    pub fn note_work_done(&mut self, facts: &Facts, verdict: &Verdict) -> bool {
        let has_happened = facts
            .kept
            .as_ref()
            .is_some_and(|kept| !kept.commits.is_empty())
            || facts
                .parked
                .as_ref()
                .is_some_and(|parked| parked.attempt_ref.is_some());
        if has_happened {
            self.note_work(facts, verdict);
        }
        has_happened
    }

    fn note_work(&mut self, facts: &Facts, verdict: &Verdict) {
        if let Some(tasks) = facts.work.tasks() {
            history::note_whereabouts(self, tasks);
        }
        match (facts.work.plan(), verdict.stories()) {
            (Some(plan), Some(stories)) => {
                boxes::note_boxes(self, facts, &box_roster::as_judged(plan, &stories.entries));
            }
            // With no verdict on the boxes, a new tick must stay a claim.
            (Some(plan), None) if plan.boxes.is_empty() => boxes::note_boxes(self, facts, plan),
            _ => {}
        }
        if let Some(stories) = verdict.stories() {
            self.runtime.stories = if verdict.action == Action::Continue {
                stories.notes.clone()
            } else {
                stories::fill_records(stories)
            };
        }
        notes::note_verdict(&mut self.runtime.review, facts, verdict);
        self.spend(notes::of_step(self, facts));
        let notes = &mut self.runtime.branch;
        branch::note_step(notes, facts);
        if let Some(kept) = &facts.kept {
            notes.unmade = verdict
                .subjects
                .iter()
                .skip(kept.commits.len())
                .cloned()
                .collect();
        }
        // The next turn notes the branch's commit anew. A turn that goes on must not take Ralph's
        // own commit for the agent's.
        let goes_on = matches!(verdict.action, Action::Wait(WaitReason::Background { .. }));
        if verdict.assessment.is_some()
            && facts.turn.interrupted.is_none()
            && (!goes_on || facts.kept.is_some())
        {
            notes.turn_head = None;
        }
    }

    /// Applies the verdict on an error of the API. The turn is not counted. Gives false where the
    /// error is not the loop's concern, as in a person's own turn while the loop rests.
    pub fn fail(&mut self, verdict: &Verdict, usage: Usage, now: Time) -> bool {
        if self.runtime.turn != Phase::Open || self.status.is_finished() {
            return false;
        }
        self.cut_short(now);
        self.spend(usage);
        stories::add_turn(&mut self.runtime.stories, usage, None);
        if self.status != Status::Paused {
            let failures = &mut self.runtime.streaks.api_failures;
            *failures = failures.saturating_add(1);
            self.follow(verdict, now);
        }
        true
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
    pub fn note_suspension(&mut self, time: Duration) {
        // Only whole seconds count, because two clocks never quite agree.
        if self.runtime.turn_began.is_some() && time.as_secs() > 0 {
            let millis = time.as_secs().saturating_mul(1000);
            self.runtime.suspended_ms = self.runtime.suspended_ms.max(Some(millis));
        }
    }

    pub fn spend(&mut self, usage: Usage) {
        self.runtime.tokens = self.runtime.tokens.saturating_add(usage.tokens);
        self.runtime.cost = usage.added_to(self.runtime.cost);
    }
}

/// How a prompt reaches a session that has a person at the keyboard.
pub enum Delivery {
    /// As the answer to a typed command, which has this id at the host.
    Typed(Option<String>),
    /// Through the host's queue, where a turn of the person's own may be ahead of the prompt.
    Queued,
}
