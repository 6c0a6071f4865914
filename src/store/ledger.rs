//! The only way to change a Ralph folder. One lock covers all of its loops, so a rule about several of
//! them, such as who holds a task, is checked and acted on in one step. Nothing slow happens under it.

use std::path::PathBuf;

use super::links::{self, Link};
use super::{Place, Slot, audit, context, contract, first_place, history, progress, slot};
use crate::engine::{Event, Loop, Status, Time, summary};
use crate::error::Result;
use crate::sys::file::{self, Survives};
use crate::sys::lock::Lock;

pub struct Ledger<'a> {
    place: &'a Place,
    _lock: Lock,
}

#[expect(clippy::unused_self, reason = "holding the lock is the right to write")]
impl<'a> Ledger<'a> {
    /// Locks a Ralph folder that exists.
    pub fn open(place: &'a Place) -> Result<Self> {
        Ok(Self { place, _lock: Lock::take(&place.lock_file())? })
    }

    /// Makes the Ralph folder if need be, keeps its volatile files out of git, and locks it.
    pub fn create(place: &'a Place) -> Result<Self> {
        fs_err::create_dir_all(&place.dir)?;
        let ledger = Self::open(place)?;
        let ignore = place.dir.join(".gitignore");
        if !ignore.exists() {
            let mut lines = ["/.gitignore", "/.lock", "/loops/", "/Logs/", "/archive/loop-*/"].join("\n");
            for name in
                slot::FILES.iter().chain([&links::FILE, &super::prd::PREVIOUS, &file::TEMPORARY_PREFIX])
            {
                lines.extend(["\n/", name, "*"]);
            }
            lines.push('\n');
            file::write(&ignore, lines.as_bytes(), Survives::Crash)?;
        }
        Ok(ledger)
    }

    /// A place for a new loop: the main one if it holds neither a loop nor someone else's files.
    pub fn free_slot(&self, id: &str) -> Result<Slot> {
        let main = self.place.main_slot();
        if main.state().symlink_metadata().is_err() && main.foreign_files().is_empty() {
            return Ok(main);
        }
        let dir = file::unused(&self.place.further_loops().join(id));
        fs_err::create_dir_all(&dir)?;
        Ok(Slot::new(dir))
    }

    /// Keeps the files that a new loop in this slot would overwrite or use up, and says where.
    pub fn keep_earlier_files(&self, slot: &Slot) -> Result<Vec<String>> {
        let describe = |(path, copy): (PathBuf, PathBuf)| {
            let [path, copy] = [path, copy].map(|it| file::shown(&it, self.place.checkout()));
            format!("{path} was there before the loop, and is kept as {copy}.")
        };
        Ok(slot.keep_earlier_files()?.into_iter().map(describe).collect())
    }

    pub fn save(&self, slot: &Slot, state: &Loop) -> Result<()> {
        slot.write(state)?;
        context::tidy(slot, state);
        Ok(())
    }

    pub fn add_context(&self, slot: &Slot, state: &Loop, text: &str) -> Result<()> {
        context::add(slot, state, text)
    }

    pub fn clear_context(&self, slot: &Slot) -> Result<()> {
        Ok(file::if_present(fs_err::remove_file(slot.context())).map(drop)?)
    }

    pub fn summarise(&self, slot: &Slot, state: &Loop, now: Time) -> Result<()> {
        let text = summary::markdown(state, &history::recover(slot, &state.id)?, now);
        Ok(file::write(&slot.summary(), text.as_bytes(), Survives::Crash)?)
    }

    pub fn change_links(&self, change: impl FnOnce(&mut Vec<Link>)) -> Result<()> {
        let old = links::read(self.place)?;
        let mut new = old.clone();
        change(&mut new);
        if new == old { Ok(()) } else { links::write(self.place, new) }
    }

    /// Adds an event that is not an iteration to the audit log.
    pub fn log(&self, event: &Event) -> Result<()> {
        audit::append(&self.place.logs(), event)
    }

    /// Copies the last iteration's record from the saved state to progress.txt, the audit log and the
    /// history. Calling it again after a crash or a full disk finishes the job and repeats nothing.
    pub fn record(&self, slot: &Slot, state: &Loop) -> Result<()> {
        let Some(event) = state.own.last_record.as_ref().filter(|event| !history::ends_with(slot, event))
        else {
            return Ok(());
        };
        let past = history::recover(slot, &state.id)?;
        if past.last() == Some(event) {
            return Ok(());
        }
        progress::append(&self.place.progress_of(state), event)?;
        self.log(event)?;
        history::write(slot, past, event)
    }

    /// Moves an ended loop's files to archive/.
    pub fn archive(&self, slot: &Slot, state: &Loop, today: chrono::NaiveDate) -> Result<()> {
        let day = state.own.ended.map_or(today, |ended| ended.date_naive());
        let name = |number| self.place.dir.join("archive").join(format!("loop-{day}-{}{number}", state.id));
        // The state moves last, so a folder without one is from a move that was cut short.
        let target =
            first_place(name, |folder| folder.is_dir() && !Slot::new(folder.into()).state().exists());
        if !target.exists() {
            // No step follows a runner that was killed as it ended the loop.
            self.record(slot, state)?;
            state.own.ended.map_or(Ok(()), |ended| self.summarise(slot, state, ended))?;
            fs_err::create_dir_all(&target)?;
        }
        slot.sweep();
        // An unfinished job's contract serves a resume, and shows the next loop which protected files were changed.
        if state.status == Status::Completed {
            contract::remove(self.place, &state.id);
        }
        file::if_present(fs_err::remove_file(slot.snapshot()))?;
        for name in slot::FILES {
            file::if_present(file::rename(&slot.dir().join(name), &target.join(name)))?;
        }
        if *slot != self.place.main_slot() {
            // This fails where someone left a file of their own there, which then stays.
            let _ = std::fs::remove_dir(slot.dir());
        }
        Ok(())
    }

    /// Brings a loop back from archive/, in one step, and gives its slot. Any other loop stays where it is.
    pub fn unarchive(&self, slot: &Slot, id: &str) -> Result<Slot> {
        if !slot.dir().starts_with(self.place.dir.join("archive")) {
            return Ok(slot.clone());
        }
        fs_err::create_dir_all(self.place.further_loops())?;
        let dir = file::unused(&self.place.further_loops().join(id));
        file::rename(slot.dir(), &dir)?;
        Ok(Slot::new(dir))
    }
}
