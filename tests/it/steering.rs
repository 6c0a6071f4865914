use serde_json::{Value, json};

use crate::driver::*;

#[test]
fn context_goes_in_exactly_once_however_it_was_added() {
    let project = Project::new();
    let session = project.looping("work");
    project.ok(&["context", "use", "the $(new) API"]);
    session
        .types("ralph-context", "don't touch --force\nor this")
        .stops_with("next prompt");
    assert_has(&project.ok(&["context"]), "use the $(new) API");
    session
        .stops("")
        .prompts("context:\nuse the $(new) API\n\ndon't touch --force\nor this\n\nTask:");
    assert!(!project.exists("Ralph/context.md"));
    project.write("Ralph/context.md", "\u{feff}by hand\r\n");
    session
        .stops("")
        .prompts("context:\nby hand\n")
        .omits("API");
    session.queues("/ralph-context typed early");
    session
        .stops("")
        .prompts("context:\ntyped early\n")
        .omits("by hand");
    session
        .types("ralph-context", "typed early")
        .stops_with("Done when you typed it");
    project.ok(&["context", "never mind"]);
    project.ok(&["context", "--clear"]);
    session.stops("").goes_on().omits("context:");
}

#[test]
fn context_is_never_lost() {
    let project = Project::new();
    assert_has(&project.ralph(&["context", "x"]).err, "there is no loop");
    let session = project.looping("work");
    project.write("Ralph/context.md", b"caf\xc3\xa9\xff");
    session
        .stops("")
        .goes_on()
        .tells("The context did not go in")
        .tells("invalid UTF-8 at line 1");
    let long = "x".repeat(60_000);
    project.write("Ralph/context.md", &long);
    session.stops("").prompts("long-prompt.md");
    assert_has(&project.read("Ralph/long-prompt.md"), &long);
    project.ok(&["context", "unheard"]);
    session.stops("").prompts("unheard");
    session.ends();
    let next = project.session("b");
    next.types("ralph-resume", "").prompts("unheard");
    project.ok(&["context", "late"]);
    project.write("work", "");
    next.stops(CLAIM).stops_with("came too late");
    assert_eq!(project.read("Ralph/context.md"), "late\n");
}

#[test]
fn a_pause_holds_even_a_headless_session_and_resume_wakes_it() {
    let (project, host) = (Project::new(), Host::new());
    let session = host.session(&project, "a").looping("work");
    assert_has(
        &project.ok(&["pause"]),
        "pauses when iteration 1 of 10 ends",
    );
    assert_has(&project.ok(&["pause"]), "already paused");
    let mut waiter = session.rests("", "paused at iteration 1 of 10. A person paused it.");
    session.stops(CLAIM).is_silent();
    project.ok(&["context", "meanwhile"]);
    waiter.stays();
    project.ok(&["resume"]);
    assert_has(
        &waiter.wakes("iteration 2 of 10. Not finished: No promise yet."),
        "meanwhile",
    );
    assert_eq!(project.standing(), "running 2");
}

#[test]
fn a_resume_in_the_session_prompts_the_turn_itself_and_the_waiter_leaves() {
    let (project, host) = (Project::new(), Host::new());
    let session = host.attended(&project, "a").looping("work");
    session.queues("/ralph-pause");
    let waiter = session.rests("", "paused at iteration 1");
    session
        .types("ralph-resume", "")
        .prompts("iteration 2 of 10");
    waiter.leaves().is_silent();
}

#[test]
fn a_pause_that_is_lifted_within_the_turn_changes_nothing() {
    let project = Project::new();
    let session = project.looping("work");
    project.ok(&["pause"]);
    project.ok(&["resume"]);
    session.stops("").prompts("iteration 2 of 10");
}

#[test]
fn an_approval_does_not_wake_a_paused_loop_and_resume_goes_back_to_waiting() {
    let (project, host) = (Project::vault(&["a.md"]), Host::new());
    let session = host.attended(&project, "a").looping("do a.md");
    project.write("Pending_Approval/x.md", "a.md");
    let mut waiter = session.rests("", "waiting");
    session
        .types("ralph-pause", "")
        .stops_with("paused at iteration 1");
    session.types("ralph-resume", "").stops_with("waits again");
    project.ok(&["pause"]);
    project.ok(&["approve"]);
    waiter.stays();
    project.ok(&["resume"]);
    waiter.wakes("approved");
}

#[test]
fn a_loop_that_needs_a_person_lets_a_headless_session_end() {
    let (project, host) = (Project::new(), Host::new());
    let session = host.session(&project, "a").looping("work");
    let (reply, waiter) = session.with_waiter(
        "stop",
        &json!({"last_assistant_message": "<blocked>no key</blocked>"}),
    );
    reply.stops_with(&project.with_id(
        "paused at iteration 1 of 10. The agent is blocked: no key. /ralph-resume ID goes on.",
    ));
    waiter.leaves().is_silent();
}

#[test]
fn a_pause_on_the_last_iteration_names_the_limit_to_raise() {
    let project = Project::new();
    project
        .looping("work --max-iterations 1")
        .stops("<blocked>no key</blocked>")
        .tells(&project.with_id("/ralph-resume ID --max-iterations 2 goes on"));
    assert_has(
        &project.ok(&["status"]),
        &project.with_id("resume ID --max-iterations 2 goes on"),
    );
}

#[test]
fn a_queued_command_acts_once_and_one_that_was_taken_back_hides_no_later_one() {
    let project = Project::new();
    let session = project.looping("work");
    session.queues("/ralph-context once");
    session.queues("/ralph-pause");
    session.stops("").stops_with("paused");
    session.types("ralph-resume", "").prompts("once");
    session
        .types("ralph-context", "once")
        .tells("Done when you typed it");
    session.transcribe(&json!({"type": "queue-operation", "operation": "popAll"}));
    session
        .types("ralph-pause", "")
        .stops_with("pauses when iteration 2")
        .omits("Done when");
}

#[test]
fn a_higher_limit_from_a_terminal_wakes_an_open_session() {
    let (project, host) = (Project::new(), Host::new());
    let session = host
        .attended(&project, "a")
        .looping("work --max-iterations 1");
    let waiter = session.rests("", "limit reached");
    assert_has(
        &project.ralph(&["resume"]).err,
        &project.with_id("ralph resume ID --max-iterations 2"),
    );
    project.ok(&["resume", "--max-iterations", "2"]);
    waiter.wakes("iteration 2 of 2");
    session.stops(CLAIM).stops_with("completed at iteration 2");
}

fn reply_using(id: &str, output: u64) -> Value {
    let usage = json!({"input_tokens": 100, "cache_creation_input_tokens": 200, "cache_read_input_tokens": 9000, "output_tokens": output});
    json!({"type": "assistant", "message": {"id": id, "usage": usage, "content": []}})
}

#[test]
fn the_token_budget_counts_each_reply_once_and_can_be_raised() {
    let project = Project::new();
    let session = project.looping("work --max-tokens 1k");
    for (id, output) in [("1", 5), ("1", 100), ("2", 100)] {
        session.transcribe(&reply_using(id, output));
    }
    session.stops("").goes_on();
    session.transcribe(&reply_using("3", 100));
    session
        .stops("")
        .stops_with("Its 1,000 tokens are used up.")
        .tells(&project.with_id("/ralph-resume ID --max-tokens 3k goes on."));
    session
        .types("ralph-resume", "")
        .stops_with("has used its budget");
    session
        .types("ralph-resume", "--max-tokens 3k")
        .prompts("iteration 3");
    assert_eq!(project.loops()[0]["tokens"], 1200);
}

#[test]
fn the_time_budget_ends_the_loop_after_the_turn_that_uses_it_up() {
    let project = Project::new();
    let session = project
        .write("Ralph/config.toml", "max_time = '1s'")
        .looping("work");
    std::thread::sleep(std::time::Duration::from_millis(1050));
    session.stops("").stops_with(
        "limit reached at iteration 1 of 10, not done. Its 1 s of working time are used up.",
    );
}

#[test]
fn the_least_number_of_iterations_must_fit_the_limit() {
    let project = Project::new();
    project
        .session("a")
        .types("ralph-loop", "work --min-iterations 11")
        .stops_with("above the limit of 10");
    let session = project.looping("work --min-iterations 2");
    session.stops(CLAIM).prompts("takes at least 2 iterations");
    session.stops(CLAIM).stops_with("completed at iteration 2");
}

#[test]
fn history_and_the_summary_tell_what_each_iteration_did() {
    let project = Project::new();
    assert_eq!(project.ok(&["history", "--json"]), "[]\n");
    let session = project.looping("work <b>|</b>");
    project.write("src/a.rs", "a");
    session.transcribe(&reply_using("1", 50));
    let failed = json!({"type": "tool_result", "is_error": true, "content": "Exit code 1\nno such\x1b[2J table"});
    session.transcribe(&json!({"type": "user", "message": {"content": [failed]}}));
    session.stops("Learning: migrate first");
    session.stops(CLAIM);
    let history: Value = serde_json::from_str(&project.ok(&["history", "--json"])).unwrap();
    let fields = [
        "iteration",
        "verdict",
        "files_changed",
        "files",
        "errors",
        "tokens",
    ]
    .map(|it| history[0][it].clone());
    assert_eq!(
        json!(fields),
        json!([1, "continue", 1, ["src/a.rs"], ["no such table"], 350])
    );
    assert!(history[1]["duration_ms"].is_u64());
    session
        .types("ralph-history", "")
        .stops_with("350  continue  No promise yet.\n           changed: src/a.rs\n");
    let summary = project.read("Ralph/summary.md");
    for part in [
        ": completed\n",
        r"work \<b\>\|\</b\>",
        "| 350 | continue |",
        "- src/a.rs",
        "- migrate first",
    ] {
        assert_has(&summary, part);
    }
}

#[test]
fn history_keeps_the_last_fifty() {
    let project = Project::new();
    let session = project.looping("work --max-iterations 0 --stall-limit 0");
    (0..52).for_each(|_| drop(session.stops("").goes_on()));
    let history = project.json("Ralph/history.json");
    assert_eq!(
        (history.as_array().unwrap().len(), &history[0]["iteration"]),
        (50, &json!(3))
    );
}
