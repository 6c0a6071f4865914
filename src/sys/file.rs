//! Bounded reads and atomic writes. Every error names its file.

use std::io;
use std::io::{ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::sys::{clock, platform, text};

pub const MIB: u64 = 1 << 20;
/// The largest hook input or stored document that Ralph reads.
pub const DOCUMENT_LIMIT: u64 = 32 * MIB;
/// Starts the name of a file that is still being written.
pub const TEMPORARY_PREFIX: &str = ".ralph-tmp";
/// How long a file may stay busy. Readers and virus scanners hold a file only for moments.
const PATIENCE: Duration = Duration::from_secs(3);

/// Tries again while the file is busy, as it is on Windows when another process has it open.
fn patiently<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let mut result = attempt();
    if result.as_ref().is_err_and(platform::is_busy) {
        clock::within(PATIENCE, || {
            result = attempt();
            !result.as_ref().is_err_and(platform::is_busy)
        });
    }
    result
}

/// Moves a file, and replaces any file at the target.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    patiently(|| std::fs::rename(from, to)).map_err(cannot(format_args!(
        "move {} to {}",
        from.display(),
        to.display()
    )))
}

fn cannot(action: std::fmt::Arguments) -> impl FnOnce(io::Error) -> io::Error {
    move |cause| io::Error::new(cause.kind(), format!("cannot {action}: {cause}"))
}

/// Turns "there is no such file" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// Reads a text file of at most `limit` bytes, if it exists.
pub fn read_text(path: &Path, limit: u64) -> Result<Option<String>> {
    let Some(metadata) = if_present(fs_err::metadata(path))? else {
        return Ok(None);
    };
    // Opening a pipe would hang the hook, and a device may never end.
    if !metadata.is_file() {
        return Err(Error::unreadable(path, "it is not a regular file"));
    }
    if metadata.len() > limit {
        return Err(Error::unreadable(
            path,
            format!("it is larger than {} MiB", limit / MIB),
        ));
    }
    let read =
        patiently(|| std::fs::read(path)).map_err(cannot(format_args!("read {}", path.display())));
    let Some(bytes) = if_present(read)? else {
        return Ok(None);
    };
    text::decode_owned(bytes)
        .map(Some)
        .map_err(|cause| Error::unreadable(path, cause))
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(text) = read_text(path, DOCUMENT_LIMIT)? else {
        return Ok(None);
    };
    serde_json::from_str(&text).map_err(|cause| Error::unreadable(path, cause))
}

/// Reads up to `length` bytes from `start`.
pub fn read_at(file: &mut (impl Read + Seek), start: u64, length: u64) -> io::Result<Vec<u8>> {
    file.seek(SeekFrom::Start(start))?;
    let mut bytes = Vec::with_capacity(usize::try_from(length).unwrap_or(0));
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// How much a write must survive.
#[derive(Clone, Copy, PartialEq)]
pub enum Survives {
    /// The process being killed.
    Crash,
    /// Also the machine going down, at the price of a flush to disk.
    PowerLoss,
}

/// Replaces a file in one step. The file keeps its mode, and a link is written through.
pub fn write(path: &Path, bytes: &[u8], survives: Survives) -> io::Result<()> {
    Draft::new(path, bytes, survives)?.publish()
}

pub fn write_json(
    path: &Path,
    value: &(impl Serialize + ?Sized),
    survives: Survives,
) -> io::Result<()> {
    Draft::of_json(path, value, survives)?.publish()
}

/// A file's next version, written beside the file. The file is unchanged until `publish`, and a
/// draft that is dropped leaves nothing behind.
pub struct Draft {
    path: PathBuf,
    /// `path` with its links followed.
    target: PathBuf,
    written: tempfile::TempPath,
    survives: Survives,
}

impl Draft {
    pub fn new(path: &Path, bytes: &[u8], survives: Survives) -> io::Result<Self> {
        let target = dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let write_beside = || -> io::Result<tempfile::TempPath> {
            let folder = target.parent().unwrap_or(Path::new("."));
            let mut file = tempfile::Builder::new()
                .prefix(TEMPORARY_PREFIX)
                .make_in(folder, |name| std::fs::File::create_new(name))?;
            if let Ok(old) = std::fs::metadata(&target) {
                file.as_file().set_permissions(old.permissions())?;
            }
            file.as_file_mut().write_all(bytes)?;
            if survives == Survives::PowerLoss {
                file.as_file().sync_data()?;
            }
            Ok(file.into_temp_path())
        };
        Ok(Self {
            written: write_beside().map_err(cannot(format_args!("write {}", path.display())))?,
            path: path.to_owned(),
            target,
            survives,
        })
    }

    pub fn of_json(
        path: &Path,
        value: &(impl Serialize + ?Sized),
        survives: Survives,
    ) -> io::Result<Self> {
        let mut bytes = serde_json::to_vec_pretty(value)?;
        bytes.push(b'\n');
        Self::new(path, &bytes, survives)
    }

    /// Puts the draft in the file's place, in one step.
    pub fn publish(mut self) -> io::Result<()> {
        let target = &self.target;
        // Freeing a flushed file waits for the disk. So the old file is held open during the
        // rename, and closed on another thread.
        let is_slow = cfg!(unix) && self.survives == Survives::PowerLoss && target.is_file();
        let old = is_slow.then(|| std::fs::File::open(target).ok()).flatten();
        // Unlike `persist`, this replaces a file that is open on Windows, where the file system
        // can.
        patiently(|| std::fs::rename(&self.written, target))
            .map_err(cannot(format_args!("write {}", self.path.display())))?;
        self.written.disable_cleanup(true);
        let _ = old.map(|old| std::thread::Builder::new().spawn(|| drop(old)));
        Ok(())
    }
}

/// `path`, or the first of `name-2.ext`, `name-3.ext`… that is free.
pub fn unused(path: &Path) -> PathBuf {
    let mut candidate = path.to_owned();
    let mut number = 1;
    while candidate.symlink_metadata().is_ok() {
        number += 1;
        let mut name = path.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{number}"));
        name.extend(
            path.extension()
                .into_iter()
                .flat_map(|extension| [".".as_ref(), extension]),
        );
        candidate.set_file_name(name);
    }
    candidate
}

/// Tries to make a file in `folder`, or in its nearest existing ancestor, and leaves nothing
/// behind.
pub fn ensure_writable(folder: &Path) -> io::Result<()> {
    let nearest = folder.ancestors().find(|it| it.exists()).unwrap_or(folder);
    let tried = tempfile::tempfile_in(nearest).and_then(|mut file| file.write_all(b"x"));
    tried.map_err(cannot(format_args!("write in {}", nearest.display())))
}

/// Renames a damaged file to `NAME.damaged`, so that Ralph can carry on and the content is kept.
pub fn set_aside(path: &Path) -> io::Result<()> {
    let mut name = path.as_os_str().to_owned();
    name.push(".damaged");
    rename(path, &unused(Path::new(&name)))
}

/// An absolute path, with links resolved in the part that exists.
pub fn resolve(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolve(parent).join(name),
        (Some(parent), None) => resolve(parent).parent().unwrap_or(parent).to_owned(),
        _ => path.to_owned(),
    })
}

/// A value that changes when the file is rewritten or another takes its place.
pub fn stamp(metadata: &std::fs::Metadata) -> String {
    format!(
        "{}:{}:{}",
        platform::file_id(metadata),
        metadata.len(),
        metadata.modified().map_or(0, nanos)
    )
}

/// The stamp of the file at `path`, or an empty string if there is no such file.
pub fn stamp_of(path: &Path) -> String {
    path.metadata()
        .map(|metadata| stamp(&metadata))
        .unwrap_or_default()
}

pub fn nanos(moment: std::time::SystemTime) -> u128 {
    moment
        .duration_since(std::time::UNIX_EPOCH)
        .unwrap_or_default()
        .as_nanos()
}

/// A path as someone in `base` would write it.
pub fn shown(path: &Path, base: &Path) -> String {
    // The usual case, without the cost of taking both paths apart.
    let plain = path
        .to_str()
        .zip(base.to_str())
        .and_then(|(path, base)| path.strip_prefix(base)?.strip_prefix('/'));
    if let Some(inside) = plain.filter(|it| {
        cfg!(unix) && !it.is_empty() && !it.starts_with(['/', '.']) && !it.ends_with(['/', '.'])
    }) {
        return inside.to_owned();
    }
    match path.strip_prefix(base) {
        Ok(inside) if inside.as_os_str().is_empty() => ".".to_owned(),
        Ok(inside) if cfg!(windows) => inside.to_string_lossy().replace('\\', "/"),
        Ok(inside) => inside.to_string_lossy().into_owned(),
        Err(_) => path.display().to_string(),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_write_keeps_the_mode_and_the_link() {
        let folder = tempfile::tempdir().unwrap();
        let (real, link) = (folder.path().join("real"), folder.path().join("link"));
        std::fs::write(&real, "old").unwrap();
        std::fs::set_permissions(&real, std::fs::Permissions::from_mode(0o640)).unwrap();
        symlink(&real, &link).unwrap();
        write(&link, b"new", Survives::Crash).unwrap();
        assert!(link.is_symlink());
        assert_eq!(std::fs::read_to_string(&real).unwrap(), "new");
        assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }
}
