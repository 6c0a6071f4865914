//! One worker's loop on one story, and what passes between that loop and the whole loop.

use crate::agents::LaunchSpec;
use crate::control::branch::workplace::Workplace;
use crate::control::branch::{park, rest};
use crate::control::jobs::whole;
use crate::control::jobs::workbench::Workbench;
use crate::control::landing::site::{RecordFiles, git_failed};
use crate::control::run::{Next, RunHandle};
use crate::control::{contract, prompting, steer};
use crate::engine::jobs::outcome::{Halt, ShiftEnd};
use crate::engine::jobs::turns::Permit;
use crate::engine::jobs::{outcome, turns, wording, worker};
use crate::engine::state::jobs::{Job, PassedWork};
use crate::engine::{Contract, Loop, TurnReport, branch, opening, resume, stories};
use crate::error::{Error, Result};
use crate::git::{Repo, checkpoint, linked, transplant};
use crate::loops::{Caller, Driver, StoredLoop, work_list};
use crate::store::{LockedStore, progress, progress_notes};
use crate::sys::clock::now;
use crate::sys::file;
use crate::text::words;

/// How many of a story's paths are noted, to tell which stories touch the same files.
const MOST_FILES: usize = 300;

pub struct WorkerLoop {
    /// The worker's own loop, which takes the ordinary steps.
    pub run: RunHandle,
    /// The whole loop, as it was last read.
    pub whole: StoredLoop,
    key: String,
    bench: Workbench,
    /// The whole loop's PRD and progress.txt.
    shared: RecordFiles,
    /// The worker's state when the whole loop last heard of it.
    heard: Loop,
}

/// A turn that a worker has been given.
pub struct Turn {
    pub prompt: String,
    pub spec: LaunchSpec,
    /// The worker's state, with the whole loop's limit.
    pub shown: Loop,
}

impl WorkerLoop {
    /// Takes up the shift on this story where a runner left it, or begins it. `announce` is told of
    /// a set-up.
    pub fn open(
        caller: &Caller,
        whole: StoredLoop,
        job: &Job,
        announce: &dyn Fn(&str),
    ) -> Result<Self> {
        let (caller, shift) = (caller.as_runner()?, job.shift.clone().unwrap_or_default());
        let terms = whole::terms(&whole)?;
        let home = whole::home(&whole, &terms)?;
        let bench = Workbench::of(&whole, home.root, shift.worker);
        let (mut stored, contract) = match left_behind(&bench, shift.number) {
            Some((stored, earlier)) => {
                steer::end_strays(&stored.state);
                linked::wait_for_index(&bench.worktree.root);
                let commits = earlier.commits.unwrap_or_default();
                (stored, bench.contract(&whole, &job.key, commits)?)
            }
            None => bench.ready_for(&whole, job, announce)?,
        };
        let owner = caller
            .driver
            .as_ref()
            .map(Driver::owner)
            .unwrap_or_default();
        // A shift that had ended stays so, and the whole loop now hears of that.
        let end = outcome::shift_end(job, &stored.state);
        if end
            .as_ref()
            .is_none_or(|end| matches!(end, ShiftEnd::Halt(_)))
        {
            let run = stored.state.runtime.run.clone();
            resume::resume(&mut stored.state, Some(&owner), run, now());
            worker::follow(&mut stored.state, &whole.state, &job.key, &contract.verify);
            contract::save(&mut stored, &contract)?;
            stored.bind(&owner.id, None)?;
            LockedStore::open(&stored.project)?.save(&stored.dir, &stored.state)?;
        }
        Ok(Self {
            heard: Loop::default(),
            run: RunHandle::new(caller, stored)?,
            key: job.key.clone(),
            shared: home.record,
            whole,
            bench,
        })
    }

    /// Why the worker's own loop has stopped, if it has.
    pub fn ending(&self) -> Option<ShiftEnd> {
        let job = whole::jobs(&self.whole).ok()?.find(&self.key)?;
        outcome::shift_end(job, self.run.state())
    }

    /// Tells the whole loop what the worker has done since the last call. Returns whether that
    /// includes a turn.
    pub fn report(&mut self) -> Result<bool> {
        let (own, key) = (self.run.state(), &self.key);
        if *own == self.heard {
            return Ok(false);
        }
        let read = |path| file::if_present(fs_err::read(path)).map(Option::unwrap_or_default);
        let given = read(self.bench.given_progress())?;
        let copy = self.bench.record(&self.shared).progress;
        let returned = read(copy.clone())?;
        let is_counted = whole::change(&mut self.whole, |stored, _| {
            if copy != self.shared.progress {
                progress_notes::take_in(&self.shared.progress, &given, &returned)?;
            }
            Ok(turns::hear(&mut stored.state, key, own))
        })?;
        self.heard.clone_from(own);
        Ok(is_counted)
    }

    pub fn permit(&mut self) -> Permit {
        // An editor may be in the middle of saving the file.
        match self.whole.reread() {
            Ok(Some(whole)) => self.whole = whole,
            Ok(None) => return Permit::Stop,
            Err(_) => return Permit::Wait,
        }
        turns::permit(&self.whole.state, &self.key, now())
    }

    /// Makes the turn that the worker has opened an iteration of the whole loop, if the whole loop
    /// permits that now.
    pub fn take_turn(&mut self) -> Result<Option<Turn>> {
        let key = &self.key;
        let granted = whole::change(&mut self.whole, |stored, _| {
            Ok(turns::grant(&mut stored.state, key, now()))
        })?;
        let Some(shift) = granted else {
            return Ok(None);
        };
        self.bench.share_progress(&self.shared.progress)?;
        // A resume from a terminal may have changed the checks.
        let earlier = self.run.contract().unwrap_or_default();
        let commits = earlier.commits.clone().unwrap_or_default();
        let terms = self.bench.contract(&self.whole, key, commits)?;
        let whole = &self.whole.state;
        self.run.change(|stored| {
            if terms != earlier {
                contract::save(stored, &terms)?;
            }
            worker::follow(&mut stored.state, whole, key, &terms.verify);
            worker::number_turn(&mut stored.state, &shift, now());
            let facts = work_list::read(stored);
            if let Some(stories) = stories::list_at_rest(&stored.state, &facts) {
                opening::reassign(&mut stored.state, &facts, &stories);
            }
            Ok(())
        })?;
        // The next report ends the turn for the whole loop, even if nothing else has changed.
        self.heard = Loop::default();
        let own = self.run.stored();
        let entries = progress::latest(&own.progress_file());
        let shown = StoredLoop {
            state: wording::for_prompt(&own.state, whole, &terms, &own.names(), &entries),
            ..own.clone()
        };
        let budget_left = whole
            .cost_budget()
            .map(|it| (it - whole.runtime.cost).max(0.0));
        Ok(Some(Turn {
            prompt: prompting::for_turn(&shown, self.run.driver(), &terms)?,
            spec: LaunchSpec {
                budget_left,
                ..self.run.spec()
            },
            shown: shown.state,
        }))
    }

    /// Judges the turn that has ended.
    pub fn end_turn(&mut self, report: &TurnReport) -> Result<Next> {
        // An agent may have made a branch. If that cannot be left, the commit fails and says so.
        let _ = linked::leave_branch(Repo::at(&self.bench.worktree.root));
        Ok(self.run.end_turn(report, &|| ())?.1)
    }

    /// Saves the story's work, and frees the worker. A `ShiftEnd::Halt` leaves both as they are.
    pub fn close(self, end: &ShiftEnd) -> Result<Option<Halt>> {
        let Self {
            run,
            mut whole,
            key,
            bench,
            shared,
            ..
        } = self;
        let (mut own, contract) = (run.stored().clone(), run.contract().unwrap_or_default());
        // The next shift uses the same files, as soon as the worker is free.
        drop(run);
        match end {
            ShiftEnd::Halt(halt) => return Ok(Some(halt.clone())),
            ShiftEnd::Passed => {
                let work = passed_work(&own, &key, &bench, &bench.record(&shared))?;
                whole::change(&mut whole, |stored, _| {
                    outcome::queue(&mut stored.state, &key, work);
                    Ok(())
                })?;
            }
            _ => {
                let saved_as = put_aside(&mut own, &contract, &key)?;
                whole::change(&mut whole, |stored, _| {
                    outcome::park(&mut stored.state, &key, &own.state, end, saved_as);
                    Ok(())
                })?;
            }
        }
        Ok(None)
    }
}

/// The worker's loop and contract for this shift, if an earlier runner got as far as saving them.
fn left_behind(bench: &Workbench, shift: u32) -> Option<(StoredLoop, Contract)> {
    let stored = StoredLoop::read(&bench.project, &bench.dir).ok()??;
    let is_this_shift = stored.state.runtime.worker.as_ref()?.shift == shift;
    let is_in_place = stored.state.worktree() == Some(&bench.worktree);
    if !is_this_shift || !is_in_place || !linked::is_usable(&bench.worktree.root) {
        return None;
    }
    let contract = stored.contract().ok()?;
    Some((stored, contract))
}

/// All that the shift has committed, as one commit that a ref keeps.
fn passed_work(
    own: &StoredLoop,
    key: &str,
    bench: &Workbench,
    record: &RecordFiles,
) -> Result<PassedWork> {
    let (runtime, root) = (&own.state.runtime, &bench.worktree.root);
    let repo = Repo::at(root);
    let base = runtime.worker.as_ref().map_or("", |it| &it.base);
    let commits = runtime.stories.records.get(key).map(|it| &it.commits);
    let model = commits.and_then(|it| it.last()).map_or("", String::as_str);
    let extract = || {
        let head = repo.ask(&["rev-parse", "HEAD"])?;
        let authorship = transplant::authorship(repo, model)?;
        let is_record = record.test_for(&own.project, root);
        let work = transplant::extract(repo, base, &head, &authorship, &is_record)?;
        let stem = branch::story_ref(&own.state.id, key, "passed");
        let paths = work.paths.iter().take(MOST_FILES);
        Ok(PassedWork {
            saved_as: checkpoint::keep_numbered(repo, &work.commit, &stem)?,
            files: paths.map(|path| path.name().into_owned()).collect(),
            commit: work.commit,
        })
    };
    extract().map_err(git_failed)
}

/// Saves the work that is still in the worker's files, and takes it out. Returns its ref.
fn put_aside(own: &mut StoredLoop, contract: &Contract, key: &str) -> Result<Option<String>> {
    // The worker's own step has done this for a story that it parked.
    if own.state.runtime.branch.piece.is_none() {
        return Ok(None);
    }
    rest::wake(own)?;
    let workplace = Workplace::of(own, contract, &|| true);
    let parked = workplace.map(|it| park::park(&it, key)).unwrap_or_default();
    match parked.failure {
        None => Ok(parked.attempt_ref),
        Some(cause) => Err(Error::refused(
            format!(
                "the work on {} could not be put aside: {}",
                words::one_line(key, 80),
                cause.trim_end_matches('.')
            ),
            format!("It is still in {}.", own.project.root.display()),
        )),
    }
}
