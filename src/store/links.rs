//! approvals.json: whose each request is. It belongs to the Ralph folder, so it outlives the loops.

use serde::{Deserialize, Serialize};

use super::Place;
use crate::engine::{FORMAT_VERSION, Standing};
use crate::error::Result;
use crate::sys::file::{self, Survives};

pub(super) const FILE: &str = "approvals.json";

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
    /// Stamps of files of the same name that were decided before.
    pub old_copies: Vec<String>,
    /// It was moved when it was decided, and not copied.
    pub moved: bool,
    /// The decision that an agent was told of.
    pub told: Option<Standing>,
}

#[derive(Serialize, Deserialize)]
struct Links {
    version: u32,
    requests: Vec<Link>,
}

pub fn read(place: &Place) -> Result<Vec<Link>> {
    Ok(super::read_versioned::<Links>(&place.dir.join(FILE))?.map(|links| links.requests).unwrap_or_default())
}

pub(super) fn write(place: &Place, requests: Vec<Link>) -> Result<()> {
    Ok(file::write_json(
        &place.dir.join(FILE),
        &Links { version: FORMAT_VERSION, requests },
        Survives::PowerLoss,
    )?)
}
