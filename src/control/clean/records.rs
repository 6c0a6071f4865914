//! The logs and refs of loops, as `ralph clean` lists them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::control::clean::item::{Item, Thing, git_failed, repo_of};
use crate::engine::cleaning::Hold;
use crate::engine::{Loop, cleaning};
use crate::error::Result;
use crate::git::leftovers;
use crate::git::leftovers::LoopRef;
use crate::loops::StoredLoop;
use crate::store::{Project, runs};
use crate::sys::file;
use crate::text::words;

/// For each loop, an item for its logs and checkpoints, and another for its saved work.
pub fn items(project: &Project, loops: &[StoredLoop], worktrees: &[Item]) -> Result<Vec<Item>> {
    let mut by_id: BTreeMap<String, (Option<PathBuf>, Vec<LoopRef>)> = BTreeMap::new();
    let folder = file::if_present(fs_err::read_dir(project.ralph_dir.join(runs::FOLDER)))?;
    for entry in folder.into_iter().flatten() {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            let id = entry.file_name().to_string_lossy().into_owned();
            by_id.entry(id).or_default().0 = Some(entry.path());
        }
    }
    let refs = repo_of(project).map(leftovers::loop_refs).transpose();
    for found in refs.map_err(git_failed)?.unwrap_or_default() {
        by_id
            .entry(found.loop_id.clone())
            .or_default()
            .1
            .push(found);
    }
    let mut items = Vec::new();
    for (id, (logs, refs)) in by_id {
        let states = loops.iter().map(|stored| &stored.state);
        let states: Vec<&Loop> = states.filter(|state| state.id == id).collect();
        let keeps_worktree = worktrees
            .iter()
            .any(|it| it.hold.is_some() && it.names.contains(&id));
        let hold = cleaning::record_hold(&states, keeps_worktree);
        let (saved, checkpoints): (Vec<LoopRef>, Vec<LoopRef>) = refs
            .into_iter()
            .partition(|it| cleaning::holds_saved_work(&it.name, &states));
        let title = states
            .first()
            .map(|state| format!(" ({})", words::one_line(&state.title(), 40)));
        let item = |what: &str, hold, logs, refs| Item {
            names: vec![id.clone()],
            label: format!(
                "{what} of loop {}{}",
                words::one_line(&id, 80),
                title.as_deref().unwrap_or_default()
            ),
            hold,
            thing: Thing::Record { logs, refs },
        };
        let what = match (logs.is_some(), !checkpoints.is_empty()) {
            (true, true) => Some("logs and checkpoints"),
            (true, false) => Some("logs"),
            (false, true) => Some("checkpoints"),
            (false, false) => None,
        };
        items.extend(what.map(|what| item(what, hold.clone(), logs, checkpoints)));
        if !saved.is_empty() {
            let names: Vec<&String> = saved.iter().map(|it| &it.name).collect();
            let hold = match hold {
                Some(hold @ Hold::InUse(_)) => hold,
                _ => Hold::Valuable(format!(
                    "there may be no other copy of {}",
                    words::list(&names)
                )),
            };
            items.push(item("saved work", Some(hold), None, saved));
        }
    }
    Ok(items)
}
