//! Copying files from one work tree to another, so that no write to a copy reaches its original.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::error::Result;
use crate::git::GitPath;
use crate::sys::{file, platform};

/// Copies each path of the work tree `from` to the same place in `to`. A file that is there already
/// stays.
pub fn missing(from: &Path, to: &Path, paths: &[GitPath]) -> Result<()> {
    // Each copy is made beside the worktree and then moved, so that a kill leaves no half of one.
    let scratch = tempfile::Builder::new()
        .prefix(file::TEMPORARY_PREFIX)
        .tempdir_in(to.parent().unwrap_or(to))?;
    let draft = scratch.path().join("copy");
    let mut links = Vec::new();
    for path in paths {
        let (original, copy) = (path.within(from), path.within(to));
        for entry in WalkDir::new(&original).follow_root_links(false) {
            let entry = entry.map_err(std::io::Error::from)?;
            let copy = same_place(entry.path(), &original, &copy);
            if entry.path_is_symlink() {
                links.push((entry.into_path(), copy));
            } else if entry.file_type().is_file() {
                copy_file(entry.path(), &copy, &draft)?;
            }
        }
    }
    // Links come last, because what becomes of one depends on whether its target was copied.
    for (link, copy) in links {
        if copy.symlink_metadata().is_ok() || link_inside(&link, &copy, from, to)? {
            continue;
        }
        // A link to nothing, or one that leads in a circle, has nothing to copy.
        for entry in WalkDir::new(&link).follow_links(true).into_iter().flatten() {
            if entry.file_type().is_file() {
                copy_file(
                    entry.path(),
                    &same_place(entry.path(), &link, &copy),
                    &draft,
                )?;
            }
        }
    }
    Ok(())
}

fn same_place(path: &Path, from: &Path, to: &Path) -> PathBuf {
    to.iter()
        .chain(path.strip_prefix(from).unwrap_or(Path::new("")))
        .collect()
}

fn copy_file(original: &Path, copy: &Path, draft: &Path) -> Result<()> {
    if copy.symlink_metadata().is_err() {
        fs_err::create_dir_all(copy.parent().unwrap_or(copy))?;
        fs_err::copy(original, draft)?;
        file::rename(draft, copy)?;
    }
    Ok(())
}

/// Keeps a link from one file of the tree to another, such as those in `node_modules/.bin`, as a
/// link within the new tree. Tells whether it did.
fn link_inside(link: &Path, copy: &Path, from: &Path, to: &Path) -> Result<bool> {
    let target = file::resolve(link);
    if target == link || !target.starts_with(from) {
        return Ok(false);
    }
    let target = same_place(&target, from, to);
    if !target.exists() {
        return Ok(false);
    }
    fs_err::create_dir_all(copy.parent().unwrap_or(copy))?;
    // Windows may not let this user make links.
    Ok(platform::link(&target, copy).is_ok())
}
