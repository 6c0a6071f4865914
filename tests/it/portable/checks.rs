use serde_json::json;

use super::*;

#[test]
fn a_check_keeps_its_quotes_and_operators() {
    let stage = Stage::new(Project::new());
    let session = stage
        .host()
        .looping("work --verify 'act write \"c d\" && act need \"a & b\"'");
    session
        .stops(CLAIM)
        .tells("(exit 3)")
        .prompts("there is no a & b");
    stage.write("a & b", "");
    session.stops(CLAIM).stops_with("passed");
    assert!(stage.exists("c d"));
}

#[test]
fn every_line_of_a_check_runs() {
    let stage = Stage::new(Project::new());
    stage.exits(
        &[
            "start",
            "work",
            "--verify",
            "act write first\n\nact need second\n",
        ],
        0,
    );
    stage.host().stops(CLAIM).prompts("there is no second");
    assert!(stage.exists("first"));
}

#[test]
fn a_line_that_fails_ends_a_check() {
    let stage = Stage::new(Project::new());
    stage.exits(
        &[
            "start",
            "work",
            "--verify",
            "act need first\nact write second",
        ],
        0,
    );
    let is_refused = stage.host().stops(CLAIM).prompt().is_some();
    assert_eq!((is_refused, stage.exists("second")), (true, false));
}

#[test]
fn a_check_that_hangs_is_ended_with_its_children() {
    let stage = Stage::new(Project::new());
    let session = stage
        .host()
        .looping("work --verify 'act fork await never' --verify-timeout 8s");
    session
        .stops(CLAIM)
        .tells("it was ended after 8 s")
        .goes_on();
    stage.child_ends();
}

#[test]
fn so_is_one_whose_loop_is_cancelled() {
    let stage = Stage::new(Project::new());
    let session = stage.host().looping("work --verify 'act fork await never'");
    let stop = session.start("stop", &json!({"last_assistant_message": CLAIM}));
    stage.child_starts();
    stage.ok(&["cancel"]);
    stop.leaves().stops_with("cancelled");
    stage.child_ends();
}

#[test]
fn a_program_that_is_missing_starts_nothing_and_one_that_goes_missing_pauses_the_loop() {
    let stage = Stage::new(Project::new());
    stage
        .host()
        .types("ralph-loop", "work --verify 'absent --all'")
        .stops_with("no program absent");
    let session = stage.host().looping("work --verify act");
    stage.rename("../bin", "../gone");
    session
        .stops(CLAIM)
        .stops_with("paused at iteration 1")
        .tells("cannot run");
}

#[test]
fn notify_hears_the_event_and_does_not_hold_the_hooks_output_open() {
    let stage = Stage::new(Project::new());
    std::fs::write(
        stage.home.join("config.toml"),
        "notify = 'act listen await go write sent'",
    )
    .unwrap();
    stage.host().looping("work");
    stage.exits(&["cancel"], 0);
    stage.write("../go", "");
    eventually("notify ends", || stage.exists("sent"));
    assert_has(&stage.note("heard"), r#""event":"ended""#);
}

#[cfg(windows)]
#[test]
fn a_check_is_looked_for_as_cmd_would() {
    let stage = Stage::new(Project::new());
    stage
        .write("check.cmd", "@echo ran>> runs\r\n")
        .write("my tools/_it's.cmd", "@echo ran>> runs\r\n");
    let start = |check: &str, code| stage.exits(&["start", "work", "--verify", check], code);
    for check in ["./check.cmd", "CI=1 check"] {
        assert_has(&start(check, 2), "Checks run in cmd");
    }
    let good = [
        "check",
        r".\check.cmd",
        r#""my tools\_it's.cmd""#,
        r#""%CD%\check""#,
        "echo.ran;too>> runs",
    ];
    for check in good {
        start(check, 0);
        stage.host().stops(CLAIM).stops_with("passed");
    }
    assert_eq!(stage.read("runs").lines().count(), good.len());
}

/// The host ends a hook that way on Windows.
#[cfg(windows)]
#[test]
fn a_check_does_not_outlive_a_hook_that_is_killed() {
    let stage = Stage::new(Project::new());
    let session = stage.host().looping("work --verify 'act fork await never'");
    let stop = session.start("stop", &json!({"last_assistant_message": CLAIM}));
    stage.child_starts();
    drop(stop);
    stage.child_ends();
}
