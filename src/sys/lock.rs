//! An exclusive lock on a file, which the system releases when its process ends.

use std::fs::TryLockError;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::sys::clock;

/// A holder only writes a few small files, so a holder that takes longer than this is stuck.
const PATIENCE: Duration = Duration::from_secs(15);

pub struct Lock(pub fs_err::File);

impl Lock {
    pub fn take(path: &Path) -> io::Result<Self> {
        let file = open(path)?;
        wait_for(&file)?;
        Ok(Self(file))
    }

    /// Gives `None` if another process holds the lock for all of `patience`.
    pub fn try_take(path: &Path, patience: Duration) -> io::Result<Option<Self>> {
        let file = open(path)?;
        Ok(try_for(&file, patience)?.then_some(Self(file)))
    }

    /// Waits for a holder that may take any time.
    pub fn take_eventually(path: &Path) -> io::Result<Self> {
        let file = open(path)?;
        file.file().lock().map_err(|cause| failure(&file, &cause))?;
        Ok(Self(file))
    }
}

fn open(path: &Path) -> io::Result<fs_err::File> {
    fs_err::OpenOptions::new()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(path)
}

/// Locks an open file until it is closed.
pub fn wait_for(file: &fs_err::File) -> io::Result<()> {
    if try_for(file, Duration::ZERO)? {
        return Ok(());
    }
    // Each process that had to wait touches the file. A changing date tells a long queue that is
    // moving from a stuck holder.
    let last_turn = || file.metadata().and_then(|it| it.modified()).ok();
    let mut seen = last_turn();
    while !try_for(file, PATIENCE)? {
        if std::mem::replace(&mut seen, last_turn()) == seen {
            return Err(failure(file, &"another process has held it too long"));
        }
    }
    let _ = file.file().set_modified(SystemTime::now());
    Ok(())
}

fn try_for(file: &fs_err::File, patience: Duration) -> io::Result<bool> {
    let mut result = Ok(());
    let settled = clock::within(patience, || {
        result = file.file().try_lock();
        !matches!(result, Err(TryLockError::WouldBlock))
    });
    match result {
        Err(TryLockError::Error(cause)) => Err(failure(file, &cause)),
        _ => Ok(settled),
    }
}

fn failure(file: &fs_err::File, cause: &dyn std::fmt::Display) -> io::Error {
    io::Error::other(format!("cannot lock {}: {cause}", file.path().display()))
}
