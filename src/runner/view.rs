//! The live view of a run.

use std::cell::{Cell, RefCell};
use std::io::Write;

use serde_json::{Value, json};

use crate::agents::{Activity, Observer};
use crate::engine::run::remedies;
use crate::engine::{Loop, Usage};
use crate::runner::detach::STARTED;
use crate::runner::event::{RunEvent, RunEventKind};
use crate::runner::status_line::StatusLine;
use crate::sys::clock::now;
use crate::sys::console;
use crate::sys::console::Footer;
use crate::text::words;

/// How many bytes of the agent's output are shown in one iteration. The log has all the output.
const ROOM: usize = 1 << 20;
/// How many characters of one message are shown.
const LONGEST_MESSAGE: usize = 16 * 1024;

/// Shows a run's events as they happen, as text or as JSON, with a status line below them in a
/// terminal.
///
/// Once `record_in` has been called, every event is also written to the run's events.jsonl, which
/// `ralph follow` reads. The agent's output is limited for each iteration, but Ralph's own events
/// are always shown.
pub struct View {
    json: bool,
    /// A detached run shows its start, and nothing after that.
    is_detached: bool,
    is_shown: Cell<bool>,
    footer: Footer,
    status_line: RefCell<Option<StatusLine>>,
    record: RefCell<Option<fs_err::File>>,
    /// How many more bytes of the agent's output may be shown in this iteration.
    room: Cell<usize>,
    has_warned: Cell<bool>,
    part: Option<Part>,
}

/// What makes a view that of one thread under `--jobs`. Such a view shows nothing itself.
struct Part {
    worker: Option<u32>,
    story: String,
    pass_on: Box<dyn Fn(RunEvent)>,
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
            part: None,
        }
    }

    /// A view that names the worker and the story in each event, and passes the event on.
    pub fn for_story(worker: Option<u32>, story: &str, pass_on: Box<dyn Fn(RunEvent)>) -> Self {
        let story = story.to_owned();
        Self {
            part: Some(Part {
                worker,
                story,
                pass_on,
            }),
            ..Self::new(true, false)
        }
    }

    /// From now on, events also go into this file.
    pub fn record_in(&self, file: fs_err::File) {
        self.record.replace(Some(file));
    }

    pub fn set_status(&self, status_line: StatusLine) {
        self.status_line.replace(Some(status_line));
    }

    pub fn iteration(&self) -> Option<u32> {
        self.status_line
            .borrow()
            .as_ref()
            .map(|status_line| status_line.state().iteration())
    }

    /// Removes the status line and stops recording, so that the view can be used for another loop.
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
        if let Some(status_line) = &*self.status_line.borrow() {
            let state = status_line.state();
            let story = state.runtime.stories.current.as_ref().map(|(key, _)| key);
            let details = json!({"story": story, "max_iterations": state.limit().unwrap_or(0)});
            self.emit(RunEventKind::Iteration, &status_line.heading(), details);
        }
        self.tick();
    }

    /// Emits an event that has only a text.
    pub fn tell(&self, kind: RunEventKind, text: &str) {
        self.emit(kind, text, Value::Null);
    }

    fn warn_once(&self, text: &str) {
        if !self.has_warned.replace(true) {
            self.tell(RunEventKind::Note, &format!("Note: {text}"));
        }
    }

    fn has_room(&self) -> bool {
        self.room.get() > 0
    }

    /// Emits a piece of the agent's output, unless this iteration's room is used up.
    fn relay(&self, kind: RunEventKind, text: &str, details: Value) {
        /// Roughly how many bytes an event takes besides its text.
        const FRAME: usize = 120;
        if self.has_room() {
            let end = text
                .char_indices()
                .nth(LONGEST_MESSAGE)
                .map_or(text.len(), |(at, _)| at);
            self.emit(kind, &text[..end], details);
            self.room.set(self.room.get().saturating_sub(end + FRAME));
            if !self.has_room() {
                self.tell(
                    RunEventKind::Note,
                    "The rest of this iteration's output is only in its log.",
                );
            }
        }
    }

    /// Records an event and shows the event. `details` is an object with further fields, or null.
    pub fn emit(&self, kind: RunEventKind, text: &str, details: Value) {
        let status_line = self.status_line.borrow();
        let state = status_line.as_ref().map(StatusLine::state);
        let mut event = RunEvent {
            kind,
            timestamp: now(),
            loop_id: state.map(|state| state.id.clone()),
            iteration: state.map(Loop::iteration),
            text: text.to_owned(),
            details: if let Value::Object(details) = details {
                details
            } else {
                serde_json::Map::new()
            },
        };
        let Some(part) = &self.part else {
            return self.pass_on(&event);
        };
        event.details.insert("worker".into(), json!(part.worker));
        event.details.insert("story".into(), json!(part.story));
        (part.pass_on)(event);
    }

    /// Records and shows an event that is complete.
    pub fn pass_on(&self, event: &RunEvent) {
        if let Some(file) = self.record.borrow_mut().as_mut() {
            // A failed write is ignored here. On a full disk, writing the log or the state fails
            // too, and that ends the run.
            let _ = file.write_all(format!("{}\n", json!(event)).as_bytes());
        }
        self.show(event);
    }

    pub fn show(&self, event: &RunEvent) {
        if self.is_shown.get() {
            self.footer.above(&if self.json {
                json!(event).to_string()
            } else {
                event.render(self.footer.has_colour())
            });
        }
    }

    /// Draws the status line again, between turns.
    pub fn tick(&self) {
        self.draw(Usage::default(), "working");
    }

    /// Draws the status line again, while the checks run after a turn that used `usage`.
    pub fn tick_checking(&self, usage: Usage) {
        self.draw(usage, "checking");
    }

    pub fn tick_setting_up(&self) {
        self.draw(Usage::default(), "setting up");
    }

    fn draw(&self, usage: Usage, activity: &str) {
        if self.footer.is_live()
            && let Some(status_line) = &*self.status_line.borrow()
        {
            let line = status_line.line(usage, activity);
            self.footer.set(line, &status_line.worker_lines());
        }
    }
}

impl Observer for View {
    fn observe(&self, activity: Activity) {
        match activity {
            Activity::Text(text) => self.relay(RunEventKind::Text, text, Value::Null),
            Activity::Stderr(line) => self.relay(RunEventKind::Stderr, line, Value::Null),
            Activity::ToolCall { name, summary } => {
                self.relay(RunEventKind::Tool, summary, json!({"name": name}));
            }
            Activity::ToolError(error) => self.relay(RunEventKind::ToolError, error, Value::Null),
            Activity::Denied(denial) => {
                let remedy = remedies(std::slice::from_ref(denial));
                let text = format!("Denied: {} {remedy}", words::sentence(&denial.call));
                let details = json!({"call": denial.call, "flag": denial.flags.join(" ")});
                self.emit(RunEventKind::Denied, &text, details);
            }
            Activity::CliNote(note) => self.relay(RunEventKind::Note, note, Value::Null),
            Activity::Warning(warning) => self.warn_once(warning),
            Activity::Usage(usage) => self.draw(usage, "working"),
            Activity::Lingered => self.tell(
                RunEventKind::Note,
                "The agent gave its result and did not exit, so it was ended. The result stands.",
            ),
        }
    }

    fn wants_lines(&self) -> bool {
        self.has_room()
    }
}
