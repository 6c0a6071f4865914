//! approvals.json: whose each request is. It belongs to the Ralph folder, so it outlives the loops.

use serde::{Deserialize, Serialize};

use crate::engine::{FORMAT_VERSION, Link};
use crate::error::Result;
use crate::store;
use crate::store::Project;
use crate::sys::file;
use crate::sys::file::Survives;

pub const FILE: &str = "approvals.json";

#[derive(Serialize, Deserialize)]
struct Links {
    version: u32,
    requests: Vec<Link>,
}

pub fn path(project: &Project) -> std::path::PathBuf {
    project.ralph_dir.join(FILE)
}

pub fn read(project: &Project) -> Result<Vec<Link>> {
    Ok(store::read_versioned::<Links>(&path(project))?
        .map(|links| links.requests)
        .unwrap_or_default())
}

pub fn write(project: &Project, requests: Vec<Link>) -> Result<()> {
    Ok(file::write_json(
        &path(project),
        &Links {
            version: FORMAT_VERSION,
            requests,
        },
        Survives::PowerLoss,
    )?)
}
