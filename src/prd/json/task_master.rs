//! What is particular to Task Master's tasks.json: tags, details and subtasks.

use std::collections::HashSet;

use jsonc_parser::ast::{Object, ObjectProp, Value};

use crate::prd::json::fields;
use crate::prd::json::fields::{STORIES, WORK, children, field, is_named, text_of, texts};
use crate::prd::json::found::{Found, Unmark};
use crate::prd::{LONGEST_ID, is_done};

/// A file with a list of tasks under each tag. Ids start again in every tag, so only one tag is
/// read.
pub struct Tags<'a, 'b> {
    name: &'a str,
    pub tasks: &'a Value<'b>,
    /// The other tags that have tasks.
    pub others: Vec<&'a ObjectProp<'b>>,
}

impl<'a, 'b> Tags<'a, 'b> {
    /// Chooses "master" if that tag has tasks, and otherwise the first tag with tasks. Returns
    /// `None` if the file has no tags.
    pub fn of(root: &'a Object<'b>) -> Option<Self> {
        let has_own_list = STORIES
            .iter()
            .chain(&WORK)
            .any(|key| field(root, &[key]).is_some_and(|it| it.as_array().is_some()));
        let mut tags: Vec<_> = root
            .properties
            .iter()
            .filter_map(|tag| Some((tag, tasks_of(tag)?)))
            .collect();
        if has_own_list || !are_tags(&tags) {
            return None;
        }
        tags.retain(|(_, tasks)| !children(tasks).is_empty());
        let at = tags
            .iter()
            .position(|(tag, _)| is_named(tag, "master"))
            .unwrap_or(0);
        let (chosen, tasks) = *tags.get(at)?;
        tags.remove(at);
        Some(Self {
            name: chosen.name.as_str(),
            tasks,
            others: tags.into_iter().map(|(tag, _)| tag).collect(),
        })
    }

    /// Records in a task that the task belongs to the chosen tag.
    pub fn adopt(&self, task: &mut Found) {
        reopen_as_pending(&mut task.flag.unmark);
        if !self.others.is_empty() {
            task.story.tag = Some(self.name.chars().take(LONGEST_ID).collect());
        }
    }
}

fn tasks_of<'a, 'b>(tag: &'a ObjectProp<'b>) -> Option<&'a Value<'b>> {
    field(tag.value.as_object()?, &["tasks"]).filter(|tasks| tasks.as_array().is_some())
}

/// Whether the lists are Task Master tags. Other files use the same shape to group one series of
/// tasks, as under "frontend" and "backend".
fn are_tags(lists: &[(&ObjectProp, &Value)]) -> bool {
    let has_metadata = |tag: &ObjectProp| {
        tag.value
            .as_object()
            .is_some_and(|it| field(it, &["metadata"]).is_some())
    };
    let ids = |tasks: &Value| -> HashSet<String> {
        children(tasks)
            .iter()
            .filter_map(|(_, task)| text_of(field(task.as_object()?, &["id"])?))
            .collect()
    };
    let mut seen = HashSet::new();
    lists.iter().any(|(tag, _)| is_named(tag, "master"))
        || lists.iter().all(|(tag, _)| has_metadata(tag))
        || lists
            .iter()
            .flat_map(|(_, tasks)| ids(tasks))
            .any(|id| !seen.insert(id))
}

/// Makes a reopened task "pending", because Task Master has no status "todo".
pub fn reopen_as_pending(unmark: &mut Unmark) {
    if let Some((_, status)) = unmark
        && status == "\"todo\""
    {
        "\"pending\"".clone_into(status);
    }
}

/// A task's details and subtasks, as the agent reads them.
pub fn details(task: &Object) -> String {
    let mut lines = Vec::from_iter(labelled(task, "details", "Details: "));
    let subtasks = field(task, &["subtasks"]).map(children).unwrap_or_default();
    if !subtasks.is_empty() {
        lines.push("Subtasks:".to_owned());
        lines.extend(subtasks.iter().filter_map(|(_, subtask)| describe(subtask)));
    }
    lines.join("\n")
}

fn labelled(object: &Object, key: &str, label: &str) -> Option<String> {
    let lines: Vec<String> = texts(Some(field(object, &[key])?))
        .into_iter()
        .map(|(text, _)| text)
        .collect();
    (!lines.is_empty()).then(|| format!("{label}{}", lines.join("\n")))
}

/// A subtask as an item of a list. A finished or skipped subtask is only named.
fn describe(subtask: &Value) -> Option<String> {
    let Some(object) = subtask.as_object() else {
        return Some(format!("- {}", text_of(subtask)?));
    };
    let text = |keys: &[&str]| field(object, keys).and_then(text_of);
    let name: Vec<String> = [text(&["id"]), text(&["title", "name"])]
        .into_iter()
        .flatten()
        .collect();
    let name = name.join(": ");
    if let Some(status) = fields::skipped(object) {
        return Some(format!("- {name} ({status}, so leave it out)"));
    }
    if text(&["status"]).is_some_and(|status| is_done(&status)) {
        return Some(format!("- {name} (done)"));
    }
    let parts = [
        ("description", ""),
        ("details", "Details: "),
        ("teststrategy", "Test strategy: "),
    ];
    let parts = parts
        .into_iter()
        .filter_map(|(key, label)| labelled(object, key, label));
    let lines: Vec<String> = std::iter::once(name).chain(parts).collect();
    Some(format!(
        "- {}",
        lines.join("\n").trim_start().replace('\n', "\n  ")
    ))
}
