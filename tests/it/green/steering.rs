use super::*;

/// A loop that has completed these stories, each of which also rewrites `old` if `share_a_file`.
fn completed(share_a_file: bool) -> Project {
    let project = repository("A B");
    project.edit_stories(|stories| stories[1]["dependsOn"] = json!(["A"]));
    let session = project.looping(TERMS);
    for id in ["A", "B"] {
        if share_a_file {
            project.write("old", format!("{id}\n"));
        }
        project.finish(id);
        session.stops("").tells("Committed");
    }
    project
}

/// All that a refused command must leave as it was.
fn everything(project: &Project) -> [String; 5] {
    let git = [
        &["rev-parse", "HEAD"][..],
        &["status", "--porcelain"],
        &["for-each-ref"],
    ]
    .map(|it| project.git(it));
    let [head, status, refs] = git;
    [
        head,
        status,
        refs,
        project.read(PRD),
        project.read("Ralph/state.json"),
    ]
}

#[test]
fn skip_puts_the_work_aside_names_dependants_and_lets_the_loop_complete() {
    let project = repository("A B C");
    project.edit_stories(|stories| stories[1]["dependsOn"] = json!(["A"]));
    let session = project.looping(TERMS);
    project.write("bad", "");
    let said = project.ok(&["story", "skip", "a", "not", "needed"]);
    assert_has(
        &said,
        "A is left out. Its work is put aside when this turn ends. B depends on it",
    );
    assert!(project.exists("bad"));
    session
        .stops("")
        .tells("A is left out. Its work is saved and taken out")
        .prompts("no other: C");
    project.write("half", "").ok(&["pause"]);
    session.stops("").stops_with("paused");
    session
        .types("ralph-story", "skip C")
        .stops_with("taken out of the files");
    assert_eq!(project.changes(), "");
    assert_has(
        &project.ok(&["report"]),
        "A was left out, with the note \"not needed\".",
    );
    project.ok(&["story", "skip", "B"]);
    project.ok(&["story", "redo", "C"]);
    session.types("ralph-resume", "").prompts("no other: C");
    project.finish("C");
    session
        .stops("")
        .stops_with("completed")
        .tells("A (left out by a person)");
}

#[test]
fn skipping_the_last_story_in_its_turn_completes_the_loop_and_keeps_the_attempt() {
    let project = repository("A");
    let session = project.looping(TERMS);
    project.write("bad", "half").ok(&["story", "skip", "A"]);
    session
        .stops("")
        .stops_with("completed")
        .tells("git show refs/ralph/");
    assert_has(&project.attempt("A"), "+half");
    assert_eq!(
        (project.work_log().len(), project.changes()),
        (0, String::new())
    );
}

#[test]
fn redo_answers_one_story_and_leaves_the_others_parked() {
    let project = repository("A B");
    let session = project.looping(TERMS);
    session.stops(BLOCKED).goes_on();
    session.stops(BLOCKED).stops_with("paused");
    session
        .types("ralph-story", "redo B use the \"test\" key")
        .prompts("no other: B")
        .prompts("for it:\nuse the \"test\" key");
    project.finish("B");
    session.stops("").stops_with("A is blocked: Which key?");
    assert_eq!(project.reported("B")["question"], Value::Null);
}

#[test]
fn redo_reopens_a_loop_that_is_complete() {
    let project = completed(false);
    assert_has(
        &project.ok(&["story", "redo", "A", "in red"]),
        "B depends on it",
    );
    assert_eq!(project.json(PRD)["userStories"][0]["passes"], false);
    let session = project.session("a");
    session
        .types("ralph-resume", "")
        .prompts("no other: A")
        .prompts("in red");
    project.write("red", "").mark("A");
    session.stops("").stops_with("completed");
    project.ok(&["story", "drop", "A"]);
    assert!(!project.exists("a") && !project.exists("red"));
}

#[test]
fn drop_reverts_the_story_and_its_mark_and_leaves_a_persons_files_alone() {
    let project = completed(false);
    project.write("old", "mine");
    assert_has(
        &project.ok(&["story", "drop", "A"]),
        ", and left out. B depends on it",
    );
    assert_eq!(
        project.work_log().last().unwrap(),
        &format!("revert: A - Make A {PRD} a")
    );
    assert_eq!(project.git(&["status", "--porcelain"]), " M old\n");
    assert_eq!(
        (
            project.reported("A")["standing"].clone(),
            project.report()["status"].clone()
        ),
        ("skipped".into(), "completed".into())
    );
    assert_has(&project.read("Ralph/summary.md"), "| A Make A | skipped |");
    project.ok(&["prd", "verify"]);
}

#[test]
fn a_drop_waits_for_another_loop_that_commits_in_the_same_files() {
    let project = repository("A B");
    let session = project.looping(TERMS);
    project.finish("A");
    session.stops("").goes_on();
    project.ok(&["cancel"]);
    let id = project.state()["loop_id"].as_str().unwrap().to_owned();
    let other = project.looping("tidy up --commit");
    let drop = ["story", "drop", "A", "--loop", &id];
    let before = project.work_log();
    assert_has(&project.refuses(&drop, 1), "commits in the same files");
    project.ok(&["pause"]);
    assert_has(&project.refuses(&drop, 1), "commits in the same files");
    assert_eq!(project.work_log(), before);
    other.stops("");
    assert_has(&project.ok(&drop), "A is reverted");
}

#[test]
fn a_drop_that_cannot_be_done_changes_nothing() {
    let conflicting = completed(true);
    let dirty = completed(false);
    dirty.write("a", "mine");
    let red = completed(false);
    red.write("bad", "").commit_all();
    for (project, cause) in [
        (&conflicting, "later work conflicts with that in old"),
        (&dirty, "there are uncommitted changes to a"),
        (&red, "without it, the check `! test -e bad` fails"),
    ] {
        let before = everything(project);
        assert_has(&project.refuses(&["story", "drop", "A"], 1), cause);
        assert_has(
            &project.refuses(&["story", "redo", "Z"], 2),
            "there is no story Z",
        );
        assert_has(&project.refuses(&["story", "skip", "A"], 1), "A has passed");
        assert_eq!(everything(project), before);
    }
    let project = Project::new();
    assert_has(
        &project.refuses(&["story", "skip", "A"], 1),
        "there is no loop with stories",
    );
    let session = project.stories(&json!([story("A")])).looping("");
    project.finish("A");
    session.stops("").stops_with("completed");
    assert_has(
        &project.refuses(&["story", "drop", "A"], 1),
        "this is no git repository",
    );
    assert_has(&project.refuses(&["pr"], 1), "this is no git repository");
}

#[test]
fn a_story_that_was_committed_just_before_a_cancel_is_reported_as_passed() {
    let project = repository("A B");
    let slow = "test -e a && if test -e b; then touch ../again; sleep 600; fi";
    project.edit_stories(|stories| stories[0]["verify"] = slow.into());
    let session = project.looping(TERMS);
    project.finish("A");
    session.stops("").goes_on();
    project.finish("B");
    let stop = session.start("stop", &json!({"prompt_id": "p"}));
    eventually("the first story is checked again", || {
        project.outside("again").exists()
    });
    project.ok(&["cancel"]);
    stop.leaves().stops_with("cancelled");
    assert_has(&project.ok(&["report"]), "2 of 2 stories pass");
    assert!(project.reported("B")["commit"].is_string());
}

#[test]
fn a_loops_agent_may_read_the_report_and_may_not_steer() {
    let project = repository("A B");
    let session = project.looping("");
    for line in ["story skip A", "pr", "trust", "collect"] {
        let reply = session.uses("Bash", &json!({"command": format!("ralph {line}")}));
        assert_eq!(reply.0["hookSpecificOutput"]["permissionDecision"], "deny");
        let mut shell = project.command(RALPH);
        shell
            .envs([("CLAUDECODE", "1"), ("CLAUDE_CODE_SESSION_ID", "a")])
            .args(line.split(' '));
        assert_has(&run(&mut shell, b"yes\n").err, "only a person may");
    }
    session
        .uses("Bash", &json!({"command": "ralph report"}))
        .is_silent();
}

#[test]
fn a_loop_is_not_steered_from_another_branch_or_after_a_later_loop() {
    let project = repository("A");
    let session = project.looping("--commit --max-iterations 1");
    session.stops("").stops_with("limit reached");
    let first = project.with_id("ID");
    project.looping(TERMS);
    project.finish("A");
    session.stops("").stops_with("completed");
    assert_has(
        &project.refuses(&["story", "redo", "A", "--loop", &first], 1),
        "has worked on Ralph/prd.json since",
    );
    project.git(&["switch", "--create", "other"]);
    assert_has(
        &project.refuses(&["story", "redo", "A"], 1),
        "the project has left it",
    );
    assert_eq!(project.json(PRD)["userStories"][0]["passes"], true);
}
