//! The files that differ between two commits or trees, with their contents. The contents come
//! straight from git's objects, so no setting or attribute can change or hide them.

use std::collections::HashMap;

use crate::git::command::{Git, GitError};
use crate::git::path::{GitPath, fields};
use crate::git::repo::{Repo, checked_id};
use crate::sys::file::{DOCUMENT_LIMIT, MIB};

/// A larger file is not read.
const LARGEST_FILE: u64 = 4 * MIB;
/// The most that is read of one change. The smallest files are read first.
const MOST_READ: u64 = 64 * MIB;
const SUBMODULE: &str = "160000";

/// A file in one of the two trees.
pub struct Entry {
    pub path: String,
    /// As git writes it, such as `100644`.
    pub mode: String,
    pub id: String,
}

/// A file that was added, deleted, changed or renamed.
pub struct Pair {
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Pair {
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.old.iter().chain(&self.new)
    }

    /// The path before the change, and the path after. A file in only one tree has one path twice.
    pub fn paths(&self) -> (&str, &str) {
        let mut paths = self.entries().map(|entry| entry.path.as_str());
        let first = paths.next().unwrap_or_default();
        (first, paths.next().unwrap_or(first))
    }
}

pub fn changed(repo: Repo, old: &str, new: &str) -> Result<Vec<Pair>, GitError> {
    let arguments = [
        "diff-tree",
        "-r",
        "-z",
        "--raw",
        "--no-abbrev",
        "--find-renames",
        "-l1000",
        "--ignore-submodules=none",
        checked_id(old)?,
        checked_id(new)?,
        "--",
    ];
    let answer = repo.run(&arguments, &[], None)?;
    let mut fields = fields(&answer).map(String::from_utf8_lossy);
    let mut next_pair = || {
        let summary = fields.next()?;
        let words: Vec<&str> = summary.trim_start_matches(':').split(' ').collect();
        let &[old_mode, new_mode, old_id, new_id, status] = words.as_slice() else {
            return None;
        };
        let old_path = fields.next()?;
        let new_path = if status.starts_with('R') {
            fields.next()?
        } else {
            old_path.clone()
        };
        let entry = |path: &str, mode: &str, id: &str| {
            (mode != "000000").then(|| Entry {
                path: path.to_owned(),
                mode: mode.to_owned(),
                id: id.to_owned(),
            })
        };
        Some(Pair {
            old: entry(&old_path, old_mode, old_id),
            new: entry(&new_path, new_mode, new_id),
        })
    };
    Ok(std::iter::from_fn(&mut next_pair).collect())
}

/// The contents of changed files, by their ids.
pub struct Contents(HashMap<String, Vec<u8>>);

impl Contents {
    pub fn read(repo: Repo, pairs: &[Pair]) -> Result<Self, GitError> {
        let (submodules, files): (Vec<&Entry>, Vec<&Entry>) = pairs
            .iter()
            .flat_map(Pair::entries)
            .partition(|entry| entry.mode == SUBMODULE);
        let mut contents = HashMap::new();
        for Entry { id, .. } in submodules {
            contents.insert(id.clone(), format!("Subproject commit {id}\n").into_bytes());
        }
        let wanted = within_limits(repo, &files)?;
        let ids = wanted.iter().map(|(_, id)| id.as_str());
        let answer = cat_file(repo, "--batch=", ids)?;
        // Each file comes between an empty header line and a line feed.
        let mut rest = answer.as_slice();
        for (size, id) in wanted {
            let (framed, after) = usize::try_from(size + 2)
                .ok()
                .and_then(|length| rest.split_at_checked(length))
                .ok_or_else(|| GitError::Refused(format!("git cannot read the object {id}")))?;
            contents.insert(id, framed[1..framed.len() - 1].to_vec());
            rest = after;
        }
        Ok(Self(contents))
    }

    /// The file before and after, where a side that is absent is empty. `None` if either side was
    /// too large to read.
    pub fn of(&self, pair: &Pair) -> Option<(&[u8], &[u8])> {
        let side = |entry: &Option<Entry>| match entry {
            Some(entry) => self.0.get(&entry.id).map(Vec::as_slice),
            None => Some(&[][..]),
        };
        side(&pair.old).zip(side(&pair.new))
    }
}

/// One file's bytes in a commit, if the commit has the file.
pub fn bytes_at(repo: Repo, commit: &str, path: &GitPath) -> Option<Vec<u8>> {
    let name = format!("{commit}:{}", path.name());
    let arguments = ["cat-file", "blob", "--end-of-options", &name];
    let git = Git {
        most_bytes: DOCUMENT_LIMIT,
        wanted: repo.wanted,
        ..Git::new(repo.root, &arguments)
    };
    git.output().ok()
}

/// The size and the id of each file that may be read.
fn within_limits(repo: Repo, files: &[&Entry]) -> Result<Vec<(u64, String)>, GitError> {
    let ids = files.iter().map(|entry| entry.id.as_str());
    let answer = cat_file(repo, "--batch-check=%(objectsize)", ids)?;
    let mut sizes = Vec::new();
    for (line, entry) in String::from_utf8_lossy(&answer).lines().zip(files) {
        let missing = |_| GitError::Refused(format!("git lacks the object {}", entry.id));
        sizes.push((line.parse::<u64>().map_err(missing)?, entry.id.clone()));
    }
    sizes.sort_unstable();
    sizes.dedup();
    let mut total = 0;
    sizes.retain(|&(size, _)| {
        total += size;
        size <= LARGEST_FILE && total <= MOST_READ
    });
    Ok(sizes)
}

fn cat_file<'a>(
    repo: Repo,
    format: &str,
    ids: impl Iterator<Item = &'a str>,
) -> Result<Vec<u8>, GitError> {
    let input: String = ids.flat_map(|id| [id, "\n"]).collect();
    if input.is_empty() {
        return Ok(Vec::new());
    }
    repo.run(&["cat-file", format], input.as_bytes(), None)
}
