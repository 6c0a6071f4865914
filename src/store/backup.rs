//! A copy, in a runner's memory, of the files that the runner's loop cannot go on without. An
//! agent's `git clean -fdx` removes all of these files.

use std::path::PathBuf;

use crate::error::Result;
use crate::store::{LockedStore, LoopDir, Project, config, links, loop_dir};
use crate::sys::file;
use crate::sys::file::Survives;

#[derive(Default)]
pub struct Backup(Vec<Copy>);

struct Copy {
    path: PathBuf,
    stamp: String,
    bytes: Option<Vec<u8>>,
}

impl Backup {
    /// Copies the loop's own files, and the `others`.
    pub fn of(project: &Project, dir: &LoopDir, others: Vec<PathBuf>) -> Self {
        let shared = [links::path(project), project.ralph_dir.join(config::FILE)];
        // The state comes last in the list, so that the state is restored last.
        let paths = others
            .into_iter()
            .chain(shared)
            .chain(loop_dir::FILES.map(|name| dir.path().join(name)));
        let mut backup = Self(
            paths
                .map(|path| Copy {
                    path,
                    stamp: String::new(),
                    bytes: None,
                })
                .collect(),
        );
        backup.update();
        backup
    }

    /// Copies again each file that has changed. The copy of a file that has gone stays.
    pub fn update(&mut self) {
        for copy in &mut self.0 {
            let stamp = file::stamp_of(&copy.path);
            if stamp != copy.stamp
                && copy.path.is_file()
                && let Ok(bytes) = std::fs::read(&copy.path)
            {
                copy.stamp = stamp;
                copy.bytes = Some(bytes);
            }
        }
    }

    /// Writes each file that is missing.
    pub fn restore(&self, _lock: &LockedStore) -> Result<()> {
        for Copy { path, bytes, .. } in self
            .0
            .iter()
            .filter(|copy| copy.path.symlink_metadata().is_err())
        {
            if let Some(bytes) = bytes {
                fs_err::create_dir_all(path.parent().unwrap_or(path))?;
                file::write(path, bytes, Survives::PowerLoss)?;
            }
        }
        Ok(())
    }
}
