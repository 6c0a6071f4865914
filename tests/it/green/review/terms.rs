//! Who may set or change a loop's review.

use super::*;

#[test]
fn bad_flags_start_nothing() {
    let project = plain_repository();
    for (flags, cause) in [
        (&["--review-rounds", "0"][..], "expected at least 1"),
        (
            &["--review-agent", "nobody"],
            "is not claude, opencode, codex or gemini",
        ),
        (
            &["--review-command", "./absent"],
            "--review-command cannot run ./absent",
        ),
        (
            &["--review-command", "true", "--review-model", "m"],
            "cannot be used with",
        ),
    ] {
        assert_has(
            &project.refuses(&[&["start", "work"], flags].concat(), 2),
            cause,
        );
    }
    // The test's own PATH has no agent CLI on it.
    project.agent("true");
    for flag in [
        "--review",
        "--review-model=m",
        "--review-rounds=2",
        "--review-agent=claude",
    ] {
        assert_has(
            &project.runs(&["run", "work", flag], 2),
            "the reviewer cannot start",
        );
    }
    project.write("Needs_Action/.keep", "");
    assert_has(
        &project.runs(&["watch", "--review"], 2),
        "the reviewer cannot start",
    );
    assert!(!project.exists("Ralph/state.json"));
}

#[test]
fn a_model_can_neither_give_a_command_nor_weaken_what_a_person_set() {
    let project = plain_repository();
    let session = project.reviewer(&[REFUSES]).session("a");
    let refusal = |arguments: &str| session.invokes(arguments).0.to_string();
    assert_has(
        &refusal(&format!("work {REVIEW}")),
        "only a person can give --review-command",
    );
    project.write(
        "Ralph/config.toml",
        "review_command = 'sh ../judge'\nstrict = true\n",
    );
    run(project.command(RALPH).arg("trust"), b"y\n");
    for flag in ["--no-review", "--no-strict", "--review-model weak"] {
        assert_has(
            &refusal(&format!("work {flag}")),
            "only a person can change",
        );
    }
    assert!(!project.exists("Ralph/state.json"));
    session.invokes("work").goes_on();
    session.stops(CLAIM).tells("The reviewer refused");
}

#[test]
fn a_projects_review_runs_only_once_it_is_trusted() {
    let project = plain_repository();
    project
        .reviewer(&[ACCEPTS])
        .write("Ralph/config.toml", "review_command = 'sh ../judge'\n");
    let session = project.session("a");
    session
        .types("ralph-loop", "work")
        .tells("the project's review is not run");
    session.stops(CLAIM).stops_with("its word alone");
    let asked = run(project.command(RALPH).arg("trust"), b"y\n");
    assert_has(
        &(asked.out + &asked.err),
        "review   --review-command sh ../judge",
    );
    session.types("ralph-loop", "work").goes_on();
    session
        .stops(CLAIM)
        .stops_with("The reviewer accepted the work.");
    session.types("ralph-loop", "work --no-review").goes_on();
    session.stops(CLAIM).stops_with("its word alone");
    assert_eq!(project.reviews(), 1);
}

#[test]
fn an_edit_of_the_state_neither_removes_the_review_nor_completes_the_loop() {
    let project = plain_repository();
    let session = project
        .reviewer(&[REFUSES])
        .looping(&format!("work {REVIEW}"));
    let mut state = project.state();
    state["ralph"]["review"] = json!({});
    state["status"] = "completed".into();
    project.write("Ralph/state.json", state.to_string());
    session.stops(CLAIM).tells("The reviewer refused").goes_on();
}

#[test]
fn a_resume_keeps_adds_and_removes_the_review_and_a_lost_one_must_be_given_again() {
    let project = plain_repository();
    let session = project.reviewer(&[REFUSES]).looping("work");
    session.stops(BLOCKED).stops_with("blocked");
    session
        .types("ralph-resume", &format!("{REVIEW} --review-rounds 1"))
        .goes_on();
    session.stops(CLAIM).stops_with("after 1 refusal");
    session
        .types("ralph-resume", "")
        .tells("sh ../judge  (up to 10 min, and 1 round)");
    session.stops(CLAIM).stops_with("after 1 refusal");
    std::fs::remove_dir_all(project.home.join("contracts")).unwrap();
    session.types("ralph-resume", "").stops_with("--review");
    session.types("ralph-resume", "--no-review").goes_on();
    project.write("a", "work");
    session
        .stops(CLAIM)
        .stops_with("its word alone")
        .omits("reviewer");
    assert_eq!(project.report()["review"], Value::Null);
}
