//! The files that `--protect` names, and whether they are as they were.

use std::io;
use std::io::Read;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use sha2::{Digest, Sha256};

use crate::engine::Contract;
use crate::engine::seal::{Seal, differing};
use crate::error::{Error, Result};
use crate::evidence::walk;
use crate::git;
use crate::sys::file;
use crate::text::words;

/// The digest of each file that a pattern matches. A pattern that matches no file is an error.
pub fn seal(folder: &Path, patterns: &[String]) -> Result<Seal> {
    let hint =
        "Patterns read as in .gitignore, from the project's folder: tests/ or \"**/*.test.js\".";
    let files = matching(folder, patterns)
        .map_err(|cause| Error::usage(format!("--protect: {cause}"), hint))?;
    let matches_any = |pattern: &&String| {
        let alone = matcher(folder, std::slice::from_ref(*pattern));
        pattern.starts_with('!')
            || alone.is_ok_and(|alone| files.iter().any(|path| covers(&alone, path)))
    };
    if let Some(idle) = patterns
        .iter()
        .find(|pattern| files.is_empty() || !matches_any(pattern))
    {
        return Err(Error::usage(
            format!("--protect {} matches no file", words::one_line(idle, 120)),
            hint,
        ));
    }
    files
        .iter()
        .map(|path| Ok((file::shown(path, folder), sha256(path)?)))
        .collect()
}

/// The protected files that differ, or cannot be read.
pub fn changed(contract: &Contract) -> Vec<String> {
    let digest_now =
        |name: &String| Some((name.clone(), sha256(&contract.folder.join(name)).ok()?));
    differing(
        &contract.files,
        &contract.files.keys().filter_map(digest_now).collect(),
    )
}

/// Returns a test of whether the patterns cover a file, given the file's name in a seal. The file
/// need not exist.
pub fn coverage(folder: &Path, patterns: &[String]) -> impl Fn(&str) -> bool + use<> {
    let matcher = matcher(folder, patterns).unwrap_or_else(|_| Gitignore::empty());
    move |name| Path::new(name).is_relative() && covers(&matcher, Path::new(name))
}

/// The files that match a pattern now, but were not there at the start.
pub fn added(contract: &Contract) -> Vec<String> {
    let found = matching(&contract.folder, &contract.protect).unwrap_or_default();
    found
        .iter()
        .map(|path| file::shown(path, &contract.folder))
        .filter(|it| !contract.files.contains_key(it))
        .collect()
}

fn relative(folder: &Path, pattern: &str) -> String {
    let pattern = pattern.replace(std::path::MAIN_SEPARATOR, "/");
    let root = folder
        .to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/");
    let inside = pattern
        .strip_prefix(&root)
        .or(pattern.strip_prefix('.'))
        .filter(|rest| rest.starts_with('/'));
    inside.map_or(pattern.clone(), str::to_owned)
}

fn matcher(folder: &Path, patterns: &[String]) -> std::result::Result<Gitignore, ignore::Error> {
    let mut builder = GitignoreBuilder::new(folder);
    for pattern in patterns {
        builder.add_line(None, &relative(folder, pattern))?;
    }
    builder.build()
}

fn covers(matcher: &Gitignore, path: &Path) -> bool {
    matcher.matched_path_or_any_parents(path, false).is_ignore()
}

fn matching(
    folder: &Path,
    patterns: &[String],
) -> std::result::Result<Vec<PathBuf>, ignore::Error> {
    if patterns.is_empty() {
        return Ok(Vec::new());
    }
    let matcher = matcher(folder, patterns)?;
    // A path that a pattern names literally is protected even if git ignores the path.
    let named = patterns
        .iter()
        .map(|pattern| folder.join(relative(folder, pattern).trim_start_matches('/')));
    let roots = named
        .filter(|path| path.exists() && file::resolve(path).starts_with(folder))
        .chain([folder.to_owned()]);
    let mut found: Vec<PathBuf> = roots
        .flat_map(|root| walk::files(&root))
        .map(ignore::DirEntry::into_path)
        .chain(tracked(folder))
        .filter(|path| covers(&matcher, path) && path.is_file())
        .collect();
    found.sort();
    found.dedup();
    Ok(found)
}

/// The files that git tracks. These are protected even if an ignore file lists them. Git tracks a
/// linked folder as one file, so such a link is walked.
fn tracked(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for name in git::tracked(folder)
        .iter()
        .filter(|name| !walk::is_cached(Path::new(name)))
    {
        let path = folder.join(name);
        if !path.is_dir() {
            files.push(path);
        } else if path.is_symlink() && !walk::leads_up(&path) {
            files.extend(walk::files(&path).map(ignore::DirEntry::into_path));
        }
    }
    files
}

fn sha256(path: &Path) -> io::Result<String> {
    // Opening a pipe would hang.
    if !fs_err::metadata(path)?.is_file() {
        return Err(io::Error::other(format!(
            "{} is not a regular file",
            path.display()
        )));
    }
    let (mut file, mut hasher, mut chunk) =
        (fs_err::File::open(path)?, Sha256::new(), vec![0; 1 << 16]);
    while let length @ 1.. = file.read(&mut chunk)? {
        hasher.update(&chunk[..length]);
    }
    Ok(words::hex(&hasher.finalize()))
}
