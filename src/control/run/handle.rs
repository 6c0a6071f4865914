//! A runner's hold on its loop.

use std::collections::BTreeMap;

use crate::agents::LaunchSpec;
use crate::control::branch::rest;
use crate::control::provision::Setup;
use crate::control::readiness::{LOOK_EVERY, WatchedFiles};
use crate::control::run::launch_spec;
use crate::control::run::recovery::Recovery;
use crate::control::{
    Outcome, TurnEnd, api_error, jobs, opening, prompting, readiness, session, steer, step,
    stop_file,
};
use crate::engine::run::STOPPED;
use crate::engine::waiting::{MissingSince, Readiness, SETTLING};
use crate::engine::{Agent, Contract, EventKind, Loop, Phase, Status, TurnReport, WaitReason};
use crate::error::{Error, Result};
use crate::loops::{Caller, Driver, Progress, StoredLoop, work_list};
use crate::report;
use crate::report::run_summary;
use crate::store::contract;
use crate::store::runs::RunFolder;
use crate::sys::clock::now;
use crate::sys::signal;

/// A loop that this process owns as its runner.
///
/// The runner starts agents and shows their output, and asks the handle what to do next. Dropping
/// the handle lets go of the loop, which then waits to be resumed.
pub struct RunHandle {
    caller: Caller,
    driver: Driver,
    stored: StoredLoop,
    agent: Agent,
    setup: Option<String>,
    variables: BTreeMap<String, String>,
    missing: MissingSince,
    recovery: Recovery,
}

/// What the runner is to do now.
pub enum Next {
    /// Start an agent with this prompt.
    Turn(String),
    /// Look again once something has changed.
    Rest,
    /// The loop has ended, needs a person, or is no longer this runner's.
    Leave,
}

impl RunHandle {
    pub fn new(caller: Caller, stored: StoredLoop) -> Result<Self> {
        let lost = || {
            Error::refused(
                format!("loop {} has no contract", stored.state.id),
                "Resume it.",
            )
        };
        let Contract {
            agent,
            setup,
            variables,
            ..
        } = stored.contract().unwrap_or_default();
        let agent = agent.ok_or_else(lost)?;
        let driver = caller.driver.clone().ok_or_else(lost)?;
        Ok(Self {
            caller,
            driver,
            stored,
            agent,
            setup,
            variables,
            missing: MissingSince::default(),
            recovery: Recovery::default(),
        })
    }

    /// The loop as it stood at the last look.
    pub fn state(&self) -> &Loop {
        &self.stored.state
    }

    pub fn stored(&self) -> &StoredLoop {
        &self.stored
    }

    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    pub fn driver(&self) -> &Driver {
        &self.driver
    }

    /// Changes the loop between two of its steps.
    pub fn change(&mut self, edit: impl FnOnce(&mut StoredLoop) -> Result<()>) -> Result<()> {
        let changed = self.stored.update(None, |it, _| edit(it).map(|()| true))?;
        if let Some(changed) = changed {
            self.stored = changed.stored;
        }
        Ok(())
    }

    pub fn contract(&self) -> Option<Contract> {
        self.stored.contract().ok()
    }

    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    /// What the contract adds to the environment of the agent and the set-up.
    pub fn variables(&self) -> Vec<(&str, &str)> {
        let pairs = self.variables.iter();
        pairs.map(|(name, value)| (&**name, &**value)).collect()
    }

    pub fn spec(&self) -> LaunchSpec {
        launch_spec::of(&self.stored, &self.agent, self.driver.id())
    }

    pub fn logs(&self) -> RunFolder {
        RunFolder::of(&self.stored.project, &self.stored.state.id)
    }

    pub fn progress(&self) -> Option<Progress> {
        work_list::count(&self.stored)
    }

    /// Runs the loop's set-up if that is due, and calls `announce` with the command first. Returns
    /// the files that the set-up changed and git lists.
    pub fn set_up(&self, announce: &dyn Fn(&str), meanwhile: &dyn Fn()) -> Result<Vec<String>> {
        let Some(command) = &self.setup else {
            return Ok(Vec::new());
        };
        let setup = Setup {
            command,
            folder: &self.stored.project.root,
            variables: &self.variables(),
            log: Some(&self.logs().setup_log()),
        };
        let result = setup.run_if_due(&|| announce(command), &mut || {
            meanwhile();
            self.is_wanted()
        });
        // The runner's next look tells why a set-up was broken off.
        if signal::asked_to_end() || !self.stored.is_still_wanted() {
            return Ok(Vec::new());
        }
        result
    }

    /// Whether checks must run before the first turn of a loop that has just started.
    pub fn has_checks_due(&self) -> bool {
        opening::has_checks_due(&self.stored)
    }

    /// Readies the first turn of a loop that has just started.
    pub fn first_turn(&mut self, meanwhile: &dyn Fn()) -> Result<(String, Next)> {
        self.recovery.begin_turn(&self.stored);
        let known = self.stored.clone();
        let notes = opening::prepare_first(&mut self.stored, &|| {
            meanwhile();
            // A check can clean the project.
            self.recovery.mend(&known);
        })?;
        let notes: Vec<String> = notes.iter().map(|note| format!("Note: {note}")).collect();
        self.refresh()?;
        let contract = self.contract().unwrap_or_default();
        let prompt = prompting::if_due(&self.stored, &self.driver, &contract, false)?;
        self.follow(Outcome {
            notice: notes.join("\n"),
            prompt,
        })
    }

    /// An agent is about to start.
    pub fn begin_turn(&self) {
        self.recovery.begin_turn(&self.stored);
    }

    /// False once the loop is cancelled or deleted.
    pub fn is_wanted(&self) -> bool {
        self.note_alive();
        if self.stored.is_still_wanted() {
            self.recovery.keep_up();
            return true;
        }
        self.recovery.mend(&self.stored);
        self.stored.is_still_wanted()
    }

    /// Whether files of the Ralph folder have been removed and restored since the last call.
    pub fn take_restored(&self) -> bool {
        self.recovery.take_restored()
    }

    pub fn is_asked_to_stop(&self) -> bool {
        stop_file::is_asked_of(&self.stored)
    }

    /// Judges the turn that has ended. `meanwhile` is called now and then while a check runs.
    pub fn end_turn(&mut self, turn: &TurnReport, meanwhile: &dyn Fn()) -> Result<(String, Next)> {
        self.recovery.mend(&self.stored);
        self.note_alive();
        if turn.suspended.as_secs() > 0 {
            self.stored.update(None, |stored, _| {
                stored.state.note_suspension(turn.suspended);
                Ok(true)
            })?;
        }
        if !self.refresh()? {
            return Ok((String::new(), Next::Leave));
        }
        let outcome = if let Some(error) = &turn.api_error {
            let changed = api_error::record(&self.stored, error, turn.usage)?;
            let line = changed.map(|it| report::line(&self.caller, &it.stored) + &it.warning);
            Outcome::notice(line.unwrap_or_default())
        } else {
            let meanwhile = || {
                meanwhile();
                self.note_alive();
                // A check can clean the project too.
                self.recovery.mend(&self.stored);
            };
            step(
                &self.caller,
                &self.driver,
                &self.stored,
                TurnEnd::Exit(turn),
                &meanwhile,
            )?
        };
        self.follow(outcome)
    }

    /// Looks whether a loop that is between turns can go on.
    pub fn look(&mut self) -> Result<(String, Next)> {
        let before = self.stored.state.status;
        if !self.refresh()? {
            return Ok((String::new(), Next::Leave));
        }
        if !self.stored.state.started_by_watch() && self.is_asked_to_stop() {
            self.cancel(STOPPED)?;
            return Ok((String::new(), Next::Leave));
        }
        let outcome =
            if self.missing.settle(readiness::of(&self.stored)?, now()) == Readiness::Ready {
                step(
                    &self.caller,
                    &self.driver,
                    &self.stored,
                    TurnEnd::None,
                    &|| (),
                )?
            } else if before == self.stored.state.status {
                Outcome::default()
            } else {
                Outcome::notice(report::line(&self.caller, &self.stored))
            };
        self.follow(outcome)
    }

    /// Sleeps until a file that matters has changed, or for a moment.
    pub fn rest(&self) {
        WatchedFiles::of(&self.stored).until_changed(LOOK_EVERY);
    }

    pub fn cancel(&mut self, reason: &str) -> Result<()> {
        if self.refresh()?
            && let Some(changed) = steer::end(&self.stored, reason)?
        {
            self.stored = changed.stored;
        }
        Ok(())
    }

    /// Pauses the loop for an error of the runner's own, which another turn would only meet again.
    pub fn hold(&self, error: &Error) {
        // Where this fails too, letting go pauses the loop with no reason given.
        let _ = self
            .stored
            .update(EventKind::Paused, |StoredLoop { state, .. }, _| {
                let is_own = state.status.is_going() && state.belongs_to(self.driver.id());
                state.hold_back(&format!("The runner could not go on: {}", error.render()));
                Ok(is_own)
            });
    }

    /// Lets go of the loop, and gives its last state and the run's closing words.
    pub fn leave(mut self) -> (Loop, String) {
        let left = session::leave(&self.driver);
        let read = self.refresh();
        let state = &self.stored.state;
        // A step has done this already, unless the loop was cancelled or its last turn was cut
        // short.
        let is_cut_short = state.runtime.turn == Phase::CutShort || state.has_workers();
        let said = if state.status == Status::Cancelled || is_cut_short {
            rest::wind_up(&mut self.stored)
        } else {
            String::new()
        };
        if self.stored.state.runtime.jobs.is_some() {
            jobs::clear_up(&self.stored);
        }
        // A watcher removes the STOP file itself, when the watcher ends.
        if !self.stored.state.started_by_watch() {
            stop_file::tidy(&self.stored.project, &self.stored.state.id);
        }
        let trouble = left
            .and(read)
            .err()
            .map(|error| format!("\nRalph: {}", error.render()));
        let words = run_summary::text(&self.caller, &self.stored) + &trouble.unwrap_or_default();
        let words = if said.is_empty() {
            words
        } else {
            format!("{words}\nRalph:{said}")
        };
        (self.stored.state.clone(), words)
    }

    fn note_alive(&self) {
        let StoredLoop { project, state, .. } = &self.stored;
        if state.runtime.branch.commits_stories && state.runtime.turn == Phase::Open {
            contract::note_alive(project, &state.id);
        }
    }

    fn follow(&mut self, Outcome { notice, prompt }: Outcome) -> Result<(String, Next)> {
        let next = match (self.refresh()?, prompt) {
            (false, _) => Next::Leave,
            (true, Some(prompt)) => Next::Turn(prompt),
            (true, None) if self.stored.state.runtime.awaited == Some(WaitReason::Help) => {
                Next::Leave
            }
            (true, None) => Next::Rest,
        };
        Ok((notice, next))
    }

    /// Reads the loop again, and tells whether the loop is unfinished and still this runner's.
    fn refresh(&mut self) -> Result<bool> {
        let mut read = self.stored.reread();
        if read.is_err() {
            // An editor may be in the middle of saving the file.
            std::thread::sleep(SETTLING);
            read = self.stored.reread();
        }
        match read? {
            Some(stored) => self.stored = stored,
            None if self.stored.state.status.is_finished() => {}
            // The start of another loop archives a loop that has just ended.
            None => match StoredLoop::archived(&self.stored.project, &self.stored.state.id) {
                Some(archived) => self.stored.state = archived.state,
                None => self.stored.state.end(
                    Status::Cancelled,
                    "Its state.json was deleted or replaced.",
                    now(),
                ),
            },
        }
        let state = &self.stored.state;
        Ok(!state.status.is_finished() && state.belongs_to(self.driver.id()))
    }
}

impl Drop for RunHandle {
    fn drop(&mut self) {
        // Where this fails, the next reader of the state finds that the runner has died.
        let _ = session::leave(&self.driver);
    }
}
