//! How a work tree differs from a commit. Nothing here writes to the repository, not even to its
//! index.

use std::collections::HashMap;
use std::path::Path;

use serde::Serialize;

use crate::engine::Time;
use crate::git;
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

/// A repository, and the commit or tree that it is compared with.
pub struct Comparison<'a> {
    pub root: &'a Path,
    pub base: String,
}

impl<'a> Comparison<'a> {
    pub fn with(within: &'a Path, commit: &str) -> Option<Self> {
        is_id(commit).then_some(Self {
            root: git::root(within)?,
            base: commit.to_owned(),
        })
    }

    /// Against the branch as it stood at a moment, or against nothing where it had no commit yet.
    pub fn since(within: &'a Path, moment: Time) -> Option<Self> {
        let root = git::root(within)?;
        let base = git::commit_at(root, moment)?;
        Some(Self { root, base })
    }

    /// What was committed since, what has not been, and the files that git does not know yet.
    pub fn files(&self, is_wanted: impl Fn(&Path) -> bool) -> Option<Vec<ChangedFile>> {
        let compare = [
            "diff-index",
            "-z",
            "--raw",
            "--numstat",
            "--no-renames",
            &self.base,
            "--",
        ];
        let mut fields = ask(self.root, &compare)?.into_iter();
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
        files.retain(|file| is_wanted(&self.root.join(&file.path)));
        let mut allowance = MOST_COUNTED;
        for path in ask(
            self.root,
            &["ls-files", "-z", "--others", "--exclude-standard"],
        )? {
            if is_wanted(&self.root.join(&path)) {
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
        let (compare, operands): (&[&str], [&str; 3]) = if file.is_tracked {
            (&["diff-index"], [&self.base, "--", &file.path])
        } else {
            (&["diff", "--no-index"], ["--", "/dev/null", &file.path])
        };
        let plainly = ["-p", "--no-color", "--no-ext-diff", "--no-textconv"];
        let arguments = [&["--literal-pathspecs"], compare, &plainly, &operands].concat();
        let git = Git {
            most_bytes: LONGEST_PATCH,
            ..Git::new(self.root, &arguments)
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
