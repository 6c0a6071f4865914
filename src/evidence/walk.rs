//! Going through a project's files.

use std::path::Path;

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
    let mut walk = ignore::WalkBuilder::new(root);
    walk.standard_filters(false).git_ignore(true).require_git(false).filter_entry(|entry| {
        let is_cache = || is_dir(entry) && entry.path().join("CACHEDIR.TAG").exists();
        !GENERATED.iter().any(|name| entry.file_name() == *name) && !is_cache()
    });
    walk.build().flatten().filter(|entry| !is_dir(entry))
}

fn is_dir(entry: &ignore::DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}
