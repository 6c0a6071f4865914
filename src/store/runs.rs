//! The logs that runs keep under `runs/` in the Ralph folder.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::store::{Project, home};
use crate::sys::file;
use crate::sys::file::Survives;
use crate::text::words;

pub const FOLDER: &str = "runs";

/// Makes a folder that git ignores. Files that are already tracked stay tracked.
pub fn make_unlisted(folder: &Path) -> Result<()> {
    fs_err::create_dir_all(folder)?;
    let ignore = folder.join(".gitignore");
    if !ignore.exists() {
        file::write(&ignore, b"*\n", Survives::Crash)?;
    }
    Ok(())
}

/// The folder with the output of one loop's agents.
#[derive(Clone)]
pub struct RunFolder {
    path: PathBuf,
    /// Keeps apart the set-ups and reviews of workers, which run at the same time.
    suffix: String,
}

/// A file that only takes up room. Dropping this removes the file, so that on a full disk the state
/// can still say why the loop has stopped.
pub struct Reserve(PathBuf);

impl Drop for Reserve {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

impl RunFolder {
    pub fn of(project: &Project, loop_id: &str) -> Self {
        let suffix = project.worker.map(|number| format!("-{number}"));
        Self {
            path: project.ralph_dir.join(FOLDER).join(loop_id),
            suffix: suffix.unwrap_or_default(),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn events(&self) -> PathBuf {
        self.path.join("events.jsonl")
    }

    pub fn append_events(&self) -> Result<fs_err::File> {
        let mut file = self.append(&self.events())?;
        // A runner that was killed may have left half a line.
        let length = file.metadata()?.len();
        if length > 0 && file::read_at(&mut file, length - 1, 1)? != b"\n" {
            std::io::Write::write_all(&mut file, b"\n")?;
        }
        Ok(file)
    }

    /// An iteration that is tried again adds to its log.
    pub fn append_log(&self, iteration: u32) -> Result<fs_err::File> {
        self.append(&self.path.join(format!("iteration-{iteration:03}.log")))
    }

    /// Holds a little disk space back, for as long as the result lives.
    pub fn reserve_space(&self) -> Result<Reserve> {
        let reserve = Reserve(self.path.join(".reserve"));
        file::if_present(fs_err::remove_file(&reserve.0))?;
        let mut file = self.append(&reserve.0)?;
        std::io::Write::write_all(&mut file, &vec![b'.'; 1 << 20])?;
        Ok(reserve)
    }

    pub fn setup_log(&self) -> PathBuf {
        self.path.join(format!("setup{}.log", self.suffix))
    }

    /// The output of every review of the loop.
    pub fn append_review_log(&self) -> Result<fs_err::File> {
        self.append(&self.path.join(format!("review{}.log", self.suffix)))
    }

    /// Holds the parts of a large diff while a reviewer works. The folder is outside the project,
    /// because Gemini CLI opens no file that git ignores.
    pub fn review_attachments(&self) -> Result<PathBuf> {
        let name = words::digest(self.path.as_os_str().as_encoded_bytes()) + &self.suffix;
        Ok(std::path::absolute(home::data()?)?
            .join("reviews")
            .join(name))
    }

    fn append(&self, path: &Path) -> Result<fs_err::File> {
        if !self.path.is_dir() {
            make_unlisted(self.path.parent().unwrap_or(&self.path))?;
            fs_err::create_dir_all(&self.path)?;
        }
        Ok(fs_err::OpenOptions::new()
            .read(true)
            .append(true)
            .create(true)
            .open(path)?)
    }
}
