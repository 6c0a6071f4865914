//! A loop together with where it is kept.

use std::time::Duration;

use super::{Session, aside, clone, notify, now};
use crate::engine::{Awaited, Cursor, Event, Kind, Loop, Names, PENDING_APPROVAL, Phase, Status, Worktree};
use crate::error::{Error, Result};
use crate::evidence::transcript::Transcript;
use crate::evidence::vault::Folders;
use crate::evidence::{processes, trees, turn};
use crate::store::sessions::{self, Binding, Note};
use crate::store::{Ledger, Place, Slot, contract, home};
use crate::sys::{file, platform};

#[derive(Clone)]
pub struct Held {
    pub place: Place,
    pub slot: Slot,
    pub state: Loop,
}

impl Held {
    /// Reads a loop as it truly stands: a session that was killed could not say so itself.
    pub fn read(place: &Place, slot: &Slot) -> Result<Option<Self>> {
        let Some(mut state) = slot.read()? else { return Ok(None) };
        if state.status == Status::Completed && contract::is_unmet(place, &state) {
            state.refuse_completion();
        }
        if let Some(before) = state.own.slept_before_ms {
            state.note_suspension(platform::time_asleep().saturating_sub(Duration::from_millis(before)));
        }
        if state.own.process.as_ref().is_some_and(processes::has_died) {
            let how = if state.own.run.is_some() { "Its runner died" } else { "Its session died" };
            state.lose_session(how, None);
        }
        // Anyone can write the state, so it may name no folder but a worktree of this repository.
        let is_genuine = |worktree: &Worktree| trees::is_worktree_of(place.checkout(), &worktree.path);
        if state.worktree().is_some_and(|it| it.path.exists() && !is_genuine(it) && !is_made_by_ralph(it)) {
            return Err(Error::unreadable(&slot.state(), "its worktree is not one of this repository's"));
        }
        let entered = state.own.entered.as_ref().filter(|worktree| is_genuine(worktree));
        let place = place.working_in(state.worktree().or(entered).map(|worktree| worktree.path.as_path()));
        Ok(Some(Self { place, slot: slot.clone(), state }))
    }

    /// The loop that a session's note points to, if it can be read and is still that session's.
    pub fn bound(session: &str, note: &Note) -> Option<Self> {
        let Binding { place, slot, .. } = note.binding.as_ref()?;
        Self::read(place, slot).ok()?.filter(|held| held.state.belongs_to(session))
    }

    /// A loop that has been moved to the archive.
    pub fn archived(place: &Place, id: &str) -> Option<Self> {
        let slots = place.archived(id);
        slots.iter().rev().filter_map(|slot| Self::read(place, slot).ok()?).find(|held| held.state.id == id)
    }

    /// Reads the same loop again, unless it has been deleted or replaced.
    pub fn reread(&self) -> Result<Option<Self>> {
        Ok(Self::read(&self.place, &self.slot)?.filter(|held| held.state.id == self.state.id))
    }

    pub fn transcript(&self) -> Option<Transcript> {
        Transcript::open(self.state.own.transcript_path.as_deref())
    }

    /// Esc fires no hook, so only the transcript shows that a turn is no longer running.
    pub fn notice_interruption(&mut self) {
        if self.state.own.turn == Phase::Open
            && !self.state.status.is_finished()
            && let Some(at) = turn::activity(
                self.transcript().as_ref(),
                self.state.own.transcript.as_ref(),
                self.state.own.turn_began.or(self.state.own.began),
            )
            .interrupted
        {
            self.state.interrupt(at);
        }
    }

    /// Changes the loop under the lock, as it then stands, and logs an event of that `kind`, if one is given.
    /// `change` returns false to leave the loop as it is.
    pub fn change(
        &self,
        kind: impl Into<Option<Kind>>,
        change: impl FnOnce(&mut Self, &Ledger) -> Result<bool>,
    ) -> Result<Option<Changed>> {
        // Checked first so that a deleted folder is not made again.
        if !self.slot.state().exists() {
            return Ok(None);
        }
        let ledger = clone::lock(&self.place)?;
        let Some(mut held) = self.reread()? else { return Ok(None) };
        // A record that was cut short gets its chance before another can take its place.
        let _ = ledger.record(&held.slot, &held.state);
        let before = held.state.clone();
        if !change(&mut held, &ledger)? {
            return Ok(None);
        }
        ledger.save(&held.slot, &held.state)?;
        let logged = held.write_up(&ledger, kind.into());
        drop(ledger);
        let warning = aside("This was not logged", logged) + &notify::on_change(&before, &held);
        Ok(Some(Changed { held, warning }))
    }

    /// Brings the record up to the saved state. `kind` is the event, where that was no iteration.
    pub fn write_up(&self, ledger: &Ledger, kind: Option<Kind>) -> Result<()> {
        let Self { slot, state, .. } = self;
        ledger.record(slot, state)?;
        kind.map_or(Ok(()), |kind| ledger.log(&Event::new(kind, state, now())))?;
        if state.status != Status::Running || slot.summary().exists() {
            ledger.summarise(slot, state, now())?;
        }
        Ok(())
    }

    /// Whether a session that is still open has this loop.
    pub fn has_session(&self) -> bool {
        let Loop { session_id, status, own, .. } = &self.state;
        session_id.is_some() && (own.process.is_some() || status.is_going())
    }

    /// Whether a `ralph run` or `ralph watch` is driving it just now.
    pub fn has_runner(&self) -> bool {
        let own = &self.state.own;
        own.run.is_some() && own.process.is_some() && !self.state.status.is_finished()
    }

    /// A runner stays through a person's pause, and a watcher comes back. After any other halt, a run needs another.
    pub fn needs_new_runner(&self) -> bool {
        let state = &self.state;
        let stays = self.has_runner() && state.own.awaited != Some(Awaited::Help);
        let comes_back = state.is_watched() && !state.status.is_finished();
        state.own.run.is_some() && !stays && !comes_back
    }

    /// One of Ralph's own files, as people in the main checkout would write it.
    pub fn show_own(&self, path: &std::path::Path) -> String {
        file::shown(path, self.place.checkout())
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
            progress: show(&self.progress()),
            work: self.work_file().map(|it| show(&it)).unwrap_or_default(),
            pending: Some(self.place.vault().join(PENDING_APPROVAL))
                .filter(|it| it.is_dir())
                .map(|it| show(&it)),
        }
    }

    /// Lets the session find this loop again from anywhere.
    pub fn bind(&self, session: &Session, queue: Option<Cursor>) -> Result<()> {
        self.bind_id(&session.id, queue)
    }

    pub fn bind_id(&self, session: &str, queue: Option<Cursor>) -> Result<()> {
        let Self { place, slot, state } = self.clone();
        let binding = Some(Binding { place, slot, loop_id: state.id, closed: false });
        sessions::update(session, |note| {
            (note.binding, note.queue, note.drafting) = (binding, queue, false);
        })
    }
}

fn is_made_by_ralph(worktree: &Worktree) -> bool {
    home::worktrees().is_ok_and(|folder| file::resolve(&worktree.path).starts_with(file::resolve(&folder)))
}

pub struct Changed {
    pub held: Held,
    /// Empty, or sentences to add: the change stands even where it could not be logged.
    pub warning: String,
}
