//! Where a loop's work is, and the commands that bring the work into the main branch.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::engine::state::records::Standing;
use crate::engine::{Worktree, commits};
use crate::git;
use crate::git::{ChangeKind, Status};
use crate::loops::StoredLoop;
use crate::report::workers;
use crate::sys::file;
use crate::text::{shell, words};

/// A worktree's PRD, plan or progress.txt that a merge of its branch would not bring along.
pub struct RecordFile {
    /// In the main checkout.
    pub original: PathBuf,
    /// In the worktree.
    pub copy: PathBuf,
    /// Git shows the copy as changed or untracked, and does not ignore it.
    pub is_listed_by_git: bool,
}

pub fn record_files(stored: &StoredLoop) -> Vec<RecordFile> {
    let in_checkout = StoredLoop {
        project: stored.project.working_in(None),
        ..stored.clone()
    };
    let shared_list = if stored.has_plan_of_its_own() {
        None
    } else {
        in_checkout.work_file().zip(stored.work_file())
    };
    let pairs = [
        shared_list,
        Some((in_checkout.progress_file(), stored.progress_file())),
    ];
    let Some((root, status)) =
        git::root(&stored.project.root).and_then(|root| Some((root, git::status(root)?)))
    else {
        return Vec::new();
    };
    let record = |(original, copy): (PathBuf, PathBuf)| {
        let is_listed_by_git = status.dirty.contains(&file::shown(&copy, root));
        // A committed copy would collide with the main checkout's own uncommitted file.
        let is_needed = if is_listed_by_git {
            original.exists() && git::is_as_committed(&original) != Some(true)
        } else {
            git::is_as_committed(&copy) != Some(true)
        };
        (is_needed
            && original != copy
            && original.starts_with(stored.project.checkout())
            && copy.is_file())
        .then_some(RecordFile {
            original,
            copy,
            is_listed_by_git,
        })
    };
    pairs.into_iter().flatten().filter_map(record).collect()
}

/// The rows of a table. There are none where the work is on the main branch already.
pub fn rows(stored: &StoredLoop) -> Vec<(&'static str, String)> {
    let (state, branch) = (&stored.state, &stored.state.runtime.branch);
    if let Some(worktree) = state.worktree() {
        return of_worktree(stored, worktree);
    }
    let (Some(name), Some(root)) = (&branch.name, git::root(stored.project.checkout())) else {
        return Vec::new();
    };
    let records = &state.runtime.stories.records;
    let has_work = records.is_empty() || records.values().any(|it| it.standing == Standing::Passed);
    let usual = || {
        ["main", "master"]
            .into_iter()
            .find(|it| git::branches::exists(root, it))
            .map(str::to_owned)
    };
    match branch.left.clone().or_else(usual) {
        Some(target) if has_work && target != *name => {
            vec![(
                "Merge",
                format!(
                    "git switch {} && git merge {}",
                    shell::quote(&target),
                    shell::quote(name)
                ),
            )]
        }
        _ => Vec::new(),
    }
}

fn of_worktree(stored: &StoredLoop, worktree: &Worktree) -> Vec<(&'static str, String)> {
    let Worktree {
        root, branch, base, ..
    } = worktree;
    let Some(status) = git::status(root) else {
        return Vec::new();
    };
    let folder = shell::quote(&root.to_string_lossy());
    let branch = shell::quote(status.branch.as_ref().unwrap_or(branch));
    let records = record_files(stored);
    let listed = records.iter().filter(|it| it.is_listed_by_git);
    let apart: Vec<String> = listed.map(|it| file::shown(&it.copy, root)).collect();
    let dirty: Vec<&String> = status
        .dirty
        .iter()
        .filter(|name| !apart.contains(name))
        .collect();
    let commits = git::commits_since(root, base);
    let mut work = format!("{} on {branch}", words::counted(commits, "commit"));
    if !dirty.is_empty() {
        work = format!("{work}; not committed: {}", words::list(&dirty));
    }
    let mut rows = vec![("Worktree", root.display().to_string()), ("Work", work)];
    if !dirty.is_empty() {
        let risky = secrets_and_packages(&status);
        let except = apart
            .iter()
            .chain(&risky)
            .map(|name| format!(" {}", shell::quote(&format!(":!{name}"))));
        let except: String = except.collect();
        rows.push((
            "Commit",
            format!("git -C {folder} add --all{except} && git -C {folder} commit"),
        ));
    }
    rows.extend(workers::unlanded(stored, worktree));
    let mut steps = Vec::from_iter(out_of_the_way(stored, worktree));
    if commits > 0 || !dirty.is_empty() {
        steps.push(format!("git merge {branch}"));
    }
    if !records.is_empty() {
        steps.push(format!("{} collect {}", own_program(), stored.state.id));
    }
    rows.push(("Merge", steps.join(" && ")));
    // Workers have worktrees of their own, and git refuses to remove one that has submodules.
    let removal = if stored.state.runtime.jobs.is_some() || root.join(".gitmodules").exists() {
        format!("{} clean", own_program())
    } else {
        format!("git worktree remove {folder} && git branch --delete {branch}")
    };
    rows.push(("Remove", removal));
    rows
}

/// The untracked files and folders that Ralph's own commits leave out too.
fn secrets_and_packages(status: &Status) -> BTreeSet<String> {
    let changes = status.changes.iter();
    let untracked = changes.filter(|it| it.kind == ChangeKind::Untracked);
    untracked
        .map(|it| it.path.name())
        .filter(|name| commits::risk_of(name).is_some())
        .map(|name| {
            commits::dependency_folder(&name)
                .unwrap_or(&name)
                .to_owned()
        })
        .collect()
}

/// Under `--jobs` the branch has the PRD and progress.txt, and git would not merge those over the
/// main checkout's uncommitted versions. Gives the command that saves them, if there are any.
fn out_of_the_way(stored: &StoredLoop, worktree: &Worktree) -> Option<String> {
    stored.state.runtime.jobs.as_ref()?;
    let checkout = git::root(stored.project.checkout())?;
    let brought = git::differences(&worktree.root, Some(&worktree.base), "HEAD", &|| true)?;
    let is_record = |name: &String| {
        let path = worktree.root.join(name);
        let is_source = name.starts_with(&file::shown(&stored.project.drafts(), checkout));
        is_source || path == stored.progress_file() || Some(path) == stored.work_file()
    };
    let mut names = git::status(checkout)?.dirty;
    names.retain(|name| brought.contains(name) && is_record(name));
    let quoted = names.iter().map(|name| shell::quote(&format!(":/{name}")));
    let quoted = quoted.collect::<Vec<_>>().join(" ");
    (!names.is_empty()).then(|| format!("git stash push --include-untracked -- {quoted}"))
}

/// How a shell starts this Ralph. A plugin's binary is often not on the PATH.
fn own_program() -> String {
    match (
        std::env::current_exe().map(|it| file::resolve(&it)),
        which::which("ralph"),
    ) {
        (Ok(own), Ok(found)) if own == file::resolve(&found) => "ralph".to_owned(),
        (Ok(own), _) => shell::quote(&own.to_string_lossy()),
        (Err(_), _) => "ralph".to_owned(),
    }
}
