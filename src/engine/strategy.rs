//! How a loop knows that it is done, and how that is chosen.

use serde::{Deserialize, Serialize};

use crate::engine::Loop;
use crate::engine::tasks::mentions::{TaskIndex, mentions};
use crate::text::words;

pub const NEEDS_ACTION: &str = "Needs_Action";
pub const PENDING_APPROVAL: &str = "Pending_Approval";
pub const APPROVED: &str = "Approved";
pub const REJECTED: &str = "Rejected";
pub const DONE: &str = "Done";
pub const VAULT_FOLDERS: [&str; 7] =
    [NEEDS_ACTION, "Plans", PENDING_APPROVAL, APPROVED, REJECTED, DONE, "Logs"];

const DEFAULT_PROMISES: [&str; 2] = ["TASK_COMPLETE", "COMPLETE"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", try_from = "String")]
pub enum Strategy {
    Promise,
    FileMovement,
    Verify,
    Prd,
    Checklist,
}

impl std::str::FromStr for Strategy {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name.trim().to_lowercase().replace('-', "_").as_str() {
            "promise" => Ok(Self::Promise),
            "file_movement" => Ok(Self::FileMovement),
            "verify" => Ok(Self::Verify),
            "prd" => Ok(Self::Prd),
            "checklist" => Ok(Self::Checklist),
            _ => Err(format!(
                "\"{}\" is not a strategy (promise, file_movement, prd, checklist, verify)",
                words::one_line(name, 40)
            )),
        }
    }
}

impl TryFrom<String> for Strategy {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

/// The phrase alone, whether or not it was given inside its tag.
fn bare_promise(given: &str) -> &str {
    let given = given.trim();
    given.strip_prefix("<promise>").and_then(|rest| rest.strip_suffix("</promise>")).unwrap_or(given).trim()
}

/// A phrase that an agent could claim with.
pub fn phrase(given: &str) -> Result<String, &'static str> {
    match bare_promise(given) {
        "" => Err("the phrase is empty"),
        phrase if phrase.len() > 1000 => Err("the phrase is longer than 1,000 bytes"),
        phrase if phrase.contains("promise>") => Err("the phrase cannot hold a promise tag"),
        phrase => Ok(phrase.to_owned()),
    }
}

impl Loop {
    /// The phrases that count as a claim. The agent is told the first.
    pub fn promises(&self) -> Vec<&str> {
        self.completion_promise
            .as_deref()
            .map_or(DEFAULT_PROMISES.to_vec(), |given| vec![bare_promise(given)])
    }

    /// Settles the strategy and the task files from what was given. `inbox` lists the tasks in the folder
    /// that they come from, and is `None` where there is no such folder.
    pub fn choose_strategy(&mut self, inbox: Option<&[String]>) {
        let by_file = self
            .checklist_file
            .as_ref()
            .map(|_| Strategy::Checklist)
            .or(self.prd_file.as_ref().map(|_| Strategy::Prd));
        self.completion_strategy = self.completion_strategy.or(by_file);
        let by_promise = match self.completion_strategy {
            Some(strategy) => strategy != Strategy::FileMovement,
            None => self.completion_promise.is_some(),
        };
        if !by_promise {
            self.read_orchestrators_paths();
        }
        if !by_promise && self.task_file.is_none() {
            let named = named_in(&self.prompt, inbox.unwrap_or_default());
            self.runtime.tasks.tasks_are_paths = named.iter().any(|task| task.contains('/'));
            let mut named = named.into_iter();
            self.task_file = named.next();
            self.more_task_files = named.collect();
        }
        let about_files = self.task_file.is_some()
            || (inbox.is_some() && mentions(&self.prompt.to_lowercase(), &NEEDS_ACTION.to_lowercase()));
        let inferred = if about_files && !by_promise { Strategy::FileMovement } else { Strategy::Promise };
        if *self.completion_strategy.get_or_insert(inferred) == Strategy::FileMovement {
            self.original_location.get_or_insert_with(|| format!("/{NEEDS_ACTION}"));
            self.target_location.get_or_insert_with(|| format!("/{DONE}"));
        }
    }
}

/// The tasks that the prompt names. A bare name means the task at the top of the folder, and where there is
/// none, each task of that name.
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
    use crate::engine::strategy::Strategy::{FileMovement, Promise};

    fn chosen(given: serde_json::Value) -> (Strategy, String) {
        let mut state: Loop = serde_json::from_value(given).unwrap();
        state.choose_strategy(Some(
            &["a.md", "data.md", "mail/a.md", "mail/c.md", "my a.md", "report"].map(String::from),
        ));
        (state.strategy(), state.named_tasks().join("|"))
    }

    #[test]
    fn the_strategy_follows_from_what_was_given() {
        use serde_json::json;
        let cases = [
            (json!({"prompt": "write the report"}), Promise, ""),
            (json!({"prompt": "do a.md."}), FileMovement, "a.md"),
            (json!({"prompt": "do /Needs_Action/data.md"}), FileMovement, "data.md"),
            (json!({"prompt": "do `my a.md`"}), FileMovement, "my a.md"),
            (json!({"prompt": "do data.md, then a.md"}), FileMovement, "a.md|data.md"),
            (json!({"prompt": "do Needs_Action/mail/a.md"}), FileMovement, "mail/a.md"),
            (json!({"prompt": "do c.md"}), FileMovement, "mail/c.md"),
            (json!({"prompt": "fix docs/c.md"}), Promise, ""),
            (json!({"prompt": "fix schema.md, a.mdx and a.md.bak"}), Promise, ""),
            (json!({"prompt": "empty /Needs_Action"}), FileMovement, ""),
            (json!({"prompt": "x", "task_file": "b.md"}), FileMovement, "b.md"),
            (json!({"prompt": "do a.md", "completion_promise": "OK"}), Promise, ""),
            (json!({"prompt": "do a.md", "completion_strategy": "promise"}), Promise, ""),
            (json!({"completion_promise": "OK", "completion_strategy": "file-movement"}), FileMovement, ""),
        ];
        for (given, strategy, tasks) in cases {
            assert_eq!(chosen(given.clone()), (strategy, tasks.to_owned()), "{given}");
        }
    }

    #[test]
    fn without_a_vault_needs_action_is_just_a_word() {
        let mut state = Loop { prompt: "make the watcher create Needs_Action".into(), ..Loop::default() };
        state.choose_strategy(None);
        assert_eq!(state.strategy(), Promise);
    }
}
