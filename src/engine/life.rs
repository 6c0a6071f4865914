//! Every change that a loop can go through.

use super::{
    DEFAULT_MAX_ITERATIONS, Event, FORMAT_VERSION, Facts, Kind, Loop, Origin, Process, Status, Time, Verdict,
    Whereabouts, words,
};

impl Loop {
    /// Makes sense of a state as it was read, which another program may have written or reused.
    pub fn settle(&mut self) {
        if self.own.ended.is_some() && (!self.status.is_finished() || self.own.ended_as != self.subject()) {
            *self = Self {
                id: String::new(),
                status: Status::Running,
                reason: String::new(),
                current_iteration: None,
                session_id: None,
                more_task_files: Vec::new(),
                struggle: false,
                errors: Vec::new(),
                own: super::state::Bookkeeping::default(),
                ..std::mem::take(self)
            };
        }
        let flag = |name: &str| self.unknown.get(name).and_then(serde_json::Value::as_bool);
        if self.status == Status::Running && self.own.began.is_none() {
            if flag("completed") == Some(true) {
                self.status = Status::Completed;
            } else if flag("active") == Some(false) {
                self.status = Status::Cancelled;
            }
        }
        // The id becomes a folder's name.
        let safe = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
        if !(1..=64).contains(&self.id.len()) || !self.id.chars().all(safe) {
            self.id = Self::id_from(&self.subject());
        }
    }

    pub fn id_from(seed: &str) -> String {
        words::digest(seed.as_bytes())[10..].to_owned()
    }

    /// Takes a new loop on, and writes out its defaults.
    pub fn begin(&mut self, now: Time) {
        self.version = FORMAT_VERSION.into();
        self.max_iterations.get_or_insert(DEFAULT_MAX_ITERATIONS);
        self.current_iteration = Some(self.iteration());
        if self.started_at.is_null() {
            self.started_at = now.to_utc().to_rfc3339_opts(chrono::SecondsFormat::Secs, true).into();
        }
        self.own.began = Some(now);
    }

    pub fn hand_to(&mut self, session: &str, process: Option<Process>) {
        if !self.belongs_to(session) {
            self.own.transcript = None;
        }
        self.session_id = Some(session.to_owned());
        self.own.process = process;
        self.own.idle_stops = 0;
    }

    /// The owner is gone. A loop from a file is left for the next session, and any other waits for a person.
    pub fn lose_session(&mut self, how: &str) {
        self.own.process = None;
        match self.own.origin {
            _ if self.status.is_finished() => {}
            Origin::File => self.session_id = None,
            Origin::Session if self.status == Status::Paused => {}
            Origin::Session => self.pause(how),
        }
    }

    pub fn pause(&mut self, reason: &str) {
        self.status = Status::Paused;
        reason.clone_into(&mut self.reason);
    }

    pub fn resume(&mut self) {
        self.status = Status::Running;
        self.reason = "Resumed.".into();
        self.own.ended = None;
    }

    pub fn end(&mut self, status: Status, reason: &str, now: Time) {
        self.status = status;
        reason.clone_into(&mut self.reason);
        self.own.ended = Some(now);
        self.own.ended_as = self.subject();
        if status == Status::Error {
            self.errors.push(reason.into());
        }
    }

    /// Ends the loop now. A turn in progress gets its record here, since no Stop may follow.
    pub fn cancel(&mut self, reason: &str, now: Time) {
        self.end(Status::Cancelled, reason, now);
        if self.own.turn_began.is_some() && !self.own.between_turns {
            self.keep_record("end", "The turn was still in progress.", now);
        }
    }

    fn keep_record(&mut self, verdict: &str, message: &str, now: Time) {
        self.own.between_turns = true;
        self.own.last_record = Some(Event {
            verdict: Some(verdict.to_owned()),
            duration_ms: self.own.turn_began.map(|began| (now - began).num_milliseconds().max(0)),
            ..Event::new(Kind::Iteration, self, now).with_message(message)
        });
    }

    /// Starts the next turn, or starts again one that was cut short.
    pub fn open_turn(&mut self, now: Time) {
        if std::mem::take(&mut self.own.between_turns) {
            self.current_iteration = Some(self.iteration().saturating_add(1));
        }
        self.own.turn_began = Some(now);
    }

    /// Applies the verdict on the turn in progress, and keeps its record in `own.last_record`.
    pub fn close_turn(&mut self, facts: &Facts, verdict: &Verdict, now: Time) {
        self.own.idle_stops = facts.idle_stops;
        self.own.transcript.clone_from(&facts.transcript);
        if let Some(Ok(tasks)) = &facts.tasks
            && self.task_file.is_none()
        {
            self.own.tasks_left = tasks.open();
            self.own.tasks_vanished.extend(tasks.at(Whereabouts::Missing));
        }
        match verdict {
            Verdict::Continue { reason, advice } => {
                self.status = Status::Running;
                self.reason.clone_from(reason);
                format!("{reason} {}", advice.trim()).trim_end().clone_into(&mut self.own.feedback);
            }
            Verdict::Wait { status, reason } => {
                self.status = *status;
                self.reason.clone_from(reason);
                self.own.feedback.clear();
            }
            Verdict::End { status, reason } => {
                self.end(*status, reason, now);
                self.own.feedback.clone_from(reason);
            }
        }
        self.keep_record(verdict.name(), &facts.message, now);
        if self.status == Status::Running {
            self.open_turn(now);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ended() -> Loop {
        let mut state = Loop { prompt: "one".into(), current_iteration: Some(4), ..Loop::default() };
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
        assert_eq!(reread(Loop { prompt: "two".into(), ..ended() }), fresh);
        assert_eq!(reread(Loop { task_file: Some("b.md".into()), ..ended() }), fresh);
        assert_eq!(reread(Loop { status: Status::Running, ..ended() }), fresh);
    }

    #[test]
    fn an_id_cannot_lead_out_of_the_folder() {
        let mut state = Loop { id: "../../x".into(), ..Loop::default() };
        state.settle();
        assert!(state.id.len() == 6 && state.id.chars().all(|c| c.is_ascii_hexdigit()));
    }
}
