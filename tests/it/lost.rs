//! No loop and no file is lost, and no edit of the state completes a loop.

use serde_json::{Value, json};

use crate::driver::*;

fn edit_state(project: &Project, edit: impl FnOnce(&mut Value)) {
    let mut state = project.state();
    edit(&mut state);
    project.write("Ralph/state.json", state.to_string());
}

fn id(project: &Project) -> String {
    project.state()["loop_id"].as_str().unwrap().to_owned()
}

#[test]
fn no_rewriting_of_the_state_gets_past_a_check() {
    // An ending as Ralph writes it, with the digest that a state must have to count as the same loop.
    let forge_ending = |project: &Project| {
        let running = project.read("Ralph/state.json");
        project.ok(&["cancel"]);
        let ended = project.state()["ralph"].clone();
        project.write("Ralph/state.json", running);
        edit_state(project, |state| {
            state["ralph"]["ended"] = ended["ended"].clone();
            state["ralph"]["ended_as"] = ended["ended_as"].clone();
        });
    };
    let edits: [&dyn Fn(&Project); 3] = [
        &|project| {
            edit_state(project, |state| {
                _ = state.as_object_mut().unwrap().remove("ralph");
            });
        },
        &|project| {
            edit_state(project, |state| {
                state["ralph"]["has_contract"] = false.into();
            });
        },
        &forge_ending,
    ];
    for edit in edits {
        let project = Project::new();
        let session = project.looping(&format!("work --verify '{}'", finds("done")));
        edit(&project);
        edit_state(&project, |state| state["status"] = "completed".into());
        assert_eq!(project.loops()[0]["status"], "running");
        session.stops(CLAIM).prompts("Claim refused");
        project.write("done", "");
        session.stops(CLAIM).stops_with("passed");
        assert_eq!(project.loops()[0]["status"], "completed");
    }
}

#[test]
fn an_orchestrators_flags_count_in_mid_loop() {
    for (flag, value, checks, status) in [
        ("active", false, "", "cancelled"),
        ("active", false, "--verify 'exit 1'", "cancelled"),
        ("completed", true, "", "completed"),
        ("completed", true, "--verify 'exit 1'", "running"),
    ] {
        let project = Project::new();
        let session = project.looping(&format!("work {checks}"));
        edit_state(&project, |state| state[flag] = value.into());
        assert_eq!(session.stops("").prompt().is_some(), status == "running");
        assert_eq!(project.state()["status"], status);
    }
}

#[test]
fn a_resume_beats_an_active_flag_from_before_it() {
    let project = Project::new();
    let session = project.looping("work --max-iterations 1");
    session.stops("").stops_with("limit reached");
    edit_state(&project, |state| state["active"] = false.into());
    session
        .types("ralph-resume", "--max-iterations 5")
        .goes_on();
    session.stops("").prompts("iteration 3");
}

#[test]
fn an_archived_loop_is_resumed_by_its_id_with_its_checks_and_its_record() {
    let project = Project::new();
    let session = project.looping(&format!(
        "first --max-iterations 1 --verify '{}'",
        finds("done")
    ));
    let first = id(&project);
    session
        .stops(CLAIM)
        .stops_with(&format!("/ralph-resume {first} --max-iterations 2"));
    let other = project.session("b").looping("second");
    assert_has(&project.ok(&["status", &first]), "limit reached");
    project.ok(&["context", "--loop", &first, "Mind the gap."]);
    session
        .types("ralph-resume", &first)
        .stops_with("has used 1 iteration.");
    assert_eq!(project.loops().len(), 1);
    session
        .types(
            "ralph-resume",
            &format!("{} --max-iterations 3", &first[..4]),
        )
        .prompts("Mind the gap.");
    session.stops(CLAIM).prompts("Claim refused");
    project.write("done", "");
    session.stops(CLAIM).stops_with("completed at iteration 3");
    other.stops("").prompts("second");
    let history: Vec<Value> =
        serde_json::from_str(&project.ok(&["history", &first, "--json"])).unwrap();
    assert_eq!(history.len(), 3);
}

#[test]
fn an_archived_loop_stays_there_while_another_holds_its_work() {
    let project = Project::new();
    let session = project
        .write("plan.md", "- [ ] Dig")
        .looping("--plan plan.md --max-iterations 1");
    let first = id(&project);
    session.stops("").stops_with("limit reached");
    project.session("b").looping("--plan plan.md");
    session
        .types("ralph-resume", &format!("{first} --max-iterations 3"))
        .stops_with("already holds plan.md");
    assert_eq!(project.loops().len(), 1);
}

#[test]
fn someone_elses_files_in_a_folder_called_ralph_stay_as_they_are() {
    for (name, content) in [
        ("summary.md", "# My week"),
        ("history.json", r#"[{"note": 1}]"#),
        ("history.json", "{}"),
    ] {
        let project = Project::new();
        let path = format!("Ralph/{name}");
        project.write(&path, content);
        for _ in 0..2 {
            project.looping("work").stops(CLAIM).stops_with("completed");
        }
        assert_eq!(project.read(&path), content);
    }
}

#[test]
fn files_beside_an_orchestrators_state_are_kept_under_another_name() {
    let project = Project::new();
    let earlier = [
        ("summary.md", "# My week"),
        ("history.json", r#"[{"note": 1}]"#),
        ("context.md", "Be brief."),
    ];
    for (name, content) in earlier {
        project.write(&format!("Ralph/{name}"), content);
    }
    project.write("Ralph/state.json", json!({"prompt": "work"}).to_string());
    let session = project.session("a");
    session
        .stops("")
        .tells("is kept as Ralph/summary.md.kept")
        .prompts("Be brief.");
    session.stops(CLAIM).stops_with("completed");
    for (name, content) in earlier {
        assert_eq!(project.read(&format!("Ralph/{name}.kept")), content);
    }
}

#[test]
fn a_conversation_that_goes_on_in_the_background_keeps_its_loop() {
    for is_ended_first in [true, false] {
        let project = Project::new();
        let (old, new) = (project.looping("work"), project.session("b"));
        old.transcribe(&json!({"type": "continued-in", "continuedInSessionId": "b"}));
        if is_ended_first {
            old.ends();
        }
        new.hook("session-start", json!({"source": "fork"}))
            .is_silent();
        project
            .session("c")
            .hook("session-start", json!({"source": "fork"}))
            .is_silent();
        old.ends();
        new.stops("").prompts("iteration 2");
    }
}

#[test]
fn status_shows_a_permission_prompt_until_the_tool_has_run() {
    let (project, host) = (Project::new(), Host::new());
    let session = host.attended(&project, "a").looping("work");
    session
        .hook("permission-request", json!({"tool_name": "Bash"}))
        .is_silent();
    let shown = &project.loops()[0];
    assert_eq!(
        (&shown["status"], &shown["waiting_for"]),
        (&json!("waiting"), &json!("permission"))
    );
    assert_has(&project.ok(&["status"]), "asks for permission to use Bash");
    session.transcribe(&json!({"type": "user", "message": {"content": [{"type": "tool_result"}]}}));
    assert_eq!(project.loops()[0]["status"], "running");
}

#[test]
fn a_process_that_cannot_be_seen_is_not_called_dead() {
    let (project, host) = (Project::new(), Host::new());
    host.session(&project, "a").looping("work");
    let pid = project.state()["ralph"]["process"]["pid"].to_string();
    drop(host);
    assert_has(&project.ok(&["status"]), "Its session died");
    // In Claude Code's sandbox, the session's own shell cannot see the session.
    let mut status = project.command(RALPH);
    status
        .arg("status")
        .env("CLAUDECODE", "1")
        .env("CLAUDE_PID", pid);
    assert_has(&run(&mut status, b"").out, ", running,");
    edit_state(&project, |state| {
        state["ralph"]["process"]["namespace"] = "pid:[1]".into();
    });
    assert_has(
        &project.ok(&["status"]),
        "Its process cannot be seen from here",
    );
}

#[test]
fn a_state_rewritten_without_its_id_is_still_held_to_the_sessions_checks() {
    for state in [
        r#"{"prompt": "work"}"#,
        r#"{"loop_id": "other", "prompt": "work", "status": "completed"}"#,
    ] {
        let project = Project::new();
        let session = project.looping(&format!("work --verify \"{}\"", finds("done")));
        let id = project.state()["loop_id"].clone();
        project.write("Ralph/state.json", state);
        session.stops(CLAIM).prompts("Claim refused.");
        assert_eq!(project.state()["loop_id"], id);
    }
}

#[test]
fn a_decision_for_a_loop_at_its_limit_names_a_command_that_works() {
    let project = Project::vault(&["a.md"]);
    let session = project.looping("do a.md --max-iterations 1");
    project.write("Pending_Approval/PAY.md", "For a.md");
    session.stops("").stops_with("limit reached");
    let advice = project.with_id("/ralph-resume ID --max-iterations 2 goes on with it.");
    assert_has(&project.ok(&["approve"]), &advice);
}
