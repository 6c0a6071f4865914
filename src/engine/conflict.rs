//! Whether two loops would work on the same thing.

use std::path::PathBuf;

use crate::engine::Loop;
use crate::text::words;

/// What a loop works on, with each path resolved.
pub struct Holding<'a> {
    pub state: &'a Loop,
    /// The project's folder, which may be in a worktree.
    pub folder: PathBuf,
    /// The PRD or plan, and its name for a message.
    pub file: Option<(PathBuf, String)>,
    pub tasks: HeldTasks,
    /// The folder that the paths in `tasks` start from.
    pub task_root: PathBuf,
    /// The name of the folder that the tasks come from.
    pub source: String,
}

/// The tasks that a loop holds, by their paths from `Holding::task_root`.
pub enum HeldTasks {
    None,
    /// Every task whose path has this prefix.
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

/// Names the work that `wanted` needs and `held` has, if there is any.
pub fn shared_work(wanted: &Holding, held: &Holding) -> Option<String> {
    let (state, other) = (wanted.state, held.state);
    let is_beside = wanted.folder == held.folder;
    if is_beside && let Some(worktree) = state.worktree() {
        return Some(format!("the worktree {}", worktree.name));
    }
    if let Some((path, name)) = &wanted.file {
        // Worktrees have copies of one PRD, and each worktree may take a story of its own. Each
        // worktree's plan is a different plan.
        let is_apart = state.story.is_some() && other.story.is_some() && state.story != other.story;
        let is_copy = state.prd_file.is_some() && state.prd_file == other.prd_file && !is_apart;
        return (held.file.as_ref()?.0 == *path || is_copy).then(|| name.clone());
    }
    let are_runs = state.runtime.run.is_some() && other.runtime.run.is_some();
    if are_runs && is_beside && other.has_session() && state.task() == other.task() {
        return Some("this task".to_owned());
    }
    if wanted.task_root != held.task_root {
        return None;
    }
    let whole_folder = || format!("all of {}", held.source);
    match (&wanted.tasks, &held.tasks) {
        (HeldTasks::None, _) | (_, HeldTasks::None) => None,
        (HeldTasks::Folder(a), HeldTasks::Folder(b)) => {
            (a.starts_with(b) || b.starts_with(a)).then(whole_folder)
        }
        (HeldTasks::Named(tasks), folder @ HeldTasks::Folder(_)) => tasks
            .iter()
            .any(|task| folder.contains(task))
            .then(whole_folder),
        (folder @ HeldTasks::Folder(_), HeldTasks::Named(tasks)) => tasks
            .iter()
            .any(|task| folder.contains(task))
            .then(|| words::list(tasks)),
        (HeldTasks::Named(tasks), named) => tasks
            .iter()
            .find(|task| named.contains(task))
            .map(|task| words::one_line(task, 120)),
    }
}

/// Whether `earlier` is a loop on the work of the drafted loop `wanted`. `worktree` is the value
/// of `--worktree`, which is empty where the flag gives no name.
pub fn is_earlier_attempt(wanted: &Loop, worktree: Option<&str>, earlier: &Loop) -> bool {
    let work = |state: &Loop| {
        let story = state.story.as_ref().map(|key| key.to_lowercase());
        (
            state.prompt.clone(),
            state.prd_file.clone(),
            state.checklist_file.clone(),
            story,
        )
    };
    let is_same_tree = match (worktree, earlier.worktree()) {
        (Some(name), Some(its)) => name.is_empty() || name == its.name,
        (name, its) => name.is_none() && its.is_none(),
    };
    // A draft finds the task that its prompt names only while that task is in Needs_Action.
    let is_same_task = wanted.task_file.is_none() || wanted.task_file == earlier.task_file;
    is_same_tree && is_same_task && work(wanted) == work(earlier)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::engine::fixtures::state;

    fn holding<'a>(state: &'a Loop, folder: &str, tasks: &str) -> Holding<'a> {
        Holding {
            state,
            folder: folder.into(),
            file: state
                .prd_file
                .clone()
                .map(|name| (PathBuf::from(folder).join(&name), name)),
            tasks: match tasks.strip_suffix('*') {
                Some(prefix) => HeldTasks::Folder(prefix.into()),
                None if tasks.is_empty() => HeldTasks::None,
                None => HeldTasks::Named(tasks.split(' ').map(String::from).collect()),
            },
            task_root: "inbox".into(),
            source: "Inbox".into(),
        }
    }

    #[test]
    fn two_loops_never_hold_one_task() {
        let state = Loop::default();
        for (wanted, held, shared) in [
            ("a b", "b c", Some("b")),
            ("a", "b", None),
            ("a", "*", Some("all of Inbox")),
            ("*", "mail/a", Some("mail/a")),
            ("mail/*", "*", Some("all of Inbox")),
            ("mail/*", "chat/*", None),
            ("", "*", None),
        ] {
            let found = shared_work(
                &holding(&state, "main", wanted),
                &holding(&state, "main", held),
            );
            assert_eq!(found.as_deref(), shared, "{wanted} and {held}");
        }
    }

    #[test]
    fn copies_of_a_prd_are_shared_unless_each_loop_has_a_story_of_its_own() {
        for (stories, folder, is_shared) in [
            ([None, None], "other", true),
            ([Some("A"), None], "other", true),
            ([Some("A"), Some("A")], "other", true),
            ([Some("A"), Some("B")], "other", false),
            ([Some("A"), Some("B")], "main", true),
        ] {
            let [a, b] =
                stories.map(|story| state(json!({"prd_file": "prd.json", "only_story": story})));
            let found = shared_work(&holding(&a, "main", ""), &holding(&b, folder, ""));
            assert_eq!(found.is_some(), is_shared, "{stories:?} in {folder}");
        }
    }
}
