//! A loop together with where it is kept.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::engine::unlock::rule;
use crate::engine::vault::{PLANS, is_handbook};
use crate::engine::{
    Contract, Cursor, EventKind, Loop, Names, PENDING_APPROVAL, Phase, Status, Strategy,
    VaultNames, Worktree, ownership, record,
};
use crate::error::{Error, Result, warning};
use crate::evidence::transcript::Transcript;
use crate::evidence::vault::{Folders, tree};
use crate::evidence::{activity, processes};
use crate::git::trees;
use crate::loops::{clone_guard, notify};
use crate::store::runs::RunFolder;
use crate::store::sessions::{Binding, SessionNote};
use crate::store::{
    LockedStore, LoopDir, Project, contract, home, sessions, stop_gate, watch_record,
};
use crate::sys::clock::now;
use crate::sys::{file, platform};

/// A loop as it was read from disk, together with where it is kept.
///
/// This is a copy, and holds no lock: another process may change the file at any time. `update` is
/// the way to change the loop, because it takes the lock and reads the file again first.
#[derive(Clone)]
pub struct StoredLoop {
    pub project: Project,
    pub dir: LoopDir,
    pub state: Loop,
}

impl StoredLoop {
    /// Reads a loop, and corrects what its file cannot know or is not trusted to say: that its
    /// owner was killed, that the machine slept, and whether Ralph completed the loop.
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
            ownership::lose_owner(&mut state, how, None);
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

    /// Locks the loop's Ralph folder, for a change to this loop alone.
    pub fn lock(&self) -> Result<LockedStore<'_>> {
        clone_guard::lock_for_loop(&self.project, &self.dir, &self.state.id)
    }

    /// Changes the loop under the lock, as it then stands, and logs an event of that `kind`, if one
    /// is given. `change` returns false to leave the loop as it is.
    pub fn update(
        &self,
        kind: impl Into<Option<EventKind>>,
        change: impl FnOnce(&mut Self, &LockedStore) -> Result<bool>,
    ) -> Result<Option<Changed>> {
        // Checked first so that a deleted folder is not made again.
        if !self.dir.state().exists() {
            return Ok(None);
        }
        let locked = self.lock()?;
        let Some(mut stored) = self.reread()? else {
            return Ok(None);
        };
        // A crash may have kept the last record from being copied out of the state. Copy that
        // record now, before the change can replace it.
        let _ = locked.record(&stored.dir, &stored.state);
        let before = stored.state.clone();
        if !change(&mut stored, &locked)? {
            return Ok(None);
        }
        locked.save(&stored.dir, &stored.state)?;
        let logged = stored.flush_record(&locked, kind.into());
        drop(locked);
        let warning = warning("This was not logged", logged)
            + &notify::on_change(&stored.project, &before, &stored.state);
        Ok(Some(Changed { stored, warning }))
    }

    /// Brings progress.txt, the audit log, the history and the summary up to the saved state.
    /// `kind` is an event to log besides an iteration.
    pub fn flush_record(&self, locked: &LockedStore, kind: Option<EventKind>) -> Result<()> {
        locked.record(&self.dir, &self.state)?;
        self.log_and_summarise(locked, kind)
    }

    /// The part of `flush_record` that follows the iteration's record.
    pub fn log_and_summarise(&self, locked: &LockedStore, kind: Option<EventKind>) -> Result<()> {
        let Self { dir, state, .. } = self;
        kind.map_or(Ok(()), |kind| {
            locked.log(&record::event(kind, state, now()))
        })?;
        if state.status != Status::Running || dir.summary().exists() {
            locked.summarise(dir, state, now())?;
        }
        Ok(())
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
            vault: None,
            source: show(&folders.source),
            target: show(&folders.target),
            progress: show(&self.progress_file()),
            work: self.work_file().map(|it| show(&it)).unwrap_or_default(),
            pending: Some(self.project.approvals().join(PENDING_APPROVAL))
                .filter(|it| it.is_dir())
                .map(|it| show(&it)),
        }
    }

    /// Like `names`, with those that only an agent's first prompt needs. Finding the handbook lists the vault.
    pub fn names_for_prompt(&self) -> Names {
        if self.state.strategy() != Strategy::FileMovement {
            return self.names();
        }
        let (vault, show) = (self.project.vault(), |path: PathBuf| {
            self.project.show(&path)
        });
        let handbooks = tree::entries(&vault, 1, &is_handbook).unwrap_or_default();
        Names {
            vault: Some(VaultNames {
                plans: Some(vault.join(PLANS)).filter(|it| it.is_dir()).map(show),
                handbook: handbooks.into_iter().map(|it| it.path).min().map(show),
            }),
            ..self.names()
        }
    }

    /// Lets the session or runner with this id find the loop again from any folder. `queue` is
    /// where the search for its queued commands starts.
    pub fn bind(&self, owner: &str, queue: Option<Cursor>) -> Result<()> {
        let binding = Binding {
            project: self.project.clone(),
            dir: self.dir.clone(),
            loop_id: self.state.id.clone(),
            closed: false,
            needs_approval: self.rules_for_approval(),
            closed_during: None,
        };
        sessions::update(owner, |note| {
            note.binding = Some(binding);
            note.queue = queue;
            note.drafting = false;
        })
    }

    /// The rules of `--needs-approval`. The contract or the state alone is enough to keep a rule.
    fn rules_for_approval(&self) -> Vec<String> {
        let mut rules = self.contract().unwrap_or_default().needs_approval;
        rule::extend(&mut rules, &self.state.runtime.needs_approval);
        rules
    }

    /// Leaves what has been said so far out of the next turn's report.
    pub fn skip_transcript(&mut self) {
        let end = self.transcript().map(|transcript| transcript.end());
        ownership::skip_transcript(&mut self.state, end.unwrap_or_default());
    }

    /// Whether what is being done for the loop still matters: nobody has ended the loop or taken it
    /// over.
    pub fn is_still_wanted(&self) -> bool {
        match self.reread() {
            Ok(Some(Self { state, .. })) => {
                !state.status.is_finished() && state.runtime.process == self.state.runtime.process
            }
            Ok(None) => false,
            // An editor may be in the middle of saving the file.
            Err(_) => true,
        }
    }

    /// The contract, which is empty where the loop has none. An error is a sentence that says why
    /// a contract that should exist cannot be read.
    pub fn contract(&self) -> std::result::Result<Contract, String> {
        if self.state.is_unnamed {
            return Ok(Contract::default());
        }
        match contract::read(&self.project, &self.state.id) {
            Ok(None) if self.state.runtime.has_contract => {
                Err("Its contract is not in this user's folder. Resume it, and give any --verify, --protect, --review or --strict again."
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

    /// Whether the loop works from a plan that belongs to its worktree alone.
    pub fn has_plan_of_its_own(&self) -> bool {
        self.state.has_own_plan()
            && self
                .work_file()
                .is_some_and(|path| self.project.plan_places().contains(&path))
    }

    pub fn progress_file(&self) -> PathBuf {
        self.project.progress_of(&self.state)
    }

    /// Tells whether a change to a file is no progress. The PRD is such a file, because a mark
    /// counts as progress only once it has been checked.
    pub fn own_files(&self) -> impl Fn(&Path) -> bool {
        let (is_own, progress) = (self.project.own_files(), self.progress_file());
        let prd = self
            .work_file()
            .filter(|_| self.state.strategy() == Strategy::Prd);
        move |path| is_own(path) || path == progress || Some(path) == prd.as_deref()
    }

    /// The folder of a run's logs, unless `ralph clean` has removed it.
    pub fn logs(&self) -> Option<String> {
        let folder = RunFolder::of(&self.project, &self.state.id);
        let path = folder.path();
        path.is_dir().then(|| self.show_own(path) + "/")
    }

    /// Whether `ralph watch` started the loop, and a watcher is running now.
    pub fn has_watcher(&self) -> bool {
        self.state.started_by_watch() && watch_record::is_watched(&self.project)
    }

    /// The loop is between turns, and its session has no waiter that could start the next.
    pub fn lacks_waiter(&self) -> bool {
        (self.state.runtime.turn != Phase::Open || self.state.status == Status::Waiting)
            && !self.state.has_runner()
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

/// A loop after a successful `update`.
pub struct Changed {
    pub stored: StoredLoop,
    /// Sentences for the user, where the change was saved but could not be logged or announced.
    pub warning: String,
}
