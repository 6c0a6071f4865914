use super::*;

#[test]
fn failed_work_is_saved_and_leaves_and_the_next_commit_has_none_of_it() {
    let project = repository("A B");
    let session = project.write("gone", "1").commit_all().looping(TERMS);
    project
        .write("deep/er/bad test", "crash\n")
        .write("bad", "")
        .write("old", "broken\n")
        .remove("gone");
    project.git(&["add", "--all", "--", ":!Ralph"]);
    session.stops("").goes_on();
    session.stops("").tells("set aside after 2 attempts. Its work is saved and taken out of the files: `git show refs/ralph/");
    assert_eq!(project.changes(), "");
    assert!(!project.exists("deep"));
    assert_has(&project.attempt("A"), "+crash");
    project.finish("B");
    session
        .stops("")
        .stops_with("Set aside: A. `git show refs/ralph/");
    assert_eq!(
        project.work_log().last().unwrap(),
        &format!("feat: B - Make B {PRD} b")
    );
    session
        .types("ralph-resume", "")
        .prompts("was taken out of the files, and can be read with `git show refs/ralph/");
}

#[test]
fn without_commit_nothing_is_restored_and_the_outcome_names_what_is_left() {
    let project = repository("A B");
    let session = project.looping("");
    project.write("half", "");
    session
        .stops(BLOCKED)
        .tells("A is blocked: Which key?")
        .tells("Its changes to half are still there.")
        .prompts("no other: B");
    assert_eq!(project.changes(), "?? half\n");
}

#[test]
fn a_persons_work_is_never_restored_away() {
    let project = repository("A B");
    project
        .write("tracked", "1")
        .write(".gitignore", "ignored\n")
        .commit_all();
    let session = project
        .write("dirty", "mine")
        .write("ignored", "mine")
        .looping(TERMS);
    project
        .write("dirty", "mine and the agent's")
        .write("shared", "agent's")
        .write("own", "")
        .write(".gitignore", "");
    project.ok(&["pause"]);
    session.stops("").stops_with("paused");
    project
        .write("tracked", "mine")
        .write("notes", "mine")
        .write("shared", "agent's and mine");
    session
        .types("ralph-resume", "")
        .tells("Your changes to notes and tracked stay out of its commits");
    project.write(".env", "KEY=1");
    session
        .stops(BLOCKED)
        .tells("But its changes to .env, dirty and shared are still there.");
    for name in ["dirty", "ignored", "tracked", "notes", "shared"] {
        assert_has(&project.read(name), "mine");
    }
    assert!(!project.exists("own") && project.exists(".env"));
    project.finish("B");
    session.stops("").stops_with("paused");
    assert_eq!(
        project.work_log().last().unwrap(),
        &format!("feat: B - Make B {PRD} b")
    );
}

#[test]
fn what_a_person_edits_after_a_kill_stays_and_what_the_agent_wrote_before_it_leaves() {
    let project = repository("A");
    project.agent(&format!("if [ $n = 1 ]; then echo 1 > agents; sleep 0.3; echo at work; gate never; fi; echo '{BLOCKED}'"));
    let runner = project.begins(&["run", "--commit"]);
    runner.shows("at work");
    runner.signal("KILL");
    drop(runner);
    std::thread::sleep(std::time::Duration::from_millis(50));
    project.write("old", "mine");
    project.runs(&["run", "--resume"], 3);
    assert_eq!(
        (project.changes(), project.read("old")),
        (" M old\n".into(), "mine".into())
    );
    assert_has(&project.attempt("A"), "agents");
}

#[test]
fn the_agents_own_commits_are_saved_and_folded_into_the_story_or_the_attempt() {
    let project = repository("A B");
    let session = project.looping(TERMS);
    let commit = |name: &str| {
        project.write(name, "").git(&["add", name]);
        project.git(&["commit", "-m", &format!("wip {name}")]);
    };
    commit("one");
    session.stops("").tells("folded");
    commit("two");
    project.finish("A");
    session.stops("").tells("Committed");
    project.write("bad", "").git(&["add", "bad"]);
    project.git(&["commit", "--amend", "-m", "amended"]);
    session.stops(BLOCKED).stops_with("paused");
    assert_eq!(
        (project.work_log(), project.changes()),
        (
            vec![format!("feat: A - Make A {PRD} a one two")],
            String::new()
        )
    );
    let saved = project.git(&["log", "--format=%s", "--glob=refs/ralph/*/commits-*"]);
    for subject in ["wip one", "wip two", "amended"] {
        assert_has(&saved, subject);
    }
}

#[test]
fn no_commit_that_was_pushed_or_that_a_person_made_is_rewritten() {
    let project = repository("A B C");
    project.git(&["init", "--bare", "../remote"]);
    project.git(&["remote", "add", "origin", "../remote"]);
    let session = project.looping(TERMS);
    let commit = |name: &str, author: &str| {
        project.write(name, "").git(&["add", name]);
        project.git(&["commit", "-m", name, "--author", author]);
    };
    commit("bad", "test <test@example.com>");
    project.git(&["push", "origin", "HEAD"]);
    session.stops(BLOCKED).prompts("no other: B");
    commit("colleagues", "other <other@example.com>");
    project.ok(&["pause"]);
    session.stops("").stops_with("paused");
    commit("mine", "test <test@example.com>");
    session.types("ralph-resume", "").goes_on();
    project.finish("B");
    session.stops("").tells("B passed");
    let expected = [
        "bad bad",
        "revert: the unfinished work on A bad",
        "colleagues colleagues",
        "mine mine",
        "feat: B - Make B Ralph/prd.json b",
    ];
    assert_eq!(project.work_log(), expected);
}

#[test]
fn the_night_goes_on_past_a_blocked_story_and_context_answers_it() {
    let project = repository("A B C");
    project.agent(&format!(
        r#"case $RALPH_STORY in
        C) touch c;;
        *) grep -q 'Use the test key' "$OUT/prompt-$n" || {{ touch bad; echo '{BLOCKED}'; exit; }}; touch $(echo $RALPH_STORY | tr AB ab);;
        esac
        perl -0pi -e 's/("id": "'$RALPH_STORY'".*?"passes": )false/$1true/s' {PRD}"#
    ));
    let shown = project.runs(&["run", "--commit", "--verify", SUITE], 3);
    assert_has(&shown, "Needs you  A is blocked: Which key?");
    assert_eq!(
        project.loops()[0]["stories"],
        json!({"total": 3, "passed": 1, "current": "C", "set_aside": [], "blocked": ["A", "B"]})
    );
    project.ok(&["context", "Use the test key"]);
    project.runs(&["run", "--resume"], 0);
    assert_has(
        &project.prompt(5),
        "An earlier attempt was blocked on this: Which key?",
    );
}

#[test]
fn three_blocked_in_a_row_pause_the_loop() {
    let project = repository("A B C D");
    let session = project.looping("");
    session.stops(BLOCKED).goes_on();
    session.stops(BLOCKED).goes_on();
    session.stops(BLOCKED).stops_with("3 in a row are blocked");
    session.types("ralph-resume", "").prompts("no other: A");
}

#[test]
fn a_storys_work_stays_in_the_tree_while_its_request_waits() {
    let project = Project::vault(&[]);
    project.stories(&json!([story("A")])).commit_all();
    let session = project.looping(TERMS);
    project
        .write("draft", "")
        .write("Pending_Approval/x.md", "");
    let waiter = session.rests(BLOCKED, "waiting");
    project.ok(&["approve"]);
    waiter.wakes("no other: A");
    session.stops(BLOCKED).stops_with("paused");
    assert!(!project.exists("draft") && project.exists("Approved/x.md"));
}

#[test]
fn what_a_person_edits_after_a_runner_has_ended_stays_out_of_the_storys_commit() {
    for signal in ["TERM", "KILL"] {
        let project = repository("A");
        project.agent(&format!(
            "if [ $n = 1 ]; then touch a; echo at work; gate never; fi; sed -i s/false/true/ {PRD}"
        ));
        let runner = project.begins(&["run", "--commit"]);
        runner.shows("at work");
        runner.signal(signal);
        drop(runner);
        // Right after a kill, a change may still be the agent's.
        std::thread::sleep(std::time::Duration::from_millis(700));
        project.write("old", "mine");
        assert_has(
            &project.runs(&["run", "--resume"], 0),
            "Your changes to old stay out",
        );
        assert_eq!(project.work_log(), [format!("feat: A - Make A {PRD} a")]);
        assert_has(&project.ok(&["report"]), "No commit has the changes to old");
    }
}

#[test]
fn so_does_what_a_person_edits_before_a_started_loop_has_a_session() {
    let project = repository("A");
    project.ok(&["start", "--commit"]);
    project.write("mine", "");
    let session = project.session("a");
    session
        .stops("")
        .tells("Your changes to mine stay out")
        .goes_on();
    project.finish("A");
    session.stops("").stops_with("completed");
    assert_eq!(project.work_log(), [format!("feat: A - Make A {PRD} a")]);
}

#[test]
fn what_a_person_commits_after_a_pause_stays_although_the_turn_was_not_over() {
    let project = repository("A");
    let session = project.looping(TERMS);
    project.ok(&["pause"]);
    std::thread::sleep(std::time::Duration::from_millis(20));
    project
        .write("old", "mine")
        .git(&["commit", "-m", "mine", "old"]);
    session.stops(BLOCKED).stops_with("A is blocked");
    assert_eq!(
        (project.work_log(), project.read("old")),
        (vec!["mine old".to_owned()], "mine".into())
    );
}

#[test]
fn a_new_loop_goes_on_with_the_work_that_ctrl_c_or_a_limit_left() {
    for is_interrupted in [true, false] {
        let project = repository("A");
        let wait = if is_interrupted { "gate never" } else { "exit" };
        project.agent(&format!("if [ $n = 1 ]; then touch a taken; echo at work; {wait}; fi; sed -i s/false/true/ {PRD}"));
        let line = ["run", "--commit", "--max-iterations", "1"];
        let runner = project.begins(&line);
        runner.shows("at work");
        if is_interrupted {
            runner.signal("INT");
        }
        runner.exits(if is_interrupted { 130 } else { 1 });
        project.write("taken", "mine now");
        assert_has(
            &project.runs(&line, 0),
            "the unfinished work on A that the last loop left in a.",
        );
        assert_eq!(project.work_log(), [format!("feat: A - Make A {PRD} a")]);
        assert_eq!(project.reported("A")["evidence"], "proven");
    }
}

#[test]
fn changes_from_before_the_loop_that_the_agent_wiped_can_be_had_back() {
    let project = repository("A");
    let session = project
        .write("old", "mine")
        .write("my notes", "mine")
        .looping(TERMS);
    project.git(&["stash", "--include-untracked"]);
    session
        .stops(BLOCKED)
        .stops_with("paused")
        .omits("still there");
    let point = project.report()["needs_person"][1].clone();
    assert_has(
        point["text"].as_str().unwrap(),
        "my notes and old, from before the loop, are no longer there",
    );
    run(
        project
            .command("sh")
            .args(["-c", point["commands"][0].as_str().unwrap()]),
        b"",
    );
    assert_eq!(project.read("old") + &project.read("my notes"), "minemine");
}

#[test]
fn a_folder_that_became_a_link_is_restored_or_committed() {
    let project = repository("A B");
    let session = project.write("src/code", "1").commit_all().looping(TERMS);
    let relink = || {
        project.rename("src", "lib");
        std::os::unix::fs::symlink("lib", project.path("src")).unwrap();
    };
    relink();
    session.stops(BLOCKED).prompts("no other: B");
    assert_eq!(project.changes(), "");
    relink();
    project.finish("B");
    session.stops("").tells("Committed");
    assert_eq!(project.changes(), "");
}
