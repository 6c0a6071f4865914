//! Holds a project's files to what Ralph guarantees of them.

use std::path::PathBuf;

use serde_json::Value;

use crate::driver::*;

fn name(path: &std::path::Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

pub fn logs(project: &Project) -> &'static str {
    if project.exists("Needs_Action") {
        "Logs"
    } else {
        "Ralph/Logs"
    }
}

/// Every JSON file parses. The audit log is not replaced but grows, and `assert_recorded` reads it.
#[track_caller]
pub fn assert_whole(project: &Project) {
    for path in files_under(&project.root)
        .into_iter()
        .chain(files_under(&project.home))
    {
        let is_json = path.extension().is_some_and(|it| it == "json") || name(&path) == ".snapshot";
        if is_json && !path.starts_with(project.path(logs(project))) {
            let text = std::fs::read_to_string(&path).unwrap();
            assert!(
                serde_json::from_str::<Value>(&text).is_ok(),
                "{} is torn: {text}",
                path.display()
            );
        }
        assert!(
            !name(&path).contains(".damaged"),
            "{} was set aside",
            path.display()
        );
    }
}

/// Each loop's state with its folder, those in the archive included.
pub fn states(project: &Project) -> Vec<(PathBuf, Value)> {
    let paths = files_under(&project.path("Ralph"))
        .into_iter()
        .filter(|it| name(it) == "state.json");
    paths
        .map(|path| {
            (
                path.parent().unwrap().to_owned(),
                project.json(path.to_str().unwrap()),
            )
        })
        .collect()
}

/// Each iteration that the loop has ended is once, and in order, in the audit log, progress.txt and the history.
#[track_caller]
pub fn assert_recorded(project: &Project, state: &Value) {
    let id = state["loop_id"].as_str().unwrap();
    let ended = state["current_iteration"].as_u64().unwrap()
        - u64::from(state["ralph"]["turn"] != "closed");
    let expected: Vec<u64> = (1..=ended).collect();
    let numbers = |events: &[Value]| -> Vec<u64> {
        let own = events
            .iter()
            .filter(|it| it["event"] == "iteration" && it["loop_id"] == id);
        own.map(|it| it["iteration"].as_u64().unwrap()).collect()
    };
    assert_eq!(
        numbers(&project.events(logs(project))),
        expected,
        "the audit log of {state:#}"
    );

    let progress = std::fs::read_to_string(project.path("Ralph/progress.txt")).unwrap_or_default();
    let entries = progress
        .split(" - Iteration ")
        .skip(1)
        .filter(|it| it.contains(&format!("(loop {id})")));
    let finished = entries.filter(|it| it.contains("**Result:** "));
    let noted: Vec<u64> = finished
        .map(|it| it.lines().next().unwrap().parse().unwrap())
        .collect();
    assert_eq!(noted, expected, "progress.txt of {state:#}");

    let folders: Vec<_> = states(project)
        .into_iter()
        .filter(|(_, it)| it["loop_id"] == id)
        .collect();
    assert_eq!(folders.len(), 1, "loop {id} should have one state");
    let history = std::fs::read(folders[0].0.join("history.json"))
        .map_or(Vec::new(), |bytes| serde_json::from_slice(&bytes).unwrap());
    assert_eq!(
        numbers(&history),
        expected[expected.len().saturating_sub(50)..],
        "the history of {state:#}"
    );
}
