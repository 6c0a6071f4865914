//! Lists one of a vault's folders.
//!
//! Done can hold very many files and is listed at each Stop. This walk builds a path only for a
//! wanted name, whereas `walkdir` builds a path for every entry.

use std::io;
use std::path::{Path, PathBuf};

use crate::sys::file;

/// Deep enough for Done/2026/01/14/email.
pub const MOST_LEVELS: usize = 6;

/// A file or a subfolder.
pub struct Entry {
    /// The entry's path from the folder that was listed, with `/` between the parts.
    pub name: String,
    pub path: PathBuf,
    pub is_folder: bool,
}

/// The subfolders of a folder, and the files at any level that have a `wanted` name. A missing
/// folder counts as empty.
pub fn entries(
    folder: &Path,
    levels: usize,
    wanted: &dyn Fn(&str) -> bool,
) -> io::Result<Vec<Entry>> {
    let (mut found, mut folders) = (Vec::new(), vec![(folder.to_owned(), String::new(), 1)]);
    while let Some((folder, prefix, level)) = folders.pop() {
        for entry in file::if_present(fs_err::read_dir(folder))?
            .into_iter()
            .flatten()
        {
            let entry = entry?;
            let name = entry.file_name();
            let name = name.to_string_lossy();
            let is_folder = entry.file_type()?.is_dir();
            if is_folder && (level >= levels || name.starts_with('.')) {
                continue;
            }
            if is_folder {
                folders.push((entry.path(), format!("{prefix}{name}/"), level + 1));
            }
            if is_folder || wanted(&name) {
                found.push(Entry {
                    name: format!("{prefix}{name}"),
                    path: entry.path(),
                    is_folder,
                });
            }
        }
    }
    Ok(found)
}

/// The files with a `wanted` name in a folder and its subfolders.
pub fn files(folder: &Path, wanted: &dyn Fn(&str) -> bool) -> io::Result<Vec<Entry>> {
    let mut found = entries(folder, MOST_LEVELS, wanted)?;
    found.retain(|entry| !entry.is_folder);
    Ok(found)
}

impl Entry {
    /// Returns `None` if the file has gone since the listing.
    pub fn metadata(&self) -> io::Result<Option<std::fs::Metadata>> {
        file::if_present(fs_err::symlink_metadata(&self.path))
    }
}
