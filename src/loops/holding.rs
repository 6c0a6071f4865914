//! Settling what a loop works on, and which tasks and files it therefore holds.

use std::borrow::Cow;
use std::path::PathBuf;

use crate::engine::conflict::{HeldTasks, Holding};
use crate::engine::{NEEDS_ACTION, Strategy, Whereabouts, strategy};
use crate::error::Result;
use crate::evidence::vault::named_tasks;
use crate::loops::StoredLoop;
use crate::sys::file;
use crate::text::words;

/// Settles the strategy of a loop that has not begun, by what is in the project now.
pub fn choose_strategy(stored: &mut StoredLoop) -> Result<()> {
    let inbox = file::if_present(stored.folders().inbox())?.map(|inbox| inbox.tasks);
    strategy::choose_strategy(&mut stored.state, inbox.as_deref());
    let project = &stored.project;
    match stored.state.strategy() {
        Strategy::Prd => {
            strategy::default_work_file(&mut stored.state, project.show(&project.prd()));
        }
        Strategy::Checklist => {
            strategy::default_work_file(&mut stored.state, project.show(&project.plan()));
        }
        Strategy::FileMovement => {
            let (folders, state) = (stored.folders(), stored.state.clone());
            let is_missing = |name: &str| {
                folders
                    .survey(&state)
                    .is_ok_and(|it| it.at(Whereabouts::Missing) == [name])
            };
            strategy::find_in_subfolder(&mut stored.state, &inbox.unwrap_or_default(), is_missing);
        }
        Strategy::Promise | Strategy::Verify => {}
    }
    Ok(())
}

pub fn of(stored: &StoredLoop) -> Holding<'_> {
    Holding {
        state: &stored.state,
        folder: stored.project.root.clone(),
        file: stored
            .work_file()
            .map(|path| (path.clone(), stored.project.show(&path))),
        tasks: tasks(stored),
        task_root: task_root(stored).0,
        source: stored.project.show(&stored.folders().source),
    }
}

pub fn tasks(stored: &StoredLoop) -> HeldTasks {
    let mut settled = Cow::Borrowed(stored);
    if stored.state.runtime.began.is_none() && choose_strategy(settled.to_mut()).is_err() {
        return HeldTasks::None;
    }
    let named = named_tasks(&settled.state);
    if named.is_empty() && settled.state.strategy() != Strategy::FileMovement {
        return HeldTasks::None;
    }
    let (_, prefix) = task_root(&settled);
    if named.is_empty() {
        return HeldTasks::Folder(prefix);
    }
    HeldTasks::Named(
        named
            .into_iter()
            .map(|task| format!("{prefix}{}", words::composed(task)))
            .collect(),
    )
}

/// Needs_Action and the path from there to the loop's source folder. For a source folder outside
/// Needs_Action, that folder itself and an empty path.
fn task_root(stored: &StoredLoop) -> (PathBuf, String) {
    let inbox = file::resolve(&stored.project.vault().join(NEEDS_ACTION));
    let source = file::resolve(&stored.folders().source);
    if source != inbox && source.starts_with(&inbox) {
        let prefix = words::composed(&file::shown(&source, &inbox)).into_owned() + "/";
        return (inbox, prefix);
    }
    (source, String::new())
}
