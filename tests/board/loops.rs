//! The panel, on loops inside Claude Code.

use serde_json::json;

use crate::driver::*;
use crate::server::each;

#[test]
fn a_loop_is_paused_given_context_resumed_and_cancelled() {
    let project = Project::new();
    let (board, host) = (project.board(), Host::new());
    let session = host.attended(&project, "a").looping("work");
    let route = board.the_loop();
    board
        .act(&format!("{route}/pause"))
        .says("pauses when iteration 1 of 10 ends.");
    let waiter = session.rests("more", "paused");
    board
        .post(&format!("{route}/context"), &json!({"text": "Forget this"}))
        .ok();
    board.send("DELETE", &format!("{route}/context"), "").ok();
    board
        .post(
            &format!("{route}/context"),
            &json!({"text": "--use the <old> API"}),
        )
        .ok();
    assert_eq!(
        board.get(&route)["pending_context"],
        "--use the <old> API\n"
    );
    board.act(&format!("{route}/resume")).says("resumed");
    assert!(!waiter.wakes("--use the <old> API").contains("Forget this"));
    board.act(&format!("{route}/cancel")).says("cancelled");
    assert_eq!(project.standing(), "cancelled 2");
}

#[test]
fn what_a_loop_cannot_do_is_refused() {
    let project = Project::new();
    let board = project.board();
    let session = project.looping("work --max-iterations 1");
    let route = board.the_loop();
    board
        .post(&format!("{route}/context"), &json!({"text": " "}))
        .is_refused(400, "empty");
    board
        .act(&format!("{route}/context"))
        .is_refused(400, "missing field `text`");
    board
        .act(&format!("{route}/open-terminal"))
        .is_refused(409, "inside Claude Code");
    board
        .act(&format!("{}/cancel", &route[..route.len() - 1]))
        .is_refused(404, "no loop");
    session.stops("more").stops_with("limit");
    board
        .act(&format!("{route}/pause"))
        .is_refused(409, "limit reached");
    board
        .act(&format!("{route}/cancel"))
        .is_refused(409, "limit reached");
    board
        .act(&format!("{route}/resume"))
        .is_refused(409, "has used 1");
    assert_eq!(project.standing(), "limit_reached 1");
    board
        .post(&format!("{route}/resume"), &json!({"max_iterations": 2}))
        .ok();
    assert_eq!(project.state()["max_iterations"], 2);
}

#[test]
fn every_loop_is_listed_and_one_in_the_archive_can_still_be_read() {
    let project = Project::new();
    let board = project.board();
    project
        .looping("first")
        .stops(CLAIM)
        .stops_with("completed");
    let first = board.the_loop();
    project.looping("second");
    project.session("b").looping("third");
    assert_eq!(board.all("/loops", "title"), ["third", "second"]);
    assert_eq!(board.all("/loops?archived=true", "title"), ["first"]);
    assert_eq!(each(&board.get(&first)["history"], "verdict"), ["end"]);
    board
        .act(&format!("{first}/resume"))
        .is_refused(409, "completed");
}

#[test]
fn a_loop_that_nothing_drives_says_how_to_go_on() {
    let project = Project::new();
    let board = project.board();
    project.ok(&["start", "work"]);
    assert_has(
        board.get(&board.the_loop())["hint"].as_str().unwrap(),
        "/ralph-resume",
    );
    project.session("a").stops("more").goes_on();
    assert!(board.get(&board.the_loop())["hint"].is_null());
}

#[test]
fn an_unreadable_state_hides_no_other_loop() {
    let project = Project::new();
    project.looping("work");
    project.write("Ralph/loops/x/state.json", "{");
    let whole = project.board().events().next().1;
    assert_eq!(each(&whole["loops"], "title"), ["work"]);
    assert_has(whole["problems"][0].as_str().unwrap(), "state.json");
}

#[test]
fn the_timeline_has_each_verdicts_reason_and_the_struggle() {
    let project = Project::new();
    let board = project.board();
    let session = project.looping("work");
    for _ in 0..3 {
        session.stops("Thinking.").goes_on();
    }
    let detail = board.get(&board.the_loop());
    assert_eq!(each(&detail["history"], "iteration"), [1, 2, 3]);
    let last = &detail["history"][2];
    assert!(
        last["struggle"] == true
            && last["duration_ms"].is_u64()
            && last["reason"] == detail["reason"],
        "{last}"
    );
    assert_has(detail["struggle_sign"].as_str().unwrap(), "3 iterations");
}

#[cfg(unix)]
#[test]
fn stories_show_with_their_checks_and_why_one_was_sent_back() {
    let project = Project::new();
    project.stories(&json!([
        {"id": "A", "title": "a", "acceptanceCriteria": ["It adds"], "verify": ["true"], "passes": false},
        {"id": "B", "title": "b", "verify": ["echo broken; false"], "passes": false},
        {"id": "C", "title": "c", "passes": false},
    ]));
    let (board, session) = (project.board(), project.looping(""));
    for id in ["A", "B"] {
        project.mark(id);
        session.stops("Done.").goes_on();
    }
    let stories = &board.get(&board.the_loop())["work"]["stories"];
    assert_eq!(each(stories, "standing"), ["passed", "current", "open"]);
    assert_eq!(
        (&stories[0]["criteria"], &stories[0]["verify"]),
        (&json!(["It adds"]), &json!(["true"]))
    );
    assert_has(stories[1]["refusal"].as_str().unwrap(), "broken");
    project.write(PRD, "{");
    assert_has(
        board.get(&board.the_loop())["work"]["problem"]
            .as_str()
            .unwrap(),
        "cannot be read",
    );
}

#[test]
fn output_comes_from_the_transcript_once_and_only_the_loops_own() {
    let project = Project::new();
    let (board, session) = (project.board(), project.session("a"));
    session.transcribe(
        &json!({"type": "assistant", "timestamp": "2020-01-01T00:00:00Z", "message": {"content": "Private"}}),
    );
    let session = session.looping("work");
    session.transcribe_reply("\u{1b}[1mLooking.");
    let call = json!({"type": "tool_use", "name": "Bash", "input": {"command": "make test"}});
    session.transcribe(&json!({"type": "assistant", "message": {"content": [call]}}));
    let result =
        json!({"type": "tool_result", "is_error": true, "content": "Exit code 2\nno rule"});
    session.transcribe(&json!({"type": "user", "message": {"content": [result]}}));
    let route = format!("{}/output", board.the_loop());
    let first = board.get(&route);
    assert_eq!(
        each(&first["events"], "text"),
        ["Looking.", "Bash: make test", "no rule"]
    );
    assert_eq!(
        each(&first["events"], "event"),
        ["text", "tool", "tool_error"]
    );

    session.transcribe_reply("Next.");
    let whole = std::fs::read_to_string(&session.transcript).unwrap();
    let after = format!("{route}?after={}", first["next"]);
    std::fs::write(&session.transcript, &whole[..whole.len() - 9]).unwrap();
    assert_eq!(board.get(&after)["next"], first["next"]);
    std::fs::write(&session.transcript, whole).unwrap();
    assert_eq!(each(&board.get(&after)["events"], "text"), ["Next."]);
    board
        .send("GET", &format!("{route}?after=x"), "")
        .is_refused(400, "after");
}

#[test]
fn a_reader_far_behind_skips_to_the_end() {
    let project = Project::new();
    let (board, session) = (project.board(), project.looping("work"));
    session.transcribe_reply(&"x".repeat(5 << 20));
    (0..600).for_each(|number| session.transcribe_reply(&number.to_string()));
    let output = board.get(&format!("{}/output", board.the_loop()));
    let texts = each(&output["events"], "text");
    assert_eq!(
        (&output["skipped"], texts.len(), &texts[499]),
        (&json!(true), 500, &json!("599"))
    );
}
