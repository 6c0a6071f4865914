//! Going through a project's files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use ignore::WalkState;

use crate::sys::file;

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

/// Folders that link to each other can be reached in countless ways, so each link is followed only
/// this often.
const MOST_VISITS: usize = 16;

/// The files under `root` and in linked folders, except generated files and files that an ignore
/// file lists.
pub fn files(root: &Path) -> impl Iterator<Item = ignore::DirEntry> + use<> {
    let visits = Mutex::new(HashMap::<PathBuf, usize>::new());
    let is_worth_following = move |link: &Path| {
        let folder = file::resolve(link.parent().unwrap_or(link));
        let mut visits = visits.lock().unwrap_or_else(PoisonError::into_inner);
        let count = visits
            .entry(folder.join(link.file_name().unwrap_or_default()))
            .or_default();
        *count += 1;
        // A link that is reached through no other link is always followed.
        let is_direct = link.parent() == Some(&folder);
        !leads_up(link) && (is_direct || *count <= MOST_VISITS)
    };
    let mut walk = walker(root);
    walk.follow_links(true)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(move |entry| {
            let is_linked_folder = entry.path_is_symlink() && is_dir(entry);
            !is_generated(entry) && (!is_linked_folder || is_worth_following(entry.path()))
        });
    walk.build().flatten().filter(|entry| !is_dir(entry))
}

/// Whether a link leads to a folder that holds the link.
pub fn leads_up(link: &Path) -> bool {
    let target = file::resolve(link);
    link.ancestors()
        .skip(1)
        .any(|folder| file::resolve(folder).starts_with(&target))
}

/// Whether tools rewrite this file by themselves, even if someone has committed the file.
pub fn is_cached(path: &Path) -> bool {
    path.iter()
        .any(|name| name != "node_modules" && GENERATED.iter().any(|generated| name == *generated))
}

/// Describes the files under `root` on several threads, in no order, and follows no link. Returns
/// `None` if there are more than `most` files.
pub fn describe<T: Send>(
    root: &Path,
    most: usize,
    describe: &(dyn Fn(&Path) -> Option<T> + Sync),
) -> Option<Vec<T>> {
    let all = Mutex::new(Vec::new());
    walker(root).build_parallel().run(|| {
        Box::new(|entry| {
            let Some(found) = entry
                .ok()
                .filter(|it| !is_dir(it))
                .and_then(|it| describe(it.path()))
            else {
                return WalkState::Continue;
            };
            let mut all = all.lock().unwrap_or_else(PoisonError::into_inner);
            all.push(found);
            if all.len() > most {
                WalkState::Quit
            } else {
                WalkState::Continue
            }
        })
    });
    Some(all.into_inner().unwrap_or_else(PoisonError::into_inner)).filter(|all| all.len() <= most)
}

fn walker(root: &Path) -> ignore::WalkBuilder {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.standard_filters(false)
        .git_ignore(true)
        .require_git(false)
        .filter_entry(|entry| !is_generated(entry));
    walk
}

fn is_generated(entry: &ignore::DirEntry) -> bool {
    entry
        .file_name()
        .to_str()
        .is_some_and(|name| GENERATED.contains(&name))
        || (is_dir(entry) && entry.path().join("CACHEDIR.TAG").exists())
}

fn is_dir(entry: &ignore::DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}
