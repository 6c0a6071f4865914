use serde_json::json;

use super::*;

#[test]
fn an_agent_gets_its_prompt_and_a_check_decides() {
    let stage = Stage::new(Project::new());
    let task = "café \"100%\" & ^more";
    let run = |agent| {
        [
            "run",
            task,
            "--verify",
            "act need built",
            "--max-iterations",
            "2",
            "--agent-command",
            agent,
        ]
    };
    assert_has(&stage.exits(&run("act listen claim"), 1), "(exit 3)");
    assert_has(&stage.note("heard"), task);
    assert_has(&stage.note("heard"), "there is no built\n```");
    stage.exits(&run("act write built claim"), 0);
    assert_eq!(stage.standing(), "completed 1");
}

#[test]
fn an_agents_arguments_arrive_as_they_were_typed() {
    let stage = Stage::new(Project::new());
    let awkward = [
        "a b",
        "",
        "$HOME",
        "x & y | z > w",
        "^!",
        r"C:\my work\",
        "say \"a & b\"",
        r#"\""#,
        "é",
    ];
    stage.exits(
        &[
            &["run", "work", "--agent-command", "act claim note", "--"],
            &awkward[..],
        ]
        .concat(),
        0,
    );
    assert_eq!(stage.arguments(), awkward);
}

#[test]
fn so_does_one_with_percent_signs() {
    let stage = Stage::new(Project::new());
    stage.exits(
        &[
            "run",
            "work",
            "--agent-command",
            "act claim note",
            "--",
            "%PATH%",
            "5%",
        ],
        0,
    );
    assert_eq!(stage.arguments(), ["%PATH%", "5%"]);
}

#[test]
fn claude_is_started_through_the_script_that_npm_installs() {
    let stage = Stage::new(Project::new());
    let result =
        json!({"type": "result", "subtype": "success", "is_error": false, "result": CLAIM});
    stage.write("../reply", result.to_string());
    stage.cast("claude", "listen tell reply note");
    let check = "act write \"a b\" && act need \"a b\"";
    stage.exits(&["run", "one\ntwo", "--verify", check], 0);
    assert_has(&stage.note("heard"), "one\ntwo");
    for rule in ["Bash(git add:*)".to_owned(), format!("Bash({check})")] {
        assert!(stage.arguments().contains(&rule), "{:?}", stage.arguments());
    }
}

#[test]
fn an_agent_that_is_not_there_starts_nothing() {
    let stage = Stage::new(Project::new());
    assert_has(
        &stage.exits(&["run", "work", "--agent-command", "absent -p"], 2),
        "cannot run absent",
    );
    assert!(!stage.exists("Ralph"));
}

#[test]
fn what_an_agent_leaves_running_is_ended() {
    let stage = Stage::new(Project::new());
    stage.exits(&["run", "work", "--agent-command", "act fork claim"], 0);
    stage.child_ends();
}

#[test]
fn an_iteration_that_takes_too_long_is_ended_with_its_children() {
    let stage = Stage::new(Project::new());
    let limits = ["--max-iterations", "1", "--iteration-timeout", "8s"];
    let said = stage.exits(
        &[
            &["run", "work", "--agent-command", "act fork await never"],
            &limits[..],
        ]
        .concat(),
        1,
    );
    assert_has(&said, "it took longer than 8 s");
    stage.child_ends();
}

#[test]
fn a_cancel_ends_the_agent_and_its_children() {
    let stage = Stage::new(Project::new());
    let runner = stage.starts(&["run", "work", "--agent-command", "act fork await never"]);
    stage.child_starts();
    stage.ok(&["cancel"]);
    assert_eq!(runner.finish().code, 130);
    stage.child_ends();
}

#[test]
fn a_killed_runners_loop_is_resumed_with_nothing_of_its_agent_left() {
    let stage = Stage::new(Project::new());
    let runner = stage.starts(&["run", "work", "--agent-command", "act fork await never"]);
    stage.child_starts();
    drop(runner);
    stage.exits(&["run", "--resume", "--agent-command", "act claim"], 0);
    // macOS cannot tell which processes were the runner's.
    if !cfg!(target_os = "macos") {
        stage.child_ends();
    }
}

#[test]
fn a_detached_run_lets_go_of_the_callers_output_and_can_be_followed() {
    let stage = Stage::new(Project::new());
    stage.exits(
        &[
            "run",
            "work",
            "--detach",
            "--agent-command",
            "act await go claim",
        ],
        0,
    );
    assert_eq!(stage.standing(), "running 1");
    stage.write("../go", "");
    assert_has(&stage.exits(&["follow"], 0), "completed");
}

#[test]
fn a_run_in_a_worktree_commits_there_and_leaves_the_checkout_alone() {
    let stage = Stage::new(Project::new());
    stage.write("src/old", "").commit_all();
    stage.exits(
        &[
            "run",
            "work",
            "--worktree=w",
            "--commit",
            "--agent-command",
            "act write src/new claim",
        ],
        0,
    );
    assert_eq!(
        stage.git(&["diff", "--name-only", "main", "ralph/w"]),
        "src/new\n"
    );
    assert!(!stage.exists("src/new"));
}

#[test]
fn watch_once_works_the_task_that_is_due() {
    let stage = Stage::new(Project::vault(&["a b.md"]));
    let agent = "act listen move \"Needs_Action/a b.md\" \"Done/a b.md\"";
    stage.exits(&["watch", "--once", "--agent-command", agent], 0);
    assert_has(&stage.note("heard"), "Read a b.md");
    assert_eq!(stage.standing(), "completed 1");
}
