use serde_json::json;

use crate::driver::*;

#[test]
fn the_verify_strategy_needs_a_check_and_no_claim() {
    let project = Project::new();
    project
        .session("a")
        .types("ralph-loop", "work --completion-strategy verify")
        .stops_with("needs a check");
    let session = project.looping(&format!(
        "work --completion-strategy verify --verify {}",
        finds("fixed")
    ));
    session
        .stops(CLAIM)
        .prompts("failed (exit 1). It printed nothing.");
    project.write("fixed", "");
    session.stops("").stops_with(&format!(
        "completed at iteration 2 of 10. Ralph ran `{}`: passed.",
        finds("fixed")
    ));
}

#[test]
fn a_task_in_done_must_pass_the_checks_too() {
    let project = Project::vault(&["a.md"]);
    let session = project.looping(&format!("do a.md --verify '{}'", finds("sent")));
    project.rename("Needs_Action/a.md", "Done/a.md");
    session.stops("").prompts("Claim refused");
    project.write("Pending_Approval/send.md", "For a.md");
    let waiter = session.rests("", "waiting after iteration 2");
    project.ok(&["approve"]);
    waiter.wakes("Approved/send.md");
    project.write("sent", "");
    session.stops("").stops_with("completed");
}

#[test]
fn a_changed_protected_file_refuses_the_claim_until_it_is_put_back() {
    let project = Project::new();
    project
        .write("tests/a.py", "assert f()")
        .write("tests/b.py", "b")
        .write("tests/__pycache__/a.pyc", "1");
    let session = project.session("a");
    session
        .types("ralph-loop", "work --protect ./tests/ --protect *.md")
        .stops_with("--protect *.md matches no file");
    session
        .types("ralph-loop", "work --protect tests/**")
        .tells("tests/** (2 files)")
        .prompts("Do not change tests/**");
    project
        .write("tests/a.py", "assert 1()")
        .write("tests/__pycache__/a.pyc", "2")
        .remove("tests/b.py");
    session
        .stops(CLAIM)
        .prompts("tests/a.py and tests/b.py are protected, but changed or gone.");
    project
        .write("tests/a.py", "assert f()")
        .write("tests/b.py", "b")
        .write("tests/c.py", "");
    session
        .stops(CLAIM)
        .stops_with("The protected files are unchanged. tests/c.py is new beside them.");
}

#[test]
fn a_tracked_file_is_protected_even_where_git_would_ignore_it() {
    let project = Project::new();
    project
        .write("lib/a.test", "")
        .write("lib/__pycache__/a.test", "")
        .git(&["init"]);
    project.git(&["add", "--all"]);
    project
        .write(".gitignore", "lib/")
        .write("lib/built.test", "");
    let session = project.session("a");
    session
        .types("ralph-loop", "work --protect *.test")
        .tells("(1 file)");
    project.write("lib/a.test", "gutted");
    session.stops(CLAIM).prompts("lib/a.test is protected");
}

#[test]
fn ralphs_own_files_are_never_protected() {
    let project = Project::new();
    let session = project
        .write("a.txt", "")
        .write("Ralph/progress.txt", "")
        .looping("work --protect *.txt");
    session.stops("").goes_on();
    session
        .stops(CLAIM)
        .stops_with("unchanged.")
        .omits("new beside");
}

#[test]
fn a_command_from_a_state_or_a_model_runs_only_once_a_person_gives_it() {
    let project = Project::new();
    let planted = json!({"prompt": "work", "verify": "echo > ran", "notify": "echo > ran"});
    project
        .write("Ralph/state.json", planted.to_string())
        .write("Ralph/config.toml", "notify = 'echo > ran'");
    project
        .session("a")
        .stops(CLAIM)
        .tells("will not run `echo > ran`")
        .stops_with("Not run, as no person gave it");

    let session = project.session("b");
    session
        .invokes("work --verify 'echo > ran'")
        .tells("Not run")
        .tells("notify in Ralph/config.toml is ignored");
    session.types("ralph-resume", "").tells("Not run").goes_on();
    session.stops(CLAIM).stops_with("its word alone");

    let mut by_agent = project.command(RALPH);
    by_agent
        .args(["start", "work", "--verify", "echo > ran"])
        .envs([("CLAUDECODE", "1"), ("CLAUDE_CODE_SESSION_ID", "c")]);
    assert_has(&run(&mut by_agent, b"").out, "Not run");
    assert!(!project.exists("ran"));
    session
        .types("ralph-resume", "--verify 'echo > ran'")
        .omits("Not run");
    session.stops(CLAIM).stops_with("passed");
    assert!(project.exists("ran"));
}

#[test]
fn a_state_that_is_written_again_does_not_inherit_the_last_ones_checks() {
    let project = Project::new();
    let session = project
        .write("Ralph/state.json", r#"{"prompt": "work"}"#)
        .session("a");
    session
        .types("ralph-resume", "--verify 'echo > ran'")
        .goes_on();
    project
        .write("Ralph/state.json", r#"{"prompt": "work"}"#)
        .session("b")
        .stops(CLAIM)
        .stops_with("its word alone");
    assert!(!project.exists("ran"));
}

#[test]
fn editing_the_state_neither_adds_a_check_nor_removes_one() {
    let project = Project::new();
    let session = project.looping("work --verify 'exit 1'");
    let mut state = project.state();
    (state["verify"], state["ralph"]["has_contract"]) = (json!(["echo > ran"]), json!(false));
    project.write("Ralph/state.json", state.to_string());
    session.stops(CLAIM).prompts("`exit 1` failed");
    assert!(!project.exists("ran"));
    let mut state = project.state();
    (state["status"], state["ralph"]["has_contract"]) = (json!("completed"), json!(true));
    project.write("Ralph/state.json", state.to_string());
    session.stops("").goes_on();
    let mut state = project.state();
    state["status"] = "cancelled".into();
    project.write("Ralph/state.json", state.to_string());
    session.stops("").stops_with("nothing was checked");
    assert_has(&project.read("Ralph/summary.md"), ": cancelled");
}

#[test]
fn the_outcome_rests_on_how_things_stand_after_the_checks() {
    let project = Project::vault(&["a.md"]);
    project
        .write("snapshot", "1")
        .looping("work --verify 'echo 2 > snapshot' --protect snapshot")
        .stops(CLAIM)
        .prompts("snapshot is protected");
    let session = project.looping("empty Needs_Action --verify 'echo > Needs_Action/b.md'");
    project.rename("Needs_Action/a.md", "Done/a.md");
    session.stops("").prompts("b.md is still in");
}

#[test]
fn a_promise_that_answers_a_planning_prompt_completes_nothing() {
    let project = Project::new();
    let session = project.looping("work");
    session
        .hook("stop", json!({"permission_mode": "plan"}))
        .prompts("You are in plan mode");
    session
        .stops(CLAIM)
        .prompts("That promise was for the plan.");
    session.stops(CLAIM).stops_with("completed");
}

#[test]
fn a_loop_whose_contract_is_lost_pauses_until_it_is_given_again() {
    let project = Project::new();
    let session = project.looping("work --verify 'exit 1'");
    std::fs::remove_dir_all(project.home.join("contracts")).unwrap();
    session
        .stops(CLAIM)
        .stops_with("paused")
        .tells("give any --verify");
    session.types("ralph-resume", "").stops_with("cannot go on");
    session.types("ralph-resume", "--verify 'exit 0'").goes_on();
    session.stops(CLAIM).stops_with("passed");
    project.looping("next");
    assert!(files_under(&project.home.join("contracts")).is_empty());
}

#[test]
fn plan_mode_runs_no_check_and_pauses_when_the_plan_is_ready() {
    let project = Project::new();
    let (session, in_mode) = (
        project.session("a"),
        |mode: &str, message: &str| json!({"permission_mode": mode, "last_assistant_message": message}),
    );
    let typed = json!({"command_name": "ralph:ralph-loop", "command_args": "work --verify 'echo > ran' --stall-limit 1", "permission_mode": "plan"});
    session
        .hook("user-prompt-expansion", typed)
        .tells("in plan mode")
        .prompts("carry none of it out");
    session
        .hook("stop", in_mode("plan", "A draft."))
        .prompts("The plan is not ready yet.");
    session
        .hook("stop", in_mode("plan", CLAIM))
        .stops_with("paused at iteration 2 of 10. Plan ready.");
    assert!(!project.exists("ran"));
    session
        .types("ralph-resume", "")
        .omits("plan mode")
        .goes_on();
    session
        .hook("stop", in_mode("acceptEdits", CLAIM))
        .stops_with("passed");
}
