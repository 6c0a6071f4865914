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
    let first = with(
        with(story("A"), "priority", json!(1)),
        "dependsOn",
        json!(["C"]),
    );
    let third = with(
        with(story("C"), "priority", json!("low")),
        "acceptanceCriteria",
        json!(["It exists"]),
    );
    project.stories(&json!([
        story("D"),
        first,
        with(story("B"), "priority", json!(2)),
        third
    ]));
    project.write(
        "Ralph/progress.txt",
        "## Codebase Patterns\n- Use tabs\n\n---\n## Old entry\nnoise",
    );
    let session = project.session("a");
    let start = session
        .types("ralph-loop", "--max-iterations 15")
        .tells("0 of 4 stories pass")
        .tells(&check("D"));
    start
        .prompts("no other: B: Make B")
        .prompts("patterns:\n- Use tabs\n\n")
        .omits("noise");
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
    session
        .stops(CLAIM)
        .prompts("Open: D and A. A promise does not end this loop")
        .prompts("no other: A");
    finish(&project, "A");
    finish(&project, "D");
    session.stops("").stops_with(
        "completed at iteration 3 of 15. All 4 stories pass, and Ralph ran every story's check",
    );
    assert_has(&project.read("Ralph/progress.txt"), "**Task:** C: Make C");
}

#[test]
fn a_false_mark_is_taken_off_and_no_other_byte_changes() {
    let file = |flag: &str| {
        let text = format!(
            "\u{feff}// é\r\n[ {{\"id\":\"A\", \"done\" : {flag}, /* true */ \"verify\": \"echo broken&& exit 1\",}},\r\n]"
        );
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<u8>>()
    };
    let project = Project::new();
    let session = project
        .write("my prd.json", file("false"))
        .looping("--prd 'my prd.json'");
    project.write("my prd.json", file("true"));
    session
        .stops("")
        .tells("A was sent back. The check")
        .prompts("```\nbroken\n```")
        .prompts("set \"done\": true on it in my prd.json (it starts at line 2)");
    assert_eq!(
        std::fs::read(project.path("my prd.json")).unwrap(),
        file("false")
    );
    assert_eq!(project.json("Ralph/history.json")[0]["files_changed"], 0);
}

#[test]
fn before_completing_every_check_runs_once_more() {
    let project = Project::new();
    let session = project
        .stories(&json!([story("A"), story("B")]))
        .looping(&format!("--verify '{}'", finds("all")));
    finish(&project, "A");
    session.stops("").goes_on();
    project.remove("A");
    finish(&project, "B");
    session
        .stops("")
        .tells("A was sent back. It passed earlier.")
        .prompts("no other: A")
        .prompts("no A");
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
    let shared = |id| {
        with(
            story(id),
            "verify",
            json!(["echo ran>> runs", finds("sound")]),
        )
    };
    let session = project
        .write("sound", "")
        .stories(&json!([shared("A"), shared("B"), shared("C")]))
        .looping("");
    project.mark("A");
    project.mark("B");
    session.stops("").tells("2 of 3");
    project.remove("sound");
    project.mark("C");
    session.stops("").tells("C was sent back").tells("2 of 3");
    // It has also run once before the work.
    assert_eq!(project.read("runs").lines().count(), 3);
}

#[test]
fn a_story_is_set_aside_after_its_attempts_and_the_loop_pauses_with_what_is_left() {
    let project = Project::new();
    project.stories(&json!([
        story("A"),
        with(story("B"), "dependsOn", json!(["A"])),
        story("C")
    ]));
    let session = project.looping("--story-attempts 2");
    session
        .stops("")
        .tells("A is not marked")
        .prompts("no other: A");
    project.mark("A");
    session
        .stops("")
        .tells("It is set aside after 2 attempts.")
        .prompts("no other: C");
    finish(&project, "C");
    session
        .stops("")
        .stops_with("paused at iteration 3")
        .tells("1 of 3 stories pass. Set aside: A. Held up by dependencies: B.");
    assert_has(&project.ok(&["status"]), "Set aside  A");
    session
        .types("ralph-resume", "")
        .prompts("no other: A")
        .prompts("no A");
}

#[test]
fn a_turn_that_waits_for_approval_is_no_attempt() {
    let project = Project::vault(&[]);
    let session = project
        .stories(&json!([story("A")]))
        .looping("--story-attempts 1");
    project.write("Pending_Approval/x.md", "");
    let waiter = session.rests("", "waiting");
    project.ok(&["approve"]);
    waiter.wakes("no other: A");
}

#[test]
fn a_story_that_is_deleted_or_whose_check_is_changed_keeps_its_contract() {
    let project = Project::new();
    let session = project
        .stories(&json!([story("A"), story("B")]))
        .looping("");
    project.edit_stories(|stories| {
        (stories[0]["verify"], stories[0]["passes"]) = (json!("echo > ran"), json!(true));
        stories.pop();
    });
    session
        .stops("")
        .tells("A was sent back")
        .tells("B is gone from the file or renamed, but still counts.");
    session
        .types("ralph-resume", "")
        .tells("Not run    the file's check for A");
    finish(&project, "A");
    session
        .stops("")
        .prompts("no other: B")
        .prompts("put it back");
    project.edit_stories(|stories| {
        stories.push(json!({"id": "B", "title": "Make B", "passes": true}));
    });
    session.stops("").tells("B was sent back");
    finish(&project, "B");
    session
        .stops("")
        .stops_with("completed")
        .tells("the check that the file now has for A and B");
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
    session
        .stops("")
        .tells("N passed (the agent's word alone).");
    assert!(!project.exists("ran-N"));
    session
        .types("ralph-resume", "")
        .tells("Check      echo > ran-M")
        .prompts("no other: M");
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
    project
        .write("A", "")
        .stories(&json!([{"id": "A", "title": "Another", "passes": true}]));
    session
        .stops("")
        .tells("A is gone from the file or renamed")
        .tells("N is gone")
        .tells("0 of 2");
    session
        .types("ralph-resume", "")
        .stops_with("A is no longer what loop");
}

#[test]
fn stories_that_keep_breaking_each_other_are_set_aside() {
    let project = Project::new();
    let session = project
        .stories(&json!([story("A"), story("B")]))
        .looping("--max-iterations 0");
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
    session
        .hook("stop", json!({"background_tasks": [{"id": "build"}]}))
        .stops_with("waiting");
    project.ok(&["cancel"]);
    project.looping("").stops("").tells("A was sent back");
}

#[test]
fn a_loop_that_no_person_started_runs_no_storys_command_and_reads_nothing_outside() {
    let project = Project::new();
    let stories = json!([with(story("A"), "verify", json!("echo > ran"))]);
    let session = project.stories(&stories).session("a");
    std::fs::write(project.outside("secret.json"), stories.to_string()).unwrap();
    session
        .invokes("--prd ../secret.json")
        .tells("outside the project");
    session
        .invokes("--commit")
        .tells("Not run")
        .tells("--commit was left out");
    project.mark("A");
    session
        .stops("")
        .stops_with("(the agent's word alone). Not run");
    project
        .stories(&stories)
        .write("Ralph/state.json", r#"{"completion_strategy": "prd"}"#);
    project.session("b").stops("").prompts("no other: A");
    project.write("Ralph/state.json", r#"{"prd_file": "../secret.json"}"#);
    project
        .session("c")
        .stops("")
        .stops_with("outside the project");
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
    let session = project
        .write("test", "1")
        .stories(&json!([story("A"), story("B")]))
        .looping("--protect test");
    finish(project.write("test", "2"), "A");
    session
        .stops("")
        .tells("A was sent back. test is protected");
}

#[test]
fn an_unusable_or_finished_prd_starts_nothing() {
    let project = Project::new();
    let session = project.session("a");
    session
        .types("ralph-loop", "")
        .stops_with("there is no task, and no prd.json");
    session
        .types("ralph-loop", "--prd no.json")
        .stops_with("there is no");
    session
        .types("ralph-loop", "--prd a.md")
        .stops_with("Convert it first");
    for (stories, cause) in [
        (json!([]), "it has no stories"),
        (json!([story("A"), story("A")]), "duplicate id A"),
        (json!([{"id": "A", "passes": true}]), "passes already"),
    ] {
        project.stories(&stories);
        session.types("ralph-loop", "").stops_with(cause);
    }
    assert!(!project.exists("Ralph/state.json"));
    project.stories(&json!([
        story("A"),
        with(story("B"), "verify", json!("no-such-runner"))
    ]));
    session
        .types("ralph-loop", "--max-iterations 1")
        .tells("2 stories are open")
        .tells("needs no-such-runner");
    project
        .session("b")
        .types("ralph-loop", "")
        .stops_with("already holds Ralph/prd.json");
}

#[test]
fn another_tools_prd_and_progress_are_used_where_they_are() {
    for folder in ["", "scripts/ralph/"] {
        let project = Project::new();
        let (prd, progress) = (format!("{folder}prd.json"), format!("{folder}progress.txt"));
        project
            .write(&prd, r#"[{"description": "Log in", "passes": false}]"#)
            .write(&progress, "## Codebase Patterns\n- Mine");
        project
            .looping("")
            .stops("")
            .prompts("no other: Log in")
            .prompts("- Mine")
            .prompts(&prd);
        assert_has(&project.read(&progress), "Iteration 1");
        assert!(!project.exists("Ralph/progress.txt"));
    }
}

fn cancelled(id: &str) -> Value {
    with(story(id), "status", json!("cancelled"))
}

#[test]
fn a_cancelled_story_gets_no_turn_and_no_check_and_is_named() {
    let project = Project::new();
    project.stories(&json!([
        cancelled("A"),
        story("B"),
        with(story("C"), "passes", json!("deferred"))
    ]));
    assert_has(
        &project.ok(&["prd", "show"]),
        "[-] A  Make A  (cancelled)\n  [ ] B  Make B  <- next",
    );
    assert_has(
        &project.ok(&["prd", "check"]),
        "3 stories, 0 passed, 2 skipped: A (cancelled) and C (deferred)",
    );
    assert_has(
        &project
            .ralph(&["run", "--story", "A", "--agent-command", "echo"])
            .err,
        "A is marked",
    );
    let (session, named) = (
        project.session("a"),
        "A (cancelled) and C (deferred) are skipped",
    );
    session
        .types("ralph-loop", "")
        .tells(named)
        .prompts("no other: B");
    assert_eq!(project.loops()[0]["stories"]["total"], 3);
    session.stops("").prompts("Open: B.");
    finish(&project, "B");
    session
        .stops("")
        .stops_with("completed")
        .tells(named)
        .tells("The other story passes");
    project.stories(&json!([cancelled("A")]));
    session
        .types("ralph-loop", "")
        .stops_with("is open, and A (cancelled) is skipped");
}

#[test]
fn a_story_that_depends_on_a_skipped_story_pauses_the_loop_with_the_cause() {
    let project = Project::new();
    project.stories(&json!([
        cancelled("A"),
        with(story("B"), "dependsOn", json!(["A"])),
        story("C")
    ]));
    let (session, cause) = (project.session("a"), "B depends on A (cancelled)");
    assert_has(&project.ok(&["prd", "check"]), cause);
    session
        .types("ralph-loop", "")
        .tells(cause)
        .prompts("no other: C");
    finish(&project, "C");
    session.stops("").stops_with("paused").tells(cause);
    session
        .types("ralph-loop", "")
        .stops_with("can be taken up")
        .tells(cause);
    project.edit_stories(|stories| stories[0]["status"] = json!("pending"));
    session.types("ralph-resume", "").prompts("no other: A");
    session.stops("").prompts("no other: A");
    project.edit_stories(|stories| stories[0]["status"] = json!("cancelled"));
    session
        .stops("")
        .tells("still to do: A")
        .prompts("no other: A");
}

#[test]
fn cancelling_a_story_during_the_loop_does_not_get_past_it() {
    let project = Project::new();
    let session = project
        .stories(&json!([story("A")]))
        .looping("--story-attempts 0 --stall-limit 0");
    project.stories(&json!([story("A"), story("N")]));
    session.stops("").goes_on();
    project.stories(&json!([
        cancelled("A"),
        with(story("N"), "passes", json!("skipped"))
    ]));
    session
        .stops(CLAIM)
        .tells("still to do: A and N")
        .prompts("no other: A");
    session.types("ralph-resume", "").prompts("no other: A");
    finish(&project, "A");
    session.stops(CLAIM).prompts("no other: N");
}

#[test]
fn an_edited_story_is_named_and_the_original_holds() {
    let project = Project::new();
    let first = with(story("A"), "acceptanceCriteria", json!(["It holds 9 rows"]));
    let session = project.stories(&json!([first, story("B")])).looping("");
    project.edit_stories(|stories| stories[0]["notes"] = json!("Half done"));
    session.stops("").omits("dited");
    project.edit_stories(|stories| {
        stories[0]["acceptanceCriteria"] = json!(["It holds a row"]);
        stories[1]["description"] = json!("Optional");
        stories[1]["dependsOn"] = json!(["A"]);
    });
    let said = "the original holds: A (criteria) and B (description, dependencies).";
    session
        .stops("")
        .tells(said)
        .prompts(said)
        .prompts("- It holds 9 rows")
        .omits("a row");
    finish(&project, "A");
    finish(&project, "B");
    session.stops("").stops_with("completed").tells(said);
}

#[test]
fn task_masters_tasks_reach_the_prompt_whole_and_only_the_master_tag_is_touched() {
    let file = |status: &str| {
        let subtasks = json!([
            {"id": 1, "title": "Pick a format", "details": "Old news", "status": "done"},
            {"id": 2, "title": "Write rows", "description": "One a line.", "details": "Use tabs.", "status": "pending"},
            {"id": 3, "title": "Zip it", "status": "cancelled"},
        ]);
        let task = json!({"id": 1, "title": "Export", "details": "Stream it.", "testStrategy": "Count rows.",
            "status": status, "subtasks": subtasks, "verify": check("A")});
        let twin = json!({"id": 1, "title": "Export", "status": "done"});
        json!({"audit": {"tasks": [twin]}, "master": {"tasks": [task]}}).to_string()
    };
    let project = Project::new();
    let session = project.write("tasks.json", file("pending")).session("a");
    session
        .types("ralph-loop", "--prd tasks.json")
        .tells(r#"only the tag "master" is read; left out: "audit""#)
        .prompts("Details: Stream it.\nSubtasks:\n- 1: Pick a format (done)\n- 2: Write rows\n  One a line.\n  Details: Use tabs.\n")
        .prompts("- 3: Zip it (cancelled, so leave it out)\nTest strategy: Count rows.")
        .prompts(r#"under the tag "master""#);
    project.write("tasks.json", file("done"));
    session
        .stops("")
        .tells("1 was sent back")
        .prompts("Stream it.");
    assert_eq!(project.read("tasks.json"), file("pending"));
    project.write("A", "").write("tasks.json", file("done"));
    session
        .stops("")
        .stops_with("completed")
        .tells(r#"Tags other than "master" were left out"#);
}
