use crate::driver::*;

#[test]
fn a_named_task_ends_the_loop_from_done_or_a_dated_subfolder() {
    for target in ["Done/a b.md", "Done/2026/01/14/a b.md"] {
        let project = Project::vault(&["a b.md", "other.md"]);
        let session = project.looping("Process a b.md");
        session.stops(CLAIM).prompts("only the files do").tells("a b.md is still in Needs_Action.");
        project.rename("Needs_Action/a b.md", target);
        session.stops("").stops_with("completed at iteration 2 of 10. a b.md is in Done.");
    }
}

#[test]
fn an_old_file_of_the_same_name_is_never_completion() {
    let project = Project::vault(&["a.md"]);
    project.write("Done/a.md", "Do this.");
    let session = project.looping("--task-file a.md");
    session.stops("").tells("still in Needs_Action").goes_on();
    project.rename("Needs_Action/a.md", "Plans/a.md");
    session.stops("").tells("a.md left Needs_Action but did not arrive in Done.").goes_on();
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
    session.stops("").stops_with("cancelled at iteration 1 of 10. a.md is in Rejected.");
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
    let project = Project::vault(&["a.md", "b.pdf", ".gitkeep", "a.md~", "~$c.docx", "d.tmp", "sub/e.md"]);
    let session = project.looping("Process all files in /Needs_Action");
    session.stops("").tells("a.md and b.pdf are still in Needs_Action.").goes_on();
    project.rename("Needs_Action/a.md", "Done/a.md");
    project.write("Needs_Action/late.md", "x").remove("Needs_Action/b.pdf");
    session.stops("").tells("late.md is still in Needs_Action. b.pdf left").goes_on();
    project.rename("Needs_Action/late.md", "Done/late.md");
    session.stops("").stops_with("completed at iteration 3 of 10. No task is left in Needs_Action. b.pdf left Needs_Action but did not arrive in Done.");
}

#[test]
fn a_folder_that_disappears_is_not_an_empty_one() {
    let project = Project::vault(&["a.md"]);
    let session = project.looping("empty Needs_Action");
    project.rename("Needs_Action", "Elsewhere");
    session.stops("").stops_with("failed at iteration 1").tells("Needs_Action");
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
    session.types("ralph-loop", "empty Needs_Action").stops_with("Needs_Action has no tasks");
    project.write("Needs_Action/invoice.md", "x").write("Done/old.md", "x");
    session.types("ralph-loop", "--task-file invioce.md").stops_with("Did you mean invoice.md?");
    session.types("ralph-loop", "--task-file old.md").stops_with("old.md is already in Done");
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
        session.stops("").tells("iteration 2 of 5. a.md is still in V/Needs_Action.");
        project.rename("V/Needs_Action/a.md", "V/Done/a.md");
        session.stops("").stops_with("a.md is in V/Done.");
    }
}

#[test]
fn a_task_finished_in_the_first_turn_completes_on_the_claim() {
    let project = Project::vault(&["EMAIL_urgent_client.md"]);
    project.write("Ralph/state.json", ORCHESTRATED);
    project.rename("Needs_Action/EMAIL_urgent_client.md", "Done/EMAIL_urgent_client.md");
    project.session("a").stops("").stops_with("completed at iteration 3");
}
