//! All the loops of a Ralph folder, and which of them a command means.

use crate::error::{Error, Result};
use crate::loops::{Caller, StoredLoop};
use crate::store::{LoopDir, Project};
use crate::text::words;

/// Every loop of a Ralph folder, and an error for each state that could not be read.
///
/// The loops are read with no lock, so each may have changed by the time that it is used.
pub struct Loops {
    pub loops: Vec<StoredLoop>,
    pub problems: Vec<Error>,
}

/// The loops in these slots that can be read.
fn readable(project: &Project, loop_dirs: &[LoopDir]) -> Vec<StoredLoop> {
    loop_dirs
        .iter()
        .filter_map(|dir| StoredLoop::read(project, dir).ok()?)
        .collect()
}

/// Every loop that the Ralph folder has had, archived or not, with the latest first.
pub fn latest_first(project: &Project) -> Vec<StoredLoop> {
    let mut loops = readable(
        project,
        &[project.loop_dirs(), project.archived_dirs()].concat(),
    );
    loops.sort_by_key(|StoredLoop { state, .. }| {
        std::cmp::Reverse((!state.status.is_finished(), state.runtime.ended))
    });
    loops
}

impl Loops {
    pub fn of(project: &Project) -> Self {
        let mut all = Self {
            loops: Vec::new(),
            problems: Vec::new(),
        };
        for dir in project.loop_dirs() {
            match StoredLoop::read(project, &dir) {
                Ok(stored) => all.loops.extend(stored),
                Err(problem) => all.problems.push(problem),
            }
        }
        all
    }

    /// Like `of`, but where no current loop has the `id`, the archive is searched for it.
    pub fn for_id(project: &Project, id: Option<&str>) -> Self {
        let mut all = Self::of(project);
        if let Some(id) = id
            && !all
                .loops
                .iter()
                .any(|stored| stored.state.id.starts_with(id))
        {
            all.loops = readable(project, &project.archived(id));
            // An orchestrator may give several loops one id. The latest is meant.
            all.loops.reverse();
            all.loops.dedup_by_key(|stored| stored.state.id.clone());
        }
        all
    }

    /// The unfinished loop that a pause or a cancel means.
    pub fn steered(self, caller: &Caller, id: Option<&str>) -> Result<Option<StoredLoop>> {
        self.choose(caller, id, |stored| {
            !stored.state.status.is_finished() && caller.can_reach(&stored.state)
        })
    }

    /// What to say where `steered` finds no loop.
    pub fn nothing_to(&self, caller: &Caller, verb: &str) -> String {
        match self
            .loops
            .iter()
            .find(|stored| !stored.state.status.is_finished() && !caller.can_reach(&stored.state))
        {
            Some(StoredLoop { state, .. }) => {
                format!(
                    "Ralph: this session has no loop. {} {} {verb}s the one in another session.",
                    caller.command(verb),
                    state.id
                )
            }
            None => format!("Ralph: there is no running loop to {verb}."),
        }
    }

    /// The loop that a command means: the loop with this `id`, else the session's own loop, else
    /// the only loop that `fits`.
    pub fn choose(
        self,
        caller: &Caller,
        id: Option<&str>,
        fits: impl Fn(&StoredLoop) -> bool,
    ) -> Result<Option<StoredLoop>> {
        let Self {
            mut loops,
            problems,
        } = self;
        let own = |stored: &StoredLoop| caller.owns(&stored.state);
        match id {
            Some(id) => loops.retain(|stored| stored.state.id.starts_with(id)),
            None => loops.retain(fits),
        }
        if id.is_none() && loops.iter().any(own) {
            loops.retain(own);
        }
        if loops
            .iter()
            .any(|stored| !stored.state.status.is_finished())
        {
            loops.retain(|stored| !stored.state.status.is_finished());
        }
        let hint = format!("{} shows them all.", caller.command("status"));
        match (loops.len(), problems.into_iter().next(), id) {
            (1, ..) | (0, None, None) => Ok(loops.pop()),
            (0, Some(problem), _) => Err(problem),
            (0, None, Some(id)) => Err(Error::refused(
                format!("there is no loop {}", words::one_line(id, 40)),
                hint,
            )),
            _ => {
                let ids: Vec<&str> = loops
                    .iter()
                    .map(|stored| stored.state.id.as_str())
                    .collect();
                Err(Error::usage(
                    format!(
                        "say which loop: {}",
                        words::list(&ids).replace(" and ", " or ")
                    ),
                    hint,
                ))
            }
        }
    }
}
