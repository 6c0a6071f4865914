//! Background tasks, API errors, Esc, compaction and /clear.

use serde_json::{Value, json};

use crate::driver::*;

fn running(ids: &[&str]) -> Value {
    let task = |id: &&str| json!({"id": id, "type": "shell", "status": "running", "command": format!("npm run {id}")});
    json!({"last_assistant_message": "", "background_tasks": ids.iter().map(task).collect::<Value>()})
}

#[test]
fn the_waiter_makes_way_when_a_background_task_ends() {
    let project = Project::new();
    let session = project.looping("work");
    let (reply, mut waiter) = session.with_waiter("stop", &running(&["test"]));
    reply.stops_with("Still running in the background: npm run test.");
    waiter.stays();
    session.queues("<task-notification><task-id>test</task-id></task-notification>");
    waiter.leaves().is_silent();
    session.transcribe(&json!({"type": "queue-operation", "operation": "dequeue"}));
    let (_, mut waiter) = session.with_waiter("stop", &running(&["test", "lint"]));
    waiter.stays();
    project.write("result", "");
    session.stops(CLAIM).stops_with("completed at iteration 1");
    assert_eq!(
        (
            project.logged("Ralph/Logs"),
            &project.json("Ralph/history.json")[0]["files"]
        ),
        (vec![1], &json!(["result"]))
    );
}

#[test]
fn the_turns_that_background_tasks_start_are_the_iterations_own() {
    let in_background = |project| {
        let session = Project::looping(project, "work --max-tokens 100");
        session.hook("stop", running(&["a"])).stops_with("waiting");
        session
    };
    let project = Project::new();
    let session = in_background(&project);
    session.transcribe(&json!({"type": "assistant", "message": {"usage": {"output_tokens": 100}}}));
    session
        .hook("stop", running(&["b"]))
        .stops_with("tokens are used up");
    in_background(&project)
        .hook("stop-failure", json!({"error": "server_error"}))
        .stops_with("The API failed");
    press_esc(&in_background(&project));
    assert_eq!(project.loops()[0]["status"], "paused");
    let session = in_background(&project);
    assert_has(&project.ok(&["pause"]), "paused at iteration 1");
    session
        .types("ralph-resume", "")
        .prompts("iteration 1 of 10");
}

#[test]
fn context_that_only_a_failed_request_held_goes_into_the_next_session() {
    let project = Project::new();
    let session = project.looping("work");
    project.ok(&["context", "once"]);
    session.stops("").prompts("once");
    session.hook("stop-failure", json!({"error": "server_error"}));
    session.ends();
    project
        .session("b")
        .types("ralph-resume", "")
        .prompts("once");
}

#[test]
fn a_dev_server_holds_the_loop_only_once() {
    let project = Project::new();
    let session = project.looping("work --background-wait 1s");
    let (reply, waiter) = session.with_waiter("stop", &running(&["dev"]));
    reply.stops_with("waiting");
    waiter.wakes("iteration 2 of 10");
    session
        .hook("stop", running(&["dev"]))
        .prompts("iteration 3 of 10");
}

#[test]
fn a_usage_limit_is_waited_out_and_the_same_iteration_is_prompted_again() {
    let project = Project::new();
    let session = project.looping("work --max-iterations 2");
    project.ok(&["context", "once"]);
    session.stops("").prompts("once");
    let reset = chrono::Utc::now().timestamp() + 1;
    session.transcribe(
        &json!({"type": "assistant", "isApiErrorMessage": true, "quotaLimits": {"resetsAt": reset}}),
    );
    let (reply, waiter) = session.with_waiter(
        "stop-failure",
        &json!({"error": "rate_limit", "last_assistant_message": "Limit hit"}),
    );
    reply.stops_with("The API failed: Limit hit. It can be tried again at");
    assert_eq!(project.loops()[0]["waiting_for"], "api");
    assert!(!waiter.wakes("iteration 2 of 2").contains("once"));
    assert!(chrono::Utc::now().timestamp() >= reset);
    session.stops(CLAIM).stops_with("completed at iteration 2");
    assert_eq!(project.logged("Ralph/Logs"), [1, 2]);
}

#[test]
fn a_bad_key_ends_the_loop_and_it_can_be_resumed() {
    let project = Project::new();
    let session = project.looping("work");
    session
        .hook("stop-failure", json!({"error": "authentication_failed"}))
        .stops_with("failed at iteration 1");
    assert_has(
        project.state()["errors"][0].as_str().unwrap(),
        "authentication_failed",
    );
    session
        .types("ralph-resume", "")
        .prompts("iteration 1 of 10");
}

#[test]
fn an_error_that_no_wait_mends_is_not_tried_again() {
    for (kind, text, standing) in [
        ("unknown", "API Error: 400 no such field", "paused 1"),
        (
            "rate_limit",
            "Your usage allocation has been disabled by your admin",
            "error 1",
        ),
    ] {
        let project = Project::new();
        let session = project.looping("work");
        session.transcribe(&json!({"type": "assistant", "isApiErrorMessage": true, "error": kind}));
        session
            .hook(
                "stop-failure",
                json!({"error": kind, "last_assistant_message": text}),
            )
            .stops_with(text);
        assert_eq!(project.standing(), standing);
    }
}

#[test]
fn talk_of_a_limit_is_no_limit_and_nor_is_an_error_in_the_users_own_turn() {
    let project = Project::new();
    let session = project.looping("work");
    session
        .stops("Claude AI usage limit reached|1749924000")
        .goes_on();
    session
        .stops("<blocked>no key</blocked>")
        .stops_with("paused");
    session
        .hook("stop-failure", json!({"error": "billing_error"}))
        .is_silent();
    assert_eq!(project.standing(), "paused 2");
}

fn press_esc(session: &Session) {
    let text = json!({"type": "text", "text": "[Request interrupted by user for tool use]"});
    session.transcribe(
        &json!({"type": "user", "timestamp": "2020-01-01T00:00:00Z", "message": {"content": [text]}}),
    );
}

#[test]
fn esc_pauses_the_loop_and_the_users_next_turn_does_not_restart_it() {
    let (project, host) = (Project::new(), Host::new());
    let session = host.attended(&project, "a");
    press_esc(&session);
    let session = session.looping("work");
    session.stops("").goes_on();
    press_esc(&session);
    assert_has(&project.ok(&["status"]), "paused, iteration 2 of 10");
    session
        .types("ralph-resume", "")
        .prompts("iteration 2 of 10");
    press_esc(&session);
    session
        .stops("As you wish.")
        .stops_with("A person interrupted the turn.");
    session
        .types("ralph-resume", "")
        .prompts("iteration 2 of 10");
    press_esc(&session);
    assert_has(&project.ok(&["resume"]), "when its session next stops");
    session.stops("A chat.").prompts("iteration 2 of 10");
    session.stops("").prompts("iteration 3 of 10");
}

#[test]
fn an_esc_in_the_conversation_that_a_session_was_forked_from_does_not_count() {
    let project = Project::new();
    let session = project.looping("work");
    press_esc(&session);
    session.stops("").goes_on();
}

#[test]
fn after_compaction_the_agent_gets_the_task_again_but_not_the_context() {
    let project = Project::new();
    let session = project.session("a");
    session
        .hook("session-start", json!({"source": "compact"}))
        .is_silent();
    let session = session.looping("the task");
    project.ok(&["context", "once"]);
    session.stops("").prompts("once");
    session
        .hook("session-start", json!({"source": "compact"}))
        .prompts("iteration 2 of 10.\n\nTask:\nthe task")
        .omits("once");
    assert_eq!(project.standing(), "running 2");
}

#[test]
fn after_a_clear_the_new_session_is_told_how_to_go_on() {
    let project = Project::new();
    project.looping("work").ends();
    let next = project.session("b");
    next.hook("session-start", json!({"source": "clear"}))
        .stops_with("is paused at iteration 1 of 10. /ralph-resume");
}
