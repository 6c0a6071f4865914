//! Faults that users of other loops ran into.

use crate::host::*;

#[test]
fn the_prompt_arrives_as_typed_and_nothing_in_it_runs() {
    for task in [
        "don't break it",
        "a $(touch x) `touch y` !`touch z`; touch w\n---\n  \"b\" $1 $ARGUMENTS *",
    ] {
        let (project, model) = (Project::new(), Model::new([say("Hm."), say(CLAIM)]));
        project.run(&model, &format!("/ralph-loop {task}"));
        for turn in 0..2 {
            assert_has(&model.heard(turn), &format!("Task:\n{task}\n"));
        }
        assert!(
            ["x", "y", "z", "w"]
                .iter()
                .all(|name| !project.exists(name))
        );
    }
}

#[test]
fn a_limit_gives_that_many_turns_however_it_is_written() {
    for (flag, turns) in [
        ("--max-iterations=3", 3),
        ("--max-iterations 08", 8),
        ("--max-iterations three", 0),
    ] {
        let (project, model) = (Project::new(), Model::new([say("Hm.")]));
        project.run(&model, &format!("/ralph-loop work {flag}"));
        assert_eq!(model.calls(), turns, "{flag}");
    }
}

#[test]
fn a_promise_of_several_words_is_the_whole_phrase() {
    let project = Project::new();
    let model = Model::new([
        say("<promise>ALL</promise>"),
        say("<promise>ALL TESTS PASS</promise>"),
    ]);
    project.run(
        &model,
        "/ralph-loop work --completion-promise 'ALL TESTS PASS'",
    );
    assert_eq!(project.standing(), "completed 2");
}

#[test]
fn a_promise_that_is_only_foretold_does_not_end_the_loop() {
    let project = Project::new();
    let model = Model::new([
        say(&format!("I will print {CLAIM} once the tests pass.")),
        say(CLAIM),
    ]);
    project.run(&model, "/ralph-loop work");
    assert_has(&model.heard(1), "mentioned, not claimed");
    assert_eq!(project.standing(), "completed 2");
}

#[test]
fn the_loop_goes_on_after_the_agent_changes_directory() {
    let project = Project::new();
    let model = Model::new([
        bash("mkdir app && cd app && git init -q"),
        say("Hm."),
        say(CLAIM),
    ]);
    project.run(&model, "/ralph-loop work");
    assert_eq!(project.standing(), "completed 2");
    assert!(!project.exists("app/Ralph"));
}

#[test]
fn a_second_session_stops_freely() {
    let project = Project::new();
    let (first, gate) = gated(0, [say(CLAIM)]);
    let running = project.begin(&first, "/ralph-loop work");
    eventually("the loop starts", || first.calls() == 1);
    let second = Model::new([say(CLAIM)]);
    assert_eq!(project.run(&second, "hello"), "");
    assert_eq!(
        (second.calls(), project.standing().as_str()),
        (1, "running 1")
    );
    gate.open();
    assert_has(&running.finish(), "completed");
}

#[test]
fn the_loop_goes_on_after_a_turn_with_no_text() {
    let project = Project::new();
    // The host asks once more after an empty reply.
    let model = Model::new([
        [say(CLAIM), bash("true")].concat(),
        vec![],
        vec![],
        say(CLAIM),
    ]);
    project.run(&model, "/ralph-loop work");
    assert_eq!(
        (model.calls(), project.standing().as_str()),
        (4, "completed 2")
    );
}

#[test]
fn the_loop_goes_on_with_no_transcript() {
    let (project, model) = (Project::new(), Model::new([say("Hm."), say(CLAIM)]));
    Running::new(
        project
            .headless(&model, "/ralph-loop work")
            .args(PLUGIN)
            .arg("--no-session-persistence"),
    )
    .finish();
    assert_eq!(project.standing(), "completed 2");
    assert!(
        files_under(&project.home)
            .iter()
            .all(|path| path.extension().is_none_or(|it| it != "jsonl"))
    );
}

#[test]
fn a_promise_on_the_last_allowed_turn_completes() {
    let (project, model) = (Project::new(), Model::new([say("Hm."), say(CLAIM)]));
    project.run(&model, "/ralph-loop work --max-iterations 2");
    assert_eq!(project.standing(), "completed 2");
}

#[test]
fn a_promise_in_an_earlier_block_of_the_final_message_counts() {
    let (project, model) = (
        Project::new(),
        Model::new([[say(CLAIM), say("Summary: it works.")].concat()]),
    );
    project.run(&model, "/ralph-loop work");
    assert_eq!(project.standing(), "completed 1");
}
