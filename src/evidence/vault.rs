//! Where a vault's tasks are.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::engine::words::composed;
use crate::engine::{APPROVED, DONE, Loop, NEEDS_ACTION, PENDING_APPROVAL, REJECTED, TaskFacts, Whereabouts};
use crate::sys::file;

/// Deep enough for Done/2026/01/14/email.
const MOST_LEVELS: usize = 6;

/// The folders that a loop's tasks move between.
pub struct Folders {
    vault: PathBuf,
    pub source: PathBuf,
    pub target: PathBuf,
}

impl Folders {
    pub fn of(state: &Loop, vault: &Path, project: &Path) -> Self {
        let find = |location: &str| locate(location, vault, project);
        let own_folder = state.task_file.as_deref().and_then(|task| split(task).0).map(find);
        Self {
            vault: vault.to_owned(),
            source: own_folder
                .filter(|folder| folder.is_dir())
                .unwrap_or_else(|| find(state.original_location.as_deref().unwrap_or(NEEDS_ACTION))),
            target: find(state.target_location.as_deref().unwrap_or(DONE)),
        }
    }

    /// The tasks at the top of the source folder, in order.
    pub fn inbox(&self) -> io::Result<Vec<String>> {
        let mut tasks = Vec::new();
        for entry in fs_err::read_dir(&self.source)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let kind = entry.file_type()?;
            if is_task(&name) && (kind.is_file() || (kind.is_symlink() && entry.path().is_file())) {
                tasks.push(name);
            }
        }
        tasks.sort();
        Ok(tasks)
    }

    /// Looks for every task that concerns the loop.
    pub fn survey(&self, state: &Loop) -> io::Result<TaskFacts> {
        let (mut names, mut waiting) = (BTreeSet::new(), HashSet::new());
        if state.task_file.is_none() {
            waiting.extend(self.inbox()?);
            names.extend(waiting.iter().chain(&state.own.tasks_left).cloned());
        }
        for name in state.named_tasks().into_iter().map(task_name) {
            names.insert(name.to_owned());
            let is_respelt = || {
                !name.is_ascii()
                    && self.inbox().is_ok_and(|all| all.iter().any(|it| composed(it) == composed(name)))
            };
            if file::if_present(fs_err::metadata(self.source.join(name)))?.is_some() || is_respelt() {
                waiting.insert(name.to_owned());
            }
        }
        let mut lost: HashSet<&str> =
            names.iter().map(String::as_str).filter(|name| !waiting.contains(*name)).collect();
        let mut found: Vec<(String, Whereabouts)> =
            waiting.iter().map(|name| (name.clone(), Whereabouts::Source)).collect();
        for (folder, place) in self.destinations() {
            if lost.is_empty() {
                break;
            }
            for (name, metadata) in copies(&folder, &lost)? {
                if !state.own.tasks.old_copies.contains(&file::stamp(&metadata)) && lost.remove(name.as_str())
                {
                    found.push((name, place));
                }
            }
        }
        found.extend(lost.into_iter().map(|name| (name.to_owned(), Whereabouts::Missing)));
        found.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(TaskFacts(found))
    }

    /// Stamps the files elsewhere that share a name with one of `waiting`, and date from `since` or before.
    pub fn old_copies(&self, waiting: &[String], since: SystemTime) -> io::Result<Vec<String>> {
        let names = waiting.iter().map(String::as_str).collect();
        let mut stamps = Vec::new();
        for (folder, _) in self.destinations() {
            let found = copies(&folder, &names)?.into_iter().map(|(_, metadata)| metadata);
            stamps.extend(
                found.filter(|it| it.modified().is_ok_and(|at| at <= since)).map(|it| file::stamp(&it)),
            );
        }
        Ok(stamps)
    }

    fn destinations(&self) -> [(PathBuf, Whereabouts); 4] {
        [
            (self.target.clone(), Whereabouts::Done),
            (self.vault.join(REJECTED), Whereabouts::Rejected),
            (self.vault.join(PENDING_APPROVAL), Whereabouts::PendingApproval),
            (self.vault.join(APPROVED), Whereabouts::Approved),
        ]
    }
}

/// A task's file name, however much of its path was given.
pub fn task_name(task: &str) -> &str {
    split(task).1
}

fn split(task: &str) -> (Option<&str>, &str) {
    task.rsplit_once(['/', '\\']).map_or((None, task), |(folder, name)| (Some(folder), name))
}

/// "/Done" is the vault's Done. A path from the project, or a full path, is taken where it exists.
fn locate(location: &str, vault: &Path, project: &Path) -> PathBuf {
    let relative: PathBuf = location.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    let in_vault = vault.join(&relative);
    if relative.components().count() < 2 || in_vault.is_dir() {
        return in_vault;
    }
    let elsewhere = [project.join(&relative), project.join(location)];
    elsewhere.into_iter().find(|folder| folder.parent().is_some_and(Path::is_dir)).unwrap_or(in_vault)
}

/// Hidden files, and what editors, browsers and file managers leave behind, are not tasks.
pub(super) fn is_task(name: &str) -> bool {
    const TEMPORARY: [&str; 8] =
        ["~", ".swp", ".swo", ".tmp", ".part", ".crdownload", "___jb_tmp___", "___jb_old___"];
    let name = name.to_lowercase();
    !(name.starts_with(['.', '~'])
        || (name.starts_with('#') && name.ends_with('#'))
        || TEMPORARY.iter().any(|ending| name.ends_with(ending))
        || matches!(name.as_str(), "thumbs.db" | "desktop.ini" | "icon\r"))
}

/// The files called one of `names` in a folder and its subfolders.
fn copies(folder: &Path, names: &HashSet<&str>) -> io::Result<Vec<(String, Metadata)>> {
    let given: HashMap<_, &str> = names.iter().map(|name| (composed(name), *name)).collect();
    let as_given = |name: &str| given.get(&*composed(name)).copied();
    let describe = |(path, metadata): (PathBuf, Metadata)| {
        Some((as_given(&path.file_name()?.to_string_lossy())?.to_owned(), metadata))
    };
    Ok(files(folder, &|name| as_given(name).is_some())?.into_iter().filter_map(describe).collect())
}

/// The files with a `wanted` name in a folder and its subfolders. A folder that is not there has none.
pub(super) fn files(folder: &Path, wanted: &dyn Fn(&str) -> bool) -> io::Result<Vec<(PathBuf, Metadata)>> {
    let (mut found, mut folders) = (Vec::new(), vec![(folder.to_owned(), 1)]);
    while let Some((folder, level)) = folders.pop() {
        for entry in file::if_present(fs_err::read_dir(folder))?.into_iter().flatten() {
            let entry = entry?;
            let name = entry.file_name();
            let name = name.to_string_lossy();
            if !entry.file_type()?.is_dir() {
                if wanted(&name) {
                    found
                        .extend(file::if_present(entry.metadata())?.map(|metadata| (entry.path(), metadata)));
                }
            } else if level < MOST_LEVELS && !name.starts_with('.') {
                folders.push((entry.path(), level + 1));
            }
        }
    }
    Ok(found)
}
