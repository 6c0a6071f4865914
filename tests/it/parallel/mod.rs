//! Stories that are built side by side, and land on one branch.

mod landing;
mod merging;
mod review;
mod steering;
mod trouble;

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::driver::*;

/// Marks the turn's story in a PRD that `repository` wrote.
const MARK: &str =
    r#"sed -i "/\"id\":\"$RALPH_STORY\"/s/\"passes\":false/\"passes\":true/" Ralph/prd.json"#;

const BRANCH: &str = "ralph/shop";

/// What an agent's script starts with. It keeps the prompt as `$PROMPT`, and counts its story's
/// turns in `$TURN`. `gate` waits for a file beside the project, `meet` for other stories' first
/// turns, and `landed` for a story to be on the branch.
const PRELUDE: &str = r#"#!/bin/sh
TURN=1; while test -e "$OUT/prompt-$RALPH_STORY-$TURN"; do TURN=$((TURN + 1)); done
PROMPT="$OUT/prompt-$RALPH_STORY-$TURN"; cat > "$PROMPT.new"; mv "$PROMPT.new" "$PROMPT"
gate() { until test -e "$OUT/$1"; do sleep 0.02; done; }
meet() { for other; do gate prompt-$other-1; done; }
landed() { until git log --format=%s ralph/shop | grep -q "^feat: $1 "; do sleep 0.05; done; }
"#;

/// A story that passes once a file with its name exists.
fn story(id: &str) -> Value {
    json!({"id": id, "title": format!("Make {id}"), "passes": false, "verify": finds(id)})
}

/// The same, with these fields changed.
fn story_with(id: &str, fields: &Value) -> Value {
    let mut story = story(id);
    for (name, value) in fields.as_object().unwrap() {
        story[name] = value.clone();
    }
    story
}

/// A PRD with a story on each line, so that neighbours' marks would conflict in a plain merge.
fn prd(stories: &[Value]) -> String {
    let lines: Vec<String> = stories.iter().map(Value::to_string).collect();
    format!(
        "{{\"branchName\": \"ralph/shop\", \"userStories\": [\n{}\n]}}\n",
        lines.join(",\n")
    )
}

/// A repository with a file called `shared`, and a PRD of these stories.
fn repository(stories: &[Value]) -> Project {
    let project = Project::new();
    project
        .write(PRD, prd(stories))
        .write("shared", "one line\n")
        .write(".gitignore", "installed\n")
        .commit_all();
    project
}

impl Project {
    /// Writes an agent of which several can run at once.
    fn workers(&self, script: &str) -> &Self {
        self.program_for_workers("agent", script)
    }

    fn program_for_workers(&self, name: &str, script: &str) -> &Self {
        let path = format!("../bin/{name}");
        self.write(&path, format!("{PRELUDE}{script}\n"));
        std::fs::set_permissions(self.path(&path), PermissionsExt::from_mode(0o755)).unwrap();
        self
    }

    /// The prompt of a story's turn, counted from 1. It is empty where there was no such turn.
    fn told(&self, id: &str, turn: u32) -> String {
        std::fs::read_to_string(self.outside(&format!("prompt-{id}-{turn}"))).unwrap_or_default()
    }

    #[track_caller]
    fn have_begun(&self, ids: &[&str]) {
        eventually("the agents begin", || {
            ids.iter().all(|id| !self.told(id, 1).is_empty())
        });
    }

    fn story_report(&self, id: &str) -> Value {
        let report: Value = serde_json::from_str(&self.ok(&["report", "--json"])).unwrap();
        let mut stories = report["stories"].as_array().unwrap().iter();
        stories.find(|story| story["id"] == id).unwrap().clone()
    }

    /// What `git show` prints for the work of a story that did not land.
    #[track_caller]
    fn saved(&self, id: &str) -> String {
        self.git(&[
            "show",
            self.story_report(id)["attempt_ref"].as_str().unwrap(),
        ])
    }

    /// The stories of a branch's commits, oldest first. The branch must have no merge.
    #[track_caller]
    fn landed(&self, branch: &str) -> Vec<String> {
        assert_eq!(self.git(&["rev-list", "--merges", branch]), "");
        let format = "--format=%(trailers:key=Ralph-Story,valueonly)";
        let trailers = self.git(&["log", "--reverse", format, branch]);
        let trailers = trailers.lines().filter(|line| !line.is_empty());
        trailers.map(str::to_owned).collect()
    }

    fn file_on(&self, branch: &str, name: &str) -> String {
        self.git(&["show", &format!("{branch}:{name}")])
    }

    /// The stories that a branch's PRD marks as passed.
    fn marked(&self, branch: &str) -> Vec<String> {
        let prd: Value = serde_json::from_str(&self.file_on(branch, PRD)).unwrap();
        let stories = prd["userStories"].as_array().unwrap().iter();
        let passed = stories.filter(|story| story["passes"] == true);
        passed
            .map(|story| story["id"].as_str().unwrap().to_owned())
            .collect()
    }
}
