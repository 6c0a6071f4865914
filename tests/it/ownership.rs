use serde_json::json;

use crate::driver::*;

#[test]
fn each_session_has_its_own_loop_and_a_third_stops_freely() {
    let project = Project::new();
    let (a, b) = (project.looping("one"), project.session("b"));
    b.stops(CLAIM).is_silent();
    b.types("ralph-loop", "two").tells("Ralph/loops/");
    project.session("c").stops(CLAIM).is_silent();
    a.stops("").prompts("Task:\none");
    b.stops("").prompts("Task:\ntwo");
    b.stops(CLAIM).stops_with("completed");
    a.stops("").prompts("iteration 3");
}

#[test]
fn two_loops_never_hold_the_same_task() {
    let project = Project::vault(&["a.md", "b.md"]);
    project.looping("do a.md");
    let other = project.session("b");
    other
        .types("ralph-loop", "--task-file a.md")
        .stops_with("already holds a.md");
    other
        .types("ralph-loop", "empty Needs_Action")
        .stops_with("already holds a.md");
    other.types("ralph-loop", "do b.md").goes_on();
}

#[test]
fn of_many_sessions_stopping_at_once_exactly_one_claims() {
    let project = Project::new();
    project.ok(&["start", "work"]);
    let stop = |n: usize| {
        project
            .session(&format!("s{n}"))
            .stops("")
            .prompt()
            .is_some()
    };
    let claims = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..12).map(|n| scope.spawn(move || stop(n))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .filter(|&claimed| claimed)
            .count()
    });
    assert_eq!((claims, project.standing().as_str()), (1, "running 2"));
}

#[test]
fn a_claimed_loop_passes_on_when_its_session_ends_or_dies() {
    let (project, host) = (Project::new(), Host::new());
    project.ok(&["start", "work"]);
    let (first, second, third) = (
        project.session("a"),
        host.session(&project, "b"),
        project.session("c"),
    );
    first.stops("").goes_on();
    second.stops("").is_silent();
    first.ends();
    second.stops("").tells("claimed").prompts("iteration 3");
    third.stops("").is_silent();
    drop(host);
    third.stops("").tells("claimed").prompts("iteration 4");
}

#[test]
fn a_typed_loop_pauses_with_its_session_and_resumes_in_any_other() {
    let project = Project::new();
    let (first, second) = (project.looping("work"), project.session("b"));
    first.stops("").goes_on();
    second
        .types("ralph-resume", "")
        .stops_with("no loop to resume");
    first.ends();
    assert_eq!(project.standing(), "paused 2");
    second.stops("").is_silent();
    second
        .types("ralph-resume", "")
        .prompts("iteration 2 of 10");
    first.stops("").stops_with("no longer this session's");
    second.stops(CLAIM).stops_with("completed at iteration 2");
}

#[test]
fn a_typed_loop_whose_session_was_killed_shows_as_paused() {
    let (project, host) = (Project::new(), Host::new());
    host.session(&project, "a")
        .types("ralph-loop", "work")
        .goes_on();
    drop(host);
    assert_eq!(
        (&project.loops()[0]["status"], &project.loops()[0]["reason"]),
        (&json!("paused"), &json!("Its session died."))
    );
    project.session("b").stops("").is_silent();
    assert_has(&project.ok(&["resume"]), "The next Claude Code session");
    project.session("b").stops("").tells("claimed").goes_on();
}

#[test]
fn a_person_who_was_already_there_is_offered_the_loop_once() {
    let (project, host) = (Project::new(), Host::new());
    let open = host.attended(&project, "a");
    std::thread::sleep(std::time::Duration::from_millis(50));
    project.ok(&["start", "work"]);
    open.stops("").stops_with("/ralph-resume");
    open.stops("").is_silent();
    let later = Host::new();
    later
        .attended(&project, "b")
        .stops("")
        .tells("claimed")
        .goes_on();
}

#[test]
fn a_state_that_came_with_the_repository_is_only_offered() {
    let project = Project::new();
    project
        .write("Ralph/state.json", r#"{"prompt": "work"}"#)
        .git(&["init"]);
    project.git(&["add", "."]);
    project.git(&["commit", "-m", "state"]);
    let session = project.session("a");
    session.stops("").stops_with("came with the repository");
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    session
        .types("ralph-resume", "")
        .prompts("iteration 1 of 10");
}

#[test]
fn another_programs_finished_state_is_left_alone() {
    for finished in [
        r#""status": "max_iterations_reached""#,
        r#""status": "completed""#,
        r#""active": false"#,
    ] {
        let (project, state) = (
            Project::new(),
            format!(r#"{{"prompt": "work", {finished}}}"#),
        );
        project
            .write("Ralph/state.json", &state)
            .session("a")
            .stops("")
            .is_silent();
        assert_eq!(project.read("Ralph/state.json"), state);
    }
}

#[test]
fn a_finished_state_rewritten_for_another_task_is_a_new_loop() {
    let project = Project::vault(&["EMAIL_urgent_client.md", "next.md"]);
    project.write("Ralph/state.json", ORCHESTRATED);
    project.rename(
        "Needs_Action/EMAIL_urgent_client.md",
        "Done/EMAIL_urgent_client.md",
    );
    project.session("a").stops("").stops_with("completed");
    let mut state = project.state();
    state["task_file"] = "next.md".into();
    project.write("Ralph/state.json", state.to_string());
    project
        .session("b")
        .stops("")
        .tells("iteration 2 of 10. next.md is still in")
        .goes_on();
}

#[test]
fn a_state_that_names_its_session_is_that_sessions_alone() {
    let project = Project::new();
    project.write(
        "Ralph/state.json",
        r#"{"prompt": "work", "session_id": "a"}"#,
    );
    project.session("b").stops("").is_silent();
    project.session("a").stops("").prompts("iteration 2");
}

#[test]
fn a_deleted_state_ends_the_loop_and_stays_deleted() {
    let project = Project::new();
    let session = project.looping("work");
    std::fs::remove_dir_all(project.path("Ralph")).unwrap();
    session.stops("").stops_with("Ralph/state.json was deleted");
    session.stops("").is_silent();
    assert!(!project.exists("Ralph"));
}

#[test]
fn cancel_wins_a_race_with_the_hook() {
    for _ in 0..15 {
        let project = Project::new();
        let session = project.looping("work");
        std::thread::scope(|scope| {
            scope.spawn(|| session.stops(""));
            project.ok(&["cancel"]);
        });
        assert_eq!(project.state()["status"], "cancelled");
        assert!(session.stops(CLAIM).prompt().is_none());
        assert_eq!(project.state()["status"], "cancelled");
    }
}

#[test]
fn a_session_id_is_never_a_path() {
    let project = Project::new();
    let session = project.session("../../x");
    session.types("ralph-loop", "work").goes_on();
    session.stops("").goes_on();
    assert!(
        files_under(&project.home)
            .iter()
            .all(|path| path.starts_with(project.home.join("sessions")))
    );
    assert!(!project.outside("x.json").exists());
}
