//! The live view: events as they happen and, in a terminal, a line below them with the run's figures.

use std::cell::{Cell, RefCell};
use std::io::Write;

use serde_json::{Value, json};

use crate::control::run::Progress;
use crate::engine::{Loop, Status, Usage, WaitReason, summary};
use crate::runner::detach::STARTED;
use crate::runner::event::Event;
use crate::sys::clock::now;
use crate::sys::console;
use crate::sys::console::Footer;
use crate::text::words;

/// How much of one iteration's output is shown, in bytes, and of one message. The log has all of it.
const ROOM: usize = 1 << 20;
const LONGEST: usize = 16 * 1024;

pub struct View {
    json: bool,
    /// A detached run shows its start, and nothing after that.
    is_detached: bool,
    is_shown: Cell<bool>,
    footer: Footer,
    status_line: RefCell<Option<StatusLine>>,
    record: RefCell<Option<fs_err::File>>,
    room: Cell<usize>,
    has_warned: Cell<bool>,
}

/// The loop as it last stood.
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

    fn heading(&self) -> String {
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

    /// `usage` is that of the turn in progress.
    fn line(&self, usage: Usage, activity: &str) -> String {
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
            Some(summary::spent(&state, now())),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }
}

impl View {
    pub fn new(json: bool, is_detached: bool) -> Self {
        Self {
            json,
            is_detached,
            is_shown: Cell::new(true),
            footer: Footer::new(!json && !is_detached),
            status_line: RefCell::default(),
            record: RefCell::default(),
            room: Cell::new(ROOM),
            has_warned: Cell::new(false),
        }
    }

    /// From now on, events also go into this file.
    pub fn record_in(&self, file: fs_err::File) {
        self.record.replace(Some(file));
    }

    pub fn set(&self, status_line: StatusLine) {
        self.status_line.replace(Some(status_line));
    }

    pub fn iteration(&self) -> Option<u32> {
        self.status_line
            .borrow()
            .as_ref()
            .map(|status_line| status_line.state.iteration())
    }

    /// The loop is no longer this view's subject.
    pub fn close(&self) {
        self.footer.clear();
        self.status_line.take();
        self.record.take();
    }

    /// Lets the process that started a detached run return.
    pub fn leave_terminal(&self) {
        if self.is_detached && self.is_shown.replace(false) {
            console::out(STARTED);
        }
    }

    pub fn begin_iteration(&self) {
        self.room.set(ROOM);
        let about = self.status_line.borrow().as_ref().map(|status_line| {
            let story = status_line
                .state
                .runtime
                .stories
                .current
                .as_ref()
                .map(|(key, _)| key);
            (
                status_line.heading(),
                json!({"story": story, "max_iterations": status_line.state.limit().unwrap_or(0)}),
            )
        });
        if let Some((heading, more)) = about {
            self.emit("iteration", &heading, more);
        }
        self.tick();
    }

    pub fn tell(&self, kind: &str, text: &str) {
        self.emit(kind, text, Value::Null);
    }

    pub fn warn_once(&self, text: &str) {
        if !self.has_warned.replace(true) {
            self.tell("note", &format!("Note: {text}"));
        }
    }

    pub fn has_room(&self) -> bool {
        self.room.get() > 0
    }

    /// Shows something of the agent's, until this iteration has had its share.
    pub fn relay(&self, kind: &str, text: &str, more: Value) {
        /// What an event takes beside its text.
        const FRAME: usize = 120;
        if self.has_room() {
            let end = text
                .char_indices()
                .nth(LONGEST)
                .map_or(text.len(), |(at, _)| at);
            self.emit(kind, &text[..end], more);
            self.room.set(self.room.get().saturating_sub(end + FRAME));
            if !self.has_room() {
                self.tell(
                    "note",
                    "The rest of this iteration's output is only in its log.",
                );
            }
        }
    }

    pub fn emit(&self, kind: &str, text: &str, more: Value) {
        let status_line = self.status_line.borrow();
        let state = status_line.as_ref().map(|status_line| &status_line.state);
        let event = Event {
            kind: kind.to_owned(),
            timestamp: now(),
            loop_id: state.map(|state| state.id.clone()),
            iteration: state.map(Loop::iteration),
            text: text.to_owned(),
            more: if let Value::Object(more) = more {
                more
            } else {
                serde_json::Map::new()
            },
        };
        if let Some(file) = self.record.borrow_mut().as_mut() {
            // A full disk ends the run through the log and the state, which matter more.
            let _ = file.write_all(format!("{}\n", json!(event)).as_bytes());
        }
        self.show(&event);
    }

    pub fn show(&self, event: &Event) {
        if self.is_shown.get() {
            self.footer.above(&if self.json {
                json!(event).to_string()
            } else {
                event.render(self.footer.has_colour())
            });
        }
    }

    pub fn tick(&self) {
        self.tick_with(Usage::default());
    }

    pub fn tick_with(&self, usage: Usage) {
        self.draw(usage, "working");
    }

    pub fn tick_checking(&self, usage: Usage) {
        self.draw(usage, "checking");
    }

    fn draw(&self, usage: Usage, activity: &str) {
        if let Some(status_line) = self
            .status_line
            .borrow()
            .as_ref()
            .filter(|_| self.footer.is_live())
        {
            self.footer.set(status_line.line(usage, activity));
        }
    }
}
