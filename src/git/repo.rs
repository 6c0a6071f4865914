//! Running git's plumbing in one work tree, with an index of Ralph's own where that is needed.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::git::command::{Git, GitError};
use crate::git::history::is_id;
use crate::git::work_tree;
use crate::git::work_tree::Status;

/// Who the commits under refs/ralph/ are by. Those commits must work where git does not know the
/// user.
const IDENTITY: [(&str, &str); 4] = [
    ("GIT_AUTHOR_NAME", "Ralph"),
    ("GIT_AUTHOR_EMAIL", "ralph@localhost"),
    ("GIT_COMMITTER_NAME", "Ralph"),
    ("GIT_COMMITTER_EMAIL", "ralph@localhost"),
];
/// Large files and their filters can take long.
const PATIENCE: Duration = Duration::from_secs(600);

/// A work tree. Every call of git in it runs no hook, and ends when its result is no longer
/// `wanted`.
#[derive(Clone, Copy)]
pub struct Repo<'a> {
    pub root: &'a Path,
    pub wanted: &'a dyn Fn() -> bool,
}

/// An index in a temporary folder. What is staged in it never shows in the user's own index.
pub struct Index {
    folder: tempfile::TempDir,
    has_checksum: bool,
}

impl Index {
    pub fn empty() -> Result<Self, GitError> {
        Ok(Self {
            folder: tempfile::tempdir()?,
            has_checksum: true,
        })
    }

    /// Spares git from hashing a large index at each write. Other programs may refuse such an
    /// index, so no hook may get to see it. Git before 2.40 hashes anyway.
    pub fn without_checksum(self) -> Self {
        Self {
            has_checksum: false,
            ..self
        }
    }

    /// A copy of the work tree's index, which spares git from reading every file again.
    pub fn copy_of(repo: Repo) -> Result<Self, GitError> {
        let index = Self::empty()?;
        // An empty index in place of one that cannot be found would lose every tracked file.
        let folder = work_tree::own_folder(repo.root).filter(|folder| folder.is_dir());
        let unknown = || GitError::Refused("the folder that .git names cannot be found".into());
        let original = folder.ok_or_else(unknown)?.join("index");
        if original.is_file() {
            let modified = fs_err::metadata(&original)?.modified()?;
            fs_err::copy(&original, index.path())?;
            // Git distrusts the entries that are as new as the index, so the copy keeps its date.
            std::fs::File::options()
                .write(true)
                .open(index.path())?
                .set_modified(modified)?;
        }
        Ok(index)
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("index")
    }
}

impl<'a> Repo<'a> {
    /// A work tree in which every call of git is wanted to its end.
    pub fn at(root: &'a Path) -> Self {
        Self {
            root,
            wanted: &|| true,
        }
    }

    pub fn status(self) -> Result<Status, GitError> {
        work_tree::status_while(self.root, self.wanted, &|| {}).map_err(|error| match error {
            GitError::Failed { .. } => GitError::Refused("git status fails here".into()),
            other => other,
        })
    }

    /// Runs a command with this input, and with this index in place of the work tree's own.
    pub fn run(
        self,
        arguments: &[&str],
        input: &[u8],
        index: Option<&Index>,
    ) -> Result<Vec<u8>, GitError> {
        let mut settings = vec!["-c", "core.hooksPath=/dev/null"];
        if index.is_some_and(|index| !index.has_checksum) {
            settings.extend(["-c", "index.skipHash=true"]);
        }
        let index = index.map(Index::path);
        let mut env = IDENTITY
            .map(|(name, value)| (name, OsStr::new(value)))
            .to_vec();
        env.extend(
            index
                .as_ref()
                .map(|path| ("GIT_INDEX_FILE", path.as_os_str())),
        );
        let arguments = [&settings, arguments].concat();
        Git {
            input,
            env: &env,
            deadline: PATIENCE,
            wanted: self.wanted,
            ..Git::new(self.root, &arguments)
        }
        .output()
    }

    /// The answer to a question, without the line's end.
    pub fn ask(self, arguments: &[&str]) -> Result<String, GitError> {
        Ok(String::from_utf8_lossy(&self.run(arguments, &[], None)?)
            .trim_end()
            .to_owned())
    }

    /// The commit that a ref points to, if there is one.
    pub fn resolve(self, name: &str) -> Option<String> {
        self.ask(&["rev-parse", "--quiet", "--verify", "--end-of-options", name])
            .ok()
    }

    /// The id of a tree with no files.
    pub fn empty_tree(self) -> Result<String, GitError> {
        self.ask(&["hash-object", "-t", "tree", "--stdin"])
    }

    pub fn write_tree(self, index: &Index) -> Result<String, GitError> {
        let id = self.run(&["write-tree"], &[], Some(index))?;
        Ok(String::from_utf8_lossy(&id).trim_end().to_owned())
    }
}

/// Refuses a stored id that git could take for an option.
pub fn checked_id(id: &str) -> Result<&str, GitError> {
    if is_id(id) && !id.is_empty() {
        Ok(id)
    } else {
        Err(GitError::Refused("the state names no commit".into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_that_cannot_be_found_is_not_taken_for_an_empty_one() {
        let tree = tempfile::tempdir().unwrap();
        std::fs::write(tree.path().join(".git"), "gitdir: elsewhere\n").unwrap();
        assert!(Index::copy_of(Repo::at(tree.path())).is_err());
        std::fs::create_dir(tree.path().join("elsewhere")).unwrap();
        assert!(Index::copy_of(Repo::at(tree.path())).is_ok());
    }
}
