//! The paths by which other orchestrators name a loop's one task in state.json.

use serde_json::Value;

use crate::engine::Loop;
use crate::text::path::file_name;

const TASK_FIELDS: [&str; 4] = [
    "original_path",
    "task_path",
    "task_file_path",
    "source_path",
];
const TARGET_FIELDS: [&str; 4] = ["target_path", "done_path", "done_file", "destination_path"];
/// Holds the `task_file` that Ralph took from such a path. An orchestrator that reuses the file for
/// its next task changes only its own fields, so that `task_file` must then give way.
const DERIVED: &str = "ralph_task_from_path";

/// A path's folder and file name. A last part with no extension is a folder.
fn split(path: &str) -> (&str, Option<&str>) {
    match path.rsplit_once(['/', '\\']).unwrap_or(("", path)) {
        (folder, name) if name.trim_start_matches('.').contains('.') => (folder, Some(name)),
        _ => (path, None),
    }
}

fn given_path<'a>(state: &'a Loop, fields: &[&str]) -> Option<(&'a str, Option<&'a str>)> {
    let mut paths = fields
        .iter()
        .filter_map(|field| state.unknown.get(*field)?.as_str());
    paths.find(|path| !path.trim().is_empty()).map(split)
}

/// Fills in the task and its folders, where Ralph's own fields do not give them.
pub fn read_orchestrators_paths(state: &mut Loop) {
    let derived = state.unknown.get(DERIVED).and_then(Value::as_str);
    let is_derived = derived.is_some() && derived == state.task_file.as_deref();
    let owned = |(folder, name): (&str, Option<&str>)| (folder.to_owned(), name.map(str::to_owned));
    if (state.task_file.is_none() || is_derived)
        && let Some((folder, name)) = given_path(state, &TASK_FIELDS).map(owned)
    {
        if !folder.is_empty() && (name.is_some() || state.original_location.is_none()) {
            state.original_location = Some(folder);
        }
        if let Some(name) = name {
            state.unknown.insert(DERIVED.into(), name.as_str().into());
            state.task_file = Some(name);
        }
    }
    if (state.target_location.is_none() || is_derived)
        && let Some((folder, _)) = given_path(state, &TARGET_FIELDS).map(owned)
        && !folder.is_empty()
    {
        state.target_location = Some(folder);
    }
}

/// The new name that an orchestrator wants the loop's one task to have in Done.
pub fn target_name(state: &Loop) -> Option<&str> {
    let name = given_path(state, &TARGET_FIELDS)?.1?;
    let task = state.task_file.as_deref()?;
    (state.more_task_files.is_empty() && split(task).1 != Some(name)).then_some(name)
}

/// The name that a task is to have in Done, unless that name is taken.
pub fn filing_name<'a>(state: &'a Loop, task: &'a str) -> &'a str {
    target_name(state).unwrap_or(file_name(task))
}
