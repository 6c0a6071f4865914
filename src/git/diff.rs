//! How a work tree or a commit differs from an earlier commit. Nothing here writes to the
//! repository, not even to its index.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::engine::Time;
use crate::git;
use crate::git::Repo;
use crate::git::command::{Git, GitError, ask};
use crate::git::history::is_id;
use crate::sys::file::MIB;

/// The most of one file's patch that is read.
const LONGEST_PATCH: u64 = MIB / 2;
/// How much of the untracked files is read to count their lines.
const MOST_COUNTED: u64 = 16 * MIB;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Added,
    Modified,
    Deleted,
}

#[derive(Serialize)]
pub struct ChangedFile {
    /// From the repository's root.
    pub path: String,
    pub change: Change,
    /// Lines. They are unknown for a file that is no text.
    pub added: Option<u64>,
    pub removed: Option<u64>,
    #[serde(skip)]
    is_tracked: bool,
}

#[derive(Serialize)]
pub struct Patch {
    pub patch: String,
    pub truncated: bool,
}

/// Two states of a repository's files.
pub struct Comparison {
    root: PathBuf,
    /// The earlier state: a commit or a tree.
    pub base: String,
    /// The later state. `None` is the work tree as it is now.
    pub end: Option<String>,
}

impl Comparison {
    /// The work tree against a commit.
    pub fn with(within: &Path, commit: &str) -> Option<Self> {
        is_id(commit).then_some(Self {
            root: git::root(within)?.to_owned(),
            base: commit.to_owned(),
            end: None,
        })
    }

    /// Against the branch as it stood at a moment, or against nothing where it had no commit yet.
    pub fn since(within: &Path, moment: Time) -> Option<Self> {
        Self::with(within, &git::commit_at(git::root(within)?, moment)?)
    }

    /// One commit or ref against another. With no `base`, against its parent.
    pub fn between(within: &Path, base: Option<&str>, end: &str) -> Option<Self> {
        let repo = Repo::at(git::root(within)?);
        let commit = |name: &str| repo.resolve(&format!("{name}^{{commit}}"));
        let end = commit(end)?;
        let base = match base {
            Some(base) => commit(base)?,
            None => commit(&format!("{end}^")).or_else(|| repo.empty_tree().ok())?,
        };
        Some(Self {
            end: Some(end).filter(|end| is_id(end)),
            ..Self::with(within, &base)?
        })
    }

    /// The git command that compares the two states, with these options.
    fn arguments<'a>(&'a self, options: &[&'a str]) -> Vec<&'a str> {
        match &self.end {
            Some(end) => [&["diff-tree", "-r"], options, &[&self.base, end, "--"]].concat(),
            None => [&["diff-index"], options, &[&self.base, "--"]].concat(),
        }
    }

    /// The files that differ, by their paths from the repository's root. In a work tree, those are
    /// what was committed since, what has not been, and the files that git does not know yet.
    pub fn files(&self, is_wanted: impl Fn(&str) -> bool) -> Option<Vec<ChangedFile>> {
        let compare = self.arguments(&["-z", "--raw", "--numstat", "--no-renames"]);
        let mut fields = ask(&self.root, &compare)?.into_iter();
        let (mut kinds, mut files) = (HashMap::new(), Vec::new());
        while let Some(field) = fields.next() {
            if field.starts_with(':') {
                kinds.insert(fields.next()?, field.chars().last());
                continue;
            }
            let mut parts = field.splitn(3, '\t');
            let (added, removed, path) = (
                parts.next()?.parse().ok(),
                parts.next()?.parse().ok(),
                parts.next()?,
            );
            let change = match kinds.get(path) {
                Some(Some('A')) => Change::Added,
                Some(Some('D')) => Change::Deleted,
                _ => Change::Modified,
            };
            files.push(ChangedFile {
                path: path.to_owned(),
                change,
                added,
                removed,
                is_tracked: true,
            });
        }
        files.retain(|file| is_wanted(&file.path));
        let mut allowance = MOST_COUNTED;
        let untracked = match self.end {
            Some(_) => Vec::new(),
            None => ask(
                &self.root,
                &["ls-files", "-z", "--others", "--exclude-standard"],
            )?,
        };
        for path in untracked {
            if is_wanted(&path) {
                let added = lines_in(&self.root.join(&path), &mut allowance);
                let removed = added.map(|_| 0);
                files.push(ChangedFile {
                    path,
                    change: Change::Added,
                    added,
                    removed,
                    is_tracked: false,
                });
            }
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Some(files)
    }

    pub fn patch(&self, file: &ChangedFile) -> std::io::Result<Patch> {
        let plainly = ["-p", "--no-color", "--no-ext-diff", "--no-textconv"];
        let compare = if file.is_tracked {
            self.arguments(&plainly)
        } else {
            [&["diff", "--no-index"], &plainly[..], &["--", "/dev/null"]].concat()
        };
        let arguments = [&["--literal-pathspecs"], &compare[..], &[&file.path]].concat();
        let git = Git {
            most_bytes: LONGEST_PATCH,
            ..Git::new(&self.root, &arguments)
        };
        let bytes = match git.output() {
            // `--no-index` fails whenever the files differ, and so does a git that was cut off.
            Ok(stdout) | Err(GitError::Failed { stdout, .. }) => stdout,
            Err(error) => return Err(std::io::Error::other(error)),
        };
        let truncated = bytes.len() as u64 == LONGEST_PATCH;
        Ok(Patch {
            patch: String::from_utf8_lossy(&bytes).into_owned(),
            truncated,
        })
    }
}

fn lines_in(path: &Path, allowance: &mut u64) -> Option<u64> {
    let length = path
        .symlink_metadata()
        .ok()
        .filter(std::fs::Metadata::is_file)?
        .len();
    *allowance = allowance.checked_sub(length.max(4096))?;
    let bytes = std::fs::read(path)
        .ok()
        .filter(|bytes| !bytes.contains(&0))?;
    Some(bytes.split_inclusive(|&byte| byte == b'\n').count() as u64)
}
