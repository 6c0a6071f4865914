//! A view of a run from another process.

use super::Progress;
use crate::control::held::Held;
use crate::control::survey::Survey;
use crate::control::{Caller, Target};
use crate::engine::Loop;
use crate::error::{Error, Result};
use crate::store::runs::RunFolder;

pub struct Onlooker(Held);

impl Onlooker {
    pub fn find(caller: &Caller, target: &Target) -> Result<Self> {
        let place = caller.place(target.folder.ralph_dir.as_deref());
        let is_run = |held: &Held| held.state.own.run.is_some();
        let id = target.id.as_deref();
        let found = Survey::for_id(&place, id).choose(caller, id, is_run)?;
        let hint = "ralph run starts one, and ralph status shows the loops in Claude Code.";
        found.filter(is_run).map(Self).ok_or_else(|| Error::refused("there is no run to follow", hint))
    }

    pub fn logs(&self) -> RunFolder {
        RunFolder::of(&self.0.place, &self.0.state.id)
    }

    /// The loop as it now stands, while a runner has it.
    pub fn look(&self) -> Option<(Loop, Option<Progress>)> {
        let held = self.0.reread().unwrap_or_else(|_| Some(self.0.clone())).filter(Held::has_runner)?;
        Some((held.state.clone(), held.how_far()))
    }
}
