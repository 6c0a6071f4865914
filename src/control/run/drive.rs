//! A runner's hold on its loop.

use super::Progress;
use super::recovery::Recovery;
use crate::control::held::Held;
use crate::control::wait::{self, Watched};
use crate::control::{Account, Caller, Outcome, Session, Turn, engage, now, report, steer, step};
use crate::engine::run::STOPPED;
use crate::engine::{Agent, Awaited, Kind, Loop, Status};
use crate::error::{Error, Result};
use crate::store::runs::RunFolder;

/// Dropping it lets go of the loop, which then waits to be resumed.
pub struct Drive {
    pub(super) caller: Caller,
    pub(super) session: Session,
    pub(super) held: Held,
    pub(super) agent: Agent,
    /// Since when a request has been missing.
    missing: Option<std::time::Instant>,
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

impl Drive {
    pub(super) fn new(caller: Caller, held: Held) -> Result<Self> {
        let lost = || Error::refused(format!("loop {} has no contract", held.state.id), "Resume it.");
        let agent = held.contract().ok().and_then(|contract| contract.agent).ok_or_else(lost)?;
        let session = caller.session.clone().ok_or_else(lost)?;
        Ok(Self { caller, session, held, agent, missing: None, recovery: Recovery::default() })
    }

    /// As it stood at the last look.
    pub fn state(&self) -> &Loop {
        &self.held.state
    }

    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    pub fn logs(&self) -> RunFolder {
        RunFolder::of(&self.held.place, &self.held.state.id)
    }

    pub fn progress(&self) -> Option<Progress> {
        self.held.how_far()
    }

    /// An agent is about to start.
    pub fn begin_turn(&self) {
        self.recovery.begin_turn(&self.held);
    }

    /// False once the loop is cancelled or deleted.
    pub fn is_wanted(&self) -> bool {
        if self.held.is_still_wanted() {
            self.recovery.keep_up();
            return true;
        }
        self.recovery.mend(&self.held);
        self.held.is_still_wanted()
    }

    /// Whether the Ralph folder has been removed and restored since the last call.
    pub fn take_restored(&self) -> bool {
        self.recovery.take_restored()
    }

    pub fn is_asked_to_stop(&self) -> bool {
        self.held.is_asked_to_stop()
    }

    /// Judges the turn that has ended. `meanwhile` is called now and then while a check runs.
    pub fn end_turn(&mut self, account: &Account, meanwhile: &dyn Fn()) -> Result<(String, Next)> {
        self.recovery.mend(&self.held);
        if account.suspended.as_secs() > 0 {
            self.held.change(None, |held, _| {
                held.state.note_suspension(account.suspended);
                Ok(true)
            })?;
        }
        if !self.refresh()? {
            return Ok((String::new(), Next::Leave));
        }
        let outcome = if let Some(failure) = &account.failure {
            let changed = self.held.fail(failure, account.usage)?;
            Outcome::notice(
                changed.map(|it| report::line(&self.caller, &it.held) + &it.warning).unwrap_or_default(),
            )
        } else {
            let turn = Turn {
                last_block: Some(&account.message),
                chained: false,
                host_patience: None,
                background: Vec::new(),
                // A check can clean the project too.
                meanwhile: &|| {
                    meanwhile();
                    self.recovery.mend(&self.held);
                },
                account: Some(account),
            };
            step::advance(&self.caller, &self.session, &self.held, Some(&turn))?
        };
        self.follow(outcome)
    }

    /// Looks whether a loop that is between turns can go on.
    pub fn look(&mut self) -> Result<(String, Next)> {
        let before = self.held.state.status;
        if !self.refresh()? {
            return Ok((String::new(), Next::Leave));
        }
        if !self.held.state.is_watched() && self.is_asked_to_stop() {
            self.cancel(STOPPED)?;
            return Ok((String::new(), Next::Leave));
        }
        let is_ready = match wait::readiness(&self.held)? {
            Some(wait::Ready { vanished: true }) => {
                self.missing.get_or_insert_with(std::time::Instant::now).elapsed() >= wait::SETTLING
            }
            other => {
                self.missing = None;
                other.is_some()
            }
        };
        let outcome = if is_ready {
            step::advance(&self.caller, &self.session, &self.held, None)?
        } else if before == self.held.state.status {
            Outcome::default()
        } else {
            Outcome::notice(report::line(&self.caller, &self.held))
        };
        self.follow(outcome)
    }

    /// Sleeps until a file that matters has changed, or for a moment.
    pub fn rest(&self) {
        Watched::of(&self.held).until_changed(wait::LOOK_EVERY);
    }

    pub fn cancel(&mut self, reason: &str) -> Result<()> {
        if self.refresh()? {
            self.held =
                steer::end(&self.held, reason)?.map_or_else(|| self.held.clone(), |changed| changed.held);
        }
        Ok(())
    }

    /// Pauses the loop for a fault of the runner's own, which another turn would only meet again.
    pub fn hold(&self, error: &Error) {
        // Where this fails too, letting go pauses it with no reason given.
        let _ = self.held.change(Kind::Paused, |Held { state, .. }, _| {
            let is_own = state.status.is_going() && state.belongs_to(&self.session.id);
            state.hold_back(&format!("The runner could not go on: {}", error.render()));
            Ok(is_own)
        });
    }

    /// Lets go of the loop, and gives the closing words.
    pub fn leave(mut self) -> (Loop, String) {
        let left = engage::leave(&self.session);
        let read = self.refresh();
        self.held.tidy_stops();
        let trouble = left.and(read).err().map(|error| format!("\nRalph: {}", error.render()));
        (self.held.state.clone(), self.summary() + &trouble.unwrap_or_default())
    }

    fn follow(&mut self, Outcome { notice, prompt }: Outcome) -> Result<(String, Next)> {
        let next = match (self.refresh()?, prompt) {
            (false, _) => Next::Leave,
            (true, Some(prompt)) => Next::Turn(prompt),
            (true, None) if self.held.state.own.awaited == Some(Awaited::Help) => Next::Leave,
            (true, None) => Next::Rest,
        };
        Ok((notice, next))
    }

    /// Reads the loop again, and tells whether it is unfinished and still this runner's.
    fn refresh(&mut self) -> Result<bool> {
        // An editor may be in the middle of saving it.
        let mut read = self.held.reread();
        if read.is_err() {
            std::thread::sleep(wait::SETTLING);
            read = self.held.reread();
        }
        match read? {
            Some(held) => self.held = held,
            None if self.held.state.status.is_finished() => {}
            None => {
                // Another loop's start moves one that has just ended.
                let archived = Held::archived(&self.held.place, &self.held.state.id);
                self.held.state = archived.map_or_else(
                    || {
                        let mut state = self.held.state.clone();
                        state.end(Status::Cancelled, "Its state.json was deleted or replaced.", now());
                        state
                    },
                    |held| held.state,
                );
            }
        }
        Ok(!self.held.state.status.is_finished() && self.held.state.belongs_to(&self.session.id))
    }
}

impl Drop for Drive {
    fn drop(&mut self) {
        // Where this fails, the next reader finds that the runner has died.
        let _ = engage::leave(&self.session);
    }
}
