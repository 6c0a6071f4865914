//! What a loop on a work list leaves behind: its branch, its files and its report.

mod boxes;
mod checkpoints;
mod failed_work;
mod gate;
mod report;
mod review;
mod staging;
mod steering;
mod worktrees;

use serde_json::{Value, json};

use crate::commits::log;
use crate::driver::*;

/// Fails while a file called `bad` exists.
const SUITE: &str = "! test -e bad";
const TERMS: &str = "--commit --max-iterations 0 --story-attempts 2 --verify '! test -e bad'";
const BLOCKED: &str = "<blocked>Which key?</blocked>";

/// A story that passes once a file with its name in small letters exists.
fn story(id: &str) -> Value {
    json!({"id": id, "title": format!("Make {id}"), "passes": false, "verify": finds(&id.to_lowercase())})
}

/// A repository with a file called `old`, and a PRD of these stories.
fn repository(ids: &str) -> Project {
    let project = Project::new();
    project
        .stories(&ids.split(' ').map(story).collect())
        .write("old", "old\n")
        .commit_all();
    project
}

impl Project {
    /// Does a story's work, and marks the story.
    fn finish(&self, id: &str) {
        self.write(&id.to_lowercase(), format!("{id}\n")).mark(id);
    }

    fn report(&self) -> Value {
        serde_json::from_str(&self.ok(&["report", "--json"])).unwrap()
    }

    fn reported(&self, id: &str) -> Value {
        let report = self.report();
        report["stories"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["id"] == id)
            .unwrap()
            .clone()
    }

    /// What `git show` prints for a story's saved attempt.
    fn attempt(&self, id: &str) -> String {
        self.git(&["show", self.reported(id)["attempt_ref"].as_str().unwrap()])
    }

    /// The changes that are not committed, other than to the record.
    fn changes(&self) -> String {
        self.git(&["status", "--porcelain", "--", ":!Ralph"])
    }

    /// Runs a command that must fail with this code, and gives its error.
    #[track_caller]
    fn refuses(&self, arguments: &[&str], code: i32) -> String {
        let run = self.ralph(arguments);
        assert_eq!(run.code, code, "{}{}", run.out, run.err);
        run.err
    }

    /// The commits with work in them.
    fn work_log(&self) -> Vec<String> {
        log(self)
            .into_iter()
            .filter(|commit| !commit.starts_with("chore:"))
            .collect()
    }
}
