//! The files in Pending_Approval, and what has become of them.

use std::io;
use std::path::{Path, PathBuf};

use super::vault;
use crate::engine::request::{self, Expiry};
use crate::engine::{APPROVED, PENDING_APPROVAL, REJECTED, Standing, Time};
use crate::sys::file::{self, MIB};

/// A file in Pending_Approval.
pub struct Pending {
    /// Its path from that folder.
    pub name: String,
    pub path: PathBuf,
    pub stamp: String,
    pub modified: std::time::SystemTime,
}

impl Pending {
    pub fn file_name(&self) -> &str {
        vault::task_name(&self.name)
    }

    /// A file that is no text, such as a PDF, is a request all the same.
    pub fn text(&self) -> String {
        file::read_text(&self.path, MIB).ok().flatten().unwrap_or_default()
    }

    pub fn has_expired(&self, now: Time) -> bool {
        request::expiry(&self.text()).is_some_and(|expiry| match expiry {
            Expiry::At(at) => at <= now,
            Expiry::Local(at) => at <= now.naive_local(),
            Expiry::After(span) => self.modified.checked_add(span).is_some_and(|at| at <= now.into()),
        })
    }
}

pub fn pending(vault: &Path) -> io::Result<Vec<Pending>> {
    listed(&vault.join(PENDING_APPROVAL))
}

/// The files in Approved and Rejected that were written after `since`, as they were while pending.
pub fn decided_since(vault: &Path, since: std::time::SystemTime) -> io::Result<Vec<Pending>> {
    let all = listed(&vault.join(APPROVED))?.into_iter().chain(listed(&vault.join(REJECTED))?);
    Ok(all
        .filter(|it| it.modified > since)
        .map(|it| Pending { name: it.file_name().to_owned(), ..it })
        .collect())
}

fn listed(folder: &Path) -> io::Result<Vec<Pending>> {
    let describe = |(path, metadata): (PathBuf, std::fs::Metadata)| Pending {
        name: file::shown(&path, folder),
        stamp: file::stamp(&metadata),
        modified: metadata.modified().unwrap_or(std::time::UNIX_EPOCH),
        path,
    };
    let is_request = |name: &str| vault::is_task(name) && !name.eq_ignore_ascii_case("README.md");
    let mut found: Vec<Pending> = vault::files(folder, &is_request)?.into_iter().map(describe).collect();
    found.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(found)
}

/// A file in Rejected or Approved.
pub struct Decided {
    pub path: PathBuf,
    pub stamp: String,
    pub standing: Standing,
}

/// The decided files whose names are `wanted`. Rejections come first, so that one wins over an approval.
pub fn decided(vault: &Path, wanted: &dyn Fn(&str) -> bool) -> io::Result<Vec<Decided>> {
    let mut all = Vec::new();
    for (folder, standing) in [(REJECTED, Standing::Rejected), (APPROVED, Standing::Approved)] {
        let found = vault::files(&vault.join(folder), wanted)?.into_iter();
        all.extend(found.map(|(path, metadata)| Decided { path, stamp: file::stamp(&metadata), standing }));
    }
    Ok(all)
}
