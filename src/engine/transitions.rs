//! The changes that a loop goes through, other than a turn's.

use crate::engine::state::runtime::RuntimeState;
use crate::engine::{
    Action, DEFAULT_MAX_ITERATIONS, FORMAT_VERSION, Facts, Loop, Phase, Status, Time, TurnReport,
    WaitReason, Worktree, record,
};

pub const INTERRUPTED: &str = "A person interrupted the turn.";

impl Loop {
    /// Makes sense of a state that has just been read. Another program may have written the file,
    /// or reused an ended loop's file for a new task.
    pub fn settle(&mut self) {
        if self.runtime.ended.is_some()
            && (!self.status.is_finished() || !self.has_subject(&self.runtime.ended_as))
        {
            *self = Self {
                id: String::new(),
                status: Status::Running,
                reason: String::new(),
                current_iteration: None,
                session_id: None,
                more_task_files: Vec::new(),
                struggle: false,
                errors: Vec::new(),
                runtime: RuntimeState::default(),
                ..std::mem::take(self)
            };
        }
        let flag = |name: &str| self.unknown.get(name).and_then(serde_json::Value::as_bool);
        let (is_inactive, is_completed) = (
            flag("active") == Some(false),
            flag("completed") == Some(true),
        );
        let was_going = self.status.is_going();
        if was_going && is_completed && !(is_inactive && self.runtime.has_contract) {
            self.status = Status::Completed;
        } else if was_going && is_inactive {
            self.status = Status::Cancelled;
        }
        if self.status == Status::Completed
            && self.runtime.has_contract
            && self.runtime.ended.is_none()
        {
            self.refuse_completion();
        } else if self.status.is_finished()
            && self.runtime.began.is_some()
            && self.runtime.ended.is_none()
        {
            self.reason = if was_going && is_inactive {
                "state.json says \"active\": false, so nothing was checked.".into()
            } else {
                "Something other than Ralph wrote that into state.json, so nothing was checked."
                    .into()
            };
        }
        // The id becomes a folder's name.
        let safe = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
        if !(1..=64).contains(&self.id.len()) || !self.id.chars().all(safe) {
            (self.id, self.is_unnamed) = (Self::id_from(&self.subject()), true);
        }
    }

    /// Takes back a `completed` that Ralph did not write. Only its checks can complete a loop with
    /// a contract.
    pub fn refuse_completion(&mut self) {
        self.runtime.ended = None;
        if self.runtime.turn == Phase::Open {
            self.status = Status::Running;
        } else {
            self.status = self
                .runtime
                .awaited
                .get_or_insert(WaitReason::Help)
                .status();
            self.reason =
                "state.json was marked completed, but only Ralph's checks can complete this loop."
                    .into();
        }
    }

    /// Takes a new loop on, and writes out its defaults. The requests that were `pending` at the
    /// moment `since` are not the work of its first turn.
    pub fn begin(&mut self, now: Time, pending: Vec<String>, since: Time) {
        self.version = FORMAT_VERSION.into();
        self.max_iterations.get_or_insert(DEFAULT_MAX_ITERATIONS);
        self.current_iteration = Some(self.iteration());
        if self.started_at.is_null() {
            self.started_at = now
                .to_utc()
                .to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
                .into();
        }
        self.runtime.began = Some(now);
        self.runtime.written = (since < now).then_some(since);
        self.runtime.requests_before = pending;
        self.runtime.requests_since = Some(since);
    }

    /// Notes whether the per-user folder now holds a contract for the loop.
    pub fn note_contract(&mut self, has_contract: bool) {
        self.runtime.has_contract = has_contract;
        self.is_unnamed = false;
    }

    pub fn note_rules_for_approval(&mut self, rules: &[String]) {
        self.runtime.needs_approval = rules.to_vec();
    }

    /// Makes a state that an agent has rewritten the loop with this id and owner again.
    pub fn restore_identity(&mut self, id: &str, owner: &str) {
        id.clone_into(&mut self.id);
        self.is_unnamed = false;
        self.session_id = Some(owner.to_owned());
        if self.status == Status::Completed {
            self.refuse_completion();
        }
    }

    /// Follows the session into a worktree, or with `None` back to the main checkout. `left` names
    /// a worktree that is being left with unmerged work in it, and `head` is the commit that the
    /// new tree is at.
    pub fn enter(
        &mut self,
        worktree: Option<Worktree>,
        left: Option<String>,
        head: Option<String>,
    ) {
        let names = &mut self.runtime.work_left_in;
        names.retain(|name| {
            Some(name) != left.as_ref() && worktree.as_ref().is_none_or(|it| it.name != *name)
        });
        names.extend(left);
        let base = worktree.as_ref().map(|it| it.base.clone());
        self.runtime.review.entered_at = base.filter(|base| !base.is_empty());
        self.runtime.entered = worktree;
        // What was noted about the other tree says nothing about this one.
        for record in self.runtime.stories.records.values_mut() {
            record.opinion.base = None;
        }
        let branch = &mut self.runtime.branch;
        branch.kept_apart.clear();
        branch.turn_head.clone_from(&head);
        if let Some(piece) = &mut branch.piece {
            piece.checkpoint.clone_from(&head);
            piece.head = head;
        }
    }

    /// Pauses a loop that has waited for longer than a waiter can live. Gives false for any other.
    pub fn give_up_waiting(&mut self, days: u64, now: Time) -> bool {
        if self.status != Status::Waiting {
            return false;
        }
        self.cut_short(now);
        self.pause(
            WaitReason::Help,
            &format!("It waited {days} days. {}", self.reason),
        );
        true
    }

    /// Pauses the loop at a person's request. A turn that only waits for its background tasks may
    /// never stop again, so that turn is cut short here.
    pub fn pause_for_person(&mut self, now: Time) {
        if self.status == Status::Waiting {
            self.cut_short(now);
        }
        // From now on the person may edit and commit, although the turn may not be over.
        self.runtime.branch.begin_rest(now);
        if let (Some(rest), Phase::Open) = (&mut self.runtime.branch.rest, self.runtime.turn) {
            rest.is_shared = true;
        }
        self.pause(WaitReason::Resume, "A person paused it.");
    }

    pub fn pause(&mut self, until: WaitReason, reason: &str) {
        self.status = Status::Paused;
        self.runtime.awaited = Some(until);
        self.runtime.was_cut_off = false;
        reason.clone_into(&mut self.reason);
    }

    /// Pauses a loop that did not stop by itself.
    pub fn pause_as_cut_off(&mut self, reason: &str) {
        self.pause(WaitReason::Help, reason);
        self.runtime.was_cut_off = true;
    }

    /// A person broke the turn off, and no Stop followed.
    pub fn interrupt(&mut self, at: Time) {
        self.cut_short(at);
        if self.status.is_going() {
            self.pause_as_cut_off(INTERRUPTED);
        }
    }

    pub fn end(&mut self, status: Status, reason: &str, now: Time) {
        self.status = status;
        reason.clone_into(&mut self.reason);
        self.runtime.awaited = None;
        self.runtime.ended = Some(now);
        self.runtime.ended_as = self.subject();
        if status == Status::Error {
            self.errors.push(reason.into());
        }
    }

    /// Ends the loop now. A turn in progress gets its record here, because no Stop may follow.
    pub fn cancel(&mut self, reason: &str, now: Time) {
        // A session's turn may have been broken off long ago, but a runner's ends now.
        if self.has_runner() {
            self.runtime.branch.begin_rest(now);
        }
        self.end(Status::Cancelled, reason, now);
        if self.runtime.turn_began.is_some() && self.runtime.turn == Phase::Open {
            let message = "The turn was still in progress.".into();
            let turn = TurnReport {
                has_ended: true,
                message,
                ..TurnReport::default()
            };
            let facts = Facts {
                now,
                turn,
                ..Facts::default()
            };
            let took = self.stop_clock(now);
            record::close_turn(self, &Action::End(Status::Cancelled), &facts, took);
        }
    }

    /// Ends the turn with no verdict.
    pub fn cut_short(&mut self, now: Time) {
        if self.runtime.turn == Phase::Open {
            self.stop_clock(now);
            self.runtime.turn = Phase::CutShort;
            self.runtime.context_heard = true;
            self.runtime.branch.begin_rest(now);
        }
    }

    /// Pauses the loop before the agent gets the prompt of the turn that has just opened.
    pub fn hold_back(&mut self, reason: &str) {
        if self.runtime.turn == Phase::Open {
            self.runtime.turn = Phase::CutShort;
            if let Some(began) = self.runtime.turn_began.take() {
                self.runtime.branch.begin_rest(began);
            }
        }
        self.pause(WaitReason::Help, reason);
    }

    pub fn stop_clock(&mut self, now: Time) -> Option<u64> {
        let took = self.turn_ms(now);
        self.runtime.worked_ms = self.runtime.worked_ms.saturating_add(took.unwrap_or(0));
        self.runtime.turn_began = None;
        self.runtime.slept_before_ms = None;
        self.runtime.suspended_ms = None;
        took
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ended() -> Loop {
        let mut state = Loop {
            prompt: "one".into(),
            current_iteration: Some(4),
            ..Loop::default()
        };
        state.settle();
        state.begin(Time::default(), Vec::new(), Time::default());
        state.session_id = Some("s".into());
        state.end(Status::Completed, "Done.", Time::default());
        state
    }

    fn reread(mut state: Loop) -> (Status, u32, bool) {
        state.settle();
        (state.status, state.iteration(), state.session_id.is_some())
    }

    #[test]
    fn a_finished_state_is_a_new_loop_once_it_is_rewritten() {
        assert_eq!(reread(ended()), (Status::Completed, 4, true));
        let fresh = (Status::Running, 1, false);
        assert_eq!(
            reread(Loop {
                prompt: "two".into(),
                ..ended()
            }),
            fresh
        );
        assert_eq!(
            reread(Loop {
                task_file: Some("b.md".into()),
                ..ended()
            }),
            fresh
        );
        assert_eq!(
            reread(Loop {
                status: Status::Running,
                ..ended()
            }),
            fresh
        );
    }

    #[test]
    fn an_id_cannot_lead_out_of_the_folder() {
        let mut state = Loop {
            id: "../../x".into(),
            ..Loop::default()
        };
        state.settle();
        assert!(state.id.len() == 6 && state.id.chars().all(|c| c.is_ascii_hexdigit()));
    }
}
