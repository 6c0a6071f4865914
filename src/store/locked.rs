//! Changes to a Ralph folder, under the folder's lock.

use std::path::PathBuf;

use crate::engine::{Event, Link, Loop, Status, Time, summary};
use crate::error::Result;
#[cfg(feature = "board")]
use crate::store::board::Task;
use crate::store::paths::PREVIOUS;
use crate::store::prd_memo::PrdMemo;
use crate::store::{
    LoopDir, Project, audit, context, contract, first_fitting_path, history, links, loop_dir,
    progress,
};
use crate::sys::file::{Draft, Survives};
use crate::sys::lock::Lock;
use crate::sys::{file, job};

/// The lock on a Ralph folder, and the only way to change the folder's loops.
///
/// One lock covers all loops of the folder, so a rule about several loops, such as which loop holds
/// a task, is checked and acted on in one step. Other processes wait for the lock, so do nothing
/// slow while holding a `LockedStore`. Dropping the value releases the lock.
pub struct LockedStore<'a> {
    project: &'a Project,
    _lock: Lock,
}

/// The next version of a loop's history, if the history lacks the last record.
pub struct DraftedHistory(Result<Option<Draft>>);

#[expect(clippy::unused_self, reason = "holding the lock is the right to write")]
impl<'a> LockedStore<'a> {
    /// Locks a Ralph folder that exists.
    pub fn open(project: &'a Project) -> Result<Self> {
        Ok(Self {
            project,
            _lock: Lock::take(&project.lock_file())?,
        })
    }

    /// Makes the Ralph folder if need be, keeps its volatile files out of git, and locks the
    /// folder.
    pub fn create(project: &'a Project) -> Result<Self> {
        fs_err::create_dir_all(&project.ralph_dir)?;
        let locked = Self::open(project)?;
        let ignore = project.ralph_dir.join(".gitignore");
        if !ignore.exists() {
            let mut lines = [
                "/.gitignore",
                "/.lock",
                "/loops/",
                "/Logs/",
                "/archive/loop-*/",
            ]
            .join("\n");
            for name in
                loop_dir::FILES
                    .iter()
                    .chain([&links::FILE, &PREVIOUS, &file::TEMPORARY_PREFIX])
            {
                lines.extend(["\n/", name, "*"]);
            }
            lines.push('\n');
            file::write(&ignore, lines.as_bytes(), Survives::Crash)?;
        }
        Ok(locked)
    }

    /// A folder for a new loop. That is the main folder, unless the main folder holds a loop or
    /// someone else's files.
    pub fn free_dir(&self, id: &str) -> Result<LoopDir> {
        let main = self.project.main_dir();
        if main.state().symlink_metadata().is_err() && main.foreign_files().is_empty() {
            return Ok(main);
        }
        let dir = file::unused(&self.project.further_loops().join(id));
        fs_err::create_dir_all(&dir)?;
        Ok(LoopDir::new(dir))
    }

    /// Preserves the files that a new loop in `dir` would overwrite or consume. Returns a sentence
    /// about each file.
    pub fn keep_earlier_files(&self, dir: &LoopDir) -> Result<Vec<String>> {
        let describe = |(path, copy): (PathBuf, PathBuf)| {
            let [path, copy] = [path, copy].map(|it| file::shown(&it, self.project.checkout()));
            format!("{path} was there before the loop, and is kept as {copy}.")
        };
        Ok(dir
            .keep_earlier_files()?
            .into_iter()
            .map(describe)
            .collect())
    }

    pub fn save(&self, dir: &LoopDir, state: &Loop) -> Result<()> {
        dir.write(state)?;
        context::tidy(dir, state);
        Ok(())
    }

    pub fn add_context(&self, dir: &LoopDir, state: &Loop, text: &str) -> Result<()> {
        context::add(dir, state, text)
    }

    pub fn clear_context(&self, dir: &LoopDir) -> Result<()> {
        Ok(file::if_present(fs_err::remove_file(dir.context())).map(drop)?)
    }

    pub fn summarise(&self, dir: &LoopDir, state: &Loop, now: Time) -> Result<()> {
        if self.project.worker.is_some() {
            return Ok(());
        }
        let mut events = history::recover(dir, &state.id)?;
        // The history has only the latest iterations. The audit log is slow to read, so a running
        // loop does without.
        if let (Some(first), Some(began), false) =
            (events.first(), state.runtime.began, state.status.is_going())
            && first.iteration > 1
        {
            let mut earlier =
                audit::iterations(&self.project.logs(), &state.id, began, first.timestamp);
            earlier.retain(|event| event.iteration < first.iteration);
            events.splice(..0, earlier);
        }
        let text = summary::markdown(state, &events, now);
        Ok(file::write(
            &dir.summary(),
            text.as_bytes(),
            Survives::Crash,
        )?)
    }

    pub fn change_links(&self, change: impl FnOnce(&mut Vec<Link>)) -> Result<()> {
        let old = links::read(self.project)?;
        let mut new = old.clone();
        change(&mut new);
        if new == old {
            Ok(())
        } else {
            links::write(self.project, new)
        }
    }

    /// Adds an event that is not an iteration to the audit log.
    pub fn log(&self, event: &Event) -> Result<()> {
        if self.project.worker.is_some() {
            return Ok(());
        }
        audit::append(&self.project.logs(), event)
    }

    /// Copies the last iteration's record from the saved state to progress.txt, the audit log and
    /// the history. A second call after a crash or a full disk finishes the job and repeats
    /// nothing.
    pub fn record(&self, dir: &LoopDir, state: &Loop) -> Result<()> {
        self.finish_record(state, Self::draft_history(dir, state))
    }

    /// Like `save`, and drafts the history while the disk takes the state. Pass the result to
    /// `finish_record`.
    pub fn save_for_record(&self, dir: &LoopDir, state: &Loop) -> Result<DraftedHistory> {
        let (saved, history) =
            job::side_by_side(|| self.save(dir, state), || Self::draft_history(dir, state));
        saved.map(|()| history)
    }

    fn draft_history(dir: &LoopDir, state: &Loop) -> DraftedHistory {
        DraftedHistory(match &state.runtime.last_record {
            Some(event) => history::draft(dir, event),
            None => Ok(None),
        })
    }

    /// Like `record`. The history changes last, so a history that has the record shows that the
    /// other files have the record too.
    pub fn finish_record(&self, state: &Loop, history: DraftedHistory) -> Result<()> {
        if self.project.worker.is_some() {
            return Ok(());
        }
        if let (Some(draft), Some(event)) = (history.0?, &state.runtime.last_record) {
            progress::append(&self.project.progress_of(state), event)?;
            self.log(event)?;
            draft.publish()?;
        }
        Ok(())
    }

    /// Moves an ended loop's files to archive/.
    pub fn archive(&self, dir: &LoopDir, state: &Loop, today: chrono::NaiveDate) -> Result<()> {
        let day = state
            .runtime
            .ended
            .map_or(today, |ended| ended.date_naive());
        let name = |number| {
            self.project
                .archive()
                .join(format!("loop-{day}-{}{number}", state.id))
        };
        // The state moves last, so an archive folder without a state is from an interrupted move.
        let target = first_fitting_path(name, |folder| {
            folder.is_dir() && !LoopDir::new(folder.into()).state().exists()
        });
        if !target.exists() {
            // A runner that was killed while ending the loop may not have written the record and
            // the summary.
            self.record(dir, state)?;
            state
                .runtime
                .ended
                .map_or(Ok(()), |ended| self.summarise(dir, state, ended))?;
            fs_err::create_dir_all(&target)?;
        }
        dir.sweep();
        // An unfinished loop keeps its contract. A resume needs the contract, and the next loop
        // learns from the contract which protected files were changed.
        if state.status == Status::Completed {
            contract::remove(self.project, &state.id);
        }
        file::if_present(fs_err::remove_file(dir.snapshot()))?;
        PrdMemo::forget(dir);
        for name in loop_dir::FILES {
            file::if_present(file::rename(&dir.path().join(name), &target.join(name)))?;
        }
        if *dir != self.project.main_dir() {
            // The removal fails if someone left a file of their own in the folder. The folder then
            // stays.
            let _ = std::fs::remove_dir(dir.path());
        }
        Ok(())
    }

    /// Moves a loop back from archive/ in one step, and returns its new folder. A loop that is not
    /// archived stays where it is.
    pub fn unarchive(&self, dir: &LoopDir, id: &str) -> Result<LoopDir> {
        if !dir.path().starts_with(self.project.archive()) {
            return Ok(dir.clone());
        }
        fs_err::create_dir_all(self.project.further_loops())?;
        let target = file::unused(&self.project.further_loops().join(id));
        file::rename(dir.path(), &target)?;
        Ok(LoopDir::new(target))
    }

    #[cfg(feature = "board")]
    pub fn save_task(&self, project: &Project, task: &Task) -> Result<()> {
        fs_err::create_dir_all(project.board())?;
        Ok(file::write(
            &project.task_file(&task.id),
            task.text().as_bytes(),
            Survives::PowerLoss,
        )?)
    }

    #[cfg(feature = "board")]
    pub fn remove_task(&self, project: &Project, id: &str) -> Result<()> {
        Ok(fs_err::remove_file(project.task_file(id))?)
    }
}
