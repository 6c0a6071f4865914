//! A view of a run from another process.

use crate::args::Target;
use crate::engine::Loop;
use crate::error::{Error, Result};
use crate::loops::{Caller, Loops, Progress, StoredLoop, work_list};
use crate::store::runs::RunFolder;

pub struct RunFollower(StoredLoop);

impl RunFollower {
    pub fn find(caller: &Caller, target: &Target) -> Result<Self> {
        let project = caller.project(target.folder.ralph_dir.as_deref());
        let is_run = |stored: &StoredLoop| stored.state.runtime.run.is_some();
        let id = target.id.as_deref();
        let found = Loops::for_id(&project, id).choose(caller, id, is_run)?;
        let hint = "ralph run starts one, and ralph status shows the loops in Claude Code.";
        found
            .filter(is_run)
            .map(Self)
            .ok_or_else(|| Error::refused("there is no run to follow", hint))
    }

    pub fn logs(&self) -> RunFolder {
        RunFolder::of(&self.0.project, &self.0.state.id)
    }

    /// The loop as it now stands, while a runner has it.
    pub fn look(&self) -> Option<(Loop, Option<Progress>)> {
        let stored = self
            .0
            .reread()
            .unwrap_or_else(|_| Some(self.0.clone()))
            .filter(|stored| stored.state.has_runner())?;
        Some((stored.state.clone(), work_list::count(&stored)))
    }
}
