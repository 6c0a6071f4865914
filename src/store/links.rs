//! approvals.json: whose each request is. It belongs to the Ralph folder, so it outlives the loops.

use serde::{Deserialize, Serialize};

use crate::engine::{FORMAT_VERSION, RequestStatus};
use crate::error::Result;
use crate::store;
use crate::store::Project;
use crate::sys::file;
use crate::sys::file::Survives;

pub const FILE: &str = "approvals.json";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Link {
    /// The request's path from Pending_Approval.
    pub request: String,
    /// Its stamp when last seen there, which a move keeps.
    pub stamp: String,
    pub tasks: Vec<String>,
    /// The loop that last had it.
    pub loop_id: String,
    /// A digest of that loop's task. A later loop on the same task takes the request over.
    pub work: String,
    /// That loop's PRD or plan, which the later loop must have too, or an empty name. Release 0.1.0 stored none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work_file: Option<String>,
    /// The story or box in whose turn the request appeared, which the later loop must cover.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
    /// Stamps of files of the same name that were decided before.
    pub old_copies: Vec<String>,
    /// It was moved when it was decided, and not copied.
    pub moved: bool,
    /// The decision that an agent was told of.
    pub told: Option<RequestStatus>,
}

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
