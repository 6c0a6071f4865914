//! Finding a project's Ralph folder and its vault.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::engine::{Loop, NEEDS_ACTION, PENDING_APPROVAL};
use crate::error::{Error, Result};
use crate::store::LoopDir;
use crate::sys::{env, file};
use crate::text::words;

const RALPH: &str = "Ralph";
pub const PROGRESS: &str = "progress.txt";

/// Where the search begins.
#[derive(Clone, Debug)]
pub enum Start {
    /// The folder that the host calls the project.
    Project(PathBuf),
    /// Some folder in the project.
    Within(PathBuf),
}

impl Start {
    pub fn path(&self) -> &Path {
        let (Self::Project(path) | Self::Within(path)) = self;
        path
    }
}

/// A project's root and its Ralph folder, from which the paths of all stored files follow.
///
/// A `Project` only names paths. Finding a project creates nothing and takes no lock; changes go
/// through `LockedStore`. This file finds the project, its vault and its loops, and paths.rs names
/// the other files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Project {
    #[serde(rename = "project")]
    pub root: PathBuf,
    /// The Ralph folder, which need not exist yet.
    #[serde(rename = "dir")]
    pub ralph_dir: PathBuf,
    /// The main checkout, if `root` is a run's worktree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    checkout: Option<PathBuf>,
    /// The number of the worker whose worktree `root` is, under `--jobs`. A worker's loop shares the
    /// whole loop's id, so it has a contract under this number and writes no record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worker: Option<u32>,
    /// All vaults that fitted equally well, including the chosen vault.
    #[serde(skip)]
    rivals: Vec<PathBuf>,
    /// The vault's path and whether the vault exists, cached when a loop is read. Finding the vault
    /// means listing the project's folder.
    #[serde(skip)]
    known_vault: Option<(PathBuf, bool)>,
}

impl PartialEq for Project {
    fn eq(&self, other: &Self) -> bool {
        (&self.root, &self.ralph_dir, &self.checkout)
            == (&other.root, &other.ralph_dir, &other.checkout)
    }
}

impl Project {
    pub fn find(start: &Start, given: Option<&Path>) -> Self {
        let origin = file::resolve(start.path());
        let (levels, repository) = levels(&origin);
        let found = levels.iter().find_map(|&level| {
            let homes = if level.join(RALPH).is_dir() || is_vault(level) {
                vec![level.to_owned()]
            } else if level == origin || repository.is_some() {
                vaults_in(level)
            } else {
                Vec::new()
            };
            (!homes.is_empty()).then_some((level, homes))
        });
        let project = match (start, &found) {
            (Start::Project(_), _) => &origin,
            (Start::Within(_), Some((level, _))) => *level,
            (Start::Within(_), None) => repository.unwrap_or(&origin),
        };
        let homes = found.map(|(_, homes)| homes).unwrap_or_default();
        let (dir, rivals) = match given.map(Path::to_owned).or_else(|| env::path("RALPH_DIR")) {
            Some(dir) => (file::resolve(&origin.join(dir)), Vec::new()),
            None => (
                homes.first().map_or(project, PathBuf::as_path).join(RALPH),
                homes,
            ),
        };
        Self {
            root: project.to_owned(),
            ralph_dir: dir,
            checkout: None,
            worker: None,
            rivals,
            known_vault: None,
        }
    }

    /// The project's folder in the main checkout.
    pub fn checkout(&self) -> &Path {
        self.checkout.as_ref().unwrap_or(&self.root)
    }

    /// The same project, for a loop that works in `worktree`, or with `None` in the main checkout.
    /// The Ralph folder and the vault stay the same.
    pub fn working_in(&self, worktree: Option<&Path>) -> Self {
        Self {
            root: worktree.unwrap_or(self.checkout()).to_owned(),
            checkout: worktree.map(|_| self.checkout().to_owned()),
            known_vault: Some(self.find_vault()),
            ..self.clone()
        }
    }

    /// Translates a path in the main checkout to the same path in the worktree.
    pub fn mirror(&self, path: &Path) -> PathBuf {
        match path.strip_prefix(self.checkout()) {
            // Claude Code's worktrees are inside the main checkout.
            Ok(_) if path.starts_with(&self.root) => path.to_owned(),
            Ok(inside) if self.checkout.is_some() => self.root.iter().chain(inside).collect(),
            _ => path.to_owned(),
        }
    }

    /// Refuses to guess between several vaults.
    pub fn ensure_unambiguous(&self) -> Result<()> {
        if self.rivals.len() < 2 {
            return Ok(());
        }
        let names: Vec<String> = self.rivals.iter().map(|vault| self.show(vault)).collect();
        let hint = format!("Choose one, as in --ralph-dir \"{}/{RALPH}\".", names[0]);
        Err(Error::usage(
            format!("there are several vaults here: {}", words::list(&names)),
            hint,
        ))
    }

    /// The folder that holds, or would hold, `Needs_Action` and Done.
    pub fn vault(&self) -> PathBuf {
        self.known_vault
            .clone()
            .unwrap_or_else(|| self.find_vault())
            .0
    }

    /// The folder that holds Pending_Approval, Approved and Rejected. A project with no vault can
    /// have those in its Ralph folder.
    pub fn approvals(&self) -> PathBuf {
        let (vault, is_there) = self
            .known_vault
            .clone()
            .unwrap_or_else(|| self.find_vault());
        if !is_there && self.ralph_dir.join(PENDING_APPROVAL).is_dir() {
            self.ralph_dir.clone()
        } else {
            vault
        }
    }

    /// The vault, or the project itself where it has none.
    pub fn work_vault(&self) -> PathBuf {
        if self.has_vault() {
            self.vault()
        } else {
            self.root.clone()
        }
    }

    fn find_vault(&self) -> (PathBuf, bool) {
        let parent = self.ralph_dir.parent().unwrap_or(&self.ralph_dir);
        let beside = [parent, self.checkout()]
            .into_iter()
            .find(|folder| is_vault(folder))
            .map(Path::to_owned);
        let found = beside.or_else(|| {
            vaults_in(self.checkout())
                .into_iter()
                .find(|folder| is_vault(folder))
        });
        found.map_or_else(|| (parent.to_owned(), false), |vault| (vault, true))
    }

    pub fn logs(&self) -> PathBuf {
        if self.has_vault() {
            self.vault()
        } else {
            self.ralph_dir.clone()
        }
        .join("Logs")
    }

    /// The path of progress.txt. If another tool has put that file beside the PRD, Ralph uses the
    /// same file.
    pub fn progress(&self, prd: Option<&Path>) -> PathBuf {
        let beside = prd.map(|prd| file::resolve(&self.root.join(prd)).with_file_name(PROGRESS));
        beside
            .filter(|path| path.is_file() && file::resolve(path).starts_with(&self.root))
            .unwrap_or_else(|| self.mirror(&self.ralph_dir).join(PROGRESS))
    }

    pub fn progress_of(&self, state: &Loop) -> PathBuf {
        self.progress(state.prd_file.as_deref().map(Path::new))
    }

    pub fn lock_file(&self) -> PathBuf {
        self.ralph_dir.join(".lock")
    }

    pub fn main_dir(&self) -> LoopDir {
        LoopDir::new(self.ralph_dir.clone())
    }

    pub fn further_loops(&self) -> PathBuf {
        self.ralph_dir.join("loops")
    }

    /// Every folder that may hold a loop, with the main folder first.
    pub fn loop_dirs(&self) -> Vec<LoopDir> {
        let further = subfolders(&self.further_loops())
            .into_iter()
            .map(LoopDir::new);
        std::iter::once(self.main_dir()).chain(further).collect()
    }

    pub fn archive(&self) -> PathBuf {
        self.ralph_dir.join("archive")
    }

    /// The folders of the loops that have ended and been moved out of the way.
    pub fn archived_dirs(&self) -> Vec<LoopDir> {
        let is_loops = |folder: &PathBuf| {
            folder
                .file_name()
                .is_some_and(|it| it.as_encoded_bytes().starts_with(b"loop-"))
        };
        subfolders(&self.archive())
            .into_iter()
            .filter(is_loops)
            .map(LoopDir::new)
            .collect()
    }

    /// The archived loops whose ids start with these characters, the latest last.
    pub fn archived(&self, id: &str) -> Vec<LoopDir> {
        /// A folder's name is `loop-YYYY-MM-DD-ID`.
        const BEFORE_ID: usize = "loop-YYYY-MM-DD-".len();
        let fits = |dir: &LoopDir| {
            let name = dir.path().file_name().unwrap_or_default().to_string_lossy();
            name.get(BEFORE_ID..)
                .is_some_and(|rest| rest.starts_with(id))
        };
        self.archived_dirs().into_iter().filter(fits).collect()
    }

    /// A path for messages: relative to the project if the path is inside the project.
    pub fn show(&self, path: &Path) -> String {
        file::shown(path, &self.root)
    }

    pub fn has_vault(&self) -> bool {
        self.known_vault
            .as_ref()
            .map_or_else(|| self.find_vault().1, |(_, is_there)| *is_there)
    }
}

/// The folders to search, nearest first, and the repository's root if the search reaches a
/// repository.
fn levels(origin: &Path) -> (Vec<&Path>, Option<&Path>) {
    // The home and temporary folders hold many unrelated projects, so a Ralph folder there belongs
    // to no project below.
    let shared = [std::env::home_dir(), Some(std::env::temp_dir())]
        .map(|it| it.as_deref().map(file::resolve));
    let mut levels = Vec::new();
    for level in origin.ancestors() {
        let is_shared = level.parent().is_none() || shared.iter().flatten().any(|it| it == level);
        if is_shared && level != origin {
            break;
        }
        levels.push(level);
        if level.join(".git").exists() {
            return (levels, Some(level));
        }
        if is_shared {
            break;
        }
    }
    (levels, None)
}

fn is_vault(folder: &Path) -> bool {
    folder.join(NEEDS_ACTION).is_dir()
}

/// The vaults directly inside `folder`. If Ralph already works in some of the vaults, only those
/// vaults are returned.
fn vaults_in(folder: &Path) -> Vec<PathBuf> {
    let in_use = |vault: &PathBuf| vault.join(RALPH).is_dir();
    let named_so = |vault: &PathBuf| vault.to_string_lossy().to_lowercase().ends_with("vault");
    let mut vaults = subfolders(folder);
    vaults.retain(|vault| is_vault(vault) || (named_so(vault) && in_use(vault)));
    if vaults.iter().any(in_use) {
        vaults.retain(in_use);
    }
    vaults
}

fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut folders: Vec<PathBuf> = entries
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        .filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_file()))
        .map(|entry| entry.path())
        .collect();
    folders.sort();
    folders
}
