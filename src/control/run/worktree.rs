//! `--worktree`: a checkout and a branch of the run's own. Only `ralph clean` removes a worktree
//! that has had a loop.

use std::path::{Path, PathBuf};

use crate::args::WorktreeArg;
use crate::control::run::own_plan;
use crate::control::{provision, tree};
use crate::engine::{Mode, Worktree};
use crate::error::{Error, Result};
use crate::evidence::work_file;
use crate::git;
use crate::loops::StoredLoop;
use crate::prd::document::slug;
use crate::store::{home, runs};
use crate::sys::file;
use crate::sys::lock::Lock;
use crate::text::words;

/// Checking a large repository out can take long.
const PATIENCE: u64 = 1800;

/// A worktree whose loop has not started yet. If the worktree was made for that loop, and the loop
/// never starts, dropping this removes the worktree again.
pub struct NewWorktree {
    repository: PathBuf,
    worktree: Worktree,
    is_new: bool,
    has_new_branch: bool,
    notes: Vec<String>,
    /// Keeps two starts from making or removing the same worktree.
    _lock: Lock,
}

impl NewWorktree {
    /// Keeps the worktree for good, and gives notes about it for the person.
    pub fn keep(mut self) -> Vec<String> {
        self.is_new = false;
        std::mem::take(&mut self.notes)
    }
}

impl Drop for NewWorktree {
    fn drop(&mut self) {
        let git = |arguments: &[&str]| git::run(&self.repository, arguments, PATIENCE).is_ok();
        if self.is_new
            && git(&[
                "worktree",
                "remove",
                "--force",
                &self.worktree.root.to_string_lossy(),
            ])
            && self.has_new_branch
        {
            git(&["branch", "--delete", "--force", &self.worktree.branch]);
        }
    }
}

/// Makes or finds the worktree, if one is asked for, and moves the drafted loop into it.
pub fn open(flag: &WorktreeArg, stored: &mut StoredLoop) -> Result<Option<NewWorktree>> {
    let Some(given) = &flag.worktree else {
        return Ok(None);
    };
    let main = stored.project.clone();
    let repository = git::root(&main.root)
        .ok_or_else(|| refuse("this is no git repository", "Run git init, and commit."))?;
    let status = git::status(repository)
        .ok_or_else(|| refuse("git status fails here", "Run it to see why."))?;
    let commit = status
        .head
        .ok_or_else(|| refuse("the repository has no commit", "Commit something first."))?;
    let name = if given.is_empty() {
        worktree_name(stored)
    } else {
        given.clone()
    };
    let folder = home::worktrees_of(repository)?;
    let lock = Lock::take_eventually(&folder.join(home::START_LOCK))?;
    let root = folder.join(&name);
    let branch = branch_for(repository, &root, &name);
    let path = git::trees::project_in(&root, &main.root);
    let is_new = !root.join(".git").exists();
    let has_new_branch = is_new && add(repository, &root, &branch)?;
    let base = git::fork_point(&root, &commit).unwrap_or(commit);
    let worktree = Worktree {
        name,
        path,
        root,
        branch,
        base,
    };
    stored.project = main.working_in(Some(&worktree.path));
    let has_own_plan = flag.own_plan || git::hidden::has_any(&worktree.root);
    if let Some(run) = &mut stored.state.runtime.run {
        run.worktree = Some(worktree.clone());
        run.has_own_plan = has_own_plan;
    }
    let mut new_worktree = NewWorktree {
        repository: repository.to_owned(),
        worktree,
        is_new,
        has_new_branch,
        notes: Vec::new(),
        _lock: lock,
    };
    if has_own_plan {
        own_plan::set_apart(&stored.project, &new_worktree.worktree, is_new)?;
    }
    copy_inputs(stored)?;
    let stale = refresh_work_file(stored, repository, &new_worktree.worktree)?;
    let is_copied = |path: &Path| {
        path.starts_with(&main.ralph_dir)
            || path.starts_with(main.playbook())
            || provision::is_read_from_checkout(path)
            || stored.work_file() == Some(stored.project.mirror(path))
    };
    let behind: Vec<&String> = status
        .dirty
        .iter()
        .filter(|name| !is_copied(&repository.join(name)))
        .collect();
    let origin = if has_new_branch {
        (!behind.is_empty()).then(|| {
            format!(
                "the worktree starts from the last commit, without your changes to {}.",
                words::list(&behind)
            )
        })
    } else {
        Some(format!(
            "the branch {} was there already, and the run goes on from it.",
            new_worktree.worktree.branch
        ))
    };
    let about_branch = origin.into_iter().chain(stale);
    let root = &new_worktree.worktree.root;
    let mut notes = Vec::from_iter(about_branch.reduce(|all, more| format!("{all} {more}")));
    notes.extend(provision::fill(&main, root)?);
    let has_setup = provision::setup_command(&main, flag.setup.as_deref()).is_some();
    notes.extend(provision::lacking(&main, root, has_setup));
    new_worktree.notes = notes;
    Ok(Some(new_worktree))
}

/// A worktree that got another name for its branch keeps it when `ralph/NAME` has become possible.
fn branch_for(repository: &Path, root: &Path, name: &str) -> String {
    let stand_in = format!("ralph-{name}");
    let current = root
        .join(".git")
        .exists()
        .then(|| git::status(root)?.branch);
    match current.flatten() {
        Some(branch) if branch.starts_with(&stand_in) => branch,
        _ => git::branches::usable_name(repository, &format!("ralph/{name}")),
    }
}

fn refuse(cause: &str, hint: &str) -> Error {
    Error::refused(format!("it needs a worktree, but {cause}"), hint)
}

pub fn ensure_present(worktree: &Worktree) -> Result<()> {
    if worktree.path.is_dir() {
        return Ok(());
    }
    let message = format!("the worktree {} is gone", worktree.root.display());
    let hint = format!(
        "Cancel the loop if it is paused, and start another with --worktree={}. That uses its branch again, if the branch is still there.",
        worktree.name
    );
    Err(Error::refused(message, hint))
}

/// Makes the worktree, and tells whether its branch is new.
fn add(repository: &Path, root: &Path, branch: &str) -> Result<bool> {
    let git = |arguments: &[&str]| git::run(repository, arguments, PATIENCE);
    let root = root.to_string_lossy();
    let exists = git::branches::exists(repository, branch);
    // Git still lists a worktree whose folder was deleted by hand.
    if !Path::new(&*root).exists() {
        let _ = git(&["worktree", "remove", &root]);
    }
    let how: &[&str] = if exists {
        &[&root, branch]
    } else {
        &["-b", branch, &root, "HEAD"]
    };
    git(&[&["worktree", "add", "--quiet"], how].concat()).map_err(|said| {
        refuse(
            &format!("git says: {}", said.trim_end_matches('.')),
            "--worktree=NAME chooses another name.",
        )
    })?;
    Ok(!exists)
}

/// The same work gets the same name, so that `ralph build` finds what `ralph plan` left.
pub fn worktree_name(stored: &StoredLoop) -> String {
    let state = &stored.state;
    let short = |text: &str| {
        let ascii: String = slug(text).chars().filter(char::is_ascii).take(32).collect();
        ascii.trim_matches('-').to_owned()
    };
    let unique = |text: &str| format!("{}-{}", short(text), &words::digest(text.as_bytes())[12..]);
    let prd = stored
        .work_file()
        .filter(|_| state.prd_file.is_some())
        .and_then(|path| work_file::stories(&path).ok());
    let parts = match (&state.playbook, prd) {
        (Some(_), _) if state.prompt.trim().is_empty() => vec!["playbook".to_owned()],
        (_, Some(prd)) => {
            let feature = prd.branch.unwrap_or(prd.project);
            let feature =
                Some(short(feature.trim_start_matches("ralph/"))).filter(|it| !it.is_empty());
            let story = state.story.as_ref().map(|key| {
                if key.is_ascii() {
                    short(key)
                } else {
                    unique(key)
                }
            });
            feature
                .or(Some("prd".to_owned()))
                .into_iter()
                .chain(story)
                .collect()
        }
        _ => vec![unique(state.task().trim())],
    };
    parts.join("-").trim_matches('-').to_owned()
}

/// Copies in the files that the run needs and the branch lacks. The copies are kept out of git
/// where that is possible.
fn copy_inputs(stored: &StoredLoop) -> Result<()> {
    let (project, main) = (&stored.project, stored.project.working_in(None));
    let mut except = vec![main.stop_file()];
    if stored.state.has_own_plan() {
        except.extend(main.plan_places());
    }
    runs::make_unlisted(&project.mirror(&main.ralph_dir))?;
    if main.playbook().is_dir() {
        if !project.playbook().exists() {
            runs::make_unlisted(&project.playbook())?;
        }
        copy_missing(&main.playbook(), &project.playbook(), &except)?;
    }
    let original = StoredLoop {
        project: main.clone(),
        ..stored.clone()
    };
    let work = original
        .work_file()
        .filter(|_| stored.state.mode() != Some(Mode::Plan));
    for path in work
        .into_iter()
        .chain([original.progress_file()])
        .filter(|path| path.is_file())
    {
        // Beside a PRD, an untracked progress.txt would be committed, and then block the merge.
        if path.starts_with(&main.ralph_dir) || path != original.progress_file() {
            copy_missing(&path, &project.mirror(&path), &except)?;
        }
    }
    Ok(())
}

/// Gives the worktree the PRD or plan as it is in the main checkout, committed or not. Returns
/// sentences for the person where the worktree's copy could not simply be brought up to date.
fn refresh_work_file(
    stored: &StoredLoop,
    repository: &Path,
    worktree: &Worktree,
) -> Result<Vec<String>> {
    let in_checkout = StoredLoop {
        project: stored.project.working_in(None),
        ..stored.clone()
    };
    let (Some(original), Some(copy)) = (in_checkout.work_file(), stored.work_file()) else {
        return Ok(Vec::new());
    };
    if original == copy || !original.is_file() || stored.has_plan_of_its_own() {
        return Ok(Vec::new());
    }
    tree::bring_along(std::slice::from_ref(&original), repository, worktree)?;
    if !copy.is_file() {
        return Ok(Vec::new());
    }
    let name = file::shown(&original, repository);
    let given = stored.project.given_copy(&original);
    let folder = given.parent().unwrap_or(&given);
    runs::make_unlisted(folder)?;
    let mut notes = Vec::new();
    if given.is_file() && fs_err::read(&given)? != fs_err::read(&original)? {
        let merge = |options: &[&str]| {
            let paths = [&copy, &given, &original].map(|path| path.to_string_lossy());
            let arguments = [&["merge-file"], options, &[&paths[0], &paths[1], &paths[2]]].concat();
            git::run(repository, &arguments, PATIENCE)
        };
        if merge(&["--stdout"]).is_err() {
            let kept = file::unused(&folder.join(copy.file_name().unwrap_or_default()));
            fs_err::copy(&copy, &kept)?;
            notes.push(format!(
                "Your edits to {name} conflict with the run's, and yours hold. The run's version is kept as {}.",
                kept.display()
            ));
        }
        merge(&["--theirs"]).map_err(|said| {
            refuse(
                &format!("{name} cannot be brought up to date: {said}"),
                "Copy it yourself.",
            )
        })?;
    }
    fs_err::copy(&original, &given)?;
    let terms = |path: &Path| {
        let stories = work_file::stories(path)
            .map(|prd| prd.stories)
            .unwrap_or_default();
        stories
            .into_iter()
            .map(|story| (story.heading(), story.verify))
            .collect::<Vec<_>>()
    };
    if terms(&original) != terms(&copy) {
        notes.push(format!(
            "Its {name} has other stories or checks than yours, and the run uses those."
        ));
    }
    Ok(notes)
}

fn copy_missing(from: &Path, to: &Path, except: &[PathBuf]) -> Result<()> {
    if from.is_dir() && !from.is_symlink() {
        for entry in fs_err::read_dir(from)? {
            let entry = entry?;
            copy_missing(&entry.path(), &to.join(entry.file_name()), except)?;
        }
    } else if !except.iter().any(|path| path == from)
        && from.is_file()
        && to.symlink_metadata().is_err()
    {
        fs_err::create_dir_all(to.parent().unwrap_or(to))?;
        fs_err::copy(from, to)?;
    }
    Ok(())
}
