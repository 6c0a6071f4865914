use serde_json::json;

use crate::host::*;

#[test]
fn one_task_is_worked_until_it_is_in_done() {
    let project = Project::new();
    project
        .write("AI_Employee_Vault/Needs_Action/EMAIL_urgent_client.md", "x")
        .write("AI_Employee_Vault/Done/", "");
    project.write("AI_Employee_Vault/Needs_Action/other.md", "x");
    let model = Model::new([
        say("<promise>COMPLETE</promise>"),
        bash("cd AI_Employee_Vault && mv Needs_Action/EMAIL_urgent_client.md Done/"),
        say("Filed."),
    ]);
    let typed = "/ralph-loop \"Process EMAIL_urgent_client.md until moved to /Done\" \\\n  --max-iterations 10 \\\n  --completion-strategy file_movement";
    let shown = project.run(&model, typed);
    assert_eq!(model.calls(), 3);
    assert_eq!(
        model
            .heard(1)
            .matches("Process EMAIL_urgent_client.md until moved to /Done")
            .count(),
        1
    );
    assert_has(
        &shown,
        "Ralph: on to iteration 2 of 10. EMAIL_urgent_client.md is still in AI_Employee_Vault/Needs_Action.",
    );
    assert_has(&shown, "Ralph: completed at iteration 2 of 10.");
    assert_eq!(project.logged("AI_Employee_Vault/Logs"), [1, 2]);
    assert_has(
        &project.read("AI_Employee_Vault/Ralph/progress.txt"),
        "**Action:** Filed.",
    );
}

#[test]
fn all_tasks_are_worked_until_none_is_left() {
    let project = Project::vault(&["a.md", "b.md"]);
    let model = Model::new([
        bash("mv Needs_Action/a.md Done"),
        say("One."),
        bash("mv Needs_Action/b.md Done"),
        say("Two."),
    ]);
    let shown = project.run(&model, "/ralph-loop \"Process all files in /Needs_Action, move to /Done when complete\" \\\n  --max-iterations 20");
    assert_has(&model.heard(2), "b.md is still in Needs_Action");
    assert_has(
        &shown,
        "completed at iteration 2 of 20. No task is left in Needs_Action.",
    );
    assert_eq!(model.calls(), 4);
}

#[test]
fn a_briefing_is_worked_until_its_promise() {
    let project = Project::new();
    let model = Model::new([
        say(CLAIM),
        say("Written.\n\n<promise>BRIEFING_COMPLETE</promise>"),
    ]);
    let typed = "/ralph-loop \"Generate weekly CEO briefing\" \\\n  --completion-promise \"BRIEFING_COMPLETE\" \\\n  --max-iterations 5";
    assert_has(&project.run(&model, typed), "completed at iteration 2 of 5");
    assert_has(&model.heard(0), "<promise>BRIEFING_COMPLETE</promise>");
    assert_eq!(model.calls(), 2);
}

#[test]
fn the_model_starts_a_loop_when_asked_in_words() {
    for skill in ["ralph-loop", "ralph:ralph-loop"] {
        let project = Project::new();
        let model = Model::new([
            tool(
                "Skill",
                json!({"skill": skill, "args": "fix it --max-iterations 4"}),
            ),
            say("Hm."),
            say(CLAIM),
        ]);
        assert_has(
            &project.run(&model, "Fix it, and keep working until done"),
            "completed at iteration 2 of 4",
        );
        assert_has(&model.heard(0), "ralph:ralph-loop: Keep working on a task");
        assert!(!model.heard(0).contains("cancel-ralph"));
        assert_has(&model.heard(1), "Ralph loop, iteration 1 of 4.");
    }
}

#[test]
fn a_skill_that_the_user_denies_starts_nothing() {
    let project = Project::new();
    let model = Model::new([
        tool("Skill", json!({"skill": "ralph:ralph-loop", "args": "x"})),
        say("Denied."),
    ]);
    Running::new(
        project
            .headless(&model, "go")
            .args(PLUGIN)
            .args(["--disallowedTools", "Skill(ralph:ralph-loop)"]),
    )
    .finish();
    assert_eq!(model.calls(), 2);
    assert!(!project.exists("Ralph"));
}

#[test]
fn an_orchestrators_state_is_claimed_and_finished() {
    let project = Project::vault(&["EMAIL_urgent_client.md"]);
    project.write("Ralph/state.json", ORCHESTRATED);
    let model = Model::new([say("Hello."), bash("mv Needs_Action/* Done"), say("Sent.")]);
    let shown = project.run(&model, "Work on the vault");
    assert_has(&shown, "this session claimed loop");
    assert_has(&model.heard(1), "Answer the client and send the invoice");
    assert_eq!(project.standing(), "completed 4");
}

#[test]
fn two_sessions_run_a_loop_each_at_the_same_time() {
    let project = Project::new();
    let (first, gate) = gated(1, [say("A."), say("A."), say(CLAIM)]);
    let running = project.begin(&first, "/ralph-loop apples");
    eventually("the first loop is in its second turn", || {
        first.calls() == 2
    });
    let second = Model::new([say("B.")]);
    assert_has(
        &project.run(&second, "/ralph-loop bananas --max-iterations 2"),
        "limit reached at iteration 2 of 2",
    );
    gate.open();
    assert_has(&running.finish(), "completed at iteration 3 of 10");
    assert!(first.heard(2).contains("apples") && !first.heard(2).contains("bananas"));
    assert!(second.heard(1).contains("bananas") && !second.heard(1).contains("apples"));
}

#[test]
fn status_cancel_and_mistakes_call_no_model() {
    let (project, model) = (Project::new(), Model::new([say("unused")]));
    assert_has(
        &project.run(&model, "/ralph-loop fix it --max-iteratons 3"),
        "did you mean --max-iterations?",
    );
    assert_has(&project.run(&model, "/ralph-status"), "no loop");
    project.ralph(&["start", "work"]);
    assert_has(
        &project.run(&model, "/ralph-status"),
        "running, iteration 1 of 10",
    );
    assert_has(&project.run(&model, "/cancel-ralph"), "cancelled");
    assert_eq!(
        (model.calls(), project.standing().as_str()),
        (0, "cancelled 1")
    );
}

#[test]
fn a_killed_sessions_loop_resumes_in_another() {
    let project = Project::new();
    let (first, _never) = gated(1, [say("A.")]);
    let running = project.begin(&first, "/ralph-loop work");
    eventually("the second turn begins", || first.calls() == 2);
    drop(running);
    assert_has(&project.ralph(&["status"]), "paused, iteration 2 of 10");
    let second = Model::new([say(CLAIM)]);
    assert_has(
        &project.run(&second, "/ralph-resume"),
        "completed at iteration 2",
    );
    assert_has(&second.heard(0), "Task:\nwork");
}

#[test]
fn an_agent_that_only_talks_is_paused_before_the_host_cuts_it_off() {
    let (project, model) = (Project::new(), Model::new([say("Hm.")]));
    let shown = project.run(&model, "/ralph-loop work --max-iterations 20");
    assert_has(&shown, "paused at iteration 9 of 20. Stalled");
    assert!(!shown.contains("overriding"), "{shown}");
}

#[test]
fn an_agent_that_uses_tools_goes_on_past_nine_turns() {
    let project = Project::new();
    let model = Model::scripted(|n| {
        if n % 2 == 0 {
            bash(&format!("touch {n}"))
        } else {
            say("More.")
        }
    });
    assert_has(
        &project.run(&model, "/ralph-loop work --max-iterations 12"),
        "limit reached at iteration 12 of 12",
    );
}

#[test]
fn long_tasks_arrive_whole_up_to_each_of_the_hosts_limits() {
    for length in [9_000, 49_000] {
        let (project, model) = (Project::new(), Model::new([say("Hm.")]));
        let task = "0123456789".repeat(length / 10);
        project.write("task.md", &task).run(
            &model,
            "/ralph-loop --prompt-file task.md --max-iterations 2",
        );
        assert!(model.heard(1).contains(&task), "{length}");
        assert!(model.heard(0).contains(&task) || project.read("Ralph/long-prompt.md") == task);
    }
}

#[test]
fn a_broken_state_lets_the_session_stop_and_says_where() {
    let project = Project::new();
    let model = Model::new([
        bash("printf '{\\n\"prompt\": oops' > Ralph/state.json"),
        say("Hm."),
    ]);
    assert_has(
        &project.run(&model, "/ralph-loop work"),
        "state.json: expected value at line 2",
    );
    assert_eq!(model.calls(), 2);
}

/// The official plugin adds 4,552 characters for the same prompt.
/// The limit is what an iteration added in release 0.1.0.
#[test]
fn an_iteration_adds_little_to_the_context_beyond_its_prompt() {
    let (project, model) = (Project::new(), Model::new([say("Not yet."), say(CLAIM)]));
    project.run(
        &model,
        &format!("/ralph-loop {}.", "word ".repeat(400).trim_end()),
    );
    let added = model.heard(1).chars().count();
    println!("added: {added} characters");
    assert!((2000..=2398).contains(&added), "{}", model.heard(1));
}
