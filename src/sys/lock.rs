//! An exclusive lock on a file, which the system releases when its process ends.

use std::fs::TryLockError;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

/// Holders only write a few small files, so a longer wait means that one is stuck.
const PATIENCE: Duration = Duration::from_secs(15);

pub struct Lock {
    _file: fs_err::File,
}

impl Lock {
    pub fn take(path: &Path) -> io::Result<Self> {
        let file = fs_err::OpenOptions::new().write(true).create(true).truncate(false).open(path)?;
        wait_for(&file)?;
        Ok(Self { _file: file })
    }
}

/// Locks an open file until it is closed.
pub fn wait_for(file: &fs_err::File) -> io::Result<()> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let cause = match file.file().try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                std::thread::sleep(Duration::from_millis(2));
                continue;
            }
            Err(TryLockError::WouldBlock) => "another process has held it too long".to_owned(),
            Err(TryLockError::Error(cause)) => cause.to_string(),
        };
        return Err(io::Error::other(format!("cannot lock {}: {cause}", file.path().display())));
    }
}
