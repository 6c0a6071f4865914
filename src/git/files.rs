//! Putting other versions of files in a work tree. Only the paths that are named are touched.

use std::collections::BTreeMap;
use std::path::Path;

use crate::git::checkpoint;
use crate::git::command::GitError;
use crate::git::path::{GitPath, fields, nul_separated};
use crate::git::repo::{Index, Repo, checked_id};
use crate::text::words;

const SUBMODULE_MODE: &str = "160000";

/// One version of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Blob {
    mode: String,
    pub id: String,
}

/// A path that differs between two trees. `None` is a version in which there is no such file.
#[derive(Clone, Debug)]
pub struct Difference {
    pub path: GitPath,
    pub old: Option<Blob>,
    pub new: Option<Blob>,
}

impl Difference {
    pub fn reversed(self) -> Self {
        Self {
            path: self.path,
            old: self.new,
            new: self.old,
        }
    }

    /// Whether the work tree has nothing at the path that the new version does not hold, such as a
    /// file that git has come to ignore. A submodule's files are never held.
    pub fn is_held(&self, root: &Path) -> bool {
        let is_submodule = [&self.old, &self.new]
            .into_iter()
            .flatten()
            .any(|blob| blob.mode == SUBMODULE_MODE);
        !is_submodule && (self.new.is_some() || !self.path.is_file(root))
    }
}

pub fn differences(repo: Repo, old: &str, new: &str) -> Result<Vec<Difference>, GitError> {
    let arguments = [
        "diff-tree",
        "-r",
        "-z",
        "--raw",
        "--no-abbrev",
        "--no-renames",
        checked_id(old)?,
        checked_id(new)?,
    ];
    let answer = repo.run(&arguments, &[], None)?;
    let (mut fields, mut found) = (fields(&answer), Vec::new());
    while let (Some(about), Some(path)) = (fields.next(), fields.next()) {
        let about = String::from_utf8_lossy(about);
        let blob = |mode: &str, id: &str| {
            (mode != "000000").then(|| Blob {
                mode: mode.into(),
                id: id.into(),
            })
        };
        if let [old_mode, new_mode, old_id, new_id, _] =
            about.trim_start_matches(':').split(' ').collect::<Vec<_>>()[..]
        {
            found.push(Difference {
                path: GitPath(path.to_vec()),
                old: blob(old_mode, old_id),
                new: blob(new_mode, new_id),
            });
        }
    }
    Ok(found)
}

/// An index that holds only the old versions.
fn index_of_old(repo: Repo, differences: &[Difference]) -> Result<Index, GitError> {
    let line = |it: &Difference| {
        let blob = it.old.as_ref()?;
        Some(
            [
                format!("{} {}\t", blob.mode, blob.id).as_bytes(),
                &it.path.0,
                b"\0",
            ]
            .concat(),
        )
    };
    let lines: Vec<u8> = differences.iter().filter_map(line).flatten().collect();
    let index = Index::empty()?;
    repo.run(
        &["update-index", "-z", "--index-info"],
        &lines,
        Some(&index),
    )?;
    Ok(index)
}

/// A tree that holds only the old versions.
pub fn tree_of_old(repo: Repo, differences: &[Difference]) -> Result<String, GitError> {
    repo.write_tree(&index_of_old(repo, differences)?)
}

/// Gives each path its old version. The caller must have saved the versions that are there now. A
/// path is passed over where other files are in its way.
pub fn put_old(repo: Repo, differences: &[Difference]) -> Result<(), GitError> {
    for difference in differences
        .iter()
        .filter(|it| it.old.is_none() && it.path.is_file(repo.root))
    {
        let path = difference.path.within(repo.root);
        fs_err::remove_file(&path)?;
        let mut folders = path
            .ancestors()
            .skip(1)
            .take_while(|folder| *folder != repo.root);
        // Removing fails at the first folder that still holds something.
        let _ = folders.try_for_each(std::fs::remove_dir);
    }
    let has_room = |it: &&Difference| {
        let path = it.path.within(repo.root);
        !path.symlink_metadata().is_ok_and(|found| found.is_dir())
            && it.path.has_plain_folders(repo.root)
    };
    let written: Vec<Difference> = differences.iter().filter(has_room).cloned().collect();
    let index = index_of_old(repo, &written)?;
    repo.run(&["checkout-index", "--force", "--all"], &[], Some(&index))
        .map(drop)
}

/// These paths as they are on disk: a tree that holds them, and the id of each that is there.
pub fn on_disk<'a>(
    repo: Repo,
    paths: impl IntoIterator<Item = &'a GitPath>,
) -> Result<(String, BTreeMap<GitPath, String>), GitError> {
    let index = Index::empty()?;
    checkpoint::stage(
        repo,
        &index,
        paths.into_iter().filter(|path| path.is_file(repo.root)),
    )?;
    let answer = repo.run(&["ls-files", "--stage", "-z"], &[], Some(&index))?;
    let entry = |field: &[u8]| {
        let (about, path) = field.split_at(field.iter().position(|&byte| byte == b'\t')?);
        let id = String::from_utf8_lossy(about).split(' ').nth(1)?.to_owned();
        Some((GitPath(path[1..].to_vec()), id))
    };
    Ok((
        repo.write_tree(&index)?,
        fields(&answer).filter_map(entry).collect(),
    ))
}

/// Makes the work tree's own index agree with the branch for these paths.
pub fn unstage<'a>(
    repo: Repo,
    paths: impl IntoIterator<Item = &'a GitPath>,
) -> Result<(), GitError> {
    let list = nul_separated(paths);
    if list.is_empty() {
        return Ok(());
    }
    let arguments = [
        "--literal-pathspecs",
        "reset",
        "--quiet",
        "--pathspec-from-file=-",
        "--pathspec-file-nul",
    ];
    repo.run(&arguments, &list, None).map(drop)
}

/// The tree of the branch's commit with these commits undone, the latest first, but for the
/// `spared` path. Nothing is changed. An error names the files that conflict.
pub fn reverted(repo: Repo, commits: &[String], spared: &str) -> Result<String, GitError> {
    let index = Index::empty()?;
    repo.run(&["read-tree", "HEAD"], &[], Some(&index))?;
    let exclusion = format!(":(top,literal,exclude){spared}");
    for commit in commits.iter().rev() {
        let show = [
            "diff-tree",
            "-R",
            "--patch",
            "--binary",
            "--full-index",
            "--root",
            "--no-commit-id",
            checked_id(commit)?,
            "--",
            &exclusion,
        ];
        let patch = repo.run(&show, &[], None)?;
        if patch.is_empty() {
            continue;
        }
        if let Err(error) = repo.run(
            &["apply", "--cached", "--3way", "--whitespace=nowarn"],
            &patch,
            Some(&index),
        ) {
            let unmerged = repo.run(
                &[
                    "diff-index",
                    "--cached",
                    "--name-only",
                    "--diff-filter=U",
                    "-z",
                    "HEAD",
                ],
                &[],
                Some(&index),
            )?;
            let names: Vec<_> = fields(&unmerged).map(String::from_utf8_lossy).collect();
            return Err(GitError::Refused(match names.as_slice() {
                [] => format!("later work conflicts with that ({error})"),
                names => format!("later work conflicts with that in {}", words::list(names)),
            }));
        }
    }
    repo.write_tree(&index)
}
