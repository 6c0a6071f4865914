//! The few changes that Ralph makes to a project's PRD or plan.

use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::engine::stories::{Entry, ListKind};
use crate::error::{Error, Result};
use crate::prd::{checklist, json};
use crate::store::paths::{PRD, PREVIOUS};
use crate::store::{LockedStore, ensure_fits, first_fitting_path, is_temporary};
use crate::sys::file::Survives;
use crate::sys::{file, text};

#[expect(clippy::unused_self, reason = "holding the lock is the right to write")]
impl LockedStore<'_> {
    /// Marks these stories as not passed. No other byte of the file changes.
    pub fn reopen_stories(&self, path: &Path, keys: &[&str]) -> Result<()> {
        self.edit_list(path, |text| {
            json::reopen(text, keys).map_err(|problem| problem.to_string())
        })
    }

    /// The same for the entries of a PRD or a plan.
    pub fn take_marks_off(&self, path: &Path, kind: ListKind, entries: &[&Entry]) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        if kind == ListKind::Stories {
            return self
                .reopen_stories(path, &entries.iter().map(|it| it.key()).collect::<Vec<_>>());
        }
        let lines: Vec<usize> = entries.iter().map(|entry| entry.story.line).collect();
        self.edit_list(path, |text| Ok(checklist::untick(text, &lines)))
    }

    /// Applies the edits that `find` gives to a PRD or plan, in whichever encoding the file has.
    pub fn edit_list(
        &self,
        path: &Path,
        find: impl FnOnce(&str) -> std::result::Result<Vec<(Range<usize>, String)>, String>,
    ) -> Result<()> {
        let edited = text::edit(&fs_err::read(path)?, find)
            .map_err(|cause| Error::unreadable(path, cause))?;
        Ok(file::write(path, &edited, Survives::PowerLoss)?)
    }

    /// Replaces a PRD with another version of the same PRD. With `keep`, the old version is saved
    /// beside the PRD, and its path is returned.
    pub fn revise_prd(&self, path: &Path, text: &str, keep: bool) -> Result<Option<PathBuf>> {
        ensure_fits(path, text.as_bytes())?;
        let copy = || {
            let old = fs_err::read(path)?;
            let name = |number| path.with_file_name(format!("{PREVIOUS}{number}.json"));
            let previous = first_fitting_path(name, |it| holds(it, &old));
            file::write(&previous, &old, Survives::PowerLoss).map(|()| previous)
        };
        let previous = keep.then(copy).transpose()?;
        file::write(path, text.as_bytes(), Survives::PowerLoss)?;
        Ok(previous)
    }

    /// Replaces the PRD with another feature's PRD. The old PRD goes to `archive/NAME/` with its
    /// progress.txt.
    pub fn replace_prd(
        &self,
        path: &Path,
        text: &str,
        progress: &Path,
        name: &str,
    ) -> Result<PathBuf> {
        ensure_fits(path, text.as_bytes())?;
        let (old, progress_name) = (
            fs_err::read(path)?,
            progress.file_name().unwrap_or_default(),
        );
        let fits = |folder: &Path| {
            let has_room = !(progress.exists() && folder.join(progress_name).exists());
            has_room && (is_empty(folder) || holds(&folder.join(PRD), &old))
        };
        let folder = first_fitting_path(
            |number| {
                path.with_file_name("archive")
                    .join(format!("{name}{number}"))
            },
            fits,
        );
        fs_err::create_dir_all(&folder)?;
        // The old PRD is copied and not moved, so that a PRD is in place at every moment.
        file::write(&folder.join(PRD), &old, Survives::PowerLoss)?;
        file::if_present(file::rename(progress, &folder.join(progress_name)))?;
        file::write(path, text.as_bytes(), Survives::PowerLoss)?;
        Ok(folder)
    }
}

fn holds(path: &Path, bytes: &[u8]) -> bool {
    path.is_file() && std::fs::read(path).is_ok_and(|found| found == bytes)
}

/// Whether a folder holds nothing but the temporary files of interrupted writes.
fn is_empty(folder: &Path) -> bool {
    std::fs::read_dir(folder).is_ok_and(|entries| entries.flatten().all(|it| is_temporary(&it)))
}
