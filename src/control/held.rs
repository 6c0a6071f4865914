//! A loop together with where it is kept.

use super::{Caller, Session, now};
use crate::engine::{Event, Kind, Loop, Names, Status, prompt, words};
use crate::error::{Error, Result};
use crate::evidence::vault::Folders;
use crate::store::sessions::{self, Binding};
use crate::store::{Ledger, Place, Slot};
use crate::sys::platform;

#[derive(Clone)]
pub struct Held {
    pub place: Place,
    pub slot: Slot,
    pub state: Loop,
}

/// Every loop of a Ralph folder, and what could not be read.
pub struct Survey {
    pub loops: Vec<Held>,
    pub problems: Vec<Error>,
}

impl Survey {
    pub fn of(place: &Place) -> Self {
        let mut survey = Self { loops: Vec::new(), problems: Vec::new() };
        for slot in place.slots() {
            match Held::read(place, &slot) {
                Ok(held) => survey.loops.extend(held),
                Err(problem) => survey.problems.push(problem),
            }
        }
        survey
    }

    /// The loop that a command means: the one named, the session's own, or the only one that `fits`.
    pub fn choose(
        self,
        caller: &Caller,
        id: Option<&str>,
        fits: impl Fn(&Held) -> bool,
    ) -> Result<Option<Held>> {
        let Self { mut loops, problems } = self;
        let own =
            |held: &Held| caller.session.as_ref().is_some_and(|session| held.state.belongs_to(&session.id));
        match id {
            Some(id) => loops.retain(|held| held.state.id.starts_with(id)),
            None => loops.retain(fits),
        }
        if id.is_none() && loops.iter().any(own) {
            loops.retain(own);
        }
        if loops.iter().any(|held| !held.state.status.is_finished()) {
            loops.retain(|held| !held.state.status.is_finished());
        }
        let hint = format!("{} shows them all.", caller.command("status"));
        match (loops.len(), problems.into_iter().next(), id) {
            (1, ..) | (0, None, None) => Ok(loops.pop()),
            (0, Some(problem), _) => Err(problem),
            (0, None, Some(id)) => {
                Err(Error::refused(format!("there is no loop {}", words::one_line(id, 40)), hint))
            }
            _ => {
                let ids: Vec<&str> = loops.iter().map(|held| held.state.id.as_str()).collect();
                Err(Error::usage(
                    format!("say which loop: {}", words::list(&ids).replace(" and ", " or ")),
                    hint,
                ))
            }
        }
    }
}

impl Held {
    /// Reads a loop as it truly stands: a session that was killed could not say so itself.
    pub fn read(place: &Place, slot: &Slot) -> Result<Option<Self>> {
        let Some(mut state) = slot.read()? else { return Ok(None) };
        if let Some(process) = &state.own.process
            && platform::birth(process.pid).is_none_or(|birth| birth.token != process.birth)
        {
            state.lose_session("Its session died.");
        }
        Ok(Some(Self { place: place.clone(), slot: slot.clone(), state }))
    }

    /// Reads the same loop again, unless it has been deleted or replaced.
    pub fn reread(&self) -> Result<Option<Self>> {
        Ok(Self::read(&self.place, &self.slot)?.filter(|held| held.state.id == self.state.id))
    }

    /// Changes the loop under the lock, as it then stands, and logs that. `change` returns false to leave it.
    pub fn change(
        &self,
        kind: Kind,
        change: impl FnOnce(&mut Self) -> Result<bool>,
    ) -> Result<Option<Changed>> {
        // Checked first so that a deleted folder is not made again.
        if !self.slot.state().exists() {
            return Ok(None);
        }
        let ledger = Ledger::create(&self.place)?;
        let Some(mut held) = self.reread()? else { return Ok(None) };
        // A record that was cut short gets its chance before another can take its place.
        let _ = ledger.record(&held.slot, &held.state);
        if !change(&mut held)? {
            return Ok(None);
        }
        ledger.save(&held.slot, &held.state)?;
        let logged = ledger
            .record(&held.slot, &held.state)
            .and_then(|()| ledger.log(&Event::new(kind, &held.state, now())));
        let warning = logged.err().map(|error| format!(" This was not logged: {}", error.render()));
        Ok(Some(Changed { held, warning: warning.unwrap_or_default() }))
    }

    /// Whether a session that is still open has this loop.
    pub fn has_session(&self) -> bool {
        let Loop { session_id, status, own, .. } = &self.state;
        session_id.is_some() && (own.process.is_some() || matches!(status, Status::Running | Status::Waiting))
    }

    pub fn folders(&self) -> Folders {
        Folders::of(&self.state, &self.place.vault(), &self.place.project)
    }

    pub fn names(&self) -> Names {
        let folders = self.folders();
        let show = |path: &std::path::Path| self.place.show(path);
        Names {
            source: show(&folders.source),
            target: show(&folders.target),
            progress: show(&self.place.progress()),
        }
    }

    /// Lets the session find this loop again from anywhere.
    pub fn bind(&self, session: &Session, queue: Option<crate::engine::Cursor>) -> Result<()> {
        let Self { place, slot, state } = self.clone();
        let binding = Some(Binding { place, slot, loop_id: state.id, closed: false });
        sessions::update(&session.id, |note| {
            (note.binding, note.queue, note.answered) = (binding, queue, Vec::new());
        })
    }

    /// The prompt for the turn in progress, within what the session can take.
    pub fn prompt(&self, session: &Session) -> Result<String> {
        let (names, task) = (self.names(), self.state.task());
        let whole = prompt::for_turn(&self.state, &names, &task);
        if whole.encode_utf16().count() <= session.room {
            return Ok(whole);
        }
        let path = self.slot.keep_prompt(&task)?;
        let pointer = format!("It is too long for this message. Read all of it in {}.", path.display());
        Ok(prompt::for_turn(&self.state, &names, &pointer))
    }
}

pub struct Changed {
    pub held: Held,
    /// Empty, or a sentence to add: the change stands even where it could not be logged.
    pub warning: String,
}
