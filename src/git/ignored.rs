//! The files that git ignores.

use std::io::Write;
use std::path::Path;

use crate::git::command::{Git, GitError};
use crate::git::path::GitPath;
use crate::git::{path, trees};
use crate::sys::file;

/// The untracked files that match `patterns`, which are written as in .gitignore. A repository
/// inside the tree is one path, which ends in a slash.
pub fn untracked_matching(root: &Path, patterns: &str) -> Result<Vec<GitPath>, GitError> {
    let mut list = tempfile::NamedTempFile::new()?;
    list.write_all(patterns.as_bytes())?;
    let list = list.into_temp_path();
    let arguments = ["ls-files", "-z", "--others", "--ignored", "--exclude-from"];
    let mut git = Git::new(root, &arguments);
    git.arguments.push(list.as_os_str());
    Ok(paths_in(&git.output()?))
}

/// Those of the paths that this work tree ignores. The files need not exist.
pub fn among(root: &Path, paths: &[GitPath]) -> Result<Vec<GitPath>, GitError> {
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    // Git would take a leading colon for a pathspec's magic.
    let from_here = |path: &GitPath| GitPath([b"./", path.0.as_slice()].concat());
    let asked: Vec<GitPath> = paths.iter().map(from_here).collect();
    let git = Git {
        input: &path::nul_separated(&asked),
        ..Git::new(root, &["check-ignore", "--no-index", "--stdin", "-z"])
    };
    match git.output() {
        Ok(answer) => Ok(path::fields(&answer)
            .map(|name| GitPath(name.strip_prefix(b"./").unwrap_or(name).to_vec()))
            .collect()),
        // Git fails in silence where none is ignored.
        Err(GitError::Failed { message, .. }) if message.is_empty() => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}

/// Has every work tree of the repository ignore a pattern, without changing a tracked file.
pub fn exclude(root: &Path, pattern: &str) -> Result<(), GitError> {
    let folder = trees::shared_folder(root)
        .ok_or_else(|| GitError::Refused("this is no git repository".into()))?
        .join("info");
    fs_err::create_dir_all(&folder)?;
    let path = folder.join("exclude");
    let old = file::if_present(fs_err::read(&path))?.unwrap_or_default();
    let mut lines = old.split(|&byte| byte == b'\n');
    if !lines.any(|line| line.trim_ascii_end() == pattern.as_bytes()) {
        let new = [&old, format!("\n{pattern}\n").as_bytes()].concat();
        file::write(&path, &new, file::Survives::Crash)?;
    }
    Ok(())
}

/// The files with one of these names, in any folder, that are not ignored. A name may have `*`.
pub fn unignored_named(root: &Path, names: &[&str]) -> Result<Vec<GitPath>, GitError> {
    let options = [
        "ls-files",
        "-z",
        "--cached",
        "--others",
        "--exclude-standard",
        "--",
    ];
    let patterns = names.iter().map(|name| format!(":(glob)**/{name}"));
    let arguments: Vec<String> = options
        .map(str::to_owned)
        .into_iter()
        .chain(patterns)
        .collect();
    let mut paths = paths_in(&Git::new(root, &arguments).output()?);
    paths.sort();
    paths.dedup();
    Ok(paths)
}

pub fn is_tracked(root: &Path, name: &str) -> Result<bool, GitError> {
    let question = ["--literal-pathspecs", "ls-files", "-z", "--", name];
    Ok(!Git::new(root, &question).output()?.is_empty())
}

fn paths_in(answer: &[u8]) -> Vec<GitPath> {
    path::fields(answer)
        .map(|name| GitPath(name.to_vec()))
        .collect()
}
