//! The paths by which other orchestrators name a loop's one task in state.json.

use serde_json::Value;

use crate::engine::Loop;
use crate::engine::tasks::file_name;

const TASK_FIELDS: [&str; 4] = ["original_path", "task_path", "task_file_path", "source_path"];
const TARGET_FIELDS: [&str; 4] = ["target_path", "done_path", "done_file", "destination_path"];
/// Holds the `task_file` that Ralph took from such a path. An orchestrator that reuses the file for its next
/// task changes only its own fields, so that `task_file` must then give way.
const DERIVED: &str = "ralph_task_from_path";

/// A path's folder and file name. A last part with no extension is a folder.
fn split(path: &str) -> (&str, Option<&str>) {
    match path.rsplit_once(['/', '\\']).unwrap_or(("", path)) {
        (folder, name) if name.trim_start_matches('.').contains('.') => (folder, Some(name)),
        _ => (path, None),
    }
}

impl Loop {
    fn given_path(&self, fields: &[&str]) -> Option<(&str, Option<&str>)> {
        let mut paths = fields.iter().filter_map(|field| self.unknown.get(*field)?.as_str());
        paths.find(|path| !path.trim().is_empty()).map(split)
    }

    /// Fills in the task and its folders, where Ralph's own fields do not give them.
    pub fn read_orchestrators_paths(&mut self) {
        let derived = self.unknown.get(DERIVED).and_then(Value::as_str);
        let is_derived = derived.is_some() && derived == self.task_file.as_deref();
        let owned = |(folder, name): (&str, Option<&str>)| (folder.to_owned(), name.map(str::to_owned));
        if (self.task_file.is_none() || is_derived)
            && let Some((folder, name)) = self.given_path(&TASK_FIELDS).map(owned)
        {
            if !folder.is_empty() && (name.is_some() || self.original_location.is_none()) {
                self.original_location = Some(folder);
            }
            if let Some(name) = name {
                self.unknown.insert(DERIVED.into(), name.as_str().into());
                self.task_file = Some(name);
            }
        }
        if (self.target_location.is_none() || is_derived)
            && let Some((folder, _)) = self.given_path(&TARGET_FIELDS).map(owned)
            && !folder.is_empty()
        {
            self.target_location = Some(folder);
        }
    }

    /// The new name that an orchestrator wants the loop's one task to have in Done.
    pub fn target_name(&self) -> Option<&str> {
        let name = self.given_path(&TARGET_FIELDS)?.1?;
        let task = self.task_file.as_deref()?;
        (self.more_task_files.is_empty() && split(task).1 != Some(name)).then_some(name)
    }

    /// The name that a task is to have in Done, unless that name is taken.
    pub fn filing_name<'a>(&'a self, task: &'a str) -> &'a str {
        self.target_name().unwrap_or(file_name(task))
    }
}
