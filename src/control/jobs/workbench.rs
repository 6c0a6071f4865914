//! A worker's worktree and files, and readying them for a story.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::control::jobs::{branch, whole};
use crate::control::landing::site::{RecordFiles, Site, git_failed};
use crate::control::provision;
use crate::engine::jobs::worker::MOST_WORKERS;
use crate::engine::jobs::{wording, worker};
use crate::engine::state::jobs::{Job, WorkerNotes};
use crate::engine::{Commits, Contract, Worktree};
use crate::error::Result;
use crate::git;
use crate::git::{ChangeKind, GitPath, Repo, linked, transplant};
use crate::loops::StoredLoop;
use crate::store::runs::RunFolder;
use crate::store::{LoopDir, Project, contract, home, runs};
use crate::sys::file;
use crate::sys::file::Survives;
use crate::sys::lock::Lock;

/// The places of one worker. They serve all its stories, so packages are installed once.
pub struct Workbench {
    pub number: u32,
    pub worktree: Worktree,
    pub project: Project,
    pub dir: LoopDir,
    /// The top of the whole loop's worktree.
    home: PathBuf,
}

impl Workbench {
    /// `home` is the top of the whole loop's worktree.
    pub fn of(whole: &StoredLoop, home: &Path, number: u32) -> Self {
        let worktree = Worktree::of_worker(home, &whole.project.root, &whole.state.id, number);
        let mut project = whole.project.working_in(Some(&worktree.path));
        project.worker = Some(number);
        let logs = RunFolder::of(&project, &whole.state.id);
        Self {
            number,
            worktree,
            project,
            dir: LoopDir::new(logs.path().join(format!("worker-{number}"))),
            home: home.to_owned(),
        }
    }

    /// The same place as `path` in the whole loop's worktree.
    fn mirror(&self, path: &Path) -> PathBuf {
        match path.strip_prefix(&self.home) {
            Ok(inside) => self.worktree.root.iter().chain(inside).collect(),
            Err(_) => path.to_owned(),
        }
    }

    pub fn record(&self, whole: &RecordFiles) -> RecordFiles {
        RecordFiles {
            prd: self.mirror(&whole.prd),
            progress: self.mirror(&whole.progress),
        }
    }

    /// The copy of progress.txt as the worker last got it.
    pub fn given_progress(&self) -> PathBuf {
        self.dir.path().join("progress-given.txt")
    }

    /// Gives the worker the whole loop's progress.txt, with what the others have added.
    pub fn share_progress(&self, whole: &Path) -> Result<()> {
        let copy = self.mirror(whole);
        if copy != whole {
            let bytes = file::if_present(fs_err::read(whole))?.unwrap_or_default();
            for path in [self.given_progress(), copy] {
                fs_err::create_dir_all(path.parent().unwrap_or(&path))?;
                file::write(&path, &bytes, Survives::Crash)?;
            }
        }
        Ok(())
    }

    /// The worker's contract for a story, with these terms for its commit.
    pub fn contract(&self, whole: &StoredLoop, key: &str, commits: Commits) -> Result<Contract> {
        let (terms, stories) = whole::stories(whole)?;
        let narrowed = worker::contract(&whole.state, &terms, &stories, (self.number, key));
        Ok(Contract {
            folder: self.mirror(&terms.folder),
            source: terms.source.as_deref().map(|path| self.mirror(path)),
            commits: Some(commits),
            ..narrowed
        })
    }

    /// Puts the worktree on the branch's tip and sets it up. Work that was sent back goes on top.
    /// Returns the worker's loop and its contract, neither of which is saved yet.
    pub fn ready_for(
        &self,
        whole: &StoredLoop,
        job: &Job,
        announce: &dyn Fn(&str),
    ) -> Result<(StoredLoop, Contract)> {
        let (root, tip) = (&self.worktree.root, &whole::jobs(whole)?.tip);
        let terms = Commits {
            root: root.clone(),
            ..Commits::default()
        };
        let mut contract = self.contract(whole, &job.key, terms)?;
        let shared = whole::home(whole, &whole::terms(whole)?)?.record;
        let record = self.record(&shared);
        let wanted = || whole.is_still_wanted();
        let site = Site {
            repo: Repo {
                root,
                wanted: &wanted,
            },
            project: &self.project,
            contract: &contract,
            record: &record,
            setup_log: Some(RunFolder::of(&self.project, &whole.state.id).setup_log()),
            announce,
        };
        self.check_out(whole, &site, tip)?;
        file::if_present(fs_err::remove_dir_all(self.dir.path()))?;
        fs_err::create_dir_all(self.dir.path())?;
        runs::make_unlisted(&self.project.mirror(&self.project.ralph_dir))?;
        fs_err::create_dir_all(record.prd.parent().unwrap_or(root))?;
        file::write(&record.prd, &fs_err::read(&shared.prd)?, Survives::Crash)?;
        record.set_marks(&[], &[&job.key])?;
        self.share_progress(&shared.progress)?;
        site.set_up(&mut std::collections::HashSet::new())?;
        let briefing = bring_back(&site, job, tip)?;
        let untouchable = untracked_and_ignored(site.repo, &record)?;
        if let Some(commits) = &mut contract.commits {
            commits.untouchable = untouchable;
        }
        let notes = WorkerNotes {
            shift: job.shift.as_ref().map_or(0, |shift| shift.number),
            base: tip.clone(),
            briefing,
            context_taken: 0,
        };
        let stored = StoredLoop {
            project: self.project.clone(),
            dir: self.dir.clone(),
            state: worker::state(
                &whole.state,
                &job.key,
                &contract.verify,
                self.worktree.clone(),
                notes,
            ),
        };
        Ok((stored, contract))
    }

    fn check_out(&self, whole: &StoredLoop, site: &Site, tip: &str) -> Result<()> {
        let (root, id) = (&self.worktree.root, &whole.state.id);
        if linked::is_usable(root) {
            linked::wait_for_index(root);
            // Each story's work is saved as its shift ends, unless the worker's state was deleted.
            if let Some(last) = contract::read(&self.project, id)?.and_then(|it| it.commits) {
                let is_work = |path: &GitPath| {
                    !site.record.contains(&path.within(root))
                        && !last.untouchable.contains_key(&*path.name())
                };
                branch::save_and_remove(site.repo, id, &is_work)?;
            }
            linked::reset(site.repo, tip).map_err(git_failed)?;
        } else {
            contract::remove(&self.project, id);
            // Git fails on a worktree that another git is still making.
            let _lock = Lock::take_eventually(&root.with_file_name(home::START_LOCK))?;
            linked::add(&self.home, root, tip).map_err(git_failed)?;
        }
        provision::fill(&whole.project, root).map(drop)
    }

    /// Removes the worktree and the worker's files, which must hold no work.
    pub fn remove(&self, loop_id: &str) -> Result<()> {
        if self.worktree.root.exists() {
            linked::remove(&self.home, &self.worktree.root).map_err(git_failed)?;
        }
        contract::remove(&self.project, loop_id);
        Ok(file::if_present(fs_err::remove_dir_all(self.dir.path())).map(drop)?)
    }
}

/// The files that are there before a story begins and that no commit has, each with its stamp.
pub fn untracked_and_ignored(repo: Repo, record: &RecordFiles) -> Result<BTreeMap<String, String>> {
    let git::Status {
        changes, ignored, ..
    } = repo.status().map_err(git_failed)?;
    let untracked = changes
        .iter()
        .filter(|it| matches!(it.kind, ChangeKind::Untracked | ChangeKind::Repository))
        .filter(|it| !record.contains(&it.path.within(repo.root)));
    let names = untracked
        .map(|it| it.path.name().into_owned())
        .chain(ignored);
    let stamped = |name: String| (name.clone(), file::stamp_of(&repo.root.join(name)));
    Ok(names.map(stamped).collect())
}

/// Puts the work of a story that was sent back in the files. Returns what its agent is told.
fn bring_back(site: &Site, job: &Job, tip: &str) -> Result<String> {
    let (Some(sent_back), Some(work)) = (&job.sent_back, &job.work) else {
        return Ok(String::new());
    };
    let repo = site.repo;
    let conflicts = site.apply(&work.commit, &mut site.tidy(None)?)?;
    // Staging ends the conflict for git. No commit is made while a marker is left in a file.
    transplant::settle(repo, &conflicts).map_err(git_failed)?;
    let other_change = transplant::account_since(repo, &work.commit, tip, &conflicts);
    let names: Vec<String> = conflicts.iter().map(|it| it.name().into_owned()).collect();
    Ok(wording::about_return(sent_back, &names, &other_change))
}

/// For a loop that no runner has any more: lets go of its branch. Where the loop cannot go on,
/// this also removes the workers' worktrees, but none that may hold work.
pub fn clear_up(whole: &StoredLoop) {
    let terms = whole.contract().unwrap_or_default();
    let (Ok(home), Ok(jobs)) = (whole::home(whole, &terms), whole::jobs(whole)) else {
        return;
    };
    branch::release(whole);
    let mut records = whole.state.runtime.stories.records.values();
    let has_unsaved_files = records.any(|it| !it.left_out.is_empty() || !it.left_behind.is_empty());
    if has_unsaved_files || whole.state.status.can_resume() {
        return;
    }
    for number in 1..=MOST_WORKERS {
        let bench = Workbench::of(whole, home.root, number);
        if bench.dir.path().exists() && jobs.shifts().all(|(_, it)| it.worker != number) {
            // `ralph clean` removes what is left.
            let _ = bench.remove(&whole.state.id);
        }
    }
}
