//! Keeping a cloned repository from steering Ralph's reads and writes out of the project.

use std::path::PathBuf;

use crate::engine::VAULT_FOLDERS;
use crate::error::{Error, Result};
use crate::git::cloned;
use crate::store::runs::RunFolder;
use crate::store::{LockedStore, LoopDir, Project, runs};
use crate::text::{shell, words};

/// Refuses a project whose Ralph folder is in doubt, or is not safe to use.
pub fn ensure_usable(project: &Project) -> Result<()> {
    project.ensure_unambiguous()?;
    ensure_no_link_leads_out(project)
}

/// Refuses a project in which one of Ralph's files or folders is a link that came with the
/// repository.
pub fn ensure_no_link_leads_out(project: &Project) -> Result<()> {
    refuse(project, link_in_project(project, &[]))
}

/// Locks a Ralph folder that is safe to write in, and makes it if need be.
pub fn lock(project: &Project) -> Result<LockedStore<'_>> {
    ensure_no_link_leads_out(project)?;
    LockedStore::create(project)
}

/// Like `lock`, for a change to one loop. Every Stop makes such a change, so this leaves out the
/// archived loops and the runs' logs, of which there may be thousands, but for the loop's own.
pub fn lock_for_loop<'a>(project: &'a Project, dir: &LoopDir, id: &str) -> Result<LockedStore<'a>> {
    let (archive, runs) = (project.archive(), project.ralph_dir.join(runs::FOLDER));
    let own_archive = Some(dir.path()).filter(|path| path.starts_with(&archive));
    let found = cloned::link_leading_out(&runs.join(".gitignore"))
        .or_else(|| cloned::link_in_folder(RunFolder::of(project, id).path(), &[]))
        .or_else(|| cloned::link_in_folder(own_archive?, &[]))
        .or_else(|| link_in_project(project, &[archive.clone(), runs]));
    refuse(project, found)?;
    LockedStore::create(project)
}

fn link_in_project(project: &Project, passed_over: &[PathBuf]) -> Option<PathBuf> {
    let mut folders = vec![
        project.ralph_dir.clone(),
        project.mirror(&project.ralph_dir),
        project.logs(),
        project.playbook(),
    ];
    folders.dedup();
    let vault = project.vault();
    let others = project
        .files_found_by_name()
        .into_iter()
        .chain(VAULT_FOLDERS.map(|name| vault.join(name)));
    let is_used = |path: &PathBuf| {
        project.has_vault() || !VAULT_FOLDERS.iter().any(|name| path.ends_with(name))
    };
    let mut others = others.filter(is_used);
    (folders.iter())
        .find_map(|folder| cloned::link_in_folder(folder, passed_over))
        .or_else(|| others.find_map(|path| cloned::link_leading_out(&path)))
}

fn refuse(project: &Project, link: Option<PathBuf>) -> Result<()> {
    let Some(link) = link else { return Ok(()) };
    let name = words::one_line(&project.show(&link), 300);
    Err(Error::refused(
        format!("{name} is a link that came with the repository, and it leads out of the project"),
        format!(
            "Delete it. If you made it yourself, take it out of git: git rm --cached {}",
            shell::quote(&name)
        ),
    ))
}
