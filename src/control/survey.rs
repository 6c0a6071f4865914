//! All the loops of a Ralph folder, and which of them a command means.

use super::Caller;
use super::held::Held;
use crate::engine::words;
use crate::error::{Error, Result};
use crate::store::{Place, Slot};

/// Every loop of a Ralph folder, and what could not be read.
pub struct Survey {
    pub loops: Vec<Held>,
    pub problems: Vec<Error>,
}

/// The loops in these slots that can be read.
fn readable(place: &Place, slots: &[Slot]) -> Vec<Held> {
    slots.iter().filter_map(|slot| Held::read(place, slot).ok()?).collect()
}

/// Every loop that the Ralph folder has had, archived or not, the one that was active last first.
pub fn latest_first(place: &Place) -> Vec<Held> {
    let mut loops = readable(place, &[place.slots(), place.archived_slots()].concat());
    loops.sort_by_key(|Held { state, .. }| std::cmp::Reverse((!state.status.is_finished(), state.own.ended)));
    loops
}

impl Survey {
    pub fn of(place: &Place) -> Self {
        let mut survey = Self { loops: Vec::new(), problems: Vec::new() };
        for slot in place.slots() {
            match Held::read(place, &slot) {
                Ok(held) => survey.loops.extend(held),
                Err(problem) => survey.problems.push(problem),
            }
        }
        survey
    }

    /// The same, but an `id` that none of those loops has is looked for in the archive.
    pub fn for_id(place: &Place, id: Option<&str>) -> Self {
        let mut survey = Self::of(place);
        if let Some(id) = id
            && !survey.loops.iter().any(|held| held.state.id.starts_with(id))
        {
            survey.loops = readable(place, &place.archived(id));
            // An orchestrator may give several loops one id. The latest is meant.
            survey.loops.reverse();
            survey.loops.dedup_by_key(|held| held.state.id.clone());
        }
        survey
    }

    /// The unfinished loop that a command to stop means.
    pub fn steered(self, caller: &Caller, id: Option<&str>) -> Result<Option<Held>> {
        self.choose(caller, id, |held| !held.state.status.is_finished() && held.is_within_reach(caller))
    }

    /// What to say where `steered` finds no loop.
    pub fn nothing_to(&self, caller: &Caller, verb: &str) -> String {
        match self.loops.iter().find(|held| !held.state.status.is_finished() && !held.is_within_reach(caller))
        {
            Some(Held { state, .. }) => {
                format!(
                    "Ralph: this session has no loop. {} {} {verb}s the one in another session.",
                    caller.command(verb),
                    state.id
                )
            }
            None => format!("Ralph: there is no running loop to {verb}."),
        }
    }

    /// The loop that a command means: the one named, the session's own, or the only one that `fits`.
    pub fn choose(
        self,
        caller: &Caller,
        id: Option<&str>,
        fits: impl Fn(&Held) -> bool,
    ) -> Result<Option<Held>> {
        let Self { mut loops, problems } = self;
        let own = |held: &Held| caller.owns(&held.state);
        match id {
            Some(id) => loops.retain(|held| held.state.id.starts_with(id)),
            None => loops.retain(fits),
        }
        if id.is_none() && loops.iter().any(own) {
            loops.retain(own);
        }
        if loops.iter().any(|held| !held.state.status.is_finished()) {
            loops.retain(|held| !held.state.status.is_finished());
        }
        let hint = format!("{} shows them all.", caller.command("status"));
        match (loops.len(), problems.into_iter().next(), id) {
            (1, ..) | (0, None, None) => Ok(loops.pop()),
            (0, Some(problem), _) => Err(problem),
            (0, None, Some(id)) => {
                Err(Error::refused(format!("there is no loop {}", words::one_line(id, 40)), hint))
            }
            _ => {
                let ids: Vec<&str> = loops.iter().map(|held| held.state.id.as_str()).collect();
                Err(Error::usage(
                    format!("say which loop: {}", words::list(&ids).replace(" and ", " or ")),
                    hint,
                ))
            }
        }
    }
}

impl Held {
    /// A session never steers another open session's loop by accident.
    pub fn is_within_reach(&self, caller: &Caller) -> bool {
        caller.session.is_none() || caller.owns(&self.state) || !self.has_session()
    }
}
