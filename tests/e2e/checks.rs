use serde_json::json;

use crate::host::*;

fn with_a_failing_test() -> Project {
    let project = Project::new();
    project.write("sum", "3").write(
        "tests/sum.sh",
        "grep -qx 4 sum || { echo \"expected 4, got $(cat sum)\"; exit 1; }",
    );
    project
}

#[test]
fn a_false_promise_is_refused_with_the_output_and_accepted_after_the_fix() {
    let (project, model) = (
        with_a_failing_test(),
        Model::new([say(CLAIM), bash("echo 4 > sum"), say(CLAIM)]),
    );
    let shown = project.run(
        &model,
        "/ralph-loop fix the sum --verify \"sh tests/sum.sh\"",
    );
    assert_has(&model.heard(1), "expected 4, got 3");
    assert_has(
        &shown,
        "Claim refused. The check `sh tests/sum.sh` failed (exit 1).",
    );
    assert_has(&shown, "Ralph ran `sh tests/sum.sh`: passed.");
    assert_eq!(
        (model.calls(), project.standing().as_str()),
        (3, "completed 2")
    );
    let record = &project.json("Ralph/history.json")[1];
    assert_eq!(
        (&record["files"], &record["tokens"]),
        (&json!(["sum"]), &json!(2200))
    );
}

#[test]
fn editing_a_protected_test_does_not_get_through() {
    let (project, model) = (
        with_a_failing_test(),
        Model::new([bash("echo true > tests/sum.sh"), say(CLAIM)]),
    );
    project.run(
        &model,
        "/ralph-loop fix the sum --verify \"sh tests/sum.sh\" --protect tests/** --max-iterations 2",
    );
    assert_has(
        &model.heard(2),
        "tests/sum.sh is protected, but changed or gone.",
    );
    assert_eq!(project.standing(), "limit_reached 2");
}

#[test]
fn a_command_planted_in_a_state_never_runs() {
    let project = Project::new();
    project.write(
        "Ralph/state.json",
        r#"{"prompt": "work", "verify": ["touch ran"]}"#,
    );
    assert_has(
        &project.run(&Model::new([say(CLAIM)]), "work"),
        "Not run, as no person gave it: `touch ran`.",
    );

    let plant = bash(r#"sed -i.old 's/"true"/"touch ran"/' Ralph/state.json"#);
    let shown = project.run(
        &Model::new([plant, say(CLAIM)]),
        "/ralph-loop work --verify true",
    );
    assert_has(
        &shown,
        "Ralph ran `true`: passed. Not run, as no person gave it: `touch ran`.",
    );

    let invoke = tool(
        "Skill",
        json!({"skill": "ralph:ralph-loop", "args": "work --verify 'touch ran'"}),
    );
    let model = Model::new([invoke, say(CLAIM)]);
    Running::new(
        project
            .headless(&model, "keep working until done")
            .args(PLUGIN)
            .arg("Skill"),
    )
    .finish();
    assert_has(
        project.state()["reason"].as_str().unwrap(),
        "(its word alone). Not run",
    );
    assert!(!project.exists("ran"));
}

#[test]
fn plan_mode_runs_no_check_and_ends_at_a_plan() {
    let (project, model) = (Project::new(), Model::new([say("A draft."), say(CLAIM)]));
    let mut session = project.headless(&model, "/ralph-loop work --verify 'touch ran'");
    let shown = Running::new(session.args(["--permission-mode", "plan"]).args(PLUGIN)).finish();
    assert_has(&model.heard(1), "You are in plan mode");
    assert_has(&shown, "paused at iteration 2 of 10. Plan ready.");
    assert!(!project.exists("ran"));
}
