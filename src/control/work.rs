//! The work that a loop holds: what it is, and that no other loop holds it too.

use std::time::SystemTime;

use crate::engine::tasks::whereabouts::file_name;
use crate::engine::tasks::{history, old_copies};
use crate::engine::{NEEDS_ACTION, Status, Strategy, Whereabouts, strategy};
use crate::error::{Error, Result};
use crate::evidence::vault::named_tasks;
use crate::loops::{Caller, StoredLoop};
use crate::report;
use crate::sys::file;
use crate::text::words;

/// The tasks that a loop holds, by their paths from Needs_Action or from the folder that they are in.
pub enum HeldTasks {
    None,
    /// All whose paths start so.
    Folder(String),
    Named(Vec<String>),
}

impl HeldTasks {
    pub fn contains(&self, task: &str) -> bool {
        match self {
            Self::None => false,
            Self::Folder(prefix) => words::composed(task).starts_with(prefix),
            Self::Named(tasks) => tasks.iter().any(|it| *it == words::composed(task)),
        }
    }
}

/// Settles the strategy by what is in the vault now.
pub fn choose_strategy(stored: &mut StoredLoop) -> Result<()> {
    let inbox = file::if_present(stored.folders().inbox())?.map(|inbox| inbox.tasks);
    strategy::choose_strategy(&mut stored.state, inbox.as_deref());
    match stored.state.strategy() {
        Strategy::Prd => {
            _ = stored
                .state
                .prd_file
                .get_or_insert_with(|| stored.project.show(&stored.project.prd()));
        }
        Strategy::Checklist => {
            _ = stored
                .state
                .checklist_file
                .get_or_insert_with(|| stored.project.show(&stored.project.plan()));
        }
        Strategy::FileMovement => find_in_subfolder(stored, &inbox.unwrap_or_default()),
        _ => {}
    }
    Ok(())
}

/// An orchestrator may give only the file name of a task that is in a subfolder.
fn find_in_subfolder(stored: &mut StoredLoop, inbox: &[String]) {
    let Some(name) = stored.state.task_file.as_deref() else {
        return;
    };
    if let [task] = inbox
        .iter()
        .filter(|task| file_name(task) == name)
        .collect::<Vec<_>>()[..]
        && task != name
        && stored
            .folders()
            .survey(&stored.state)
            .is_ok_and(|it| it.at(Whereabouts::Missing) == [name])
    {
        stored.state.task_file = Some(task.clone());
        stored.state.runtime.tasks.tasks_are_paths = true;
    }
}

/// Notes the tasks that wait, and the files of the same name that were there by `since`.
pub fn note_tasks(stored: &mut StoredLoop, since: SystemTime) -> Result<()> {
    if stored.state.strategy() == Strategy::FileMovement {
        let folders = stored.folders();
        let found = folders.note_old_copies(&stored.state, since)?;
        old_copies::store(&mut stored.state, found);
        let tasks = folders.survey(&stored.state)?;
        history::note_whereabouts(&mut stored.state, &tasks);
    }
    Ok(())
}

pub fn ensure_free<'a>(
    stored: &StoredLoop,
    caller: &Caller,
    others: impl IntoIterator<Item = &'a StoredLoop>,
) -> Result<()> {
    let mut rivals = others
        .into_iter()
        .filter(|other| other.state.id != stored.state.id && !other.state.status.is_finished());
    let Some((stored, work)) = rivals.find_map(|other| Some((other, shared_work(stored, other)?)))
    else {
        return Ok(());
    };
    let other = &stored.state;
    let message = format!(
        "loop {} ({}) already holds {work}",
        other.id,
        other.status.label()
    );
    let (resume, cancel) = (
        report::resume_command(caller, stored),
        caller.command("cancel"),
    );
    Err(Error::refused(
        message,
        match other.status {
            Status::Paused => {
                format!(
                    "{resume} {0} goes on with it; {cancel} {0} ends it.",
                    other.id
                )
            }
            _ => format!("{cancel} {} ends it.", other.id),
        },
    ))
}

fn shared_work(stored: &StoredLoop, other: &StoredLoop) -> Option<String> {
    let (state, is_beside) = (&stored.state, stored.project.root == other.project.root);
    if let Some(worktree) = state.worktree().filter(|_| is_beside) {
        return Some(format!("the worktree {}", worktree.name));
    }
    if let Some(file) = stored.work_file() {
        // Worktrees have copies of one PRD, and each may take a story. Each has a plan of its own.
        let apart = state.story.is_some()
            && other.state.story.is_some()
            && state.story != other.state.story;
        let is_copy = state.prd_file.is_some() && state.prd_file == other.state.prd_file && !apart;
        return (other.work_file()? == file || is_copy).then(|| stored.project.show(&file));
    }
    let is_twin =
        state.runtime.run.is_some() && other.state.runtime.run.is_some() && other.has_session();
    if is_twin && is_beside && state.task() == other.state.task() {
        return Some("this task".to_owned());
    }
    let (mine, theirs) = (held_tasks(stored), held_tasks(other));
    if matches!(mine, HeldTasks::None) || task_root(stored).0 != task_root(other).0 {
        return None;
    }
    let first_in = |tasks: &[String], stored: &HeldTasks| {
        tasks.iter().find(|task| stored.contains(task)).cloned()
    };
    let all_of_theirs = || format!("all of {}", other.names().source);
    match (&mine, &theirs) {
        (HeldTasks::None, _) | (_, HeldTasks::None) => None,
        (HeldTasks::Folder(a), HeldTasks::Folder(b)) => {
            (a.starts_with(b) || b.starts_with(a)).then(all_of_theirs)
        }
        (HeldTasks::Named(tasks), HeldTasks::Folder(_)) => {
            first_in(tasks, &theirs).map(|_| all_of_theirs())
        }
        (HeldTasks::Folder(_), HeldTasks::Named(tasks)) => {
            first_in(tasks, &mine).map(|_| words::list(tasks))
        }
        (HeldTasks::Named(tasks), _) => {
            first_in(tasks, &theirs).map(|task| words::one_line(&task, 120))
        }
    }
}

/// Needs_Action and the path from there to the source folder, or else the source folder and no path.
fn task_root(stored: &StoredLoop) -> (std::path::PathBuf, String) {
    let inbox = file::resolve(&stored.project.vault().join(NEEDS_ACTION));
    let source = file::resolve(&stored.folders().source);
    if source != inbox && source.starts_with(&inbox) {
        let prefix = words::composed(&file::shown(&source, &inbox)).into_owned() + "/";
        return (inbox, prefix);
    }
    (source, String::new())
}

pub fn held_tasks(stored: &StoredLoop) -> HeldTasks {
    let mut settled = std::borrow::Cow::Borrowed(stored);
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
