//! Choosing a new loop's strategy and its files.

use crate::engine::tasks::mentions::{TaskIndex, mentions};
use crate::engine::tasks::orchestrator;
use crate::engine::{DONE, Loop, NEEDS_ACTION, Strategy};
use crate::text::path::file_name;

/// Settles the strategy and the task files from what was given. `inbox` lists the tasks in the
/// folder that they come from, and is `None` where there is no such folder.
pub fn choose_strategy(state: &mut Loop, inbox: Option<&[String]>) {
    let by_file = state
        .checklist_file
        .as_ref()
        .map(|_| Strategy::Checklist)
        .or(state.prd_file.as_ref().map(|_| Strategy::Prd));
    state.completion_strategy = state.completion_strategy.or(by_file);
    let by_promise = match state.completion_strategy {
        Some(strategy) => strategy != Strategy::FileMovement,
        None => state.completion_promise.is_some(),
    };
    if !by_promise {
        orchestrator::read_orchestrators_paths(state);
    }
    if !by_promise && state.task_file.is_none() {
        let named = named_in(&state.prompt, inbox.unwrap_or_default());
        state.runtime.tasks.tasks_are_paths = named.iter().any(|task| task.contains('/'));
        let mut named = named.into_iter();
        state.task_file = named.next();
        state.more_task_files = named.collect();
    }
    let about_files = state.task_file.is_some()
        || (inbox.is_some()
            && mentions(&state.prompt.to_lowercase(), &NEEDS_ACTION.to_lowercase()));
    let inferred = if about_files && !by_promise {
        Strategy::FileMovement
    } else {
        Strategy::Promise
    };
    if *state.completion_strategy.get_or_insert(inferred) == Strategy::FileMovement {
        state
            .original_location
            .get_or_insert_with(|| format!("/{NEEDS_ACTION}"));
        state
            .target_location
            .get_or_insert_with(|| format!("/{DONE}"));
    }
}

/// Gives a loop on stories or boxes the project's usual file, unless the loop names another.
pub fn default_work_file(state: &mut Loop, name: String) {
    let file = if state.strategy() == Strategy::Prd {
        &mut state.prd_file
    } else {
        &mut state.checklist_file
    };
    file.get_or_insert(name);
}

/// An orchestrator may give only the file name of a task that is in a subfolder. `is_missing` tells
/// that no folder of the vault has the task under that bare name.
pub fn find_in_subfolder(
    state: &mut Loop,
    inbox: &[String],
    is_missing: impl FnOnce(&str) -> bool,
) {
    let Some(name) = state.task_file.as_deref() else {
        return;
    };
    if let [task] = inbox
        .iter()
        .filter(|task| file_name(task) == name)
        .collect::<Vec<_>>()[..]
        && task != name
        && is_missing(name)
    {
        state.task_file = Some(task.clone());
        state.runtime.tasks.tasks_are_paths = true;
    }
}

/// The tasks that the prompt names. A bare name means the task at the top of the folder, and where
/// there is none, each task of that name.
fn named_in(prompt: &str, tasks: &[String]) -> Vec<String> {
    let mut named = std::collections::BTreeSet::new();
    for mut candidates in TaskIndex::new(tasks).named_in(prompt) {
        if candidates.iter().any(|task| !task.contains('/')) {
            candidates.retain(|task| !task.contains('/'));
        }
        named.extend(candidates);
    }
    named.into_iter().map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::state::strategy::Strategy::{FileMovement, Promise};

    fn chosen(given: serde_json::Value) -> (Strategy, String) {
        let mut state: Loop = serde_json::from_value(given).unwrap();
        choose_strategy(
            &mut state,
            Some(
                &[
                    "a.md",
                    "data.md",
                    "mail/a.md",
                    "mail/c.md",
                    "my a.md",
                    "report",
                ]
                .map(String::from),
            ),
        );
        (state.strategy(), state.named_tasks().join("|"))
    }

    #[test]
    fn the_strategy_follows_from_what_was_given() {
        use serde_json::json;
        let cases = [
            (json!({"prompt": "write the report"}), Promise, ""),
            (json!({"prompt": "do a.md."}), FileMovement, "a.md"),
            (
                json!({"prompt": "do /Needs_Action/data.md"}),
                FileMovement,
                "data.md",
            ),
            (json!({"prompt": "do `my a.md`"}), FileMovement, "my a.md"),
            (
                json!({"prompt": "do data.md, then a.md"}),
                FileMovement,
                "a.md|data.md",
            ),
            (
                json!({"prompt": "do Needs_Action/mail/a.md"}),
                FileMovement,
                "mail/a.md",
            ),
            (json!({"prompt": "do c.md"}), FileMovement, "mail/c.md"),
            (json!({"prompt": "fix docs/c.md"}), Promise, ""),
            (
                json!({"prompt": "fix schema.md, a.mdx and a.md.bak"}),
                Promise,
                "",
            ),
            (json!({"prompt": "empty /Needs_Action"}), FileMovement, ""),
            (
                json!({"prompt": "x", "task_file": "b.md"}),
                FileMovement,
                "b.md",
            ),
            (
                json!({"prompt": "do a.md", "completion_promise": "OK"}),
                Promise,
                "",
            ),
            (
                json!({"prompt": "do a.md", "completion_strategy": "promise"}),
                Promise,
                "",
            ),
            (
                json!({"completion_promise": "OK", "completion_strategy": "file-movement"}),
                FileMovement,
                "",
            ),
        ];
        for (given, strategy, tasks) in cases {
            assert_eq!(
                chosen(given.clone()),
                (strategy, tasks.to_owned()),
                "{given}"
            );
        }
    }

    #[test]
    fn without_a_vault_needs_action_is_just_a_word() {
        let mut state = Loop {
            prompt: "make the watcher create Needs_Action".into(),
            ..Loop::default()
        };
        choose_strategy(&mut state, None);
        assert_eq!(state.strategy(), Promise);
    }
}
