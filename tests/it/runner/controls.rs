use super::*;

const ASKS: &str = "case $n in 1) echo 'For a.md' > Pending_Approval/PAY.md;; *) mv Needs_Action/a.md Done/;; esac";

#[test]
fn an_approval_is_waited_for_with_no_agent_and_no_iteration() {
    let project = Project::vault(&["a.md"]);
    let mut runner = project.agent(ASKS).begins(&["run", "do a.md"]);
    runner.shows(
        "PAY.md in Pending_Approval needs a person's decision. ralph approve or ralph reject",
    );
    await_looks(&mut runner.child, ENOUGH_LOOKS);
    assert_eq!(
        (project.calls(), project.standing()),
        (1, "waiting 1".into())
    );
    assert_has(&project.ok(&["approve"]), "goes on.");
    runner.exits(0);
    assert_has(
        &project.prompt(2),
        "The request was approved: it is now Approved/PAY.md",
    );
}

#[test]
fn a_run_that_is_resumed_while_its_request_is_pending_starts_no_agent() {
    let project = Project::vault(&["a.md"]);
    let runner = project.agent(ASKS).begins(&["run", "do a.md"]);
    project.reaches("waiting 1");
    runner.signal("TERM");
    runner.exits(130);
    let runner = project.begins(&["run", "--resume"]);
    runner.shows("waits again");
    project.ok(&["reject"]);
    runner.exits(0);
    assert_has(&project.prompt(2), "The request was rejected");
}

#[test]
fn pause_context_and_resume_work_from_another_terminal() {
    let project = Project::new();
    let runner = project
        .agent(&format!("gate go; [ $n = 1 ] || {CLAIMS}"))
        .begins(&["run", "work"]);
    project.is_called(1);
    assert_has(&project.ok(&["status"]), "in a run (process");
    assert_has(
        &project.ok(&["pause"]),
        &project.with_id("pauses when iteration 1 of 10 ends. ralph resume ID goes on."),
    );
    project.open("go");
    runner.shows("paused at iteration 1 of 10");
    assert_has(&project.runs(&["run", "--resume"], 2), "has a runner");
    project.ok(&["context", "use tabs"]);
    project.ok(&["resume"]);
    runner.exits(0);
    assert_has(&project.prompt(2), "use tabs");
}

#[test]
fn the_agent_cannot_approve_or_steer_through_ralph() {
    let project = Project::vault(&[]);
    project.write("Pending_Approval/PAY.md", "pay");
    project.agent(&format!(
        "for verb in approve cancel 'run x' watch; do \"$RALPH\" $verb; done; {CLAIMS}"
    ));
    assert_eq!(
        project
            .runs(&["run", "work"], 0)
            .matches("only a person may run")
            .count(),
        4
    );
    assert!(project.exists("Pending_Approval/PAY.md"));
}

#[test]
fn from_inside_claude_code_it_runs_and_its_childs_hooks_start_no_second_loop() {
    let project = Project::new();
    project.ok(&["start", "another loop, with no owner"]);
    project.agent(&format!(
        "env > \"$OUT/env\"; echo '{{\"session_id\": \"child\"}}' | \"$RALPH\" hook stop > \"$OUT/reply\"; touch checked; {CLAIMS}"
    ));
    let mut command = project.runner(&["run", "work", "--verify", "test -e checked"]);
    let shown = Runner::new(
        command
            .env("CLAUDECODE", "1")
            .env("CLAUDE_CODE_SESSION_ID", "outer"),
    )
    .exits(0);
    assert_has(&shown, "Ralph ran `test -e checked`: passed");
    assert!(!project.noted("env").contains("CLAUDECODE"));
    assert_eq!(
        (project.noted("reply"), &project.state()["session_id"]),
        (String::new(), &Value::Null)
    );
}

#[test]
fn a_second_run_on_the_same_work_is_refused() {
    let project = Project::vault(&["a.md"]);
    project.agent(&format!("gate go; mv Needs_Action/a.md Done/; {CLAIMS}"));
    let runners = [("do a.md", 1), ("tidy up", 2)].map(|(task, calls)| {
        let runner = project.begins(&["run", task]);
        project.is_called(calls);
        runner
    });
    assert_has(
        &project.runs(&["run", "Process Needs_Action"], 2),
        "already holds a.md",
    );
    assert_has(
        &project.runs(&["run", "tidy up"], 2),
        "already holds this task",
    );
    project
        .session("a")
        .types("ralph-loop", "do a.md")
        .stops_with("already holds a.md");
    project.open("go");
    for runner in runners {
        runner.exits(0);
    }
    assert_eq!(project.calls(), 2);
}

#[test]
fn a_detached_run_goes_on_alone_and_can_be_followed() {
    let project = Project::new();
    project.agent(&format!("echo before; gate go; echo after; {CLAIMS}"));
    let started = events(&project.runs(&["run", "work", "--detach", "--json"], 0));
    assert_eq!(
        (started.len(), &started[0]["event"]),
        (1, &"started".into())
    );
    assert_has(
        &project.runs(&["run", "work", "--detach"], 2),
        "already holds this task",
    );
    let follower = project.begins(&["follow", started[0]["loop_id"].as_str().unwrap()]);
    follower.shows("  | before");
    project.open("go");
    assert_has(
        &follower.exits(0),
        "  | after\n  | <promise>COMPLETE</promise>\nRalph: completed",
    );
}

#[test]
fn a_deleted_state_ends_the_run_and_is_not_brought_back() {
    let project = Project::new();
    let runner = project.agent("gate never").begins(&["run", "work"]);
    project.is_called(1);
    project.remove("Ralph/state.json");
    assert_has(&runner.exits(130), "state.json was deleted");
    assert!(!project.exists("Ralph/state.json"));
}
