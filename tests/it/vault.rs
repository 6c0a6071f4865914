use crate::driver::*;

#[test]
fn a_named_task_ends_the_loop_from_done_or_a_dated_subfolder() {
    for target in ["Done/a b.md", "Done/2026/01/14/a b.md"] {
        let project = Project::vault(&["a b.md", "other.md"]);
        let session = project.looping("Process a b.md");
        session
            .stops(CLAIM)
            .prompts("only the files do")
            .tells("a b.md is still in Needs_Action.");
        project.rename("Needs_Action/a b.md", target);
        session
            .stops("")
            .stops_with("completed at iteration 2 of 10. a b.md is in Done.");
    }
}

#[test]
fn an_old_file_of_the_same_name_is_never_completion() {
    let project = Project::vault(&["a.md"]);
    project.write("Done/a.md", "Do this.");
    let session = project.looping("--task-file a.md");
    session.stops("").tells("still in Needs_Action").goes_on();
    project.rename("Needs_Action/a.md", "Plans/a.md");
    session
        .stops("")
        .tells("a.md left Needs_Action but did not arrive in Done.")
        .goes_on();
    project.rename("Plans/a.md", "Done/a.md");
    session.stops("").stops_with("completed");
}

#[test]
fn a_copy_counts_once_the_original_is_gone() {
    let project = Project::vault(&["a.md"]);
    let session = project.looping("--task-file Needs_Action/a.md");
    project.write("Done/a.md", "Did this.");
    session.stops("").goes_on();
    project.remove("Needs_Action/a.md");
    session.stops("").stops_with("completed");
}

#[test]
fn a_rejected_task_cancels_the_loop() {
    let project = Project::vault(&["a.md"]);
    let session = project.looping("do a.md");
    project.rename("Needs_Action/a.md", "Rejected/a.md");
    session
        .stops("")
        .stops_with("cancelled at iteration 1 of 10. a.md is in Rejected.");
}

#[test]
fn every_task_that_the_prompt_names_must_arrive() {
    let project = Project::vault(&["a.md", "b.md", "c.md"]);
    let session = project.looping("do a.md and b.md");
    project.rename("Needs_Action/a.md", "Done/a.md");
    session.stops("").tells("b.md is still in").goes_on();
    project.rename("Needs_Action/b.md", "Done/b.md");
    session.stops("").stops_with("a.md and b.md are in Done.");
}

#[test]
fn the_whole_folder_includes_late_arrivals_and_reports_what_vanished() {
    let project = Project::vault(&[
        "a.md",
        "b.pdf",
        ".gitkeep",
        "a.md~",
        "~$c.docx",
        "d.tmp",
        "archive/e.md",
    ]);
    let session = project.looping("Process all files in /Needs_Action");
    session
        .stops("")
        .tells("a.md and b.pdf are still in Needs_Action.")
        .goes_on();
    project.rename("Needs_Action/a.md", "Done/a.md");
    project
        .write("Needs_Action/late.md", "x")
        .remove("Needs_Action/b.pdf");
    session
        .stops("")
        .tells("late.md is still in Needs_Action. b.pdf left")
        .goes_on();
    project.rename("Needs_Action/late.md", "Done/late.md");
    session.stops("").stops_with("completed at iteration 3 of 10. No task is left in Needs_Action. b.pdf left Needs_Action but did not arrive in Done.");
}

#[test]
fn a_folder_that_disappears_is_not_an_empty_one() {
    let project = Project::vault(&["a.md"]);
    let session = project.looping("empty Needs_Action");
    project.rename("Needs_Action", "Elsewhere");
    session
        .stops("")
        .stops_with("failed at iteration 1")
        .tells("Needs_Action");
    assert_eq!(project.standing(), "error 1");
}

#[test]
fn a_task_can_come_from_another_folder() {
    let project = Project::vault(&[]);
    project.write("Inbox/a.md", "x");
    let session = project.looping("--task-file @Inbox/a.md");
    session.stops("").tells("a.md is still in Inbox.");
    project.rename("Inbox/a.md", "Done/a.md");
    session.stops("").stops_with("completed");
}

#[test]
fn a_loop_with_nothing_to_do_does_not_start() {
    let project = Project::vault(&[]);
    let session = project.session("a");
    session
        .types("ralph-loop", "empty Needs_Action")
        .stops_with("Needs_Action has no tasks");
    project
        .write("Needs_Action/invoice.md", "x")
        .write("Done/old.md", "x");
    session
        .types("ralph-loop", "--task-file invioce.md")
        .stops_with("Did you mean invoice.md?");
    session
        .types("ralph-loop", "--task-file old.md")
        .stops_with("old.md is already in Done");
    assert!(!project.exists("Ralph"));
    let plain = Project::new();
    plain
        .session("a")
        .types("ralph-loop", "x --completion-strategy file_movement")
        .stops_with("ralph init --vault");
}

#[test]
fn an_orchestrators_state_works_as_it_is() {
    let project = Project::new();
    let state = ORCHESTRATED.replace("{\n", "{\n  \"ticket\": {\"id\": 7, \"cost\": 0.1},\n");
    project
        .write("AI_Employee_Vault/Needs_Action/EMAIL_urgent_client.md", "x")
        .write("AI_Employee_Vault/Ralph/state.json", state);
    let session = project.session("a");
    session
        .stops("")
        .prompts("iteration 4 of 10")
        .prompts("Answer the client and send the invoice")
        .prompts("to AI_Employee_Vault/Done")
        .tells("claimed loop")
        .tells("/cancel-ralph");
    project.rename(
        "AI_Employee_Vault/Needs_Action/EMAIL_urgent_client.md",
        "AI_Employee_Vault/Done/EMAIL_urgent_client.md",
    );
    session.stops("").stops_with("completed at iteration 4");
    let state = project.json("AI_Employee_Vault/Ralph/state.json");
    assert_eq!(state["ticket"].to_string(), r#"{"id":7,"cost":0.1}"#);
    assert_eq!(state["started_at"], "2026-01-14T10:00:00Z");
    assert_eq!(project.logged("AI_Employee_Vault/Logs"), [3, 4]);
}

#[test]
fn an_orchestrator_may_write_its_paths_in_any_usual_way() {
    for (task, target) in [
        ("a.md", "Done"),
        ("Needs_Action\\a.md", "./Done/"),
        ("V/Needs_Action/a.md", "V/Done"),
        ("ROOT/V/Needs_Action/a.md", "ROOT/V/Done"),
    ] {
        let project = Project::new();
        let full = |path: &str| path.replace("ROOT", project.root.to_str().unwrap());
        let state = serde_json::json!({"task_file": full(task), "target_location": full(target), "max_iterations": "5", "current_iteration": 0});
        project
            .write("V/Needs_Action/a.md", "x")
            .write("V/Done/", "")
            .write("V/Ralph/state.json", state.to_string());
        let session = project.session("a");
        session
            .stops("")
            .tells("iteration 2 of 5. a.md is still in V/Needs_Action.");
        project.rename("V/Needs_Action/a.md", "V/Done/a.md");
        session.stops("").stops_with("a.md is in V/Done.");
    }
}

#[test]
fn a_task_finished_in_the_first_turn_completes_on_the_claim() {
    let project = Project::vault(&["EMAIL_urgent_client.md"]);
    project.write("Ralph/state.json", ORCHESTRATED);
    project.rename(
        "Needs_Action/EMAIL_urgent_client.md",
        "Done/EMAIL_urgent_client.md",
    );
    project
        .session("a")
        .stops("")
        .stops_with("completed at iteration 3");
}

#[test]
fn notes_in_subfolders_are_tasks_and_what_else_is_there_is_named() {
    let project = Project::vault(&[
        "a.md",
        "email/2026/b.md",
        "email/scan.pdf",
        "email/.c.md.icloud",
        "_Templates/d.md",
        "a (conflicted copy 2026-03-01 093612).md",
    ]);
    let session = project.looping("empty Needs_Action");
    project.rename("Needs_Action/a.md", "Done/a.md");
    session
        .stops("")
        .tells("email/2026/b.md is still in Needs_Action.")
        .prompts("Do not act on or move a sync client's conflict copies: a (conflicted");
    project.rename("Needs_Action/email/2026/b.md", "Done/b.md");
    session
        .stops("")
        .stops_with(
            "No task is left in Needs_Action. Left out (a sync client's conflict copy): a (conflicted",
        )
        .tells("(not downloaded from iCloud): email/c.md.")
        .tells("not a task note): email/scan.pdf.")
        .omits("Templates");
    session
        .types("ralph-loop", "empty Needs_Action")
        .stops_with("has no tasks")
        .tells("email/c.md");
}

#[test]
fn a_task_in_a_subfolder_can_be_named_in_any_usual_way() {
    for given in [
        "do b.md",
        "do Needs_Action/email/b.md",
        "--task-file b.md",
        "--task-file email/b.md",
        "--task-file Needs_Action/email/b.md",
        r#"{"task_file": "b.md"}"#,
        r#"{"task_file": "email/b.md"}"#,
        r#"{"prompt": "x", "original_path": "Needs_Action/email/b.md"}"#,
    ] {
        let project = Project::vault(&["a.md", "email/b.md"]);
        if given.starts_with('{') {
            project.write("Ralph/state.json", given);
        } else {
            project.looping(given);
        }
        let session = project.session("a");
        session.stops("").tells("b.md is still in Needs_Action");
        assert_has(
            &project.ralph(&["start", "do email/b.md"]).err,
            "already holds",
        );
        assert_has(
            &project.ralph(&["start", "empty Needs_Action"]).err,
            "already holds",
        );
        project.rename("Needs_Action/email/b.md", "Done/b.md");
        std::fs::remove_dir(project.path("Needs_Action/email")).unwrap();
        session.stops("").stops_with("b.md is in Done.");
    }
}

#[test]
fn two_tasks_of_one_name_are_two_tasks() {
    let project = Project::vault(&["chat/a.md", "email/a.md"]);
    assert_has(
        &project.ralph(&["start", "--task-file", "a.md"]).err,
        "chat/a.md and email/a.md",
    );
    let session = project.session("a");
    session
        .types("ralph-loop", "empty Needs_Action")
        .prompts("email/a.md is already taken, so move it to Done/a-2.md");
    project.rename("Needs_Action/chat/a.md", "Done/a.md");
    session
        .stops("")
        .tells("email/a.md is still in")
        .prompts("Done/a-2.md");
    project.remove("Needs_Action/email/a.md");
    session
        .stops("")
        .stops_with("email/a.md left Needs_Action but did not arrive in Done.");
}

#[test]
fn a_task_that_awaits_approval_is_not_done_when_another_of_its_name_is() {
    let project = Project::vault(&["email/a.md"]);
    let session = project.looping("do a.md");
    project.rename("Needs_Action/email/a.md", "Pending_Approval/a.md");
    session.stops("").stops_with("waiting");
    project.write("Done/a.md", "From another subfolder.");
    session.stops("A chat.").is_silent();
    project.ok(&["approve"]);
    session.stops("").prompts("Done/a-2.md");
    session.stops("").tells("email/a.md is in Approved");
    project.rename("Approved/a.md", "Done/a-2.md");
    session.stops("").stops_with("completed");
}

#[test]
fn the_agent_is_given_a_free_name_and_that_name_counts() {
    for (folder, outcome) in [("Done", "completed"), ("Rejected", "cancelled")] {
        let project = Project::vault(&["a.md", "b.md"]);
        project
            .write("Done/a.md", "January")
            .write("Rejected/a-2.md", "February");
        let session = project.session("a");
        session
            .types("ralph-loop", "do a.md")
            .prompts("move it to Done/a-3.md");
        project
            .write(&format!("{folder}/a-3.md"), "March, with notes")
            .remove("Needs_Action/a.md");
        session.stops("").stops_with(outcome);
        assert!(
            !session
                .types("ralph-loop", "do b.md")
                .prompt()
                .unwrap()
                .contains("taken")
        );
    }
}

#[test]
fn an_old_copy_that_is_synced_or_changed_does_not_finish_a_task_that_is_elsewhere() {
    for (changed, folder) in [
        ("January", "Pending_Approval"),
        ("January", "Plans"),
        ("January, paid", "Approved"),
        ("January, paid", "Plans"),
        ("Paid in January", "Pending_Approval"),
        ("Paid in January", "Approved"),
    ] {
        let project = Project::vault(&["a.md"]);
        let session = project.write("Done/a.md", "January").looping("do a.md");
        project.rename("Needs_Action/a.md", &format!("{folder}/a.md"));
        project
            .write("Done/.sync", changed)
            .rename("Done/.sync", "Done/a.md");
        session.stops("").omits("completed");
        project.rename(&format!("{folder}/a.md"), "Done/2026/a.md");
        session.stops("").stops_with("completed");
    }
}

#[test]
fn an_old_copy_does_not_finish_a_late_task_or_an_orchestrators() {
    let project = Project::vault(&["a.md"]);
    let session = project
        .write("Done/late.md", "January")
        .looping("empty Needs_Action");
    project
        .write("Needs_Action/late.md", "February")
        .rename("Needs_Action/a.md", "Done/a.md");
    session.stops("").prompts("Done/late-2.md");
    project.rename("Needs_Action/late.md", "Pending_Approval/late.md");
    session.stops("").stops_with("waiting");

    let project = Project::vault(&["a.md"]);
    project
        .write("Done/a.md", "January")
        .write("Ralph/state.json", r#"{"task_file": "a.md"}"#);
    project.rename("Needs_Action/a.md", "Pending_Approval/a.md");
    project.session("a").stops("").stops_with("waiting");
}

#[test]
fn an_orchestrators_paths_name_the_one_task_and_where_it_goes() {
    let project = Project::vault(&["a.md", "b.md", "c.md"]);
    let state = serde_json::json!({
        "prompt": "Answer it", "original_path": "Needs_Action\\a.md", "target_path": "Sent/answered a.md",
    });
    let session = project
        .write("Ralph/state.json", state.to_string())
        .session("a");
    session
        .stops("")
        .tells("a.md is still in Needs_Action.")
        .prompts("Sent/answered a.md");
    project.rename("Needs_Action/a.md", "Sent/answered a.md");
    session.stops("").stops_with("a.md is in Sent.");

    let mut reused = project.state();
    reused["status"] = "running".into();
    reused["original_path"] = "Needs_Action/b.md".into();
    reused["target_path"] = "Done".into();
    project.write("Ralph/state.json", reused.to_string());
    session.stops("").tells("b.md is still in Needs_Action.");
    project.rename("Needs_Action/b.md", "Done/b.md");
    session.stops("").stops_with("b.md is in Done.");
}
