//! A loop's work tree, and which of its files are the loop's record and not its work.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::engine::commits::Ownership;
use crate::engine::{Commits, Contract, VAULT_FOLDERS};
use crate::error::Result;
use crate::git;
use crate::git::files::Difference;
use crate::git::{GitPath, Repo};
use crate::loops::StoredLoop;
use crate::store::contract;
use crate::sys::lock::Lock;

/// One loop in its repository, for the length of one operation.
pub struct Workplace<'a> {
    pub repo: Repo<'a>,
    pub stored: &'a StoredLoop,
    pub contract: &'a Contract,
    is_own: Box<dyn Fn(&Path) -> bool + 'a>,
    vault_folders: Vec<PathBuf>,
    /// The contract's terms for commits. A loop that makes none has empty terms.
    terms: Commits,
}

impl<'a> Workplace<'a> {
    /// `None` outside git.
    pub fn of(
        stored: &'a StoredLoop,
        contract: &'a Contract,
        wanted: &'a dyn Fn() -> bool,
    ) -> Option<Self> {
        let project = &stored.project;
        let root = match &contract.commits {
            Some(terms) => &terms.root,
            None => git::root(&project.root)?,
        };
        let folders = VAULT_FOLDERS.map(|name| project.vault().join(name));
        Some(Self {
            repo: Repo { root, wanted },
            stored,
            contract,
            is_own: Box::new(stored.own_files()),
            vault_folders: if project.has_vault() {
                folders.into()
            } else {
                Vec::new()
            },
            terms: contract.commits.clone().unwrap_or_default(),
        })
    }

    pub fn ownership(&self) -> Ownership<'_> {
        Ownership::new(&self.terms, &self.stored.state.runtime.branch)
    }

    /// Whether the path is the PRD or the plan.
    pub fn is_list(&self, path: &GitPath) -> bool {
        self.contract.source.as_ref() == Some(&path.within(self.repo.root))
    }

    /// Whether the path is one of Ralph's own files.
    pub fn is_own(&self, path: &GitPath) -> bool {
        (self.is_own)(&path.within(self.repo.root))
    }

    /// Whether the path is work: not the PRD or plan, not one of Ralph's own files, and not in the
    /// vault's folders.
    pub fn is_work(&self, path: &GitPath) -> bool {
        let full = path.within(self.repo.root);
        !self.is_list(path)
            && !(self.is_own)(&full)
            && !self
                .vault_folders
                .iter()
                .any(|folder| full.starts_with(folder))
    }

    /// Whether Ralph may give the path its old version. The new version must be the one on disk.
    pub fn may_restore(&self, ownership: &Ownership, difference: &Difference) -> bool {
        let (root, path) = (self.repo.root, &difference.path);
        self.is_work(path)
            && difference.is_held(root)
            && ownership.may_restore(&path.name(), &path.stamp(root))
    }

    /// Whether the file is as a person or an earlier story left it.
    pub fn is_known(&self, ownership: &Ownership, path: &GitPath) -> bool {
        ownership.is_known(&path.name(), &path.stamp(self.repo.root))
    }
}

/// Takes the right to change a loop's files and branch, which one process has at a time. A holder
/// may be running a check, so this waits for any time.
pub fn lock(stored: &StoredLoop) -> Result<Lock> {
    Ok(Lock::take_eventually(&contract::work_lock(
        &stored.project,
        &stored.state.id,
    )?)?)
}

/// The same, but gives `None` at once where another process has that right.
pub fn try_lock(stored: &StoredLoop) -> Result<Option<Lock>> {
    Ok(Lock::try_take(
        &contract::work_lock(&stored.project, &stored.state.id)?,
        Duration::ZERO,
    )?)
}
