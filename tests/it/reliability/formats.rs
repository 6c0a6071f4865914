//! Today's binary goes on with the files that earlier releases wrote. tests/fixtures/record made them.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

#[cfg(unix)]
use super::agent::{AGENT, ralph_alone};
use super::books::{assert_recorded, assert_whole};
use crate::driver::*;

const RELEASES: [&str; 2] = ["0.1.0", "0.2.0"];

#[test]
fn the_fixtures_of_a_release_never_change() {
    let digests = RELEASES.map(|release| {
        let files = files_under(&Path::new(REPOSITORY).join("tests/fixtures").join(release));
        let bytes = files.iter().flat_map(|path| std::fs::read(path).unwrap());
        let digest = Sha256::digest(bytes.collect::<Vec<u8>>());
        let pairs = digest.iter().map(|byte| format!("{byte:02x}"));
        pairs.collect::<Vec<_>>().concat()
    });
    assert_eq!(
        digests,
        [
            "fe84ee6f66adbc1a1124fcb941299e4d82a837cd8f178eb87167fe66456c6b37",
            "df20be063b3ba2e968cb28a737bf5442268bea23da12b57e01c4c467553b1742"
        ]
    );
}

fn contents(project: &Project) -> Vec<(PathBuf, Vec<u8>)> {
    let files = files_under(&project.root)
        .into_iter()
        .chain(files_under(&project.home.join("contracts")));
    files
        .map(|path| (path.clone(), std::fs::read(path).unwrap()))
        .collect()
}

/// The path of the first thing in `old` that `new` lacks or has otherwise.
fn lost(old: &Value, new: &Value) -> Option<String> {
    match old.as_object() {
        Some(fields) => fields
            .iter()
            .find_map(|(key, old)| Some(format!("/{key}{}", lost(old, &new[key])?))),
        None => (old != new).then(String::new),
    }
}

#[test]
fn a_state_in_each_status_is_shown_as_it_stands_and_archived_whole() {
    for release in RELEASES {
        for status in [
            "running",
            "waiting",
            "paused",
            "completed",
            "limit_reached",
            "cancelled",
            "error",
        ] {
            let project = scene(release, status);
            let (before, state) = (contents(&project), project.state());
            let shown = &project.loops()[0];
            assert_eq!(
                (&shown["status"], &shown["id"]),
                (&json!(status), &state["loop_id"])
            );
            for field in [
                "reason",
                "prompt",
                "current_iteration",
                "max_iterations",
                "started_at",
                "session_id",
            ] {
                assert_eq!(shown[field], state[field], "{field} of {status}");
            }
            let history: Value = serde_json::from_str(&project.ok(&["history", "--json"])).unwrap();
            assert_eq!(history, project.json("Ralph/history.json"), "{status}");
            assert_eq!(
                contents(&project),
                before,
                "looking at {status} changed a file"
            );

            project.ok(&["cancel"]);
            let ended = project.state();
            project.ok(&["start", "The next task"]);
            let archived = files_under(&project.path("Ralph/archive"));
            let mut states = archived.iter().filter(|it| it.ends_with("state.json"));
            assert!(
                states.any(|it| project.json(it.to_str().unwrap()) == ended),
                "{status}"
            );
            assert_whole(&project);
            assert_recorded(&project, &ended);
        }
    }
}

#[test]
fn saving_an_old_state_again_drops_nothing_from_it() {
    for release in RELEASES {
        let project = scene(release, "running");
        let mut old = project.state();
        project.ok(&["pause"]);
        (old["status"], old["reason"]) = (json!("paused"), json!("A person paused it."));
        old["ralph"]["awaited"] = json!({"for": "resume"});
        assert_eq!(lost(&old, &project.state()), None);
    }
}

#[test]
fn a_running_loop_goes_on_with_its_context_its_counts_and_its_record() {
    for release in RELEASES {
        let project = scene(release, "running");
        let (progress, session) = (project.read("Ralph/progress.txt"), project.session("a"));
        project.session("b").stops("").is_silent();
        session
            .transcribe(&json!({"type": "assistant", "message": {"usage": {"output_tokens": 5}}}));
        project.write("more.txt", "two");
        session
            .stops("Wrote more.")
            .prompts("iteration 4 of 7")
            .prompts("Mention the café.");
        assert_eq!(
            project.json("Ralph/history.json")[2]["files"],
            json!(["more.txt"])
        );
        assert_eq!(project.loops()[0]["tokens"], 205);
        session
            .stops("<promise>SHIPPED</promise>")
            .stops_with("completed at iteration 4");
        assert!(project.read("Ralph/progress.txt").starts_with(&progress));
        assert_recorded(&project, &project.state());
    }
}

#[test]
fn a_sessions_note_still_leads_to_its_loop() {
    for release in RELEASES {
        let project = scene(release, "running");
        let elsewhere = project.write("../elsewhere/", "").outside("elsewhere");
        let session = project
            .session("a")
            .with_env("CLAUDE_PROJECT_DIR", elsewhere.to_str().unwrap());
        session.stops("").prompts("iteration 4 of 7");
    }
}

#[test]
fn the_settings_still_apply_to_a_new_loop() {
    for release in RELEASES {
        let project = scene(release, "running");
        project
            .looping("another")
            .stops("")
            .prompts("iteration 2 of 7")
            .prompts("SHIPPED");
        assert_eq!(
            (
                &project.state()["max_tokens"],
                &project.state()["stall_limit"]
            ),
            (&json!(2_000_000), &json!(5))
        );
    }
}

#[test]
fn a_waiting_loop_still_knows_its_request() {
    for release in RELEASES {
        let project = scene(release, "waiting");
        let session = project.session("a");
        session.stops("A chat.").is_silent();
        project.ok(&["approve"]);
        session
            .stops("")
            .prompts("approved: it is now Approved/SEND.md")
            .prompts("iteration 2 of 10");
        project.rename("Needs_Action/invoice.md", "Done/invoice.md");
        session.stops("Sent.").stops_with("completed");
        assert_recorded(&project, &project.state());
    }
}

#[cfg(unix)]
#[test]
fn a_contract_still_binds_its_loop() {
    for release in RELEASES {
        let project = scene(release, "paused");
        let session = project.session("a");
        session
            .types("ralph-resume", "")
            .prompts("iteration 2 of 10");
        session.stops(CLAIM).prompts("`test -f built` failed");
        project.write("built", "").write("spec.txt", "Changed.\n");
        session.stops(CLAIM).prompts("spec.txt is protected");
        project.write("spec.txt", "Keep this.\n");
        session
            .stops(CLAIM)
            .stops_with("Ralph ran `test -f built`: passed");
    }
}

#[cfg(unix)]
#[test]
fn stories_keep_their_marks_and_their_checks() {
    for release in RELEASES {
        let project = scene(release, "stories");
        let mut archived = files_under(&project.path("Ralph/archive")).into_iter();
        let earlier = archived.find(|path| path.ends_with("prd.json"));
        let session = project.session("a");
        assert_has(
            &project.ok(&["prd", "show", earlier.unwrap().to_str().unwrap()]),
            "Post",
        );
        project.mark("US-002");
        session.stops("").prompts("`test -f paid` failed");
        project.write("paid", "").mark("US-002");
        session.stops("").stops_with("completed at iteration 3");
        assert_recorded(&project, &project.state());
    }
}

#[test]
fn a_loop_that_failed_ran_out_or_had_no_owner_can_go_on() {
    for release in RELEASES {
        scene(release, "error")
            .session("a")
            .types("ralph-resume", "")
            .prompts("iteration 2 of 10");
        scene(release, "limit_reached")
            .session("b")
            .types("ralph-resume", "--max-iterations 3")
            .prompts("Plant");
        scene(release, "unclaimed")
            .session("b")
            .stops("")
            .tells("claimed loop")
            .prompts("of 4");
    }
}

#[cfg(unix)]
#[test]
fn a_run_is_resumed_with_its_agent_its_check_and_its_logs() {
    for release in RELEASES {
        let project = scene(release, "run");
        let logs = format!(
            "Ralph/runs/{}",
            project.state()["loop_id"].as_str().unwrap()
        );
        let events = project.read(&format!("{logs}/events.jsonl"));
        assert_has(
            &run(&mut ralph_alone(&project, &["follow"]), b"").out,
            "`test -f notes.txt` failed",
        );
        project.write("notes.txt", "");
        let resumed = run(
            &mut ralph_alone(&project, &["run", "--resume", "--max-iterations", "3"]),
            b"",
        );
        assert_has(&resumed.out, "Ralph ran `test -f notes.txt`: passed");
        assert_eq!(
            (resumed.code, project.standing().as_str()),
            (0, "completed 3")
        );
        assert!(
            project
                .read(&format!("{logs}/events.jsonl"))
                .starts_with(&events)
        );
        assert_has(
            &project.read(&format!("{logs}/iteration-003.log")),
            "COMPLETE",
        );
        assert_recorded(&project, &project.state());
    }
}

#[cfg(unix)]
#[test]
fn a_watcher_still_leaves_alone_what_an_earlier_one_gave_up_and_refuses_a_newer_ones_list() {
    for release in RELEASES {
        let project = scene(release, "watch");
        // The loop is gone, so only the list can tell.
        project.remove("Ralph/state.json");
        let task = std::fs::File::open(project.path("Needs_Action/invoice.md")).unwrap();
        task.set_modified(std::time::UNIX_EPOCH).unwrap();
        let watch = || {
            run(
                &mut ralph_alone(&project, &["watch", "--once", "--agent-command", AGENT]),
                b"",
            )
        };
        assert_has(&watch().out, "invoice.md is left alone");
        from_the_future(&project, Path::new("Ralph/runs/watch.json"));
        let before = contents(&project);
        assert_has(&watch().err, "from a newer Ralph");
        assert_eq!(contents(&project), before);
    }
}

#[cfg(all(unix, feature = "board"))]
#[test]
fn the_board_still_has_its_tasks_and_its_settings() {
    for release in RELEASES {
        let project = scene(release, "board");
        let board =
            crate::server::Server::start(ralph_alone(&project, &[]), &["--agent-command", AGENT]);
        assert_eq!(board.get("/settings")["open_terminal"], false);
        let tasks = board.get("/tasks");
        let expected = [
            json!({"title": "Tidy the café: now", "description": "", "status": "done", "ralph_enabled": false}),
            json!({
                "title": "Export orders", "description": "As CSV.\n\n- With a header", "status": "in_progress",
                "ralph_enabled": true, "plan_iterations": 3, "build_iterations": 0,
            }),
        ];
        for task in expected {
            let found = tasks
                .as_array()
                .unwrap()
                .iter()
                .find(|it| it["title"] == task["title"])
                .unwrap();
            assert_eq!(lost(&task, found), None);
        }
    }
}

#[test]
fn a_rule_still_holds_its_tool_and_the_record_of_held_calls_still_reads() {
    let project = scene("0.2.0", "held");
    let records = files_under(&project.home.join("approvals"));
    let call = json!({"to": "carl@example.com"});
    let reply = project.session("a").uses("mcp__mail__send", &call);
    assert_eq!(reply.0["hookSpecificOutput"]["permissionDecision"], "deny");
    assert_eq!(files_under(&project.path("Pending_Approval")).len(), 2);
    assert_eq!(files_under(&project.home.join("approvals")), records);
}

#[cfg(unix)]
#[test]
fn trusted_checks_are_still_trusted() {
    let project = scene("0.2.0", "trusted");
    let session = project.looping("Build it");
    session.stops(CLAIM).prompts("`test -f built` failed");
}

#[cfg(unix)]
#[test]
fn a_night_keeps_its_evidence_and_goes_on_from_its_question() {
    for name in ["committed", "parallel"] {
        let project = scene("0.2.0", name);
        let report = project.ok(&["report"]);
        for part in ["1 proven", "sum.test.js:1: test skipped", "By which means?"] {
            assert_has(&report, part);
        }
        assert_eq!(report.contains("Terse"), name == "committed");
        project.ok(&["story", "redo", "US-002", "By card"]);
        project.ok(&["run", "--resume"]);
        assert_has(&project.ok(&["report"]), "2 proven");
        let subjects = project.git(&["log", "--branches", "--format=%s"]);
        assert_eq!(subjects.matches("feat: US-001").count(), 1, "{subjects}");
        assert_has(&subjects, "feat: US-002");
    }
}

fn from_the_future(project: &Project, path: &Path) {
    let path = path.to_str().unwrap();
    let mut file = project.json(path);
    (file["version"], file["new"]) = (json!(2), json!({"unknown": "today"}));
    project.write(path, file.to_string());
}

#[test]
fn a_state_from_a_newer_release_is_refused_by_every_way_in_and_left_alone() {
    for name in ["running", "paused", "completed", "unclaimed"] {
        let project = scene("0.1.0", name);
        from_the_future(&project, Path::new("Ralph/state.json"));
        let (before, session) = (contents(&project), project.session("a"));
        session.stops(CLAIM).stops_with("from a newer Ralph");
        for command in ["status", "history", "pause", "resume", "cancel", "context"] {
            let run = project.ralph(&[command]);
            assert_eq!(run.code, 1, "{command} on {name}");
            assert_has(&(run.out + &run.err), "from a newer Ralph");
        }
        session.hook("session-end", json!({}));
        assert_eq!(contents(&project), before, "{name}");
        let state = project.read("Ralph/state.json");
        assert_has(
            &project.ok(&["start", "Another task"]),
            "from a newer Ralph",
        );
        assert_eq!(project.read("Ralph/state.json"), state);
    }
}

#[test]
fn approvals_from_a_newer_release_are_refused_and_left_alone() {
    let project = scene("0.1.0", "waiting");
    from_the_future(&project, Path::new("Ralph/approvals.json"));
    project.rename("Pending_Approval/SEND.md", "Approved/SEND.md");
    let before = contents(&project);
    project
        .session("a")
        .stops("")
        .stops_with("approvals.json")
        .tells("from a newer Ralph");
    assert_eq!(contents(&project), before);
}

#[test]
fn a_contract_from_a_newer_release_is_refused_and_left_alone() {
    let project = scene("0.1.0", "paused");
    from_the_future(&project, &files_under(&project.home.join("contracts"))[0]);
    let before = contents(&project);
    project
        .session("a")
        .types("ralph-resume", "")
        .stops_with("from a newer Ralph");
    assert_eq!(contents(&project), before);
}
