//! A runner's hold on its loop.

use std::path::PathBuf;

use crate::agents::LaunchSpec;
use crate::control::run::recovery::Recovery;
use crate::control::run::{Progress, launch_spec, progress, stop, summary};
use crate::control::wait::WatchedFiles;
use crate::control::{Outcome, Turn, api_error, claim, gather, steer, step, wait};
use crate::engine::run::STOPPED;
use crate::engine::{Agent, EventKind, Loop, Status, TurnReport, VAULT_FOLDERS, WaitReason};
use crate::error::{Error, Result};
use crate::loops::{Caller, Session, StoredLoop};
use crate::report;
use crate::store::runs::RunFolder;
use crate::sys::clock::now;

/// Dropping it lets go of the loop, which then waits to be resumed.
pub struct RunHandle {
    pub caller: Caller,
    pub session: Session,
    pub stored: StoredLoop,
    pub agent: Agent,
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

impl RunHandle {
    pub fn new(caller: Caller, stored: StoredLoop) -> Result<Self> {
        let lost = || {
            Error::refused(
                format!("loop {} has no contract", stored.state.id),
                "Resume it.",
            )
        };
        let agent = stored
            .contract()
            .ok()
            .and_then(|contract| contract.agent)
            .ok_or_else(lost)?;
        let session = caller.session.clone().ok_or_else(lost)?;
        Ok(Self {
            caller,
            session,
            stored,
            agent,
            missing: None,
            recovery: Recovery::default(),
        })
    }

    /// As it stood at the last look.
    pub fn state(&self) -> &Loop {
        &self.stored.state
    }

    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    pub fn logs(&self) -> RunFolder {
        RunFolder::of(&self.stored.project, &self.stored.state.id)
    }

    pub fn progress(&self) -> Option<Progress> {
        progress::how_far(&self.stored)
    }

    /// An agent is about to start.
    pub fn begin_turn(&self) {
        self.recovery.begin_turn(&self.stored);
    }

    /// False once the loop is cancelled or deleted.
    pub fn is_wanted(&self) -> bool {
        if gather::is_still_wanted(&self.stored) {
            self.recovery.keep_up();
            return true;
        }
        self.recovery.mend(&self.stored);
        gather::is_still_wanted(&self.stored)
    }

    /// Whether the Ralph folder has been removed and restored since the last call.
    pub fn take_restored(&self) -> bool {
        self.recovery.take_restored()
    }

    pub fn is_asked_to_stop(&self) -> bool {
        stop::is_asked_to_stop(&self.stored)
    }

    /// Judges the turn that has ended. `meanwhile` is called now and then while a check runs.
    pub fn end_turn(
        &mut self,
        account: &TurnReport,
        meanwhile: &dyn Fn(),
    ) -> Result<(String, Next)> {
        self.recovery.mend(&self.stored);
        if account.suspended.as_secs() > 0 {
            self.stored.update(None, |stored, _| {
                stored.state.note_suspension(account.suspended);
                Ok(true)
            })?;
        }
        if !self.refresh()? {
            return Ok((String::new(), Next::Leave));
        }
        let outcome = if let Some(failure) = &account.api_error {
            let changed = api_error::record(&self.stored, failure, account.usage)?;
            Outcome::notice(
                changed
                    .map(|it| report::line(&self.caller, &it.stored) + &it.warning)
                    .unwrap_or_default(),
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
                    self.recovery.mend(&self.stored);
                },
                account: Some(account),
            };
            step::advance(&self.caller, &self.session, &self.stored, Some(&turn))?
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
        let is_ready = match wait::readiness(&self.stored)? {
            Some(wait::Ready { vanished: true }) => {
                self.missing
                    .get_or_insert_with(std::time::Instant::now)
                    .elapsed()
                    >= wait::SETTLING
            }
            other => {
                self.missing = None;
                other.is_some()
            }
        };
        let outcome = if is_ready {
            step::advance(&self.caller, &self.session, &self.stored, None)?
        } else if before == self.stored.state.status {
            Outcome::default()
        } else {
            Outcome::notice(report::line(&self.caller, &self.stored))
        };
        self.follow(outcome)
    }

    /// Sleeps until a file that matters has changed, or for a moment.
    pub fn rest(&self) {
        WatchedFiles::of(&self.stored).until_changed(wait::LOOK_EVERY);
    }

    pub fn cancel(&mut self, reason: &str) -> Result<()> {
        if self.refresh()? {
            self.stored = steer::end(&self.stored, reason)?
                .map_or_else(|| self.stored.clone(), |changed| changed.stored);
        }
        Ok(())
    }

    /// Pauses the loop for a fault of the runner's own, which another turn would only meet again.
    pub fn hold(&self, error: &Error) {
        // Where this fails too, letting go pauses it with no reason given.
        let _ = self
            .stored
            .update(EventKind::Paused, |StoredLoop { state, .. }, _| {
                let is_own = state.status.is_going() && state.belongs_to(&self.session.id);
                state.hold_back(&format!("The runner could not go on: {}", error.render()));
                Ok(is_own)
            });
    }

    /// Lets go of the loop, and gives the closing words.
    pub fn leave(mut self) -> (Loop, String) {
        let left = claim::leave(&self.session);
        let read = self.refresh();
        stop::tidy_stops(&self.stored);
        let trouble = left
            .and(read)
            .err()
            .map(|error| format!("\nRalph: {}", error.render()));
        (
            self.stored.state.clone(),
            summary::text(&self) + &trouble.unwrap_or_default(),
        )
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

    /// Reads the loop again, and tells whether it is unfinished and still this runner's.
    fn refresh(&mut self) -> Result<bool> {
        // An editor may be in the middle of saving it.
        let mut read = self.stored.reread();
        if read.is_err() {
            std::thread::sleep(wait::SETTLING);
            read = self.stored.reread();
        }
        match read? {
            Some(stored) => self.stored = stored,
            None if self.stored.state.status.is_finished() => {}
            None => {
                // Another loop's start moves one that has just ended.
                let archived = StoredLoop::archived(&self.stored.project, &self.stored.state.id);
                self.stored.state = archived.map_or_else(
                    || {
                        let mut state = self.stored.state.clone();
                        state.end(
                            Status::Cancelled,
                            "Its state.json was deleted or replaced.",
                            now(),
                        );
                        state
                    },
                    |stored| stored.state,
                );
            }
        }
        Ok(!self.stored.state.status.is_finished()
            && self.stored.state.belongs_to(&self.session.id))
    }

    pub fn spec(&self) -> LaunchSpec {
        let StoredLoop { project, state, .. } = &self.stored;
        let (vault, folders) = (project.vault(), self.stored.folders());
        let mut further: Vec<PathBuf> = VAULT_FOLDERS
            .iter()
            .filter(|_| project.has_vault())
            .map(|it| vault.join(it))
            .collect();
        let files = [self.stored.work_file(), Some(self.stored.progress_file())]
            .into_iter()
            .flatten();
        further.extend(files.filter_map(|file| Some(file.parent()?.to_owned())));
        further.extend(
            state
                .original_location
                .iter()
                .flat_map(|_| [folders.source.clone(), folders.target.clone()]),
        );
        further.retain(|folder| !folder.starts_with(&project.root) && folder.is_dir());
        further.sort();
        further.dedup();
        LaunchSpec {
            agent: self.agent.clone(),
            folder: project.root.clone(),
            further,
            checks: launch_spec::current_checks(&self.stored),
            run: self.session.id.clone(),
            budget_left: state
                .cost_budget()
                .map(|budget| (budget - state.runtime.cost).max(0.0)),
        }
    }
}

impl Drop for RunHandle {
    fn drop(&mut self) {
        // Where this fails, the next reader finds that the runner has died.
        let _ = claim::leave(&self.session);
    }
}
