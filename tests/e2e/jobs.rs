//! `ralph run --jobs`, with four real Claude Code processes.

use std::sync::{Arc, Barrier, Mutex};
use std::time::Instant;

use serde_json::{Value, json};

use crate::host::*;
use crate::runner::exits;

/// The text between two parts of a prompt.
fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    let (_, rest) = text.split_once(start).unwrap();
    rest.split_once(end).unwrap().0
}

/// What an agent does in its worktree. Stories 1 and 2 edit one line.
fn step(conversation: &str, replies: usize, folder: &std::path::Path) -> Blocks {
    let id = between(conversation, "and no other: ", ":");
    let edit = |name: &str, old: &str, new: &str| {
        let path = folder.join(name);
        [
            tool("Read", json!({"file_path": path})),
            tool(
                "Edit",
                json!({"file_path": path, "old_string": old, "new_string": new}),
            ),
        ]
    };
    let mut steps = vec![bash(&format!("touch {id}"))];
    if ["US-1", "US-2"].contains(&id) {
        let shared = std::fs::read_to_string(folder.join("shared")).unwrap();
        let is_conflict = conversation.contains("It conflicts with the branch in shared.");
        let line = if is_conflict { "US-1 US-2" } else { id };
        steps.extend(edit("shared", &shared, &format!("{line}\n")));
    }
    let mark = |passes: bool| format!("\"id\":\"{id}\",\"passes\":{passes}");
    steps.extend(edit("Ralph/prd.json", &mark(false), &mark(true)));
    steps.get(replies).cloned().unwrap_or(say("Done."))
}

#[test]
fn four_agents_meet_a_usage_limit_restart_apart_and_land_two_edits_of_one_line() {
    let project = Project::new();
    let story = |n| json!({"id": format!("US-{n}"), "passes": false, "title": "A part", "verify": format!("test -e US-{n}")});
    let prd = json!({"branchName": "ralph/parts", "userStories": ([1, 2, 3, 4].map(story))});
    project
        .write("Ralph/prd.json", prd.to_string())
        .write("shared", "nobody\n")
        .commit_all();
    let (all_four, restarts) = (Barrier::new(4), Arc::new(Mutex::new(Vec::new())));
    let noted = restarts.clone();
    let model = Model::answering(move |n, request| {
        if n < 4 {
            all_four.wait();
            return no_extra_usage("org_level_disabled", Some(2));
        }
        let messages = request["messages"].as_array().unwrap();
        let replies = messages
            .iter()
            .filter(|it| it["role"] == "assistant")
            .count();
        if replies == 0 {
            noted.lock().unwrap().push(Instant::now());
        }
        let conversation = request.to_string();
        let folder = between(&conversation, "orking directory: ", "\\n");
        step(&conversation, replies, folder.as_ref())
    });
    let mut command = project.runner(&model, &["run", "--jobs", "4", "--json"]);
    command
        .env_remove("ANTHROPIC_API_KEY")
        .env("CLAUDE_CODE_OAUTH_TOKEN", "dummy");
    let shown = exits(&mut command, 0);
    let events: Vec<Value> = shown
        .lines()
        .map(|it| serde_json::from_str(it).unwrap())
        .collect();
    let of_kind = |kind: &'static str| events.iter().filter(move |it| it["event"] == kind);
    assert_eq!(of_kind("denied").count(), 0, "{shown}");
    assert_eq!(of_kind("sent_back").count(), 1, "{shown}");
    assert!(
        events.iter().any(|it| it["waiting_for"] == "api"),
        "{shown}"
    );
    assert!(of_kind("tool").all(|it| it["worker"].is_u64() && it["story"].is_string()));
    let restarts = restarts.lock().unwrap();
    assert!((restarts[3] - restarts[0]).as_secs() >= 3, "{restarts:?}");
    assert_eq!(project.standing(), "completed 5");
    assert_eq!(project.git(&["show", "ralph/parts:shared"]), "US-1 US-2\n");
    let subjects = project.git(&["log", "--format=%s", "ralph/parts"]);
    assert_eq!(subjects.matches("feat: US-").count(), 4);
    assert!(events.last().unwrap()["cost_usd"].as_f64().unwrap() > 0.0);
}
