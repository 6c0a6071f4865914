//! The start of a loop with `--jobs`: its branch, its worktree, and the PRD's first commit there.

use std::path::{Path, PathBuf};

use crate::args::LoopArgs;
use crate::control::jobs::{branch, whole};
use crate::control::landing::site::{RecordFiles, git_failed};
use crate::control::run::worktree;
use crate::control::{provision, source, work};
use crate::engine::jobs::{turns, worker};
use crate::engine::state::jobs::Jobs;
use crate::engine::stories::DEFAULT_ATTEMPTS;
use crate::engine::{Contract, Strategy, Worktree};
use crate::error::{Error, Result};
use crate::evidence::work_file;
use crate::git;
use crate::git::transplant::Staged;
use crate::git::{GitPath, Repo, linked, transplant};
use crate::loops::{Author, Caller, Loops, StoredLoop};
use crate::prd::Prd;
use crate::store::home;
use crate::sys::file::Survives;
use crate::sys::lock::Lock;
use crate::sys::{file, ports};
use crate::text::words;

/// The worktree of a loop that has not started yet. Dropping this takes back what the start made,
/// unless it is kept.
pub struct Opened {
    repository: PathBuf,
    worktree: Worktree,
    has_new_branch: bool,
    is_kept: bool,
    notes: Vec<String>,
    /// Keeps two starts from using the same worktree.
    _lock: Lock,
}

impl Opened {
    /// Gives notes for the person.
    pub fn keep(mut self) -> Vec<String> {
        self.is_kept = true;
        std::mem::take(&mut self.notes)
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        let Worktree { root, branch, .. } = &self.worktree;
        if self.is_kept {
            return;
        }
        // What cannot be taken back is used again by the next start.
        if self.has_new_branch {
            let _ = linked::remove(&self.repository, root);
            let _ = git::run(&self.repository, &["branch", "-D", "--", branch], 30);
        } else {
            let _ = linked::leave_branch(Repo::at(root));
        }
    }
}

fn refuse(cause: impl std::fmt::Display, hint: &str) -> Error {
    Error::refused(format!("--jobs cannot work: {cause}"), hint)
}

/// Moves the drafted loop into a worktree on the result's branch, and gives it its workers.
pub fn open(
    caller: &Caller,
    draft: &mut StoredLoop,
    task: &mut LoopArgs,
    workers: u32,
) -> Result<Opened> {
    let main = draft.clone();
    let (path, prd) = read_prd(&main)?;
    let (repository, head, dirty) = ensure_repository(&main)?;
    let wanted = prd.branch.clone();
    let wanted = wanted.unwrap_or_else(|| format!("ralph/{}", worktree::worktree_name(&main)));
    let branch = git::branches::usable_name(repository, &wanted);
    let full_name = format!("refs/heads/{branch}");
    if !git::branches::is_valid_name(repository, &branch) {
        let cause = format!(
            "\"{}\" is no name for a branch",
            words::one_line(&branch, 120)
        );
        return Err(refuse(cause, "Mend branchName."));
    }
    let folder = home::worktrees_of(repository)?;
    let lock = Lock::take_eventually(&folder.join(home::START_LOCK))?;
    let name = format!("jobs-{}", &words::digest(branch.as_bytes())[8..]);
    let root = folder.join(&name);
    let tip = Repo::at(repository).resolve(&full_name);
    let base = tip
        .as_ref()
        .and_then(|tip| git::fork_point(repository, tip));
    let worktree = Worktree {
        name,
        path: git::trees::project_in(&root, &main.project.root),
        root,
        branch,
        base: base.unwrap_or_else(|| head.clone()),
    };
    draft.project = main.project.working_in(Some(&worktree.path));
    if let Some(run) = &mut draft.state.runtime.run {
        run.worktree = Some(worktree.clone());
    }
    work::ensure_free(draft, caller, &Loops::of(&main.project).loops)?;
    branch::ensure_free(&worktree.root, repository, &worktree.branch)?;
    let mut opened = Opened {
        repository: repository.to_owned(),
        worktree,
        has_new_branch: tip.is_none(),
        is_kept: false,
        notes: Vec::new(),
        _lock: lock,
    };
    check_out(&mut opened, draft, tip.as_ref().unwrap_or(&head))?;
    let brought = bring_record(&mut opened, &main, draft, (&path, &prd))?;
    let root = opened.worktree.root.clone();
    let is_behind = |name: &&String| {
        let path = repository.join(name);
        !brought.contains(&path) && !path.starts_with(&main.project.ralph_dir)
    };
    let behind: Vec<&String> = dirty.iter().filter(is_behind).collect();
    if tip.is_some() {
        let name = words::one_line(&opened.worktree.branch, 120);
        let note = format!("the branch {name} was there already, and the run goes on from it.");
        opened.notes.push(note);
    } else if !behind.is_empty() {
        opened.notes.push(format!(
            "the branch starts from the last commit, without your changes to {}.",
            words::list(&behind)
        ));
    }
    opened.notes.extend(provision::fill(&main.project, &root)?);
    let has_setup = task.checks.installed_by.is_some();
    opened
        .notes
        .extend(provision::lacking(&main.project, &root, has_setup));
    give_workers(draft, task, workers, &root)?;
    Ok(opened)
}

/// Refuses a resume that could not take the loop's branch, or whose `--jobs` the loop cannot have.
pub fn ensure_resumable(found: &StoredLoop, workers: Option<u32>) -> Result<()> {
    match (&found.state.runtime.jobs, workers) {
        (None, None) => Ok(()),
        (None, Some(_)) => Err(Error::usage(
            format!("loop {} was started without --jobs", found.state.id),
            "Resume it without that flag, or cancel it and start another.",
        )),
        (Some(_), _) => {
            let contract = whole::terms(found)?;
            let home = whole::home(found, &contract)?;
            if !home.root.is_dir() {
                return Err(Error::refused(
                    format!("the worktree {} is gone", home.root.display()),
                    "Cancel the loop if it is paused. A new run with --jobs goes on from its branch.",
                ));
            }
            branch::ensure_free(home.root, home.root, home.branch)
        }
    }
}

fn read_prd(main: &StoredLoop) -> Result<(PathBuf, Prd)> {
    let path = main.work_file();
    let Some(path) = path.filter(|_| main.state.strategy() == Strategy::Prd) else {
        return Err(Error::usage(
            "--jobs needs a PRD, whose stories it builds side by side",
            "Name one with --prd. /prd writes one.",
        ));
    };
    // This refuses a PRD that no loop could work through, before anything is made.
    source::adopt(&mut main.clone(), Author::Person, &mut Contract::default())?;
    if !path.starts_with(&main.project.root) {
        let cause = format!("{} is outside the project", path.display());
        return Err(refuse(cause, "Move it in, so that the branch can have it."));
    }
    work_file::stories(&path).map(|prd| (path, prd))
}

/// The top of the main checkout, its commit, and its uncommitted paths.
fn ensure_repository(main: &StoredLoop) -> Result<(&Path, String, Vec<String>)> {
    let root = git::root(&main.project.root)
        .ok_or_else(|| refuse("this is no git repository", "Run git init, and commit."))?;
    let status =
        git::status(root).ok_or_else(|| refuse("git status fails here", "Run it to see why."))?;
    let head = status
        .head
        .ok_or_else(|| refuse("the repository has no commit", "Commit something first."))?;
    if !git::commit::knows_user(root) {
        let hint = "Set user.name and user.email.";
        return Err(refuse("git does not know who you are", hint));
    }
    Ok((root, head, status.dirty))
}

/// Puts the worktree on the branch. A worktree that an earlier loop has left keeps its packages.
fn check_out(opened: &mut Opened, draft: &StoredLoop, tip: &str) -> Result<()> {
    let Worktree { root, branch, .. } = &opened.worktree;
    let repo = Repo::at(root);
    if linked::is_usable(root) {
        linked::wait_for_index(root);
        let is_work = |path: &GitPath| draft.progress_file() != path.within(root);
        if let Some(name) = branch::save_and_remove(repo, &draft.state.id, &is_work)? {
            let note = format!("what an earlier loop left in its worktree is saved as {name}.");
            opened.notes.push(note);
        }
        linked::reset(repo, tip).map_err(git_failed)?;
    } else {
        linked::add(&opened.repository, root, tip).map_err(git_failed)?;
    }
    if opened.has_new_branch {
        repo.ask(&["branch", "--no-track", "--", branch, tip])
            .map_err(git_failed)?;
    }
    linked::attach(repo, branch).map_err(git_failed)
}

/// Commits the main checkout's PRD on the branch, with the marks that the branch has. The Markdown
/// that the PRD came from, and progress.txt, go along where the branch lacks them. Returns those
/// files' paths in the main checkout.
fn bring_record(
    opened: &mut Opened,
    main: &StoredLoop,
    draft: &StoredLoop,
    (original, prd): (&Path, &Prd),
) -> Result<Vec<PathBuf>> {
    let (repository, root) = (&opened.repository, &opened.worktree.root);
    let (project, repo) = (&draft.project, Repo::at(root));
    let named = |path: &Path| GitPath(file::shown(path, repository).into_bytes());
    fs_err::create_dir_all(project.mirror(&project.ralph_dir))?;
    let (copy, bytes) = (project.mirror(original), fs_err::read(original)?);
    let at_fork = git::bytes_at(repo, &opened.worktree.base, &named(original));
    let on_branch = work_file::stories(&copy)
        .ok()
        .filter(|_| !opened.has_new_branch);
    if on_branch.is_none() || at_fork.as_ref() != Some(&bytes) {
        fs_err::create_dir_all(copy.parent().unwrap_or(root))?;
        file::write(&copy, &bytes, Survives::Crash)?;
        let mut passed = on_branch.unwrap_or_default().stories;
        passed.retain(|story| story.passes);
        let record = RecordFiles {
            prd: copy,
            progress: PathBuf::new(),
        };
        record.set_marks(&passed, &[])?;
    }
    // A PRD can name any file as its source.
    let markdown = prd
        .source
        .iter()
        .map(|name| file::resolve(&main.project.root.join(name)));
    let markdown = markdown.filter(|path| path.extension().is_some_and(|it| it == "md"));
    let mut brought = vec![original.to_owned()];
    for path in markdown.chain([main.progress_file()]) {
        let copy = project.mirror(&path);
        if path.is_file() && copy.starts_with(root) && copy.symlink_metadata().is_err() {
            fs_err::create_dir_all(copy.parent().unwrap_or(root))?;
            fs_err::copy(&path, &copy)?;
            brought.push(path);
        }
    }
    let mut paths: Vec<GitPath> = brought.iter().map(|path| named(path)).collect();
    let ignored = git::ignored::among(repository, &paths).map_err(git_failed)?;
    paths.retain(|path| {
        !ignored.contains(path) || git::ignored::is_tracked(root, &path.name()).unwrap_or(false)
    });
    let name = words::one_line(&main.project.show(original), 200);
    let commit = || {
        let (tip, tip_tree) = (
            repo.ask(&["rev-parse", "HEAD"])?,
            repo.ask(&["rev-parse", "HEAD^{tree}"])?,
        );
        let tree = Staged::now(repo)?.tree_with(repo, &paths)?;
        if tree == tip_tree {
            return Ok(false);
        }
        let authorship =
            transplant::Authorship::of_user(format!("docs: add the work list {name}\n"));
        let id = transplant::commit(
            repo,
            &tree,
            &tip,
            &authorship,
            transplant::signs_commits(repo),
        )?;
        transplant::advance(repo, &tip, &id)?;
        git::files::unstage(repo, &paths).map(|()| true)
    };
    if commit().map_err(git_failed)? {
        opened
            .notes
            .push(format!("{name} is committed on the branch first."));
    }
    Ok(brought)
}

fn give_workers(
    draft: &mut StoredLoop,
    task: &mut LoopArgs,
    workers: u32,
    root: &Path,
) -> Result<()> {
    let stories = work_file::stories(&draft.work_file().unwrap_or_default())?.stories;
    let state = &mut draft.state;
    let open = stories.iter().filter(|story| story.is_open()).count();
    let attempts = state.story_attempts.unwrap_or(DEFAULT_ATTEMPTS);
    state
        .max_iterations
        .get_or_insert(turns::default_limit(open, attempts));
    state.runtime.jobs = Some(Box::new(Jobs {
        workers,
        tip: Repo::at(root)
            .ask(&["rev-parse", "HEAD"])
            .map_err(git_failed)?,
        ..Jobs::default()
    }));
    let mark = words::digest(format!("{} {}", state.id, root.display()).as_bytes());
    let count = u16::try_from(workers + 1).unwrap_or(1) * worker::PORTS_EACH;
    task.checks.variables = worker::variables(ports::free_range(count, &mark), &mark);
    task.commit = true;
    Ok(())
}
