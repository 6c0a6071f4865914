//! A loop together with where it is kept.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::engine::{
    Contract, Cursor, Event, EventKind, Loop, Names, PENDING_APPROVAL, Phase, Status, Strategy,
    WaitReason, Worktree,
};
use crate::error::{Error, Result, warning};
use crate::evidence::transcript::Transcript;
use crate::evidence::vault::Folders;
use crate::evidence::{activity, processes};
use crate::git::trees;
use crate::loops::{Session, clone_guard, notify};
use crate::store::runs::RunFolder;
use crate::store::sessions::{Binding, SessionNote};
use crate::store::{LockedStore, LoopDir, Project, contract, home, sessions, stop_gate};
use crate::sys::clock::now;
use crate::sys::{file, platform};

#[derive(Clone)]
pub struct StoredLoop {
    pub project: Project,
    pub dir: LoopDir,
    pub state: Loop,
}

impl StoredLoop {
    /// Reads a loop as it truly stands: a session that was killed could not say so itself.
    pub fn read(project: &Project, dir: &LoopDir) -> Result<Option<Self>> {
        let Some(mut state) = dir.read()? else {
            return Ok(None);
        };
        if state.status == Status::Completed && contract::is_unmet(project, &state) {
            state.refuse_completion();
        }
        if let Some(before) = state.runtime.slept_before_ms {
            state.note_suspension(
                platform::time_asleep().saturating_sub(Duration::from_millis(before)),
            );
        }
        if state
            .runtime
            .process
            .as_ref()
            .is_some_and(processes::has_died)
        {
            let how = if state.runtime.run.is_some() {
                "Its runner died"
            } else {
                "Its session died"
            };
            state.lose_session(how, None);
        }
        // Anyone can write the state, so it may name no folder but a worktree of this repository.
        let is_genuine =
            |worktree: &Worktree| trees::is_worktree_of(project.checkout(), &worktree.path);
        if state
            .worktree()
            .is_some_and(|it| it.path.exists() && !is_genuine(it) && !is_made_by_ralph(it))
        {
            return Err(Error::unreadable(
                &dir.state(),
                "its worktree is not one of this repository's",
            ));
        }
        let entered = state
            .runtime
            .entered
            .as_ref()
            .filter(|worktree| is_genuine(worktree));
        let project = project.working_in(
            state
                .worktree()
                .or(entered)
                .map(|worktree| worktree.path.as_path()),
        );
        Ok(Some(Self {
            project,
            dir: dir.clone(),
            state,
        }))
    }

    /// The loop that a session's note points to, if it can be read and is still that session's.
    pub fn bound(session: &str, note: &SessionNote) -> Option<Self> {
        let Binding { project, dir, .. } = note.binding.as_ref()?;
        Self::read(project, dir)
            .ok()?
            .filter(|stored| stored.state.belongs_to(session))
    }

    /// A loop that has been moved to the archive.
    pub fn archived(project: &Project, id: &str) -> Option<Self> {
        let loop_dirs = project.archived(id);
        loop_dirs
            .iter()
            .rev()
            .filter_map(|dir| Self::read(project, dir).ok()?)
            .find(|stored| stored.state.id == id)
    }

    /// Reads the same loop again, unless it has been deleted or replaced.
    pub fn reread(&self) -> Result<Option<Self>> {
        Ok(Self::read(&self.project, &self.dir)?.filter(|stored| stored.state.id == self.state.id))
    }

    pub fn transcript(&self) -> Option<Transcript> {
        Transcript::open(self.state.runtime.transcript_path.as_deref())
    }

    /// Esc fires no hook, so only the transcript shows that a turn is no longer running.
    pub fn notice_interruption(&mut self) {
        if self.state.runtime.turn == Phase::Open
            && !self.state.status.is_finished()
            && let Some(at) = activity::activity(
                self.transcript().as_ref(),
                self.state.runtime.transcript.as_ref(),
                self.state.runtime.turn_began.or(self.state.runtime.began),
            )
            .interrupted
        {
            self.state.interrupt(at);
        }
    }

    /// Changes the loop under the lock, as it then stands, and logs an event of that `kind`, if one is given.
    /// `change` returns false to leave the loop as it is.
    pub fn update(
        &self,
        kind: impl Into<Option<EventKind>>,
        change: impl FnOnce(&mut Self, &LockedStore) -> Result<bool>,
    ) -> Result<Option<Changed>> {
        // Checked first so that a deleted folder is not made again.
        if !self.dir.state().exists() {
            return Ok(None);
        }
        let locked = clone_guard::lock(&self.project)?;
        let Some(mut stored) = self.reread()? else {
            return Ok(None);
        };
        // A record that was cut short gets its chance before another can take its place.
        let _ = locked.record(&stored.dir, &stored.state);
        let before = stored.state.clone();
        if !change(&mut stored, &locked)? {
            return Ok(None);
        }
        locked.save(&stored.dir, &stored.state)?;
        let logged = stored.flush_record(&locked, kind.into());
        drop(locked);
        let warning = warning("This was not logged", logged) + &notify::on_change(&before, &stored);
        Ok(Some(Changed { stored, warning }))
    }

    /// Brings the record up to the saved state. `kind` is the event, where that was no iteration.
    pub fn flush_record(&self, locked: &LockedStore, kind: Option<EventKind>) -> Result<()> {
        let Self { dir, state, .. } = self;
        locked.record(dir, state)?;
        kind.map_or(Ok(()), |kind| locked.log(&Event::new(kind, state, now())))?;
        if state.status != Status::Running || dir.summary().exists() {
            locked.summarise(dir, state, now())?;
        }
        Ok(())
    }

    /// Whether a session that is still open has this loop.
    pub fn has_session(&self) -> bool {
        let Loop {
            session_id,
            status,
            runtime: own,
            ..
        } = &self.state;
        session_id.is_some() && (own.process.is_some() || status.is_going())
    }

    /// Whether a `ralph run` or `ralph watch` is driving it just now.
    pub fn has_runner(&self) -> bool {
        let own = &self.state.runtime;
        own.run.is_some() && own.process.is_some() && !self.state.status.is_finished()
    }

    /// A runner stays through a person's pause, and a watcher comes back. After any other halt, a run needs another.
    pub fn needs_new_runner(&self) -> bool {
        let state = &self.state;
        let stays = self.has_runner() && state.runtime.awaited != Some(WaitReason::Help);
        let comes_back = state.started_by_watch() && !state.status.is_finished();
        state.runtime.run.is_some() && !stays && !comes_back
    }

    /// One of Ralph's own files, as people in the main checkout would write it.
    pub fn show_own(&self, path: &std::path::Path) -> String {
        file::shown(path, self.project.checkout())
    }

    pub fn folders(&self) -> Folders {
        Folders::of(&self.state, &self.project.vault(), &self.project.root)
    }

    pub fn names(&self) -> Names {
        let folders = self.folders();
        let show = |path: &std::path::Path| self.project.show(path);
        Names {
            source: show(&folders.source),
            target: show(&folders.target),
            progress: show(&self.progress_file()),
            work: self.work_file().map(|it| show(&it)).unwrap_or_default(),
            pending: Some(self.project.vault().join(PENDING_APPROVAL))
                .filter(|it| it.is_dir())
                .map(|it| show(&it)),
        }
    }

    /// Lets the session find this loop again from anywhere.
    pub fn bind(&self, session: &Session, queue: Option<Cursor>) -> Result<()> {
        self.bind_id(&session.id, queue)
    }

    pub fn bind_id(&self, session: &str, queue: Option<Cursor>) -> Result<()> {
        let Self {
            project,
            dir,
            state,
        } = self.clone();
        let binding = Some(Binding {
            project,
            dir,
            loop_id: state.id,
            closed: false,
        });
        sessions::update(session, |note| {
            (note.binding, note.queue, note.drafting) = (binding, queue, false);
        })
    }

    /// The contract, which is empty where the loop has none. An error tells that it should have one.
    pub fn contract(&self) -> std::result::Result<Contract, String> {
        if self.state.is_unnamed {
            return Ok(Contract::default());
        }
        match contract::read(&self.project, &self.state.id) {
            Ok(None) if self.state.runtime.has_contract => {
                Err("Its contract is not in this user's folder. Resume it, and give any --verify or --protect again."
                    .into())
            }
            Ok(found) => Ok(found.unwrap_or_default()),
            Err(error) => Err(format!("Its checks are lost: {}", error.render())),
        }
    }

    /// The PRD or plan that the state names.
    pub fn work_file(&self) -> Option<PathBuf> {
        let named = match self.state.completion_strategy? {
            Strategy::Prd => self.state.prd_file.as_ref(),
            Strategy::Checklist => self.state.checklist_file.as_ref(),
            _ => None,
        };
        named.map(|name| file::resolve(&self.project.root.join(name)))
    }

    pub fn progress_file(&self) -> PathBuf {
        self.project.progress_of(&self.state)
    }

    /// Tells the files whose changes are no progress. A mark in the PRD counts only once it has been checked.
    pub fn own_files(&self) -> impl Fn(&Path) -> bool {
        let (is_own, progress) = (self.project.own_files(), self.progress_file());
        let prd = self
            .work_file()
            .filter(|_| self.state.strategy() == Strategy::Prd);
        move |path| is_own(path) || path == progress || Some(path) == prd.as_deref()
    }

    pub fn logs(&self) -> String {
        self.show_own(RunFolder::of(&self.project, &self.state.id).path()) + "/"
    }

    /// The loop is between turns, and its session has no waiter that could start the next.
    pub fn lacks_waiter(&self) -> bool {
        (self.state.runtime.turn != Phase::Open || self.state.status == Status::Waiting)
            && !self.has_runner()
            && !self
                .state
                .session_id
                .as_deref()
                .is_some_and(stop_gate::has_waiter)
    }
}

fn is_made_by_ralph(worktree: &Worktree) -> bool {
    home::worktrees()
        .is_ok_and(|folder| file::resolve(&worktree.path).starts_with(file::resolve(&folder)))
}

pub struct Changed {
    pub stored: StoredLoop,
    /// Empty, or sentences to add: the change stands even where it could not be logged.
    pub warning: String,
}
