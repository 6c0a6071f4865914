use serde_json::json;

use crate::driver::*;

#[test]
fn with_no_loop_no_hook_prints_or_writes_anything() {
    let project = Project::vault(&["a.md"]);
    let session = project.session("a");
    session.stops(CLAIM).is_silent();
    session
        .hook("pre-tool-use", json!({"tool_name": "Bash"}))
        .is_silent();
    session
        .hook(
            "post-tool-use",
            json!({"tool_name": "Skill", "tool_input": {"skill": "other"}}),
        )
        .is_silent();
    session.ends();
    assert_eq!(
        files_under(&project.outside("")),
        [project.path("Needs_Action/a.md")]
    );
    assert_eq!(std::fs::read_dir(&project.home).unwrap().count(), 0);
}

#[test]
fn the_task_is_fed_back_until_the_promise_is_claimed() {
    let project = Project::new();
    let session = project.looping("write the 'brief' --completion-promise \"ALL SET\"");
    session
        .stops("A start.")
        .prompts("Task:\nwrite the 'brief'\n")
        .prompts("<promise>ALL SET</promise>")
        .tells("Ralph: on to iteration 2 of 10. No promise yet.");
    session
        .stops("I'll say <promise>ALL SET</promise> soon.")
        .prompts("put the tag alone on the last line");
    session
        .stops("<promise>ALL SET</promise>")
        .stops_with("completed at iteration 3 of 10. The agent promised ALL SET (its word alone).");
    session.stops("Chat.").is_silent();
    assert_eq!(project.standing(), "completed 3");
}

#[test]
fn the_default_limit_gives_ten_turns_and_can_be_raised() {
    let project = Project::new();
    let session = project.looping("work");
    for _ in 1..10 {
        session.stops("More.").goes_on();
    }
    session
        .stops("More.")
        .stops_with("limit reached at iteration 10 of 10, not done.");
    session
        .types("ralph-resume", "")
        .stops_with(&project.with_id("/ralph-resume ID --max-iterations 20"));
    session
        .types("ralph-resume", "--max-iterations 11")
        .prompts("iteration 11 of 11");
    session
        .stops("More.")
        .stops_with("limit reached at iteration 11 of 11");
    assert_eq!(project.logged("Ralph/Logs"), (1..=11).collect::<Vec<_>>());
}

#[test]
fn an_input_with_only_the_session_and_its_transcript_works() {
    let project = Project::new();
    project.ok(&["start", "work"]);
    let session = project.session("a");
    let stop = || {
        Reply::of(&run(
            project.command(RALPH).args(["hook", "stop"]),
            &session.input(json!({})),
        ))
    };
    session.transcribe_reply("Not yet.");
    assert_eq!(stop().goes_on().0["decision"], "block");
    session.transcribe_reply(CLAIM);
    stop().stops_with("completed at iteration 2");
}

#[test]
fn a_promise_from_before_the_loop_does_not_count() {
    let project = Project::new();
    project.session("a").transcribe_reply(CLAIM);
    project.looping("work").hook("stop", json!({})).goes_on();
}

#[test]
fn ralphs_own_words_stay_under_600_characters() {
    let project = Project::new();
    project
        .write("AI_Employee_Vault/Needs_Action/EMAIL_urgent_client.md", "")
        .write("AI_Employee_Vault/Pending_Approval/", "");
    for task in ["work", "do EMAIL_urgent_client.md", "empty Needs_Action"] {
        let reply = project.looping(task).stops("More.");
        assert!(
            reply.prompt().unwrap().len() - task.len() < 600,
            "{reply:?}"
        );
    }
}

#[test]
fn a_long_task_goes_as_a_reason_and_a_huge_one_as_a_file() {
    let project = Project::new();
    let (long, huge) = ("😀".repeat(5_000), "x".repeat(1 << 20));
    assert_eq!(
        project.looping(&long).stops("More.").prompts(&long).0["decision"],
        "block"
    );
    project
        .looping(&huge)
        .stops("More.")
        .prompts("long-prompt.md");
    assert_eq!(project.read("Ralph/long-prompt.md"), huge);
}

#[test]
fn an_agent_that_only_talks_is_paused_where_the_host_would_cut_it_off() {
    let (project, host) = (Project::new(), Host::new());
    let session = host
        .session(&project, "a")
        .with_env("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", "2");
    session.types("ralph-loop", "work").goes_on();
    let talk = || {
        session.transcribe_reply("Hm.");
        session.hook("stop", json!({"stop_hook_active": true}))
    };
    talk().goes_on();
    talk().goes_on();
    session
        .transcribe(&json!({"type": "assistant", "message": {"content": [{"type": "tool_use"}]}}));
    talk().goes_on();
    talk().goes_on();
    talk().stops_with("paused at iteration 5 of 10. Stalled");
    talk().is_silent();
    session
        .types("ralph-resume", "")
        .prompts("iteration 6 of 10");
}
