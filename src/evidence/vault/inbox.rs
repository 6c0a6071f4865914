//! What the folder of tasks holds.

use std::io;
use std::path::{Path, PathBuf};

use crate::engine::tasks::inbox;
use crate::engine::tasks::inbox::LeftOut;
use crate::evidence::vault::Folders;
use crate::sys::file;
use crate::text::path::file_name;

/// The tasks and the files that are left out, sorted by their paths from the folder.
#[derive(Clone, Default)]
pub struct Inbox {
    pub tasks: Vec<String>,
    pub left_out: Vec<(String, LeftOut)>,
    /// The folders that were looked into.
    pub folders: Vec<PathBuf>,
}

impl Folders {
    pub fn inbox(&self) -> io::Result<Inbox> {
        let mut found = Inbox::default();
        self.list(&self.source, "", 1, &mut found)?;
        found.tasks.sort();
        found.left_out.sort();
        Ok(found)
    }

    fn list(&self, folder: &Path, prefix: &str, level: usize, found: &mut Inbox) -> io::Result<()> {
        found.folders.push(folder.to_owned());
        for entry in fs_err::read_dir(folder)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let (kind, path) = (entry.file_type()?, format!("{prefix}{name}"));
            if inbox::is_litter(&name) {
                let absent = inbox::behind_placeholder(&path)
                    .filter(|real| !self.source.join(real).exists());
                found
                    .left_out
                    .extend(absent.map(|real| (real, LeftOut::NotDownloaded)));
            } else if kind.is_file() || (kind.is_symlink() && entry.path().is_file()) {
                match inbox::reason_to_leave_out(&path, &|original| self.has_file(original)) {
                    Some(reason) => found.left_out.push((path, reason)),
                    None => found.tasks.push(path),
                }
            } else if self.levels > 1
                && !inbox::holds_no_tasks(&name)
                && entry.path() != self.target
            {
                // A link is not followed, because a link can lead back here or to any other folder.
                let is_listed = kind.is_dir()
                    && level < self.levels
                    && file::if_present(self.list(
                        &entry.path(),
                        &format!("{path}/"),
                        level + 1,
                        found,
                    ))
                    .is_ok();
                if !is_listed {
                    found.left_out.push((path, LeftOut::Unreadable));
                }
            }
        }
        Ok(())
    }

    /// Whether a task of this name waits, or has been moved on.
    fn has_file(&self, task: &str) -> bool {
        let name = file_name(task);
        self.source.join(task).exists()
            || self
                .destinations()
                .iter()
                .any(|(folder, _)| folder.join(task).exists() || folder.join(name).exists())
    }
}
