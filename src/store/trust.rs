//! The settings of a project that a person has trusted. The record is in the per-user folder, so a
//! clone cannot bring its own.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::engine::FORMAT_VERSION;
use crate::error::Result;
use crate::store;
use crate::store::config::ProjectChecks;
use crate::store::{Project, config, home};
use crate::sys::file;
use crate::sys::file::Survives;
use crate::text::words;

#[derive(Serialize, Deserialize)]
struct Trusted {
    version: u32,
    /// The Ralph folder whose settings these are.
    folder: String,
    settings: ProjectChecks,
}

fn folder_of(project: &Project) -> String {
    file::resolve(&project.ralph_dir)
        .to_string_lossy()
        .into_owned()
}

fn path(project: &Project) -> Result<PathBuf> {
    let name = words::digest(folder_of(project).as_bytes());
    Ok(home::data()?.join("trust").join(format!("{name}.json")))
}

pub fn is_trusted(project: &Project, settings: &ProjectChecks) -> bool {
    let trusted = path(project).and_then(|path| store::read_versioned::<Trusted>(&path));
    matches!(trusted, Ok(Some(it)) if it.folder == folder_of(project) && it.settings == *settings)
}

/// The project's settings if they are exactly those that were trusted, and otherwise none.
pub fn trusted_checks(project: &Project) -> ProjectChecks {
    let found = config::project_checks(project).ok();
    found
        .filter(|settings| *settings != ProjectChecks::default() && is_trusted(project, settings))
        .unwrap_or_default()
}

pub fn trust(project: &Project, settings: &ProjectChecks) -> Result<()> {
    let path = path(project)?;
    fs_err::create_dir_all(path.parent().unwrap_or(&path))?;
    let trusted = Trusted {
        version: FORMAT_VERSION,
        folder: folder_of(project),
        settings: settings.clone(),
    };
    Ok(file::write_json(&path, &trusted, Survives::PowerLoss)?)
}
