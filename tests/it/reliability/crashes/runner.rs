//! `ralph run` and `ralph watch` are killed as they start, run agents, judge turns and leave.

use serde_json::{Value, json};

use super::Killer;
use crate::driver::*;
use crate::reliability::agent::{AGENT, ralph_alone};
use crate::reliability::books::{assert_recorded, states};

const TERMS: [&str; 4] = ["--max-iterations", "3", "--agent-command", AGENT];

fn strike(
    killer: &mut Killer,
    project: &Project,
    kind: &'static str,
    arguments: &[&str],
) -> Option<i32> {
    killer.strike(
        project,
        kind,
        ralph_alone(project, arguments).args(TERMS),
        b"",
    )
}

/// Each loop had its three turns, in order. A turn that was cut short is tried again under its number.
fn assert_ran(project: &Project, loops: usize) {
    // This moves the last loop to the archive, and with that finishes its record.
    project.ok(&["start", "The next task", "--completion-promise", "DONE"]);
    let (turns, mut all) = (project.read("turns.txt"), states(project));
    all.retain(|(_, state)| state["prompt"] != "The next task");
    assert_eq!(all.len(), loops);
    for (folder, state) in all {
        assert_eq!(
            (&state["status"], &state["current_iteration"]),
            (&json!("limit_reached"), &json!(3))
        );
        assert_recorded(project, &state);
        assert!(
            folder.join("summary.md").exists(),
            "{} has no summary",
            folder.display()
        );
        let id = state["loop_id"].as_str().unwrap();
        let mut numbers: Vec<&str> = turns
            .lines()
            .filter_map(|line| line.strip_prefix(id))
            .collect();
        numbers.dedup();
        assert_eq!(numbers, [" 1", " 2", " 3"]);
    }
}

#[test]
fn a_killed_run_is_resumed_and_neither_loses_nor_repeats_an_iteration() {
    let (mut killer, mut loops) = (Killer::new(30), 0);
    while killer.wants_more() {
        let project = Project::new();
        let status = || {
            project
                .exists("Ralph/state.json")
                .then(|| project.state()["status"].clone())
        };
        for task in ["One task", "Another task"] {
            while status().is_none() || project.state()["prompt"] != task {
                assert!(matches!(
                    strike(&mut killer, &project, "run", &["run", task]),
                    None | Some(1)
                ));
            }
            while status().unwrap() != "limit_reached" {
                assert!(matches!(
                    strike(&mut killer, &project, "resume", &["run", "--resume"]),
                    None | Some(1)
                ));
            }
            let history: Vec<Value> =
                serde_json::from_str(&project.ok(&["history", "--json"])).unwrap();
            assert_eq!(
                history
                    .iter()
                    .map(|it| &it["iteration"])
                    .collect::<Vec<_>>(),
                [1, 2, 3]
            );
            loops += 1;
        }
        assert_ran(&project, 2);
    }
    println!("run: {} kills in {loops} loops", killer.kills);
}

#[test]
fn a_killed_watcher_gives_each_task_one_loop() {
    let (mut killer, mut loops) = (Killer::new(20), 0);
    while killer.wants_more() {
        let project = Project::vault(&["a.md", "b.md"]);
        for task in files_under(&project.path("Needs_Action")) {
            // A task that was only just written is left to settle.
            std::fs::File::open(task)
                .unwrap()
                .set_modified(std::time::UNIX_EPOCH)
                .unwrap();
        }
        while strike(&mut killer, &project, "watch", &["watch", "--once"]).is_none() {}
        assert_ran(&project, 2);
        loops += 2;
    }
    println!("watch: {} kills in {loops} loops", killer.kills);
}
