//! Finds the folders that a loop's tasks move between.

use std::path::{Path, PathBuf};

use crate::engine::{APPROVED, DONE, Loop, NEEDS_ACTION, PENDING_APPROVAL, REJECTED, Whereabouts};
use crate::evidence::vault::{names, tree};

/// The folders that a loop's tasks move between. The paths are resolved from the loop's state when
/// the value is made, and the folders need not exist. No method moves or writes a file.
pub struct Folders {
    pub(super) vault: PathBuf,
    pub source: PathBuf,
    pub target: PathBuf,
    /// How many levels of the source folder can hold tasks.
    pub levels: usize,
}

impl Folders {
    pub fn of(state: &Loop, vault: &Path, project: &Path) -> Self {
        let find = |location: &str| locate(location, vault, project);
        let mut source = find(state.original_location.as_deref().unwrap_or(NEEDS_ACTION));
        if !state.runtime.tasks.tasks_are_paths
            && let Some(folder) = state
                .task_file
                .as_deref()
                .and_then(|task| names::split(task).0)
        {
            let places = [
                find(folder),
                source.join(folder.replace('\\', "/").trim_start_matches('/')),
            ];
            source = places
                .into_iter()
                .find(|folder| folder.is_dir())
                .unwrap_or(source);
        }
        // A single task may come from any folder, such as the project's root. The subfolders of
        // such a folder hold no tasks.
        let is_tree = source.starts_with(vault.join(NEEDS_ACTION))
            || (state.task_file.is_none()
                && !vault.starts_with(&source)
                && !project.starts_with(&source));
        Self {
            vault: vault.to_owned(),
            source,
            target: find(state.target_location.as_deref().unwrap_or(DONE)),
            levels: if is_tree { tree::MOST_LEVELS } else { 1 },
        }
    }

    /// The folders that a task can move to, with what each means for the task.
    pub(super) fn destinations(&self) -> [(PathBuf, Whereabouts); 4] {
        [
            (self.target.clone(), Whereabouts::Done),
            (self.vault.join(REJECTED), Whereabouts::Rejected),
            (
                self.vault.join(PENDING_APPROVAL),
                Whereabouts::PendingApproval,
            ),
            (self.vault.join(APPROVED), Whereabouts::Approved),
        ]
    }
}

/// Resolves a folder's name. "/Done" is the vault's Done. A path from the project, or a full path,
/// is used if its parent folder exists.
fn locate(location: &str, vault: &Path, project: &Path) -> PathBuf {
    let relative: PathBuf = location
        .split(['/', '\\'])
        .filter(|part| !matches!(*part, "" | "."))
        .collect();
    let in_vault = vault.join(&relative);
    if relative.components().count() < 2 || in_vault.is_dir() {
        return in_vault;
    }
    let elsewhere = [project.join(&relative), project.join(location)];
    elsewhere
        .into_iter()
        .find(|folder| folder.parent().is_some_and(Path::is_dir))
        .unwrap_or(in_vault)
}
