//! Stories that are built side by side, and land on one branch.

mod landing;

use serde_json::{Value, json};

use crate::driver::*;

/// Marks the turn's story in a PRD that `repository` wrote.
const MARK: &str =
    r#"sed -i "/\"id\":\"$RALPH_STORY\"/s/\"passes\":false/\"passes\":true/" Ralph/prd.json"#;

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
