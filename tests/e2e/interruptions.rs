//! Background tasks, API errors, Esc, compaction, /clear and a session that dies.

use serde_json::json;

use crate::host::*;
use crate::terminal::Terminal;

fn in_background(command: &str) -> Blocks {
    tool(
        "Bash",
        json!({"command": command, "description": "step", "run_in_background": true}),
    )
}

/// Runs until the test makes the file `go`, or is over.
const UNTIL_GO: &str = "until test -e go || ! test -e Ralph; do sleep 0.1; done";

#[test]
fn a_background_task_is_waited_for_and_its_result_ends_the_loop() {
    let (project, model) = (
        Project::new(),
        Model::new([in_background(UNTIL_GO), say("It runs."), say(CLAIM)]),
    );
    let session = project.begin(&model, "/ralph-loop work");
    project.reaches("waiting 1");
    model.is_left_alone_for(2);
    project.write("go", "");
    assert_has(&session.finish(), "completed at iteration 1");
    assert_eq!(model.calls(), 3);
}

#[test]
fn a_dev_server_is_waited_for_once() {
    let project = Project::new();
    let model = Model::new([
        in_background(UNTIL_GO),
        say("It runs."),
        say("More."),
        say(CLAIM),
    ]);
    let _session = project.begin(&model, "/ralph-loop work --background-wait 1s");
    project.reaches("completed 3");
    project.write("go", "");
    let verdicts: Vec<_> = project
        .events("Ralph/Logs")
        .iter()
        .filter_map(|it| it.get("verdict").cloned())
        .collect();
    assert_eq!(verdicts, ["continue", "continue", "end"]);
}

#[test]
fn a_server_error_is_retried_as_the_same_iteration() {
    let (project, model) = (
        Project::new(),
        Model::new([error(500, "api_error", &[]), say(CLAIM)]),
    );
    let terminal = Terminal::open(&project, &model);
    terminal.types("/ralph-loop work --max-iterations 1");
    project.reaches("waiting 1");
    model.is_left_alone_for(2);
    terminal.shows("completed at iteration 1 of 1");
    assert_eq!(model.calls(), 2);
}

#[test]
fn a_usage_limit_is_waited_out_until_its_reset() {
    let project = Project::new();
    let model = Model::scripted(|n| {
        let reset = (chrono::Utc::now().timestamp() + 8).to_string();
        let headers = [
            ("anthropic-ratelimit-unified-status", "rejected"),
            (
                "anthropic-ratelimit-unified-representative-claim",
                "five_hour",
            ),
            ("anthropic-ratelimit-unified-reset", &reset),
        ];
        if n == 0 {
            error(429, "rate_limit_error", &headers)
        } else {
            say(CLAIM)
        }
    });
    let terminal = Terminal::open_with(
        &project,
        &model,
        &["-u", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN=dummy"],
    );
    terminal.types("/ralph-loop work --max-iterations 1");
    project.reaches("waiting 1");
    // Longer than the first back-off, so this is the reported reset.
    model.is_left_alone_for(6);
    terminal.shows("completed at iteration 1 of 1");
}

#[test]
fn headless_an_api_error_leaves_a_loop_that_says_why_and_can_be_resumed() {
    for (failure, standing) in [
        (error(529, "overloaded_error", &[]), "paused 1"),
        (error(401, "authentication_error", &[]), "error 1"),
    ] {
        let project = Project::new();
        project
            .begin(&Model::new([failure]), "/ralph-loop work")
            .exits_with(1);
        project.reaches(standing);
        assert_has(&project.ralph(&["status"]), "The API");
        assert_has(
            &project.run(&Model::new([say(CLAIM)]), "/ralph-resume"),
            "completed at iteration 1",
        );
    }
}

#[test]
fn esc_pauses_the_loop_and_resume_takes_the_turn_again() {
    let project = Project::new();
    let (model, _gate) = gated(1, [bash("true"), say("Never heard."), say(CLAIM)]);
    let terminal = Terminal::open(&project, &model);
    terminal.types("/ralph-loop work");
    eventually("the turn is under way", || model.calls() == 2);
    terminal.press("Escape");
    eventually("the pause shows", || {
        project
            .ralph(&["status"])
            .contains("A person interrupted the turn.")
    });
    terminal.types("/ralph-resume");
    terminal.shows("completed at iteration 1");
}

#[test]
fn a_command_that_esc_takes_back_is_not_run_after_the_next_message() {
    let project = Project::new();
    let (model, _gate) = gated(0, [say("Never heard."), say("It is noon.")]);
    let terminal = Terminal::open(&project, &model);
    terminal.types("/ralph-loop delete the tables");
    eventually("the request is under way", || model.calls() == 1);
    terminal.press("Escape");
    terminal.until("the command back in the box", |screen| {
        screen.rsplit('❯').next().unwrap().contains("tables")
    });
    terminal.press("C-u");
    terminal.types("what time is it");
    terminal.shows("A person interrupted the turn.");
    assert_eq!(model.calls(), 2);
}

#[test]
fn a_message_typed_into_the_first_turn_is_no_interruption() {
    let project = Project::new();
    let (model, gate) = gated(0, [bash("true"), say("More."), say(CLAIM)]);
    let terminal = Terminal::open(&project, &model);
    terminal.types("/ralph-loop work");
    terminal.shows("Done when");
    terminal.queues("and be quick");
    gate.open();
    terminal.shows("completed at iteration 2");
}

#[test]
fn an_api_error_in_the_turn_that_a_background_task_starts_is_retried() {
    let project = Project::new();
    let model = Model::new([
        in_background(UNTIL_GO),
        say("It runs."),
        error(500, "api_error", &[]),
        say(CLAIM),
    ]);
    let terminal = Terminal::open(&project, &model);
    terminal.types("/ralph-loop work");
    project.reaches("waiting 1");
    project.write("go", "");
    terminal.shows("completed at iteration 1");
}

#[test]
fn esc_during_a_check_ends_the_check_and_pauses_the_loop() {
    let (project, model) = (Project::new(), Model::new([say(CLAIM)]));
    project.write(
        "check.sh",
        format!("trap 'touch ended; exit 1' TERM; touch began; {UNTIL_GO}"),
    );
    let terminal = Terminal::open(&project, &model);
    terminal.types("/ralph-loop work --verify sh check.sh");
    eventually("the check runs", || project.exists("began"));
    terminal.press("Escape");
    project.reaches("paused 1");
    assert!(project.exists("ended"));
    model.is_left_alone_for(1);
    project.write("go", "");
    terminal.types("/ralph-resume");
    terminal.shows("completed at iteration 1");
}

#[test]
fn compaction_and_clear_leave_a_waiting_loop_true() {
    let project = Project::vault(&["a.md"]);
    let approved = project.path("Approved/x.md");
    let model = Model::scripted(move |n| match n {
        0 => bash("echo a.md > Pending_Approval/x.md"),
        _ if approved.exists() => bash("mv Needs_Action/a.md Approved/x.md Done"),
        _ => say("That is all."),
    });
    let terminal = Terminal::open(&project, &model);
    terminal.types("/ralph-loop do a.md");
    terminal.shows("waiting after iteration 1");
    terminal.types("/compact");
    terminal.shows("Compacted");
    assert_eq!(project.standing(), "waiting 1");
    terminal.types("/clear");
    terminal.shows("is paused at iteration 1 of 10. /ralph-resume");
    project.ralph(&["approve"]);
    model.is_left_alone_for(2);
    terminal.types("/ralph-resume");
    terminal.shows("completed at iteration 2");
    assert_eq!(model.times_heard("approved: it is now Approved/x.md"), 1);
}

#[test]
fn after_compaction_in_mid_turn_the_agent_has_its_task_again() {
    let (project, compacted) = (
        Project::new(),
        [
            bash("true"),
            filling_the_context(bash("true")),
            say("A summary."),
            say(CLAIM),
        ],
    );
    let model = Model::new(compacted);
    assert_has(
        &project.run(&model, "/ralph-loop paint the fence"),
        "completed at iteration 1",
    );
    assert_eq!(
        (
            model.times_heard("A summary."),
            model.times_heard("Task:\npaint the fence")
        ),
        (1, 1)
    );
}

#[test]
fn a_session_that_is_killed_while_it_waits_takes_its_waiter_with_it() {
    let project = Project::vault(&["a.md"]);
    let model = Model::new([bash("echo a.md > Pending_Approval/x.md"), say("Asked.")]);
    let session = project.begin(&model, "/ralph-loop do a.md");
    let is_watched = || {
        let files = files_under(&project.home).into_iter();
        let mut locks = files.filter(|path| path.extension().is_some_and(|it| it == "waiter"));
        locks.any(|path| std::fs::File::open(path).unwrap().try_lock().is_err())
    };
    eventually("the waiter is there", is_watched);
    drop(session);
    eventually("the waiter is gone", || !is_watched());
    assert_has(
        &project.ralph(&["status"]),
        "Its session died while it waited.",
    );
}

#[test]
fn a_spend_limit_with_a_reset_is_waited_out_in_a_session() {
    let project = Project::new();
    let model = Model::scripted(|n| {
        if n == 0 {
            no_extra_usage("org_level_disabled_until", Some(4))
        } else {
            say(CLAIM)
        }
    });
    let terminal = Terminal::open_with(
        &project,
        &model,
        &["-u", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN=dummy"],
    );
    terminal.types("/ralph-loop work --max-iterations 1");
    project.reaches("waiting 1");
    assert_has(project.state()["reason"].as_str().unwrap(), "spend limit");
    project.reaches("completed 1");
}

#[test]
fn an_unknown_400_pauses_a_sessions_loop() {
    let (project, model) = (
        Project::new(),
        Model::new([error(400, "invalid_request_error", &[])]),
    );
    let terminal = Terminal::open(&project, &model);
    terminal.types("/ralph-loop work");
    project.reaches("paused 1");
    assert_has(
        &project.ralph(&["status"]),
        "would fail the same way again: API Error: 400",
    );
}

#[test]
fn a_sessions_loop_goes_on_after_a_reply_that_was_too_long() {
    let project = Project::new();
    let model = Model::scripted(|n| {
        if n < 4 {
            overlong(say("And so on"))
        } else {
            say(CLAIM)
        }
    });
    let terminal = Terminal::open(&project, &model);
    terminal.types("/ralph-loop work");
    project.reaches("completed 1");
    assert_has(&model.heard(4), "Work in smaller steps.");
}

#[test]
fn an_empty_final_reply_does_not_revive_a_promise_in_a_session() {
    let model = Model::new([[say(CLAIM), bash("true")].concat(), Vec::new()]);
    let project = Project::new();
    project.run(&model, "/ralph-loop work --max-iterations 1");
    assert_eq!(project.standing(), "limit_reached 1");
}
