//! Going through a project's files.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use ignore::WalkState;

/// Folders that tools fill by themselves, and that not every project lists in a .gitignore.
const GENERATED: [&str; 12] = [
    ".git",
    ".hg",
    ".obsidian",
    ".trash",
    ".venv",
    ".tox",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    "__pycache__",
    "node_modules",
    ".DS_Store",
];

/// The files under `root`, but for those that are generated or that an ignore file in it lists.
pub fn files(root: &Path) -> impl Iterator<Item = ignore::DirEntry> + use<> {
    walker(root).build().flatten().filter(|entry| !is_dir(entry))
}

/// Describes the same files on several threads, in no order. Gives `None` if there are more than `most`.
pub fn describe<T: Send>(
    root: &Path,
    most: usize,
    describe: &(dyn Fn(&Path) -> Option<T> + Sync),
) -> Option<Vec<T>> {
    let all = Mutex::new(Vec::new());
    walker(root).build_parallel().run(|| {
        Box::new(|entry| {
            let Some(found) = entry.ok().filter(|it| !is_dir(it)).and_then(|it| describe(it.path())) else {
                return WalkState::Continue;
            };
            let mut all = all.lock().unwrap_or_else(PoisonError::into_inner);
            all.push(found);
            if all.len() > most { WalkState::Quit } else { WalkState::Continue }
        })
    });
    Some(all.into_inner().unwrap_or_else(PoisonError::into_inner)).filter(|all| all.len() <= most)
}

fn walker(root: &Path) -> ignore::WalkBuilder {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.standard_filters(false).git_ignore(true).require_git(false).filter_entry(|entry| {
        let is_cache = || is_dir(entry) && entry.path().join("CACHEDIR.TAG").exists();
        !entry.file_name().to_str().is_some_and(|name| GENERATED.contains(&name)) && !is_cache()
    });
    walk
}

fn is_dir(entry: &ignore::DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}
