//! Keeping a cloned repository from steering Ralph's reads and writes out of the project.

use std::path::PathBuf;

use crate::engine::VAULT_FOLDERS;
use crate::error::{Error, Result};
use crate::git::cloned;
use crate::git::cloned::WHOLE_FOLDER;
use crate::store::{LockedStore, Project};
use crate::text::{shell, words};

/// Refuses a project whose Ralph folder is in doubt, or is not safe to use.
pub fn ensure_usable(project: &Project) -> Result<()> {
    project.ensure_unambiguous()?;
    ensure_no_link_leads_out(project)
}

/// Refuses a project in which one of Ralph's files or folders is a link that came with the
/// repository.
pub fn ensure_no_link_leads_out(project: &Project) -> Result<()> {
    let vault = project.vault();
    let folders = [
        project.ralph_dir.clone(),
        project.mirror(&project.ralph_dir),
        project.logs(),
        project.playbook(),
    ];
    let others = project
        .files_found_by_name()
        .into_iter()
        .chain(VAULT_FOLDERS.map(|name| vault.join(name)));
    let is_used = |path: &PathBuf| {
        project.has_vault() || !VAULT_FOLDERS.iter().any(|name| path.ends_with(name))
    };
    let found = (folders
        .iter()
        .find_map(|folder| cloned::link_leading_out(folder, WHOLE_FOLDER)))
    .or_else(|| {
        others
            .filter(is_used)
            .find_map(|path| cloned::link_leading_out(&path, 0))
    });
    let Some(link) = found else { return Ok(()) };
    let name = words::one_line(&project.show(&link), 300);
    Err(Error::refused(
        format!("{name} is a link that came with the repository, and it leads out of the project"),
        format!(
            "Delete it. If you made it yourself, take it out of git: git rm --cached {}",
            shell::quote(&name)
        ),
    ))
}

/// Locks a Ralph folder that is safe to write in, and makes it if need be.
pub fn lock(project: &Project) -> Result<LockedStore<'_>> {
    ensure_no_link_leads_out(project)?;
    LockedStore::create(project)
}
