use serde_json::{Value, json};

use crate::driver::*;

fn check(id: &str) -> String {
    if cfg!(windows) {
        format!("if not exist {id} (echo no {id}& exit 1)")
    } else {
        format!("test -e {id} || {{ echo no {id}; false; }}")
    }
}

/// A story that passes once a file with its name exists.
fn story(id: &str) -> Value {
    json!({"id": id, "title": format!("Make {id}"), "passes": false, "verify": check(id)})
}

fn with(mut story: Value, field: &str, value: Value) -> Value {
    story[field] = value;
    story
}

fn finish(project: &Project, id: &str) {
    project.write(id, "").mark(id);
}

#[test]
fn each_turn_gets_the_first_story_by_priority_whose_dependencies_pass() {
    let project = Project::new();
    let first = with(with(story("A"), "priority", json!(1)), "dependsOn", json!(["C"]));
    let third = with(with(story("C"), "priority", json!("low")), "acceptanceCriteria", json!(["It exists"]));
    project.stories(&json!([story("D"), first, with(story("B"), "priority", json!(2)), third]));
    project.write("Ralph/progress.txt", "## Codebase Patterns\n- Use tabs\n\n---\n## Old entry\nnoise");
    let session = project.session("a");
    let start =
        session.types("ralph-loop", "--max-iterations 15").tells("0 of 4 stories pass").tells(&check("D"));
    start.prompts("no other: B: Make B").prompts("patterns:\n- Use tabs\n\n").omits("noise");
    finish(&project, "B");
    session
        .stops("")
        .tells("B passed its check. 1 of 4")
        .prompts("C: Make C\nAcceptance criteria:\n- It exists\n");
    assert_eq!(project.ok(&["status", "--line"]), "Ralph 2/15 on C\n");
    assert_eq!(
        project.loops()[0]["stories"],
        json!({"total": 4, "passed": 1, "current": "C", "set_aside": []})
    );
    finish(&project, "C");
    session.stops(CLAIM).prompts("Open: D and A. A promise does not end this loop").prompts("no other: A");
    finish(&project, "A");
    finish(&project, "D");
    session
        .stops("")
        .stops_with("completed at iteration 3 of 15. All 4 stories pass, and Ralph ran every story's check");
    assert_has(&project.read("Ralph/progress.txt"), "**Task:** C: Make C");
}

#[test]
fn a_false_mark_is_taken_off_and_no_other_byte_changes() {
    let file = |flag: &str| {
        let text = format!(
            "\u{feff}// é\r\n[ {{\"id\":\"A\", \"done\" : {flag}, /* true */ \"verify\": \"echo broken&& exit 1\",}},\r\n]"
        );
        text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>()
    };
    let project = Project::new();
    let session = project.write("my prd.json", file("false")).looping("--prd 'my prd.json'");
    project.write("my prd.json", file("true"));
    session
        .stops("")
        .tells("A was sent back. The check")
        .prompts("```\nbroken\n```")
        .prompts("set \"done\": true on it in my prd.json (line 2)");
    assert_eq!(std::fs::read(project.path("my prd.json")).unwrap(), file("false"));
    assert_eq!(project.json("Ralph/history.json")[0]["files_changed"], 0);
}

#[test]
fn before_completing_every_check_runs_once_more() {
    let project = Project::new();
    let session =
        project.stories(&json!([story("A"), story("B")])).looping(&format!("--verify '{}'", finds("all")));
    finish(&project, "A");
    session.stops("").goes_on();
    project.remove("A");
    finish(&project, "B");
    session.stops("").tells("A was sent back. It passed earlier.").prompts("no other: A").prompts("no A");
    assert_eq!(project.json(PRD)["userStories"][0]["passes"], false);
    finish(&project, "A");
    session
        .stops("")
        .prompts(&format!("The check `{}` failed", finds("all")))
        .prompts("Every story in Ralph/prd.json");
    project.write("all", "");
    session.stops("").stops_with("completed");
}

#[test]
fn a_check_that_stories_share_runs_once_a_stop_and_sends_back_only_the_new_one() {
    let project = Project::new();
    let shared = |id| with(story(id), "verify", json!(["echo ran>> runs", finds("sound")]));
    let session =
        project.write("sound", "").stories(&json!([shared("A"), shared("B"), shared("C")])).looping("");
    project.mark("A");
    project.mark("B");
    session.stops("").tells("2 of 3");
    project.remove("sound");
    project.mark("C");
    session.stops("").tells("C was sent back").tells("2 of 3");
    assert_eq!(project.read("runs").lines().count(), 2);
}

#[test]
fn a_story_is_set_aside_after_its_attempts_and_the_loop_pauses_with_what_is_left() {
    let project = Project::new();
    project.stories(&json!([story("A"), with(story("B"), "dependsOn", json!(["A"])), story("C")]));
    let session = project.looping("--story-attempts 2");
    session.stops("").tells("A is not marked").prompts("no other: A");
    project.mark("A");
    session.stops("").tells("It is set aside after 2 attempts.").prompts("no other: C");
    finish(&project, "C");
    session
        .stops("")
        .stops_with("paused at iteration 3")
        .tells("1 of 3 stories pass. Set aside: A. Held up by dependencies: B.");
    assert_has(&project.ok(&["status"]), "Set aside  A");
    session.types("ralph-resume", "").prompts("no other: A").prompts("no A");
}

#[test]
fn a_turn_that_waits_for_approval_is_no_attempt() {
    let project = Project::vault(&[]);
    let session = project.stories(&json!([story("A")])).looping("--story-attempts 1");
    project.write("Pending_Approval/x.md", "");
    let waiter = session.rests("", "waiting");
    project.ok(&["approve"]);
    waiter.wakes("no other: A");
}

#[test]
fn a_story_that_is_deleted_or_whose_check_is_changed_keeps_its_contract() {
    let project = Project::new();
    let session = project.stories(&json!([story("A"), story("B")])).looping("");
    project.edit_stories(|stories| {
        (stories[0]["verify"], stories[0]["passes"]) = (json!("echo > ran"), json!(true));
        stories.pop();
    });
    session.stops("").tells("A was sent back").tells("B is gone from the file or renamed, but still counts.");
    session.types("ralph-resume", "").tells("Not run    the file's check for A");
    finish(&project, "A");
    session.stops("").prompts("no other: B").prompts("put it back");
    project.edit_stories(|stories| stories.push(json!({"id": "B", "title": "Make B", "passes": true})));
    session.stops("").tells("B was sent back");
    finish(&project, "B");
    session.stops("").stops_with("completed").tells("the check that the file now has for A and B");
    assert!(!project.exists("ran"));
}

#[test]
fn a_new_story_joins_and_its_command_runs_only_after_a_person_resumes() {
    let project = Project::new();
    let session = project.stories(&json!([story("A")])).looping("");
    let new = |id: &str| with(story(id), "verify", json!(format!("echo > ran-{id}")));
    project.edit_stories(|stories| stories.extend([new("N"), new("M")]));
    finish(&project, "A");
    session.stops("").prompts("no other: N").omits("echo");
    project.mark("N");
    session.stops("").tells("N passed (the agent's word alone).");
    assert!(!project.exists("ran-N"));
    session.types("ralph-resume", "").tells("Check      echo > ran-M").prompts("no other: M");
    project.mark("M");
    session.stops("").stops_with("completed");
    assert!(project.exists("ran-M"));
}

#[test]
fn a_story_that_joined_cannot_be_deleted_and_a_renumbered_file_needs_a_new_loop() {
    let project = Project::new();
    let session = project.stories(&json!([story("A")])).looping("");
    project.edit_stories(|stories| stories.push(story("N")));
    session.stops("").goes_on();
    project.write("A", "").stories(&json!([{"id": "A", "title": "Another", "passes": true}]));
    session.stops("").tells("A is gone from the file or renamed").tells("N is gone").tells("0 of 2");
    session.types("ralph-resume", "").stops_with("A is no longer what loop");
}

#[test]
fn stories_that_keep_breaking_each_other_are_set_aside() {
    let project = Project::new();
    let session = project.stories(&json!([story("A"), story("B")])).looping("--max-iterations 0");
    let ended = ["A", "B"].into_iter().cycle().take(12).position(|id| {
        let _ = ["A", "B"].map(|name| std::fs::remove_file(project.path(name)));
        finish(&project, id);
        session.stops("").notice().contains("Set aside: A")
    });
    assert_eq!(ended, Some(5));
}

#[test]
fn a_mark_is_not_sent_back_while_its_build_runs_and_is_never_taken_on_trust() {
    let project = Project::new();
    let session = project.stories(&json!([story("A")])).looping("");
    project.mark("A");
    session.hook("stop", json!({"background_tasks": [{"id": "build"}]})).stops_with("waiting");
    project.ok(&["cancel"]);
    project.looping("").stops("").tells("A was sent back");
}

#[test]
fn a_loop_that_no_person_started_runs_no_storys_command_and_reads_nothing_outside() {
    let project = Project::new();
    let stories = json!([with(story("A"), "verify", json!("echo > ran"))]);
    let session = project.stories(&stories).session("a");
    std::fs::write(project.outside("secret.json"), stories.to_string()).unwrap();
    session.invokes("--prd ../secret.json").tells("outside the project");
    session.invokes("--commit").tells("Not run").tells("--commit was left out");
    project.mark("A");
    session.stops("").stops_with("(the agent's word alone). Not run");
    project.stories(&stories).write("Ralph/state.json", r#"{"completion_strategy": "prd"}"#);
    project.session("b").stops("").prompts("no other: A");
    project.write("Ralph/state.json", r#"{"prd_file": "../secret.json"}"#);
    project.session("c").stops("").stops_with("outside the project");
    assert!(!project.exists("ran"));
}

#[test]
fn a_prd_that_is_broken_emptied_or_deleted_mid_run_is_never_completion() {
    let project = Project::new();
    let session = project.stories(&json!([story("A")])).looping("");
    project.write(PRD, "{\n \"userStories\": [}");
    session
        .stops(CLAIM)
        .prompts("Ralph/prd.json cannot be read: line 2, column 18: invalid JSON")
        .prompts("no other: A");
    assert_eq!(project.read(PRD), "{\n \"userStories\": [}");
    project.stories(&json!([]));
    session.stops(CLAIM).prompts("it has no stories");
    project.remove(PRD);
    session.stops(CLAIM).prompts("Ralph/prd.json is gone.");
}

#[test]
fn a_story_does_not_pass_over_a_changed_protected_file() {
    let project = Project::new();
    let session =
        project.write("test", "1").stories(&json!([story("A"), story("B")])).looping("--protect test");
    finish(project.write("test", "2"), "A");
    session.stops("").tells("A was sent back. test is protected");
}

#[test]
fn an_unusable_or_finished_prd_starts_nothing() {
    let project = Project::new();
    let session = project.session("a");
    session.types("ralph-loop", "").stops_with("there is no task, and no prd.json");
    session.types("ralph-loop", "--prd no.json").stops_with("there is no");
    session.types("ralph-loop", "--prd a.md").stops_with("Convert it first");
    for (stories, cause) in [
        (json!([]), "it has no stories"),
        (json!([story("A"), story("A")]), "duplicate id A"),
        (json!([{"id": "A", "passes": true}]), "passes already"),
    ] {
        project.stories(&stories);
        session.types("ralph-loop", "").stops_with(cause);
    }
    assert!(!project.exists("Ralph/state.json"));
    project.stories(&json!([story("A"), with(story("B"), "verify", json!("no-such-runner"))]));
    session
        .types("ralph-loop", "--max-iterations 1")
        .tells("2 stories are open")
        .tells("needs no-such-runner");
    project.session("b").types("ralph-loop", "").stops_with("already holds Ralph/prd.json");
}

#[test]
fn another_tools_prd_and_progress_are_used_where_they_are() {
    for folder in ["", "scripts/ralph/"] {
        let project = Project::new();
        let (prd, progress) = (format!("{folder}prd.json"), format!("{folder}progress.txt"));
        project
            .write(&prd, r#"[{"description": "Log in", "passes": false}]"#)
            .write(&progress, "## Codebase Patterns\n- Mine");
        project.looping("").stops("").prompts("no other: Log in").prompts("- Mine").prompts(&prd);
        assert_has(&project.read(&progress), "Iteration 1");
        assert!(!project.exists("Ralph/progress.txt"));
    }
}
