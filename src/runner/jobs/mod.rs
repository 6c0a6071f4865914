//! `ralph run --jobs`: a thread for each worker and one for the landing, and one view of them all.

mod worker;

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::Scope;
use std::time::Duration;

use serde_json::json;

use crate::control::jobs;
use crate::control::jobs::{Landed, Plan, Team};
use crate::control::run::RunHandle;
use crate::engine::jobs::outcome::Halt;
use crate::engine::{Status, Usage, WaitReason};
use crate::error::{Error, Result};
use crate::loops::{Caller, Progress};
use crate::report;
use crate::runner::event::{RunEvent, RunEventKind, status_details};
use crate::runner::status_line::StatusLine;
use crate::runner::view::View;
use crate::sys::signal;

const TICK: Duration = Duration::from_millis(100);
/// How many events may wait to be shown. An agent that prints faster has to wait.
const BACKLOG: usize = 64;

enum Message {
    Event(RunEvent),
    /// The thread of the shift with this number has ended.
    ShiftOver(u32, Result<Option<Halt>>),
    LandingOver(Result<Landed>),
}

/// Has the workers build and land all that they can. Returns whether the loop then takes its own
/// steps, by which it ends.
pub fn work(run: &RunHandle, view: &View) -> Result<bool> {
    let (team, notes) = Team::gather(run.stored().clone())?;
    let tell = |line: &str| view.tell(RunEventKind::Note, line);
    for line in &notes {
        tell(line);
    }
    let Some(mut team) = team else {
        return Ok(true);
    };
    view.set_status(StatusLine::of(&team.whole.state, run.progress()));
    team.check_before_work(&tell, &|| view.tick_checking(Usage::default()))?;
    let (sender, receiver) = sync_channel(BACKLOG);
    let is_stopping = AtomicBool::new(false);
    let mut crew = Crew {
        team,
        caller: run.caller(),
        view,
        sender,
        is_stopping: &is_stopping,
        shifts: HashSet::new(),
        landing: None,
        may_land: true,
        progress: None,
        halt: None,
        error: None,
    };
    std::thread::scope(|scope| {
        let mut has_news = true;
        loop {
            if signal::asked_to_end() || run.is_asked_to_stop() {
                is_stopping.store(true, Ordering::Relaxed);
            }
            if (has_news || crew.team.has_news()) && !crew.advance(scope) {
                break;
            }
            view.tick();
            has_news = match receiver.recv_timeout(TICK) {
                Ok(message) => crew.hear(message),
                Err(_) => is_stopping.load(Ordering::Relaxed),
            };
        }
    });
    let is_cut_short = signal::asked_to_end() || crew.error.is_some();
    let is_halted = crew.halt.is_some();
    let said = crew.team.disband(crew.halt, is_cut_short);
    if let Some(error) = crew.error.filter(|_| run.stored().is_still_wanted()) {
        return Err(error);
    }
    if !run.stored().is_still_wanted() && said.is_err() {
        return Ok(false);
    }
    let said = said?;
    if !said.is_empty() {
        tell(&format!("Ralph:{said}"));
    }
    Ok(!is_cut_short && !is_halted)
}

/// The threads that are at work, and what those that have ended have reported.
struct Crew<'a> {
    team: Team,
    caller: &'a Caller,
    view: &'a View,
    sender: SyncSender<Message>,
    /// No further turn is to start.
    is_stopping: &'a AtomicBool,
    /// The numbers of the shifts that have a thread.
    shifts: HashSet<u32>,
    landing: Option<String>,
    may_land: bool,
    progress: Option<Progress>,
    halt: Option<Halt>,
    error: Option<Error>,
}

impl<'a> Crew<'a> {
    fn is_idle(&self) -> bool {
        self.shifts.is_empty() && self.landing.is_none()
    }

    /// Sets going what the scheduler says. Returns false once there is nothing left to wait for.
    fn advance<'scope>(&mut self, scope: &'scope Scope<'scope, '_>) -> bool
    where
        'a: 'scope,
    {
        let before = self.team.whole.state.status;
        let may_start = !self.is_stopping.load(Ordering::Relaxed);
        let plan = self.team.plan(self.landing.as_deref(), may_start);
        let plan = plan.unwrap_or_else(|error| {
            self.may_land = false;
            self.fail(error);
            Plan::default()
        });
        self.progress = plan.progress.or(self.progress);
        self.show_state(before);
        if !self.team.whole.is_still_wanted() {
            self.is_stopping.store(true, Ordering::Relaxed);
            self.team.dismiss();
            return !self.is_idle();
        }
        for job in plan.shifts.into_iter().filter(|_| may_start) {
            let number = job.shift.as_ref().map_or(0, |shift| shift.number);
            if !self.shifts.contains(&number) {
                let (caller, whole) = (self.caller, self.team.whole.clone());
                let (sender, is_stopping) = (self.sender.clone(), self.is_stopping);
                let work = move || {
                    let pass_on = move |event| drop(sender.send(Message::Event(event)));
                    worker::work(caller, whole, &job, Box::new(pass_on), is_stopping)
                };
                if self.spawn(scope, work, move |end| Message::ShiftOver(number, end)) {
                    self.shifts.insert(number);
                }
            }
        }
        if let (Some(key), None, true) = (plan.landing, &self.landing, self.may_land)
            && !signal::asked_to_end()
        {
            let (whole, sender, story) =
                (self.team.whole.clone(), self.sender.clone(), key.clone());
            let work = move || {
                let pass_on = move |event| drop(sender.send(Message::Event(event)));
                let view = View::for_story(None, &story, Box::new(pass_on));
                view.set_status(StatusLine::of(&whole.state, None));
                jobs::land(&whole, &story, &|line| view.tell(RunEventKind::Note, line))
            };
            if self.spawn(scope, work, Message::LandingOver) {
                self.landing = Some(key);
            }
        }
        let is_paused = self.team.whole.state.runtime.awaited == Some(WaitReason::Resume);
        if !self.is_idle() || (is_paused && !self.is_stopping.load(Ordering::Relaxed)) {
            return true;
        }
        self.halt = self.halt.take().or(plan.trouble);
        false
    }

    /// Runs `work` on a thread, which sends its result as its last act. Tells whether it started.
    fn spawn<'scope, T>(
        &mut self,
        scope: &'scope Scope<'scope, '_>,
        work: impl FnOnce() -> Result<T> + Send + 'scope,
        wrap: impl FnOnce(Result<T>) -> Message + Send + 'scope,
    ) -> bool {
        let sender = self.sender.clone();
        let spawned = std::thread::Builder::new().spawn_scoped(scope, move || {
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            let bug = |_| {
                Err(Error::refused(
                    "Ralph met a bug of its own",
                    "All work is kept.",
                ))
            };
            // The receiver lives until every thread has ended.
            let _ = sender.send(wrap(result.unwrap_or_else(bug)));
        });
        spawned.map_err(|cause| self.fail(cause.into())).is_ok()
    }

    /// Returns whether the message may change the plan.
    fn hear(&mut self, message: Message) -> bool {
        match message {
            Message::Event(event) => {
                self.view.pass_on(&event);
                return false;
            }
            Message::ShiftOver(number, end) => {
                self.shifts.remove(&number);
                match end {
                    Ok(None) => {}
                    Ok(Some(halt)) => self.stop_for(halt),
                    Err(error) => self.fail(error),
                }
            }
            Message::LandingOver(landed) => {
                let story = self.landing.take();
                let tell = |kind, said: &str, commit: Option<&str>| {
                    let details = json!({"worker": null, "story": story, "commit": commit});
                    self.view.emit(kind, &format!("Ralph: {said}"), details);
                };
                match landed {
                    Ok(Landed::Yes { commit, said }) => {
                        tell(RunEventKind::Landed, &said, Some(&commit));
                    }
                    Ok(Landed::SentBack(said)) => tell(RunEventKind::SentBack, &said, None),
                    Ok(Landed::Abandoned) => {}
                    Ok(Landed::Halt(halt)) => {
                        self.may_land = false;
                        self.stop_for(halt);
                    }
                    Err(error) => {
                        self.may_land = false;
                        self.fail(error);
                    }
                }
            }
        }
        true
    }

    fn stop_for(&mut self, halt: Halt) {
        let (Halt::Pause(cause) | Halt::Fail(cause)) = &halt;
        self.stop(cause);
        self.halt.get_or_insert(halt);
    }

    fn fail(&mut self, error: Error) {
        // A cancel or a signal breaks a set-up off, and that is no fault.
        if !signal::asked_to_end() && self.team.whole.is_still_wanted() {
            self.stop(&error.render());
            self.error.get_or_insert(error);
        }
        self.is_stopping.store(true, Ordering::Relaxed);
    }

    fn stop(&self, cause: &str) {
        if !self.is_stopping.swap(true, Ordering::Relaxed) && !self.shifts.is_empty() {
            let text = format!("Ralph: the loop stops once the turns in progress end. {cause}");
            self.view.tell(RunEventKind::Note, &text);
        }
    }

    fn show_state(&self, before: Status) {
        let whole = &self.team.whole;
        self.view
            .set_status(StatusLine::of(&whole.state, self.progress));
        if whole.state.status != before && !whole.state.status.is_finished() {
            let line = match whole.state.status {
                Status::Running => "Ralph: the workers go on.".to_owned(),
                _ => report::line(self.caller, whole),
            };
            self.view
                .emit(RunEventKind::Note, &line, status_details(&whole.state));
        }
    }
}
