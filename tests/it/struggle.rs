use serde_json::{Value, json};

use crate::driver::*;

const HINT: &str = "You seem to be stuck";

/// The files that the turn which ends now has changed.
fn changed(project: &Project, session: &Session) -> Value {
    session.stops("").goes_on();
    let record = &project.state()["ralph"]["last_record"];
    assert!(record["files_changed"].is_u64(), "{record}");
    record.get("files").cloned().unwrap_or(json!([]))
}

fn repository() -> Project {
    let project = Project::new();
    project
        .write("a", "a")
        .write(".gitignore", "ignored/\n")
        .commit_all();
    project
}

#[test]
fn the_hint_comes_after_three_iterations_with_no_change_and_goes_with_progress() {
    for project in [Project::vault(&["x.md"]), repository()] {
        let session = project.looping("work");
        session.stops("").omits(HINT);
        session.stops("").omits(HINT);
        session
            .stops("")
            .prompts("iteration 4")
            .prompts(HINT)
            .tells("Struggling: no file has changed for 3 iterations.");
        assert_eq!(project.state()["struggle"], true);
        session
            .stops(CLAIM)
            .prompts("promise again only if it is really done");
        project.write("new", "");
        session.stops("").goes_on().omits(HINT);
        assert_eq!(project.state()["struggle"], false);
    }
}

#[test]
fn a_claimed_loops_first_turn_is_measured_from_when_its_state_was_written() {
    for project in [Project::new(), repository()] {
        project
            .write("old", "")
            .write("Ralph/state.json", r#"{"prompt": "work"}"#);
        std::thread::sleep(std::time::Duration::from_millis(30));
        project.write("new", "");
        if project.exists(".git") {
            project.git(&["add", "new"]);
            project.git(&["commit", "-m", "new"]);
        }
        assert_eq!(changed(&project, &project.session("a")), json!(["new"]));
    }
}

#[test]
fn edits_deletions_and_commits_are_changes_and_rewriting_the_same_text_is_not() {
    let project = repository();
    let session = project.write("dirty", "0").looping("work");
    assert_eq!(changed(&project, &session), json!([]));
    project
        .write("dirty", "1")
        .write("a", "a")
        .write("ignored/x", "");
    assert_eq!(changed(&project, &session), json!(["dirty"]));
    project.write("dirty", "1");
    assert_eq!(changed(&project, &session), json!([]));
    project.write("b c", "").git(&["add", "b c"]);
    project.git(&["commit", "-m", "b"]);
    assert_eq!(changed(&project, &session), json!(["b c"]));
    project.remove("a");
    project.remove("dirty");
    assert_eq!(changed(&project, &session), json!(["a", "dirty"]));
    project.git(&["add", "Ralph/progress.txt"]);
    project.git(&["commit", "-m", "only Ralph's own"]);
    assert_eq!(changed(&project, &session), json!([]));
}

#[test]
fn work_that_git_does_not_see_counts_too() {
    let project = repository();
    project
        .write("ignored/Needs_Action/", "")
        .write("nested/deep/x", "0")
        .git(&["init", "nested"]);
    let session = project.looping("work");
    project
        .write("ignored/Dashboard.md", "")
        .write("nested/deep/x", "12");
    session.stops("");
    let record = &project.json("ignored/Ralph/history.json")[0];
    assert_eq!(
        record["files"],
        json!(["ignored/Dashboard.md", "nested/deep/x"])
    );
}

#[test]
fn outside_git_what_tools_write_by_themselves_is_no_progress() {
    let project = Project::new();
    let session = project.write(".gitignore", "dist/").looping("work");
    for name in [
        ".obsidian/workspace.json",
        "node_modules/a",
        "dist/a",
        "target/CACHEDIR.TAG",
        ".github/ci.yml",
    ] {
        project.write(name, "");
    }
    assert_eq!(changed(&project, &session), json!([".github/ci.yml"]));
}

#[cfg(unix)]
#[test]
fn what_a_check_writes_is_no_progress_and_its_repeated_failure_is_a_struggle() {
    let project = Project::new();
    let session =
        project.looping("work --verify 'date >> log; echo \"failed at $(date +%T.%N)\"; false'");
    session.stops(CLAIM).omits(HINT);
    session
        .stops(CLAIM)
        .prompts("the same error came twice running");
    assert_eq!(project.json("Ralph/history.json")[1]["files_changed"], 0);
}

#[test]
fn the_same_tool_error_twice_running_is_a_struggle_and_a_bare_exit_code_is_not() {
    let project = Project::new();
    let session = project.looping("work");
    let turn = |error: &str| {
        let result = json!({"type": "tool_result", "is_error": true, "content": [{"type": "text", "text": error}]});
        session.transcribe(&json!({"type": "user", "message": {"content": [result]}}));
        project.write(&format!("{}.txt", project.state()["current_iteration"]), "");
        session.stops("").goes_on()
    };
    turn("Exit code 1").omits(HINT);
    turn("Exit code 1").omits(HINT);
    turn("Exit code 1\n10:00:01 panic at 0x7f01").omits(HINT);
    turn("Exit code 1\n10:02:33 panic at 0x55aa").prompts(HINT);
}

#[test]
fn a_stalled_loop_pauses_and_gets_as_many_turns_again_when_resumed() {
    let project = Project::new();
    let session = project.looping("work --stall-limit 2");
    for total in [2, 4] {
        session.stops("").goes_on();
        session.stops("").stops_with(&format!(
            "Stalled: no file has changed for {total} iterations."
        ));
        session.types("ralph-resume", "").goes_on();
    }
}
