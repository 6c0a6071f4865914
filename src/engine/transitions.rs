//! The changes that a loop goes through, other than a turn's.

use crate::engine::state::runtime::RuntimeState;
use crate::engine::{
    Cursor, DEFAULT_MAX_ITERATIONS, FORMAT_VERSION, Facts, Loop, Origin, Phase, Process, Status,
    Time, WaitReason,
};

pub const INTERRUPTED: &str = "A person interrupted the turn.";

impl Loop {
    /// Makes sense of a state as it was read, which another program may have written or reused.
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

    /// Takes back a `completed` that Ralph did not write. Only its checks can complete a loop with a contract.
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

    /// Takes a new loop on, and writes out its defaults.
    pub fn begin(&mut self, now: Time) {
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
    }

    pub fn hand_to(&mut self, session: &str, process: Option<Process>) {
        if !self.belongs_to(session) {
            self.runtime.transcript = None;
            self.runtime.context_heard = false;
        }
        self.session_id = Some(session.to_owned());
        self.runtime.process = process;
        self.runtime.woken = false;
        self.runtime.is_passed_on = false;
        self.runtime.streaks.idle_stops = 0;
    }

    /// The conversation goes on under another session's id, and the turn in progress with it.
    pub fn pass_to(&mut self, successor: &str) {
        self.session_id = Some(successor.to_owned());
        self.runtime.process = None;
        self.runtime.is_passed_on = true;
        self.runtime.prompt_id = None;
        // The new transcript starts with a copy of the old one.
        self.runtime.transcript = Some(Cursor::default());
    }

    /// The owner is gone. A loop from a file is left for the next session, and any other waits for a person.
    /// `how` has no full stop, and `at` is `None` where nobody saw it happen.
    pub fn lose_session(&mut self, how: &str, at: Option<Time>) {
        self.runtime.process = None;
        if let Some(at) = at.or(self.runtime.turn_began) {
            self.stop_clock(at);
        }
        if self.runtime.origin == Origin::Session && self.runtime.turn == Phase::Open {
            self.runtime.turn = Phase::CutShort;
        }
        match (self.runtime.origin, self.status) {
            (_, status) if status.is_finished() => {}
            (Origin::File, _) => self.session_id = None,
            (_, Status::Paused) => {}
            _ if self.started_by_watch() && self.runtime.on_approval => {
                self.pause(
                    WaitReason::Help,
                    &format!(
                        "{how} after an approval, so the approved action may already have happened."
                    ),
                );
            }
            _ if self.started_by_watch() => self.session_id = None,
            (_, Status::Waiting) => {
                self.pause(
                    WaitReason::Help,
                    &format!("{how} while it waited. {}", self.reason),
                );
            }
            _ => self.pause(WaitReason::Help, &format!("{how}.")),
        }
    }

    /// A turn that only waits for its background tasks may never stop again, so it ends here.
    pub fn pause_for_person(&mut self, now: Time) {
        if self.status == Status::Waiting {
            self.cut_short(now);
        }
        self.pause(WaitReason::Resume, "A person paused it.");
    }

    pub fn pause(&mut self, until: WaitReason, reason: &str) {
        self.status = Status::Paused;
        self.runtime.awaited = Some(until);
        reason.clone_into(&mut self.reason);
    }

    /// A person broke the turn off, and no Stop followed.
    pub fn interrupt(&mut self, at: Time) {
        self.cut_short(at);
        if self.status.is_going() {
            self.pause(WaitReason::Help, INTERRUPTED);
        }
    }

    /// A person has looked, so what paused the loop starts counting afresh.
    pub fn resume(&mut self) {
        self.runtime.streaks.forgiven = self.runtime.streaks.unchanged;
        self.runtime.streaks.api_failures = 0;
        (self.runtime.streaks.breakdowns, self.runtime.streaks.denied) = (0, 0);
        self.runtime.stories.attempts.clear();
        self.runtime.stories.relapses.clear();
        self.status = Status::Running;
        self.reason = "Resumed.".into();
        self.runtime.awaited = None;
        self.runtime.on_approval = false;
        self.runtime.ended = None;
        // An orchestrator's flag would end the loop again at the next reading.
        if let Some(active) = self
            .unknown
            .get_mut("active")
            .filter(|active| **active == false)
        {
            *active = true.into();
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

    /// Ends the loop now. A turn in progress gets its record here, since no Stop may follow.
    pub fn cancel(&mut self, reason: &str, now: Time) {
        self.end(Status::Cancelled, reason, now);
        if self.runtime.turn_began.is_some() && self.runtime.turn == Phase::Open {
            let message = Some("The turn was still in progress.".into());
            self.keep_record(
                "end",
                &Facts {
                    now,
                    message,
                    ..Facts::default()
                },
            );
        }
    }

    /// Ends the turn with no verdict.
    pub fn cut_short(&mut self, now: Time) {
        if self.runtime.turn == Phase::Open {
            self.stop_clock(now);
            self.runtime.turn = Phase::CutShort;
            self.runtime.context_heard = true;
        }
    }

    /// Pauses the loop in place of handing over the prompt of the turn that has just opened.
    pub fn hold_back(&mut self, reason: &str) {
        if self.runtime.turn == Phase::Open {
            self.runtime.turn = Phase::CutShort;
            self.runtime.turn_began = None;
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
        state.begin(Time::default());
        state.hand_to("s", None);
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
