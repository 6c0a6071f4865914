//! The worktree in which stories are tried on the tip, and committed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::control::provision::Setup;
use crate::engine::landing::{Check, CheckOwner, Setback};
use crate::engine::{Checked, Contract, commits};
use crate::error::{Error, Result};
use crate::evidence::{checks, protected};
use crate::git;
use crate::git::command::GitError;
use crate::git::transplant::Staged;
use crate::git::{ChangeKind, GitPath, Repo, Status, files, transplant};
use crate::prd::{Story, json};
use crate::store::Project;
use crate::sys::file::Survives;
use crate::sys::{file, signal, text};
use crate::text::words;

/// A worktree of Ralph's own whose HEAD is the tip. No person or agent works in it during a
/// landing, so Ralph may discard any change there, other than to the record.
pub struct Site<'a> {
    pub repo: Repo<'a>,
    /// The project, as it is in this worktree.
    pub project: &'a Project,
    /// The checks' terms and the set-up, for this worktree.
    pub contract: &'a Contract,
    pub record: &'a RecordFiles,
    /// The file that gets the set-up's output.
    pub setup_log: Option<PathBuf>,
    /// Is told when a set-up begins.
    pub announce: &'a dyn Fn(&str),
}

/// The PRD and progress.txt of a worktree. Ralph alone writes them on the branch.
pub struct RecordFiles {
    pub prd: PathBuf,
    pub progress: PathBuf,
}

pub enum Trial {
    Green(Candidate),
    SentBack(Setback),
    /// A check fails on the tip without the story too, so the story is not to blame.
    BrokenTip(Breakage),
    /// The landing is no longer wanted.
    Abandoned,
}

pub struct Breakage {
    owner: CheckOwner,
    command: String,
    pub cause: String,
    /// The check's failure with the work on the tip.
    #[cfg_attr(not(feature = "board"), allow(dead_code))]
    pub with_work: Setback,
}

/// A story's work on the tip, which has passed the checks and is still in the files.
pub struct Candidate {
    work: String,
    tip: String,
    staged: Staged,
    /// The untracked files that are no leftovers of a check.
    untracked: HashSet<GitPath>,
    /// The checks that had never passed, and now do.
    pub turned_green: Vec<String>,
}

pub fn git_failed(cause: GitError) -> Error {
    match cause {
        GitError::CannotRun(cause) => cause.into(),
        other => Error::refused(
            format!("git failed: {}", other.to_string().trim_end_matches('.')),
            "All work is kept.",
        ),
    }
}

/// The stories that a PRD's bytes mark as passed. `None` where the bytes are no PRD.
pub fn passed_in(prd: &[u8]) -> Option<Vec<Story>> {
    let mut stories = json::read(&text::decode(prd).ok()?).ok()?.stories;
    stories.retain(|story| story.passes);
    Some(stories)
}

impl RecordFiles {
    pub fn contains(&self, path: &Path) -> bool {
        path == self.prd || path == self.progress
    }

    /// Tells the paths that are never part of a story's work: these files, and Ralph's others.
    /// `root` is the top of the work tree that has these files.
    pub fn test_for<'a>(
        &'a self,
        project: &'a Project,
        root: &'a Path,
    ) -> impl Fn(&GitPath) -> bool + 'a {
        let is_own = project.own_files();
        let checkout = git::root(project.checkout()).unwrap_or(root);
        move |path| self.contains(&path.within(root)) || is_own(&path.within(checkout))
    }

    /// Changes these stories' marks in the PRD, and no other byte.
    pub fn set_marks(&self, on: &[Story], off: &[&str]) -> Result<()> {
        let passed = |story: &Story| Story {
            passes: true,
            ..story.clone()
        };
        let on: Vec<Story> = on.iter().map(passed).collect();
        let old = fs_err::read(&self.prd)?;
        let edits = |text: &str| {
            let mut edits = json::mark(text, &on)?;
            if !off.is_empty() {
                edits.extend(json::reopen(text, off)?);
            }
            edits.sort_by_key(|(range, _)| range.start);
            Ok(edits)
        };
        let new = text::edit(&old, |text| {
            edits(text).map_err(|problem: crate::prd::Problem| problem.to_string())
        })
        .map_err(|cause| Error::unreadable(&self.prd, cause))?;
        if new != old {
            file::write(&self.prd, &new, Survives::Crash)?;
        }
        Ok(())
    }
}

impl Site<'_> {
    /// Puts the commit `work` on the `tip`, and runs the checks there. Unless the trial is green,
    /// the files are the tip's again afterwards. A landed story's check that fails without the work
    /// too holds nothing back, and `excuse` gets a note about it.
    pub fn try_on_tip(
        &self,
        (tip, work): (&str, &str),
        mut checks: Vec<Check>,
        excuse: &dyn Fn(&str),
    ) -> Result<Trial> {
        loop {
            match self.try_once(tip, work, &checks)? {
                Trial::BrokenTip(Breakage {
                    owner: CheckOwner::Landed(key),
                    command,
                    cause,
                    ..
                }) => {
                    let key = words::one_line(&key, 80);
                    excuse(&format!("Note: {key} is broken already. {cause}"));
                    checks.retain(|check| check.command != command);
                }
                trial => return Ok(trial),
            }
        }
    }

    fn try_once(&self, tip: &str, work: &str, checks: &[Check]) -> Result<Trial> {
        let mut untracked = self.tidy(None)?;
        let conflicts = self.apply(work, &mut untracked)?;
        if !conflicts.is_empty() {
            self.tidy(Some(&untracked))?;
            let names = conflicts.iter().map(|path| path.name().into_owned());
            return Ok(Trial::SentBack(Setback::conflict(names.collect())));
        }
        let staged = Staged::now(self.repo).map_err(git_failed)?;
        transplant::update_submodules(self.repo);
        if let Err(error) = self.set_up(&mut untracked) {
            return self.blame_setup(&error, untracked);
        }
        // A changed check could put itself back as it runs.
        if let Some(trial) = self.refuse_tampering(&untracked)? {
            return Ok(trial);
        }
        let mut turned_green = Vec::new();
        for check in checks {
            match (self.run(check), &check.owner) {
                (Checked::Passed(_), CheckOwner::LoopNeverGreen) => {
                    turned_green.push(check.command.clone());
                }
                (Checked::Passed(_), _) | (Checked::Failed { .. }, CheckOwner::LoopNeverGreen) => {}
                (result, _) => return self.blame(check, &result, untracked),
            }
        }
        if let Some(trial) = self.refuse_tampering(&untracked)? {
            return Ok(trial);
        }
        Ok(Trial::Green(Candidate {
            work: work.to_owned(),
            tip: tip.to_owned(),
            staged,
            untracked,
            turned_green,
        }))
    }

    /// Sends the story back, and takes its work out, if a protected file has changed.
    fn refuse_tampering(&self, untracked: &HashSet<GitPath>) -> Result<Option<Trial>> {
        let tampered = Checked::Tampered(protected::changed(self.contract));
        if tampered.refusal().is_none() {
            return Ok(None);
        }
        self.tidy(Some(untracked))?;
        let setback = Setback::red(&CheckOwner::Own, &tampered);
        Ok(Some(Trial::SentBack(setback)))
    }

    /// Commits the candidate with the record as it is on disk, and moves HEAD to that commit. This
    /// fails where HEAD has left the tip.
    pub fn commit(&self, candidate: &Candidate, record: &[GitPath]) -> Result<String> {
        let (repo, tip) = (self.repo, &candidate.tip);
        let commit = || {
            let tree = candidate.staged.tree_with(repo, record)?;
            let authorship = transplant::authorship(repo, &candidate.work)?;
            let signs = transplant::signs_commits(repo);
            let id = transplant::commit(repo, &tree, tip, &authorship, signs)?;
            transplant::advance(repo, tip, &id).map(|()| id)
        };
        let id = commit().map_err(git_failed)?;
        // The story has landed whatever happens here, and the next trial tidies up again.
        let _ = files::unstage(repo, record);
        let _ = self.tidy(Some(&candidate.untracked));
        Ok(id)
    }

    /// The bytes that a commit has for this file of the worktree, if it has the file.
    pub fn bytes_at(&self, commit: &str, path: &Path) -> Option<Vec<u8>> {
        let name = GitPath(file::shown(path, self.repo.root).into_bytes());
        git::bytes_at(self.repo, commit, &name)
    }

    /// The record's files that belong in a commit: those that the main checkout does not ignore.
    pub fn committed_record(&self) -> Vec<GitPath> {
        let root = self.repo.root;
        let checkout = git::root(self.project.checkout()).unwrap_or(root);
        let mut paths: Vec<GitPath> = [&self.record.prd, &self.record.progress]
            .into_iter()
            .filter(|path| path.starts_with(root))
            .map(|path| GitPath(file::shown(path, root).into_bytes()))
            .collect();
        let ignored = git::ignored::among(checkout, &paths).unwrap_or_default();
        paths.retain(|path| {
            !ignored.contains(path) || git::ignored::is_tracked(root, &path.name()).unwrap_or(false)
        });
        paths
    }

    /// Makes the files those of HEAD, but for the record. Where the untracked files to `keep` are
    /// given, the others are removed. Returns the untracked files that are left.
    pub fn tidy(&self, keep: Option<&HashSet<GitPath>>) -> Result<HashSet<GitPath>> {
        // The files must come back also where the loop has been cancelled.
        let repo = Repo {
            wanted: &|| true,
            ..self.repo
        };
        let Status { changes, .. } = repo.status().map_err(git_failed)?;
        let (mut tracked, mut untracked) = (Vec::new(), HashSet::new());
        for change in changes {
            let path = change.path.within(repo.root);
            let is_leftover = keep.is_some_and(|keep| !keep.contains(&change.path))
                && commits::dependency_folder(&change.path.name()).is_none();
            match change.kind {
                _ if self.record.contains(&path) => {}
                ChangeKind::Repository => {}
                ChangeKind::Untracked if is_leftover => fs_err::remove_file(path)?,
                ChangeKind::Untracked => _ = untracked.insert(change.path),
                _ => tracked.push(change.path),
            }
        }
        transplant::discard(repo, &tracked).map_err(git_failed)?;
        if !tracked.is_empty() {
            transplant::update_submodules(repo);
        }
        Ok(untracked)
    }

    /// Adds the commit's changes to the files, and returns the paths that conflict. The work's own
    /// version replaces any of the `untracked` files, such as a lockfile that the set-up wrote.
    pub fn apply(&self, work: &str, untracked: &mut HashSet<GitPath>) -> Result<Vec<GitPath>> {
        if !untracked.is_empty() {
            let base = self.repo.resolve(&format!("{work}^")).unwrap_or_default();
            for change in files::differences(self.repo, &base, work).map_err(git_failed)? {
                if untracked.remove(&change.path) {
                    fs_err::remove_file(change.path.within(self.repo.root))?;
                }
            }
        }
        transplant::apply(self.repo, work).map_err(git_failed)
    }

    /// Runs the set-up if it is due, and adds the files that it made to `untracked`.
    pub fn set_up(&self, untracked: &mut HashSet<GitPath>) -> Result<()> {
        let Some(command) = &self.contract.setup else {
            return Ok(());
        };
        let setup = Setup {
            command,
            folder: &self.project.root,
            variables: &self.contract.variables(),
            log: self.setup_log.as_deref(),
        };
        let made = setup.run_if_due(&|| (self.announce)(command), &mut || (self.repo.wanted)())?;
        untracked.extend(made.into_iter().map(|name| GitPath(name.into_bytes())));
        Ok(())
    }

    fn run(&self, check: &Check) -> Checked {
        checks::run_one(self.contract, &check.command, &mut || (self.repo.wanted)())
    }

    fn is_abandoned(&self) -> bool {
        signal::asked_to_end() || !(self.repo.wanted)()
    }

    /// Finds out whether the story is the cause of a failed check.
    fn blame(
        &self,
        check: &Check,
        result: &Checked,
        mut untracked: HashSet<GitPath>,
    ) -> Result<Trial> {
        self.tidy(Some(&untracked))?;
        if self.is_abandoned() {
            return Ok(Trial::Abandoned);
        }
        let setback = Setback::red(&check.owner, result);
        if check.owner == CheckOwner::Own {
            return Ok(Trial::SentBack(setback));
        }
        self.set_up(&mut untracked)?;
        let on_tip = self.run(check);
        self.tidy(Some(&untracked))?;
        Ok(match on_tip {
            Checked::Abandoned => Trial::Abandoned,
            Checked::Failed { fault, output, .. } => Trial::BrokenTip(Breakage {
                owner: check.owner.clone(),
                command: check.command.clone(),
                cause: format!(
                    "{} It also fails on the branch without the story.{}",
                    fault.describe(&check.command),
                    words::ending_of(&output)
                ),
                with_work: setback,
            }),
            _ => Trial::SentBack(setback),
        })
    }

    /// The same for a set-up that has failed.
    fn blame_setup(&self, error: &Error, mut untracked: HashSet<GitPath>) -> Result<Trial> {
        self.tidy(Some(&untracked))?;
        if self.is_abandoned() {
            return Ok(Trial::Abandoned);
        }
        self.set_up(&mut untracked)?;
        Ok(Trial::SentBack(Setback {
            why: words::sentence(&format!("With it on the branch, {error}")),
            advice: error.render(),
            ..Setback::default()
        }))
    }
}
