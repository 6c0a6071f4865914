//! Which files a turn changed. In a repository git says where to look; elsewhere the folder is
//! walked.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::engine::Changes;
use crate::evidence::{outside_git, walk};
use crate::git;
use crate::git::command::GitError;
use crate::sys::file;
use crate::sys::file::MIB;
use crate::text::words;

/// A folder with more files than this, and no git, is not looked through.
const MOST_FILES: usize = 200_000;
/// How many bytes are read for one snapshot, to tell files that were only touched from files that
/// changed.
const MOST_READ: u64 = 8 * MIB;

/// The project's files at one moment, as far as is needed to tell later what has changed. In a
/// repository, a snapshot lists only the files that git does not report as clean.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    /// Set when no files were listed. Every file newer than this time, in nanoseconds, then counts
    /// as changed, and the other fields are empty.
    since: Option<u128>,
    head: Option<String>,
    /// Each path's stamp, and its digest if the file has been seen to change.
    files: fnv::FnvHashMap<String, (String, Option<String>)>,
}

impl Snapshot {
    pub fn as_of(moment: std::time::SystemTime) -> Self {
        Self {
            since: Some(file::nanos(moment)),
            ..Self::default()
        }
    }
}

/// The folders in which a loop's work can show.
pub struct Scope<'a> {
    pub project: &'a Path,
    pub vault: &'a Path,
    /// Whether a file is Ralph's own.
    pub is_own: &'a (dyn Fn(&Path) -> bool + Sync),
}

impl Scope<'_> {
    /// Takes a new snapshot, and compares that with the `old` snapshot, if any. Returns `None` if
    /// git hangs past its deadline, if the result is no longer `wanted`, or if there are too many
    /// files. `while_git_runs` is called only in a repository.
    pub fn look_while(
        &self,
        wanted: &dyn Fn() -> bool,
        while_git_runs: &dyn Fn(),
        old: impl FnOnce() -> Option<Snapshot>,
    ) -> Option<(Snapshot, Option<Changes>)> {
        let repository = match git::root(self.project) {
            Some(root) => match git::status_while(root, wanted, while_git_runs) {
                Ok(status) => Some((root, status)),
                Err(GitError::GivenUp) => return None,
                Err(_) => None,
            },
            None => None,
        };
        let mut new = Snapshot::default();
        let describe = |path: &Path| Some((self.name(path)?, (file::stamp_of(path), None)));
        for path in self.places(repository.as_ref()) {
            let room = MOST_FILES.checked_sub(new.files.len())?;
            if path.is_dir() && !path.is_symlink() {
                new.files.extend(walk::describe(&path, room, &describe)?);
            } else {
                new.files.extend(describe(&path));
            }
        }
        let root = repository.as_ref().map(|(root, _)| *root);
        new.head = repository.and_then(|(_, status)| status.head);
        let changes = old().map(|old| match old.since {
            Some(since) => self.newer_than(since, &new, root, wanted),
            None => self.compare(&old, &mut new, root, wanted),
        });
        Some((new, changes))
    }

    /// The files to stamp and the folders to walk: everything that git does not report as clean.
    fn places(&self, repository: Option<&(&Path, git::Status)>) -> Vec<PathBuf> {
        let seen = repository.map(|(root, status)| (*root, status));
        let folders = outside_git::folders(self.project, self.vault, seen);
        let dirty = repository
            .iter()
            .flat_map(|(root, status)| status.dirty.iter().map(|path| root.join(path)));
        dirty.chain(folders).collect()
    }

    fn name(&self, path: &Path) -> Option<String> {
        (!(self.is_own)(path)).then(|| file::shown(path, self.project))
    }

    fn compare(
        &self,
        old: &Snapshot,
        new: &mut Snapshot,
        root: Option<&Path>,
        wanted: &dyn Fn() -> bool,
    ) -> Changes {
        let mut files: BTreeSet<String> = old
            .files
            .keys()
            .filter(|it| !new.files.contains_key(*it))
            .cloned()
            .collect();
        let mut allowance = MOST_READ;
        for (name, (stamp, digest)) in &mut new.files {
            let before = old.files.get(name);
            if let Some((_, old_digest)) = before.filter(|(old_stamp, _)| old_stamp == stamp) {
                digest.clone_from(old_digest);
                continue;
            }
            *digest = digest_of(&self.project.join(name), &mut allowance);
            if digest.is_none() || before.is_none_or(|(_, old_digest)| old_digest != digest) {
                files.insert(name.clone());
            }
        }
        let mut committed = false;
        if let (Some(root), Some(head), true) = (root, &new.head, new.head != old.head) {
            let paths =
                git::differences(root, old.head.as_deref(), head, wanted).unwrap_or_default();
            let names: Vec<String> = paths
                .iter()
                .filter_map(|path| self.name(&root.join(path)))
                .collect();
            committed = paths.is_empty() || !names.is_empty();
            files.extend(names);
        }
        Changes {
            files: files.into_iter().collect(),
            committed,
        }
    }

    fn newer_than(
        &self,
        since: u128,
        new: &Snapshot,
        root: Option<&Path>,
        wanted: &dyn Fn() -> bool,
    ) -> Changes {
        let mut committed = Vec::new();
        if let Some(root) = root
            && new.head.is_some()
        {
            let paths =
                git::committed_since(root, since / 1_000_000_000, wanted).unwrap_or_default();
            committed.extend(paths.iter().filter_map(|path| self.name(&root.join(path))));
        }
        let is_newer = |name: &String| {
            let modified = self
                .project
                .join(name)
                .symlink_metadata()
                .and_then(|it| it.modified());
            modified.is_ok_and(|at| file::nanos(at) > since)
        };
        let files: BTreeSet<String> = new
            .files
            .keys()
            .cloned()
            .chain(committed)
            .filter(is_newer)
            .collect();
        Changes {
            files: files.into_iter().collect(),
            committed: false,
        }
    }
}

fn digest_of(path: &Path, allowance: &mut u64) -> Option<String> {
    let length = path
        .symlink_metadata()
        .ok()
        .filter(std::fs::Metadata::is_file)?
        .len();
    if length > MIB {
        return None;
    }
    *allowance = allowance.checked_sub(length.max(4096))?;
    std::fs::read(path).ok().map(|bytes| words::digest(&bytes))
}
